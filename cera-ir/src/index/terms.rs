//! The store of atoms and conditions. Equal ones are shared.
//!
//! An atom's range and definition hold on every path, and can be met whatever values its operands
//! have. So adding them to a query never rules out a real execution.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::ops::Not;
use std::rc::Rc;

use super::{Atom, Poly, Range};

/// A value that has been mixed more often than this is a hash. The solver is told only its range:
/// it would learn nothing from the rest, and take minutes over it.
const MOST_MIXES: u32 = 5;

/// A condition: a node, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cond {
    /// The number of its [`Node`].
    pub node: u32,
    /// Whether it says the opposite of its node.
    pub negated: bool,
}

impl Cond {
    /// Always.
    pub const TRUE: Cond = Cond { node: 0, negated: false };
    /// Never.
    pub const FALSE: Cond = Cond { node: 0, negated: true };
}

impl From<bool> for Cond {
    fn from(value: bool) -> Self {
        Cond { node: 0, negated: !value }
    }
}

impl Not for Cond {
    type Output = Cond;

    fn not(self) -> Cond {
        Cond { negated: !self.negated, ..self }
    }
}

/// What a [`Cond`] says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The polynomial is 0 or more.
    NotNegative(Poly),
    /// Each of these holds.
    All(Vec<Cond>),
}

/// Where an atom that has no definition gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// It is fixed for the whole invocation: a param, a length or an id.
    Launch,
    /// It is a loop's variable, comes of floats, or is data that the header describes.
    Control,
    /// It is loaded from memory, or made by an operation that is not modelled.
    Data,
}

/// What an atom stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    /// Anything in its range.
    Free(Source),
    /// Rounded down. It is 0 unless the divisor is positive.
    Quotient(Poly, Poly),
    /// It is 0 unless the divisor is positive.
    Remainder(Poly, Poly),
    /// The first where the condition holds, else the second.
    Choice(Cond, Poly, Poly),
    /// A bitwise function, known by its name and a few facts.
    Function(&'static str, Poly, Poly),
    /// What this buffer, which no launch changes, holds at this byte.
    Element(Source, u32, Poly),
}

struct AtomEntry {
    definition: Definition,
    range: Range,
    fact: Cond,
    /// The longest chain of `|`, `^`, wraps and huge moduli that leads to it.
    mixes: u32,
}

/// The atoms that something depends on, through every definition.
pub type Support = Rc<BTreeSet<Atom>>;

/// The atoms and conditions of one analysis.
pub struct Terms {
    atoms: Vec<AtomEntry>,
    shared_atoms: HashMap<Definition, Atom>,
    nodes: Vec<Node>,
    shared_nodes: HashMap<Node, u32>,
    supports: HashMap<u32, Support>,
    /// How often an atom or a node has been looked at, which is what the prover's own time goes on.
    visits: Cell<u64>,
}

impl Default for Terms {
    fn default() -> Self {
        Terms::new()
    }
}

impl Terms {
    /// An empty store.
    pub fn new() -> Self {
        Terms {
            atoms: Vec::new(),
            shared_atoms: HashMap::new(),
            nodes: vec![Node::All(Vec::new())],
            shared_nodes: HashMap::new(),
            supports: HashMap::new(),
            visits: Cell::new(0),
        }
    }

    /// How often an atom or a node was looked at since the last call.
    pub fn take_visits(&self) -> u64 {
        self.visits.take()
    }

    fn entry(&self, atom: Atom) -> &AtomEntry {
        self.visits.update(|count| count + 1);
        &self.atoms[atom.0 as usize]
    }

    /// An atom greater than all that exist, and no greater than any made later.
    pub fn horizon(&self) -> Atom {
        Atom(self.atoms.len() as u32)
    }

    /// A new atom that may be anything in `range`.
    pub fn free(&mut self, source: Source, range: Range) -> Atom {
        let atom = self.horizon();
        self.atoms.push(AtomEntry {
            definition: Definition::Free(source),
            range,
            fact: Cond::TRUE,
            mixes: 0,
        });
        atom
    }

