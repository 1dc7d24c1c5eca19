//! Reads the table of accesses into the few kinds of atom that inference knows.
//!
//! ```text
//! for (var i = id.x; i < n; i += 256u)        i  becomes  64*group + lane + 256*lap
//! let col = i - i / w * w;                    col  becomes  mod(i, w)
//! ```

use std::collections::{BTreeSet, HashMap};

use cera_contract::{BufferSpace, Contract, Expr, Op, Resource, Type};
use cera_ir::analysis::{Access, Ideal, Mode};
use cera_ir::index::{Atom, Cond, Definition, Node, Poly};
use cera_ir::{Def, Effect, Kind, Nest, OpId, Operator, Target, Template, Value, VariableId};
use naga::{AddressSpace, ArraySize, BuiltIn, Expression, ImageQuery, Span, Statement, TypeInner};

use crate::algebra::{Algebra, Role, divide, is_zero, kept};

/// What an index selects from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Memory {
    /// The runtime array of the binding at this place.
    Buffer(usize),
    /// An axis of the texture at this place. The width is axis 0.
    Texture(usize, usize),
    /// An array of this length.
    Array(u32),
}

impl Memory {
    /// Its place among the contract's bindings, if it is one.
    pub fn place(self) -> Option<usize> {
        match self {
            Memory::Buffer(place) | Memory::Texture(place, _) => Some(place),
            Memory::Array(_) => None,
        }
    }
}

/// One index in the code.
#[derive(Clone, Debug, PartialEq)]
pub struct Use {
    pub memory: Memory,
    pub index: Poly,
    /// None of these is negative where it is used.
    pub facts: Vec<Poly>,
    pub writes: bool,
    pub span: Span,
}

/// A kernel as inference sees it.
pub struct Model {
    pub algebra: Algebra,
    pub uses: Vec<Use>,
    /// Each fixed divisor, with the facts where it divides.
    pub divisors: Vec<(Poly, Vec<Poly>)>,
    /// The values that the code has names for.
    pub names: Vec<(Poly, String)>,
    /// The workgroup's size.
    pub size: [Poly; 3],
    /// The symbols and the ids that the code reads.
    pub read: BTreeSet<Atom>,
    /// The lengths and the sizes of textures that the code asks for, as new symbols.
    pub measured: Vec<(Memory, Atom)>,
    /// The bindings of which each element that is read has just been written by the same invocation.
    pub written_first: Vec<usize>,
}

impl Model {
    pub fn of(nest: &Nest, contract: &Contract) -> Model {
        let ideal = Ideal::of(nest);
        let mut algebra = Algebra::default();
        // Atoms are made in the order of the declarations, which later breaks ties.
        symbols(contract).into_iter().for_each(|role| _ = algebra.the(role));
        let size = contract.workgroup_size.each_ref().map(|it| size(&mut algebra, contract, it));
        let lanes = size.each_ref().map(|size| match size.constant() {
            Some(1) => 0.into(),
            end => algebra.free(Role::Lane(size.clone()), end).into(),
        });
        let (uses, divisors, names, read, measured) = Default::default();
        let written_first = written_first(nest, contract, &ideal.accesses.rows);
        let model = Model { algebra, uses, divisors, names, size, read, measured, written_first };
        let (atoms, conds, laps, presumed) = Default::default();
        let mut reader =
            Reader { nest, contract, ideal: &ideal, model, lanes, atoms, conds, laps, presumed };

        let mut values: Vec<Value> = ideal.values.keys().copied().collect();
        values.sort();
        for value in values {
            let poly = reader.value(value);
            reader.model.names.extend(nest[value].name.clone().map(|name| (poly, name)));
        }
        ideal.accesses.rows.iter().for_each(|access| reader.access(access));
        ideal.guards.iter().for_each(|(op, guard)| reader.guarded(*op, guard));
        let Reader { mut model, presumed, .. } = reader;
        let used = model.bound_uses().flat_map(|it| model.algebra.terms.poly_support(&it.index));
        let used: BTreeSet<Atom> = used.collect();
        model.algebra.exact.extend(presumed.intersection(&used));
        model
    }

