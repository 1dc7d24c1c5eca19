//! Reads the table of accesses into the few kinds of atom that inference knows.
//!
//! ```text
//! for (var i = id.x; i < n; i += 256u)        i  becomes  64*group + lane + 256*lap
//! let col = i - i / w * w;                    col  becomes  mod(i, w)
//! ```

use std::collections::{BTreeSet, HashMap};

use cera_contract::{Contract, Resource, Type};
use cera_ir::analysis::{Access, Ideal, Mode};
use cera_ir::index::{Atom, Cond, Definition, Node, Poly};
use cera_ir::{Def, Effect, Kind, Nest, OpId, Operator, Target, Template, Value, VariableId};
use naga::{AddressSpace, ArraySize, BuiltIn, Expression, ImageQuery, Span, TypeInner};

use crate::algebra::{Algebra, Role};
use crate::idioms;
use crate::model::{Memory, Model, Use};
use crate::symbols::{members_at, size, symbols};

/// The model of `nest`.
pub fn read(nest: &Nest, contract: &Contract) -> Model {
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

/// The place among the contract's bindings of a variable.
fn place_of(nest: &Nest, contract: &Contract, root: VariableId) -> Option<usize> {
    place_at(contract, nest.slot(nest[root].global)?)
}

fn place_at(contract: &Contract, slot: (u32, u32)) -> Option<usize> {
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
                (TypeInner::Array { size: ArraySize::Dynamic, stride, .. }, Some(place)) => {
                    let layout = self.contract.bindings[place].buffer();
                    if let Some(size) = layout.map(|it| it.stride).filter(|&size| size != stride) {
                        let algebra = &mut self.model.algebra;
                        index = idioms::in_elements(algebra, &index, stride.into(), size.into());
                    }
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
                let Some((at, [layer, ..])) = template.texel_address(operands) else { return };
                let Some(place) = self.texture(operands[0]) else { return };
                let coordinates = match nest.pure(at) {
                    Some((Operator::Compose, parts)) => parts,
                    _ => &[at],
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
        place_at(self.contract, self.nest.slot(Some(global))?)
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
                let algebra = &mut self.model.algebra;
                let image = idioms::with_remainders(algebra, image);
                idioms::with_ceilings(algebra, image)
            }
            None => self.unknown(),
        }
    }

    fn cond(&mut self, cond: Cond) -> Cond {
        if !self.conds.contains_key(&cond.node) {
            let image = match self.ideal.accesses.terms.node(cond.node) {
                Node::NotNegative(poly) => {
                    // A comparison may hold a remainder with either sign.
                    let poly = self.poly(poly);
                    let other = -&idioms::with_remainders(&mut self.model.algebra, -&poly);
                    let poly = if other.terms().len() < poly.terms().len() { other } else { poly };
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
                    && let Some(quotient) =
                        idioms::in_vectors(&mut self.model.algebra, &mut self.presumed, &a, &b)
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
                Some(self.model.measure(Memory::Buffer(place)).into())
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
        (axis < texture.dimension.axes().len())
            .then(|| self.model.measure(Memory::Texture(place, axis)).into())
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