    /// Records that a free atom turned out to carry data.
    pub fn taint(&mut self, atom: Atom) {
        self.atoms[atom.0 as usize].definition = Definition::Free(Source::Data);
    }

    /// What `atom` stands for.
    pub fn definition(&self, atom: Atom) -> &Definition {
        &self.entry(atom).definition
    }

    /// Whether nothing defines `atom`.
    pub fn is_free(&self, atom: Atom) -> bool {
        matches!(self.definition(atom), Definition::Free(_))
    }

    /// Whether `atom` is free and may differ from one point of an invocation to the next.
    pub fn is_local(&self, atom: Atom) -> bool {
        matches!(self.definition(atom), Definition::Free(Source::Control | Source::Data))
    }

    /// Whether one of these atoms carries data.
    pub fn has_data(&self, support: &BTreeSet<Atom>) -> bool {
        support.iter().any(|&atom| {
            use Definition::{Element, Free};
            matches!(self.definition(atom), Free(Source::Data) | Element(Source::Data, ..))
        })
    }

    /// What the solver is told of `atom`.
    pub fn fact(&self, atom: Atom) -> Cond {
        if self.is_hash(atom) { Cond::TRUE } else { self.entry(atom).fact }
    }

    /// The node of this number.
    pub fn node(&self, node: u32) -> &Node {
        self.visits.update(|count| count + 1);
        &self.nodes[node as usize]
    }

    /// The values that `atom` can have on any path.
    pub fn atom_range(&self, atom: Atom) -> Range {
        self.entry(atom).range
    }

    /// The values that `poly` can have on any path.
    pub fn range(&self, poly: &Poly) -> Range {
        Range::of(poly.terms(), &mut |atom| self.atom_range(atom))
    }