    /// Whether the data decide which elements of the binding at `place` are written.
    pub fn scatters(&self, place: usize) -> bool {
        let stores = self.uses.iter().filter(|it| it.writes && it.memory.place() == Some(place));
        let has_data = |poly: &Poly| {
            let mut atoms = self.algebra.terms.poly_support(poly).into_iter();
            atoms.any(|it| matches!(self.algebra.role(it), Some(Role::Unknown | Role::Loaded(_))))
        };
        // The two arms of a branch may store to one place.
        let has_twin =
            |it: &Use| stores.clone().filter(|other| other.index == it.index).count() > 1;
        stores
            .clone()
            .all(|it| has_data(&it.index) || it.facts.iter().any(has_data) && !has_twin(it))
    }

    /// The uses of buffers and textures.
    pub fn bound_uses(&self) -> impl Iterator<Item = &Use> {
        self.uses.iter().filter(|it| it.memory.place().is_some())
    }
}

/// The integers of a type that a header can name, with their offsets.
fn members(name: &str, ty: &Type) -> Vec<(String, u32)> {
    let integers = ty.scalars().take(1024).filter(|it| it.scalar.integer_range().is_some());
    let named = integers.map(|leaf| (leaf.name(name), leaf.offset));
    named.filter(|(name, _)| !name.contains('[')).collect()
}

/// The integers that a header can name in the variable at `slot`, or in the immediates.
fn members_at(contract: &Contract, slot: Option<(u32, u32)>) -> Vec<(String, u32)> {
    if contract.params.as_ref().is_some_and(|params| params.location.slot() == slot) {
        let each = contract.param_fields().iter().flat_map(|field| {
            let inner = members(&field.name, &field.ty).into_iter();
            inner.map(|(name, offset)| (name, field.offset + offset))
        });
        return each.collect();
    }
    let uniform = contract.bindings.iter().find_map(|binding| {
        let layout = binding.buffer().filter(|_| Some((binding.group, binding.index)) == slot)?;
        let is_whole = layout.space == BufferSpace::Uniform && layout.min_size <= layout.stride;
        is_whole.then(|| members(&binding.name, &layout.element))
    });
    uniform.unwrap_or_default()
}

fn symbols(contract: &Contract) -> Vec<Role> {
    let params = contract.params.iter().map(|params| params.location.slot());
    let slots = params.chain(contract.bindings.iter().map(|it| Some((it.group, it.index))));
    let members = slots.flat_map(|slot| members_at(contract, slot));
    let overrides = contract.overrides.iter().filter(|it| it.ty.integer_range().is_some());
    (members.map(|(name, _)| Role::Symbol(name, None)))
        .chain(overrides.map(|it| Role::Symbol(it.name.clone(), it.default.map(|it| it as i128))))
        .collect()
}

/// One axis of the workgroup's size, which is made of overrides.
fn size(algebra: &mut Algebra, contract: &Contract, expr: &Expr) -> Poly {
    match expr {
        Expr::Int(value) => (*value).into(),
        Expr::Wrap(_, inner) => size(algebra, contract, inner),
        Expr::Symbol(name) if let Some(value) = contract.definition(name) => {
            size(algebra, contract, value)
        }
        Expr::Symbol(name) if let Some(it) = algebra.symbols().find(|it| it.1 == name) => {
            it.0.into()
        }
        Expr::Binary(op @ (Op::Add | Op::Mul | Op::Div), a, b) => {
            let [a, b] = [a, b].map(|it| size(algebra, contract, it));
            match op {
                Op::Add => a + b,
                Op::Mul => a * b,
                _ => algebra.floor(&a, &b),
            }
        }
        _ => algebra.the(Role::Symbol(format!("({expr})"), None)).into(),
    }
}

/// The place among the contract's bindings of a variable.
fn place_of(nest: &Nest, contract: &Contract, root: VariableId) -> Option<usize> {
    let slot = nest.slot(nest[root].global)?;
    contract.bindings.iter().position(|it| (it.group, it.index) == slot)
}

fn written_first(nest: &Nest, contract: &Contract, rows: &[Access]) -> Vec<usize> {
    let covers = |write: &Access, read: &Access| {
        let indices = write.indices.iter().zip(&read.indices);
        (write.mode, write.root) == (Mode::Write, read.root)
            && write.indices.len() <= read.indices.len()
            && indices.into_iter().all(|(a, b)| a.poly == b.poly)
            && read.loops.starts_with(&write.loops)
            && write.guard.iter().all(|cond| read.guard.contains(cond))
    };
    let is_fresh = |at: usize| rows[..at].iter().any(|write| covers(write, &rows[at]));
    let all = (0..contract.bindings.len()).filter(|&place| {
        let own =
            (0..rows.len()).filter(|&at| place_of(nest, contract, rows[at].root) == Some(place));
        let mut reads = own.filter(|&at| rows[at].mode != Mode::Write).peekable();
        reads.peek().is_some() && reads.all(|at| rows[at].mode == Mode::Read && is_fresh(at))
    });
    all.collect()
}

