//! The table of accesses: which invocation touches which element, and when.
//!
//! ```text
//! if id.x >= n { return; }
//! for (var k = 0u; k < m; k++) {         read x[id.x*m + k]  in that loop,
//!     sum += x[id.x * m + k];                                if id.x < n and k < m
//! }
//! ```
//!
//! Ids, params and each loop's carried values are atoms, so a row stands for every invocation and
//! every iteration at once. [`Nest::counted`] tells the values that a counter takes. Textures have no
//! rows.

use std::collections::HashMap;

use naga::BinaryOperator::{Divide, Modulo};
use naga::{AddressSpace, Barrier};

use super::phases::Phases;
use super::symbolic::Symbolic;
use crate::index::{Atom, Cond, Poly, Terms, range_of};
use crate::{Kind, Nest, Op, OpId, Operator, RegionId, Target, Value, VariableId};

/// Every use of memory, in the order of the code.
pub struct Accesses {
    /// The table.
    pub rows: Vec<Access>,
    /// The atoms and the conditions in it.
    pub terms: Terms,
    /// The value that each free atom stands for. That of a `bool` is 0 or 1.
    pub atoms: HashMap<Atom, Value>,
}

/// One op's use of memory.
#[derive(Clone, Debug)]
pub struct Access {
    /// The op, which has the place and the span. A cooperative matrix only starts at its place.
    pub op: OpId,
    /// The variable.
    pub root: VariableId,
    /// What it does there.
    pub mode: Mode,
    /// One for each step of the place.
    pub indices: Vec<Index>,
    /// Each of these holds when it runs. One on a loop that has ended is about its last iteration.
    pub guard: Vec<Cond>,
    /// The loops around it, outermost first.
    pub loops: Vec<OpId>,
    /// The barriers for its memory that can be the last before it, and `None` if there can be none.
    /// Within a workgroup, a barrier separates any two accesses that have none of these in common.
    pub phase: Vec<Option<OpId>>,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It loads.
    Read,
    /// It stores.
    Write,
    /// It does both, at once.
    Update,
}

/// An index, which is `poly` modulo the size of its type.
#[derive(Clone, Debug)]
pub struct Index {
    /// Its value if nothing wraps.
    pub poly: Poly,
    /// When it is `poly` itself.
    pub exact_if: Cond,
}

impl Accesses {
    /// Makes the table.
    pub fn of(nest: &Nest) -> Accesses {
        let (rows, Symbolic { terms, atoms, .. }) = table(nest);
        Accesses { rows, terms, atoms }
    }
}

/// The table as the code's author thought of it: nothing wraps, and no division is by 0 or of a
/// negative number. What follows from it is a guess until something else has judged it.
pub struct Ideal {
    /// The table.
    pub accesses: Accesses,
    /// Each integer that the code computes or uses.
    pub values: HashMap<Value, Poly>,
    /// The [guard](Access::guard) of each division and each opaque op, in the order of the code.
    pub guards: Vec<(OpId, Vec<Cond>)>,
}

impl Ideal {
    /// Makes the table.
    pub fn of(nest: &Nest) -> Ideal {
        let mut symbolic = Symbolic::new(nest);
        symbolic.is_ideal = true;
        let Walk { rows, mut symbolic, guards, .. } = Walk::through(nest, symbolic);
        let mut values = HashMap::new();
        let mut visit = |value| {
            values.extend(nest.integer_type(value).map(|_| (value, symbolic.poly(value))));
        };
        nest.walk(nest.body, &mut |op| {
            let Op { kind, results, .. } = &nest[op];
            kind.uses(&mut visit);
            let passed = kind.regions().flat_map(|region| &nest[region].jump.values);
            results.iter().chain(passed).for_each(|&value| visit(value));
        });
        let Symbolic { terms, atoms, .. } = symbolic;
        Ideal { accesses: Accesses { rows, terms, atoms }, values, guards }
    }
}

/// The rows, and what can put further values in their terms.
pub(super) fn table(nest: &Nest) -> (Vec<Access>, Symbolic<'_>) {
    let walk = Walk::through(nest, Symbolic::new(nest));
    (walk.rows, walk.symbolic)
}