    fn intern(&mut self, node: Node) -> Cond {
        let node = *self.shared_nodes.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() as u32 - 1
        });
        Cond { node, negated: false }
    }

    /// `poly >= 0`.
    pub fn not_negative(&mut self, poly: &Poly) -> Cond {
        let range = self.range(poly);
        match poly.terms().last() {
            _ if range.lo >= 0 => Cond::TRUE,
            _ if range.hi < 0 => Cond::FALSE,
            Some((_, by)) if *by < 0 => !self.intern(Node::NotNegative((-poly - 1).reduced())),
            _ => self.intern(Node::NotNegative(poly.reduced())),
        }
    }

    /// The polynomial that `cond` says is not negative, if it is one comparison.
    pub fn literal(&self, cond: Cond) -> Option<Poly> {
        match self.node(cond.node) {
            Node::NotNegative(poly) if cond.negated => Some(-poly - 1),
            Node::NotNegative(poly) => Some(poly.clone()),
            Node::All(_) => None,
        }
    }

    /// `a <= b`.
    pub fn le(&mut self, a: impl Into<Poly>, b: impl Into<Poly>) -> Cond {
        self.not_negative(&(b.into() - a))
    }

    /// `a < b`.
    pub fn lt(&mut self, a: impl Into<Poly>, b: impl Into<Poly>) -> Cond {
        !self.le(b, a)
    }

    /// `a == b`.
    pub fn eq(&mut self, a: impl Into<Poly>, b: impl Into<Poly>) -> Cond {
        self.within(&(a.into() - b), Range::point(0))
    }

    /// `poly` lies in `range`.
    pub fn within(&mut self, poly: &Poly, range: Range) -> Cond {
        let sides: Vec<Cond> = range.margins(poly).map(|side| self.not_negative(&side)).collect();
        self.all(sides)
    }

    /// Each of `conds` holds.
    pub fn all(&mut self, conds: impl IntoIterator<Item = Cond>) -> Cond {
        let mut conds: Vec<Cond> = conds.into_iter().filter(|&cond| cond != Cond::TRUE).collect();
        conds.sort();
        conds.dedup();
        match conds[..] {
            [] => Cond::TRUE,
            [only] => only,
            [Cond::FALSE, ..] => Cond::FALSE,
            _ if conds.windows(2).any(|pair| pair[0] == !pair[1]) => Cond::FALSE,
            _ => self.intern(Node::All(conds)),
        }
    }

    /// One of `conds` holds.
    pub fn any(&mut self, conds: impl IntoIterator<Item = Cond>) -> Cond {
        !self.all(conds.into_iter().map(Cond::not))
    }

    /// `conclusion` holds, or `premise` does not.
    pub fn implies(&mut self, premise: Cond, conclusion: Cond) -> Cond {
        self.any([!premise, conclusion])
    }

    /// `a` where `cond` holds, else `b`.
    pub fn choose_cond(&mut self, cond: Cond, a: Cond, b: Cond) -> Cond {
        match (a, b) {
            _ if a == b => a,
            (Cond::TRUE, _) => self.any([cond, b]),
            (Cond::FALSE, _) => self.all([!cond, b]),
            (_, Cond::TRUE) => self.any([!cond, a]),
            (_, Cond::FALSE) => self.all([cond, a]),
            _ => {
                let sides = [self.implies(cond, a), self.implies(!cond, b)];
                self.all(sides)
            }
        }
    }

    fn mixes(&self, definition: &Definition) -> u32 {
        let most = |a: &Poly, b: &Poly| {
            a.atoms().chain(b.atoms()).map(|atom| self.entry(atom).mixes).max().unwrap_or(0)
        };
        match definition {
            Definition::Function("or" | "xor", a, b) => most(a, b) + 1,
            Definition::Remainder(a, b) if b.constant() >= Some(1 << 30) => most(a, b) + 1,
            Definition::Quotient(a, b) | Definition::Choice(_, a, b) => most(a, b),
            // A mask or a remainder is how a hash becomes an index.
            _ => 0,
        }
    }

    /// Whether it is so far on the way to a hash that sums of it must be expected to wrap.
    pub fn is_mixed(&self, atom: Atom) -> bool {
        self.entry(atom).mixes > MOST_MIXES / 2
    }

    fn is_hash(&self, atom: Atom) -> bool {
        let entry = self.entry(atom);
        entry.mixes > MOST_MIXES
            && matches!(entry.definition, Definition::Function(..) | Definition::Remainder(..))
    }

    /// The atom for `definition`. `fact` says what is known of a new one.
    pub fn define(
        &mut self,
        definition: Definition,
        range: Range,
        fact: impl FnOnce(&mut Self, Atom) -> Cond,
    ) -> Poly {
        if let Some(&atom) = self.shared_atoms.get(&definition) {
            return atom.into();
        }
        let atom = self.horizon();
        let mixes = self.mixes(&definition);
        self.atoms.push(AtomEntry {
            definition: definition.clone(),
            range,
            fact: Cond::TRUE,
            mixes,
        });
        self.shared_atoms.insert(definition, atom);
        self.atoms[atom.0 as usize].fact = fact(self, atom);
        atom.into()
    }

    /// `a` where `cond` holds, else `b`.
    pub fn choose(&mut self, cond: Cond, a: &Poly, b: &Poly) -> Poly {
        let range = self.range(a).join(self.range(b));
        self.choose_within(cond, a, b, range)
    }

    pub(super) fn choose_within(&mut self, cond: Cond, a: &Poly, b: &Poly, range: Range) -> Poly {
        match cond {
            Cond::FALSE => b.clone(),
            _ if cond == Cond::TRUE || a == b => a.clone(),
            _ => self.define(Definition::Choice(cond, a.clone(), b.clone()), range, |terms, x| {
                let (is_a, is_b) = (terms.eq(x, a), terms.eq(x, b));
                terms.choose_cond(cond, is_a, is_b)
            }),
        }
    }

    /// 1 where `cond` holds, else 0.
    pub fn indicator(&mut self, cond: Cond) -> Poly {
        match self.literal(cond) {
            Some(poly) if self.range(&poly) == Range::new(-1, 0) => poly + 1,
            _ => self.choose(cond, &1.into(), &0.into()),
        }
    }

    /// 2 to the power of `count`, wherever that is within `lo..=hi`, a part of `0..=63`.
    pub fn power(&mut self, count: &Poly, Range { lo, hi }: Range) -> Poly {
        if lo == hi {
            return Poly::from(1 << lo);
        }
        let definition = Definition::Function("power", count.clone(), (lo * 64 + hi).into());
        self.define(definition, Range::new(1 << lo, 1 << hi), |terms, power| {
            let cases = (lo..=hi).map(|bits| {
                let (case, value) = (terms.eq(count, bits), terms.eq(power, 1 << bits));
                terms.implies(case, value)
            });
            let cases: Vec<Cond> = cases.collect();
            terms.all(cases)
        })
    }

    /// The lesser.
    pub fn min(&mut self, a: &Poly, b: &Poly) -> Poly {
        let (x, y, cond) = (self.range(a), self.range(b), self.le(a, b));
        self.choose_within(cond, a, b, Range::new(x.lo.min(y.lo), x.hi.min(y.hi)))
    }

    /// The greater.
    pub fn max(&mut self, a: &Poly, b: &Poly) -> Poly {
        let (x, y, cond) = (self.range(a), self.range(b), self.le(b, a));
        self.choose_within(cond, a, b, Range::new(x.lo.max(y.lo), x.hi.max(y.hi)))
    }

    /// The quotient, rounded down, and the remainder. They mean nothing unless `divisor > 0`.
    pub fn divide(&mut self, dividend: &Poly, divisor: &Poly) -> (Poly, Poly) {
        if let Some(quotient) = dividend.divided_by(divisor) {
            return (quotient, 0.into());
        }
        let (mut whole, mut rest) = (Poly::from(0), dividend.clone());
        if let Some(by) = divisor.constant().filter(|&by| by > 0) {
            (whole, rest) = dividend.split(&[], by);
            let laps = self.range(&rest).quotient(Range::point(by));
            if laps.lo == laps.hi {
                return (whole + laps.lo, rest - laps.lo * by);
            }
        }
        let (top, bottom) = (self.range(&rest), self.range(divisor));
        let definition = Definition::Quotient(rest.clone(), divisor.clone());
        let quotient = self.define(definition, top.quotient(bottom), |_, _| Cond::TRUE);
        let definition = Definition::Remainder(rest.clone(), divisor.clone());
        let remainder = self.define(definition, top.remainder(bottom), |terms, remainder| {
            let real =
                [terms.eq(&rest, &quotient * divisor + remainder), terms.lt(remainder, divisor)];
            let zero = [terms.eq(&quotient, 0), terms.eq(remainder, 0)];
            let (positive, real, zero) = (terms.lt(0, divisor), terms.all(real), terms.all(zero));
            let fact = terms.choose_cond(positive, real, zero);
            // The two are made together, the quotient first.
            terms.atoms[remainder.0 as usize - 1].fact = fact;
            fact
        });
        (whole + quotient, remainder)
    }

    /// The quotient and remainder of a shader. `signs` say where each operand is not negative.
    pub fn divide_towards_zero(&mut self, a: &Poly, b: &Poly, signs: [Cond; 2]) -> (Poly, Poly) {
        let [up, down] = signs;
        let sizes = [(up, a), (down, b)].map(|(sign, x)| self.choose(sign, x, &-x));
        let (quotient, remainder) = self.divide(&sizes[0], &sizes[1]);
        let alike = self.choose_cond(up, down, !down);
        (self.choose(alike, &quotient, &-&quotient), self.choose(up, &remainder, &-&remainder))
    }

    /// The value in `range` that `poly` wraps around to.
    pub fn wrap(&mut self, poly: &Poly, range: Range) -> Poly {
        if self.range(poly).within(range) {
            return poly.clone();
        }
        self.divide(&(poly - range.lo), &(range.hi - range.lo + 1).into()).1 + range.lo
    }

    /// What `atom` is the low 32 bits of.
    pub fn unwrapped(&self, atom: Atom) -> Option<&Poly> {
        match self.definition(atom) {
            Definition::Remainder(poly, by) if by.constant() == Some(1 << 32) => Some(poly),
            _ => None,
        }
    }

    /// The nodes and atoms that a query about `conds` and `atoms` holds.
    pub fn reach(&self, conds: &[Cond], atoms: &[Atom]) -> (BTreeSet<u32>, BTreeSet<Atom>) {
        self.walk(conds, atoms, |atom| !self.is_hash(atom))
    }

    /// All that `conds` and `atoms` lead to, through the definitions of the atoms that are `open`.
    fn walk(
        &self,
        conds: &[Cond],
        atoms: &[Atom],
        open: impl Fn(Atom) -> bool,
    ) -> (BTreeSet<u32>, BTreeSet<Atom>) {
        let (mut nodes, mut found) = (BTreeSet::new(), BTreeSet::new());
        let (mut conds, mut atoms) = (conds.to_vec(), atoms.to_vec());
        loop {
            if let Some(atom) = atoms.pop() {
                if found.insert(atom) && open(atom) {
                    conds.push(self.fact(atom));
                    // A fact may have been simplified until it no longer names an operand.
                    match self.definition(atom) {
                        Definition::Free(_) => {}
                        Definition::Element(_, _, offset) => atoms.extend(offset.atoms()),
                        Definition::Quotient(a, b)
                        | Definition::Remainder(a, b)
                        | Definition::Function(_, a, b) => atoms.extend(a.atoms().chain(b.atoms())),
                        Definition::Choice(cond, a, b) => {
                            conds.push(*cond);
                            atoms.extend(a.atoms().chain(b.atoms()));
                        }
                    }
                }
            } else if let Some(cond) = conds.pop() {
                match self.node(cond.node) {
                    _ if !nodes.insert(cond.node) => {}
                    Node::NotNegative(poly) => atoms.extend(poly.atoms()),
                    Node::All(parts) => conds.extend(parts),
                }
            } else {
                return (nodes, found);
            }
        }
    }

    /// The atoms that `cond` depends on.
    pub fn support(&mut self, cond: Cond) -> Support {
        if !self.supports.contains_key(&cond.node) {
            self.supports.insert(cond.node, Rc::new(self.walk(&[cond], &[], |_| true).1));
        }
        Rc::clone(&self.supports[&cond.node])
    }

    /// The atoms that `poly` depends on.
    pub fn poly_support(&self, poly: &Poly) -> BTreeSet<Atom> {
        self.walk(&[], &poly.atoms().collect::<Vec<_>>(), |_| true).1
    }

    /// `cond`, split at each "and".
    pub fn conjuncts(&self, cond: Cond) -> Vec<Cond> {
        let (mut seen, mut found, mut pending) = (BTreeSet::new(), Vec::new(), vec![cond]);
        while let Some(cond) = pending.pop() {
            match self.node(cond.node) {
                _ if !seen.insert(cond) => {}
                Node::All(parts) if !cond.negated => pending.extend(parts.iter().rev()),
                _ => found.push(cond),
            }
        }
        found
    }

    /// The comparisons that `conds` are made of, without looking into atoms.
    pub fn comparisons(&self, conds: &[Cond]) -> Vec<Poly> {
        let (mut seen, mut found, mut pending) = (BTreeSet::new(), Vec::new(), conds.to_vec());
        while let Some(cond) = pending.pop() {
            match self.node(cond.node) {
                _ if !seen.insert(cond) => {}
                Node::NotNegative(_) => found.extend(self.literal(cond)),
                Node::All(parts) => {
                    pending
                        .extend(parts.iter().map(|&part| if cond.negated { !part } else { part }));
                }
            }
        }
        found
    }
}