struct Reader<'a> {
    nest: &'a Nest,
    contract: &'a Contract,
    ideal: &'a Ideal,
    model: Model,
    lanes: [Poly; 3],
    /// The image of each of the table's atoms and nodes.
    atoms: HashMap<Atom, Poly>,
    conds: HashMap<u32, Cond>,
    laps: HashMap<OpId, Atom>,
    /// The quotients that were taken to be exact.
    presumed: BTreeSet<Atom>,
}

impl Reader<'_> {
    fn add(&mut self, memory: Memory, index: Poly, guard: &[Cond], writes: bool, span: Span) {
        let facts = self.facts(guard);
        self.model.uses.push(Use { memory, index, facts, writes, span });
    }

    fn access(&mut self, access: &Access) {
        let (nest, op) = (self.nest, &self.nest[access.op]);
        let (steps, _) = nest.steps(op.kind.place().expect("an access has a place"));
        for ((step, ty), index) in steps.into_iter().zip(&access.indices) {
            let mut index = self.poly(&index.poly);
            let memory = match (ty, place_of(nest, self.contract, access.root)) {
                (TypeInner::Array { size: ArraySize::Dynamic, .. }, Some(place)) => {
                    Memory::Buffer(place)
                }
                (TypeInner::Array { size: ArraySize::Constant(len), .. }, _)
                    if index.constant().is_none() =>
                {
                    Memory::Array(len.get())
                }
                _ => continue,
            };
            // A cooperative matrix only starts at its index.
            if matches!(op.kind, Kind::Opaque { .. }) {
                index = index + self.model.algebra.free(Role::Unknown, None);
            }
            let span = if step.span.is_defined() { step.span } else { op.span };
            self.add(memory, index, &access.guard, access.mode != Mode::Read, span);
        }
    }

    /// Notes a division, or the coordinates of a texel.
    fn guarded(&mut self, op: OpId, guard: &[Cond]) {
        let nest = self.nest;
        match &nest[op].kind {
            Kind::Pure { operands, .. } if nest.integer_type(operands[1]).is_some() => {
                let divisor = self.value(operands[1]);
                if divisor.constant().is_none() && self.model.algebra.all_fixed(&divisor) {
                    let facts = self.facts(guard);
                    self.model.divisors.push((divisor, facts));
                }
            }
            Kind::Opaque { effect, template, operands, .. } => {
                let layer = match **template {
                    Template::Expression(Expression::ImageLoad { array_index, .. }) => {
                        array_index.map(|_| operands[2])
                    }
                    Template::Statement(
                        Statement::ImageStore { array_index, .. }
                        | Statement::ImageAtomic { array_index, .. },
                    ) => array_index.map(|_| operands[3]),
                    _ => return,
                };
                let Some(place) = self.texture(operands[0]) else { return };
                let coordinates = match nest.pure(operands[1]) {
                    Some((Operator::Compose, parts)) => parts,
                    _ => &operands[1..2],
                };
                for (axis, &value) in coordinates.iter().chain(&layer).enumerate() {
                    let (index, writes) = (self.value(value), *effect == Effect::TextureWrite);
                    self.add(Memory::Texture(place, axis), index, guard, writes, nest[op].span);
                }
            }
            _ => {}
        }
    }

    fn texture(&self, value: Value) -> Option<usize> {
        let Def::Resource(global) = self.nest[value].def else { return None };
        let slot = self.nest.slot(Some(global))?;
        self.contract.bindings.iter().position(|it| (it.group, it.index) == slot)
    }

    fn facts(&mut self, guard: &[Cond]) -> Vec<Poly> {
        let conds: Vec<Cond> = guard.iter().map(|&cond| self.cond(cond)).collect();
        conds.into_iter().flat_map(|cond| self.model.algebra.facts(cond)).collect()
    }

    fn value(&mut self, value: Value) -> Poly {
        match (self.ideal.values.get(&value), self.nest.integer(value)) {
            (Some(poly), _) => self.poly(poly),
            (_, Some(number)) => number.into(),
            _ => self.unknown(),
        }
    }

    fn unknown(&mut self) -> Poly {
        self.model.algebra.free(Role::Unknown, None).into()
    }

    fn poly(&mut self, poly: &Poly) -> Poly {
        for atom in poly.atoms() {
            if !self.atoms.contains_key(&atom) {
                let image = self.atom(atom);
                self.atoms.insert(atom, image);
            }
        }
        match poly.substitute(&|atom| self.atoms.get(&atom).cloned()) {
            Some(image) => {
                let image = self.with_remainders(image);
                // A comparison holds the same difference with the other sign.
                let other = -&self.with_remainders(-&image);
                let image = if other.terms().len() < image.terms().len() { other } else { image };
                self.with_ceilings(image)
            }
            None => self.unknown(),
        }
    }

    /// `poly` with `mod(a, b) - a` for each `-div(a, b)*b` that varies.
    fn with_remainders(&mut self, mut poly: Poly) -> Poly {
        let algebra = &mut self.model.algebra;
        let mut last = algebra.terms.horizon();
        while let Some(atom) = poly.atoms().filter(|&atom| atom < last).max() {
            last = atom;
            if let Definition::Quotient(a, b) = algebra.terms.definition(atom).clone()
                && !algebra.is_fixed(atom)
            {
                let (times, _) = divide(&kept(&poly, |_, by| by < 0), &(&b * atom));
                if !is_zero(&times) && times.is_tame() {
                    let remainder = algebra.terms.divide(&a, &b).1;
                    let changed = &poly + times * (a - remainder - b * atom);
                    poly = if changed.is_tame() { changed } else { poly };
                }
            }
        }
        poly
    }

    /// `poly` with `ceil(a / b)` for each `a / b + min(a % b, 1)`, in any spelling.
    fn with_ceilings(&mut self, mut poly: Poly) -> Poly {
        let algebra = &mut self.model.algebra;
        for atom in poly.atoms().collect::<BTreeSet<_>>() {
            let Definition::Choice(cond, yes, no) = algebra.terms.definition(atom).clone() else {
                continue;
            };
            let tested = algebra.terms.literal(cond).and_then(|it| it.atoms().next());
            let Some((rest, Definition::Remainder(a, b))) =
                tested.map(|it| (it, algebra.terms.definition(it).clone()))
            else {
                continue;
            };
            let at = |value: i128| {
                let arm = |it: &Poly| it.substitute(&|it| (it == rest).then(|| value.into()));
                let test = arm(&algebra.terms.literal(cond)?)?.constant()?;
                arm(if test >= 0 { &yes } else { &no })?.constant()
            };
            if algebra.all_fixed(&(&a + &b)) && [0, 1, 2, 1 << 20].map(at) == [0, 1, 1, 1].map(Some)
            {
                let whole = algebra.ceil(&a, &b) - algebra.floor(&a, &b);
                poly = poly.substitute(&|it| (it == atom).then(|| whole.clone())).unwrap_or(poly);
            }
        }
        poly
    }

    fn cond(&mut self, cond: Cond) -> Cond {
        if !self.conds.contains_key(&cond.node) {
            let image = match self.ideal.accesses.terms.node(cond.node) {
                Node::NotNegative(poly) => {
                    let poly = self.poly(poly);
                    self.model.algebra.terms.not_negative(&poly)
                }
                Node::All(parts) => {
                    let parts: Vec<Cond> = parts.iter().map(|&part| self.cond(part)).collect();
                    self.model.algebra.terms.all(parts)
                }
            };
            self.conds.insert(cond.node, image);
        }
        if cond.negated { !self.conds[&cond.node] } else { self.conds[&cond.node] }
    }

    fn atom(&mut self, atom: Atom) -> Poly {
        let table = &self.ideal.accesses;
        match table.terms.definition(atom) {
            Definition::Free(_) => self.free(table.atoms[&atom]).unwrap_or_else(|| self.unknown()),
            definition @ (Definition::Quotient(a, b) | Definition::Remainder(a, b)) => {
                let (a, b) = (self.poly(a), self.poly(b));
                if let Definition::Quotient(..) = definition
                    && let Some(quotient) = self.in_vectors(&a, &b)
                {
                    return quotient;
                }
                let (quotient, remainder) = self.model.algebra.terms.divide(&a, &b);
                if matches!(definition, Definition::Quotient(..)) { quotient } else { remainder }
            }
            Definition::Choice(cond, a, b) => {
                let (cond, a, b) = (self.cond(*cond), self.poly(a), self.poly(b));
                self.model.algebra.terms.choose(cond, &a, &b)
            }
            _ => self.unknown(),
        }
    }

    /// `row*n / 4` as `row*(n / 4)`: who counts rows in vectors means each row to be whole vectors.
    fn in_vectors(&mut self, a: &Poly, b: &Poly) -> Option<Poly> {
        let (algebra, by) = (&mut self.model.algebra, b.constant().filter(|&by| by > 1)?);
        let digits = algebra.digits(a);
        let is_whole = |stride: &Poly| stride.constant().is_none_or(|it| it % by == 0);
        let is_plain =
            digits.values().all(|it| it.terms().len() == 1 && it.terms()[0].1 > 0 && is_whole(it));
        (is_plain && digits.values().any(|it| it.terms()[0].1 % by != 0)).then_some(())?;
        let mut quotient = algebra.floor(&algebra.split(a).0, b);
        for (digit, stride) in &digits {
            let (size, times) = &stride.terms()[0];
            let is_broken = |it: &Poly| it.terms()[0].0 == *size && it.terms()[0].1 % by != 0;
            let part = if digits.values().any(is_broken) {
                let vectors = algebra.floor(&Poly::term(size, 1), b);
                self.presumed.extend(vectors.as_atom());
                vectors * *times
            } else {
                algebra.floor(stride, b)
            };
            quotient = quotient + part * Poly::term(digit, 1);
        }
        Some(quotient)
    }

    /// A value of which the table makes nothing.
    fn free(&mut self, value: Value) -> Option<Poly> {
        let nest = self.nest;
        nest.integer_type(value)?;
        let op = match nest[value].def {
            Def::BuiltIn(which, axis) => return self.built_in(which, axis),
            Def::Carried(op) => return self.counter(op, value),
            Def::Result(op) => op,
            _ => return None,
        };
        if let Some(symbol) = self.member(value) {
            return Some(self.symbol(&symbol)?.into());
        }
        match &nest[op].kind {
            Kind::Pure { operator: Operator::Override(handle), operands } => {
                let id = nest.module.overrides[*handle].id;
                match self.contract.overrides.iter().find(|it| Some(it.id) == id) {
                    Some(item) => Some(self.symbol(&item.name)?.into()),
                    None => Some(self.value(*operands.first()?)),
                }
            }
            Kind::Pure { operator: Operator::Extract(axis), operands } => {
                self.texture_size(operands[0], *axis as usize)
            }
            Kind::Opaque { .. } => self.texture_size(value, 0),
            Kind::Length { place } => {
                let place = place_of(nest, self.contract, place.root)?;
                Some(self.measure(Memory::Buffer(place)))
            }
            Kind::Load { place } if nest[place.root].is_read_only() && !place.path.is_empty() => {
                let place = place_of(nest, self.contract, place.root)?;
                let layout = self.contract.bindings[place].buffer()?;
                let is_plain = matches!(layout.element, Type::Scalar(_)) && layout.head.is_none();
                is_plain.then(|| self.model.algebra.free(Role::Loaded(place), None).into())
            }
            _ => None,
        }
    }

    fn symbol(&mut self, name: &str) -> Option<Atom> {
        let (atom, _) = self.model.algebra.symbols().find(|it| it.1 == name)?;
        self.model.read.insert(atom);
        Some(atom)
    }

    /// The header's name for `value`, if it is a param or lies in a uniform.
    fn member(&self, value: Value) -> Option<String> {
        let (root, offset) = self.nest.origin(value).filter(|it| self.nest[it.0].is_read_only())?;
        let slot = self.nest.slot(self.nest[root].global);
        slot.map(|_| ()).or((self.nest[root].space == AddressSpace::Immediate).then_some(()))?;
        members_at(self.contract, slot).into_iter().find(|it| it.1 == offset).map(|it| it.0)
    }

    fn texture_size(&mut self, value: Value, axis: usize) -> Option<Poly> {
        let Def::Result(op) = self.nest[value].def else { return None };
        let Kind::Opaque { template, operands, .. } = &self.nest[op].kind else { return None };
        let Template::Expression(Expression::ImageQuery { query, .. }) = **template else {
            return None;
        };
        let is_top = operands[1..].iter().all(|&level| self.nest.integer(level) == Some(0));
        let axis = match query {
            ImageQuery::Size { .. } if is_top => axis,
            ImageQuery::NumLayers => 2,
            _ => return None,
        };
        let place = self.texture(operands[0])?;
        let Resource::Texture(texture) = &self.contract.bindings[place].resource else {
            return None;
        };
        (axis < texture.dimension.axes().len()).then(|| self.measure(Memory::Texture(place, axis)))
    }

    /// The symbol for the size of `memory`. It gets its name once all are known.
    fn measure(&mut self, memory: Memory) -> Poly {
        let known = self.model.measured.iter().find(|it| it.0 == memory).map(|it| it.1);
        let atom = known.unwrap_or_else(|| {
            let atom = self.model.algebra.free(Role::Symbol(String::new(), None), None);
            self.model.measured.push((memory, atom));
            atom
        });
        atom.into()
    }

    fn built_in(&mut self, which: BuiltIn, axis: usize) -> Option<Poly> {
        let Model { algebra, size, read, .. } = &mut self.model;
        if matches!(which, BuiltIn::WorkGroupId | BuiltIn::GlobalInvocationId) {
            read.insert(algebra.the(Role::Group(axis)));
        }
        let [x, y, z] = &self.lanes;
        Some(match which {
            BuiltIn::WorkGroupId => algebra.the(Role::Group(axis)).into(),
            BuiltIn::GlobalInvocationId => {
                &size[axis] * algebra.the(Role::Group(axis)) + &self.lanes[axis]
            }
            BuiltIn::LocalInvocationId => self.lanes[axis].clone(),
            BuiltIn::LocalInvocationIndex => (z * &size[1] + y) * &size[0] + x,
            BuiltIn::NumWorkGroups => algebra.the(Role::Groups(axis)).into(),
            BuiltIn::WorkGroupSize => size[axis].clone(),
            _ => return None,
        })
    }

    /// `start + step*lap`, if the loop `op` moves `value` only by one step that never changes.
    fn counter(&mut self, op: OpId, value: Value) -> Option<Poly> {
        let (nest, table) = (self.nest, &self.ideal.accesses);
        let Kind::Loop { carried, body } = &nest[op].kind else { return None };
        let position = carried.iter().position(|it| it.value == value)?;
        let own = self.ideal.values.get(&value)?;
        let mut steps = BTreeSet::new();
        self.steps(*nest[*body].jump.values.get(position)?, own, 8, &mut steps)?;
        let pauses = steps.remove(&0.into());
        let step = steps.pop_first().filter(|_| steps.is_empty())?;
        let is_steady = table.terms.poly_support(&step).into_iter().all(|atom| {
            let Some(&part) = table.atoms.get(&atom) else { return true };
            match nest[part].def {
                Def::Result(op) if let Kind::Pure { operator, .. } = nest[op].kind => {
                    matches!(operator, Operator::Override(_)) || self.member(part).is_some()
                }
                Def::Result(_) => self.member(part).is_some(),
                def => matches!(def, Def::BuiltIn(..)),
            }
        });
        is_steady.then_some(())?;
        let (start, step) = (self.value(carried[position].start), self.poly(&step));
        // A counter that some iterations leave alone does not keep pace with the others.
        let shared = self.laps.get(&op).copied().filter(|_| !pauses);
        let lap = shared.unwrap_or_else(|| self.model.algebra.free(Role::Lap, None));
        self.laps.extend((!pauses).then_some((op, lap)));
        Some(start + step * lap).filter(Poly::is_tame)
    }

    /// Adds to `found` by how much `next` exceeds `now`, on each path that leads to it.
    fn steps(&self, next: Value, now: &Poly, depth: u32, found: &mut BTreeSet<Poly>) -> Option<()> {
        let nest = self.nest;
        match nest[next].def {
            Def::Result(op) if matches!(nest[op].kind, Kind::If { .. } | Kind::Block { .. }) => {
                let position = nest[op].results.iter().position(|&it| it == next)?;
                nest.jumps_to(Target::After(op)).into_iter().try_for_each(|region| {
                    self.steps(
                        nest[region].jump.values[position],
                        now,
                        depth.checked_sub(1)?,
                        found,
                    )
                })
            }
            _ => self.ideal.values.get(&next).map(|next| _ = found.insert(next - now)),
        }
    }
}