struct Walk<'a> {
    nest: &'a Nest,
    symbolic: Symbolic<'a>,
    in_workgroup: Phases<'a>,
    in_storage: Phases<'a>,
    rows: Vec<Access>,
    guards: Vec<(OpId, Vec<Cond>)>,
    guard: Vec<Cond>,
    loops: Vec<OpId>,
    /// By enclosing op, the length of the guard when it began, and what each jump to it added.
    arrivals: HashMap<OpId, (usize, Vec<Vec<Cond>>)>,
    /// The jumps so far that return, or go behind an op that has not ended.
    jumps: usize,
}

impl<'a> Walk<'a> {
    fn through(nest: &'a Nest, symbolic: Symbolic<'a>) -> Self {
        let (rows, guards, guard, loops, arrivals) = Default::default();
        let mut walk = Walk {
            nest,
            symbolic,
            in_workgroup: Phases::of(nest, Barrier::WORK_GROUP),
            in_storage: Phases::of(nest, Barrier::STORAGE),
            rows,
            guards,
            guard,
            loops,
            arrivals,
            jumps: 0,
        };
        walk.region(nest.body);
        walk
    }

    fn region(&mut self, region: RegionId) {
        let nest = self.nest;
        for &op in &nest[region].ops {
            if nest[op].kind.has_regions() {
                self.compound(op);
            } else {
                self.access(op);
            }
            self.symbolic.evaluate(op);
        }
        let target = nest[region].jump.target;
        self.jumps += usize::from(matches!(target, Target::After(_) | Target::Return));
        if let Target::After(op) = target {
            let (since, guards) =
                self.arrivals.get_mut(&op).expect("a jump leaves an enclosing op");
            guards.push(self.guard[*since..].to_vec());
        }
    }

    fn compound(&mut self, op: OpId) {
        let (kind, since, jumps) = (&self.nest[op].kind, self.guard.len(), self.jumps);
        let depth = self.loops.len();
        self.arrivals.insert(op, (since, Vec::new()));
        self.loops.extend(matches!(kind, Kind::Loop { .. }).then_some(op));
        for (position, region) in kind.regions().enumerate() {
            if let Kind::If { condition, .. } = *kind {
                let holds = self.symbolic.cond(condition);
                self.guard.push(if position == 0 { holds } else { !holds });
            }
            self.region(region);
            self.guard.truncate(since);
        }
        self.loops.truncate(depth);
        let (_, guards) = self.arrivals.remove(&op).expect("it was inserted above");
        self.jumps -= guards.len();
        // Unless some jump has gone elsewhere, whoever began the op gets behind it.
        if self.jumps > jumps {
            let terms = &mut self.symbolic.terms;
            let ways: Vec<Cond> = guards.into_iter().map(|guard| terms.all(guard)).collect();
            self.guard.push(terms.any(ways));
        }
    }

    fn access(&mut self, op: OpId) {
        let (nest, kind) = (self.nest, &self.nest[op].kind);
        if let Kind::Opaque { .. } | Kind::Pure { operator: Operator::Binary(Divide | Modulo), .. } =
            kind
            && self.symbolic.is_ideal
        {
            self.guards.push((op, self.guard.clone()));
        }
        let Some(place) = kind.place() else { return };
        let mode = match kind {
            Kind::Length { .. } => return,
            Kind::Atomic { .. } => Mode::Update,
            _ if kind.writes() => Mode::Write,
            _ => Mode::Read,
        };
        let indices = place.path.iter().map(|step| {
            let ty = nest.integer_type(step.index).expect("an index is an integer");
            let poly = self.symbolic.poly(step.index);
            Index { exact_if: self.symbolic.terms.within(&poly, range_of(ty)), poly }
        });
        let indices = indices.collect();
        let phase = match nest[place.root].space {
            AddressSpace::WorkGroup => self.in_workgroup.before(op),
            AddressSpace::Storage { .. } => self.in_storage.before(op),
            _ => vec![None],
        };
        let guard = self.guard.iter().copied().filter(|&cond| cond != Cond::TRUE).collect();
        let (root, loops) = (place.root, self.loops.clone());
        self.rows.push(Access { op, root, mode, indices, guard, loops, phase });
    }
}
