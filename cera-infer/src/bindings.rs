//! Gathers the accesses of each binding, and finds its shape.

use std::collections::BTreeSet;

use cera_contract::{Access, Contract, Property, Resource, Scalar, Type};
use cera_ir::index::{Atom, Definition, Poly};
use naga::Span;

use crate::algebra::Role;
use crate::condition::Condition;
use crate::grid::Grid;
use crate::model::{Memory, Model, Use};
use crate::names::Names;
use crate::reach::{Layout, layouts};
use crate::shape::{Form, Shaper};
use crate::{regions, requires};

/// A binding's shape if it needs one, or the index that stands in the way.
pub type Sized = Result<Option<Form>, Span>;

/// A bound on what a buffer of indices holds.
pub struct Assumed {
    pub place: usize,
    pub bound: Atom,
    /// Whether its elements end runs, and so may equal the bound.
    pub is_end: bool,
    pub is_signed: bool,
}

/// How far the code reaches.
pub struct Reached {
    /// For each of the model's uses.
    layouts: Vec<Vec<Layout>>,
    pub assumed: Vec<Assumed>,
}

impl Reached {
    pub fn strides(&self) -> Vec<Poly> {
        self.layouts.iter().flatten().flat_map(|it| &it.axes).map(|it| it.stride.clone()).collect()
    }
}

/// Bounds every use. Where that takes a bound on a buffer's contents, it makes one.
pub fn reach(model: &mut Model, names: &mut Names, contract: &Contract, grid: &Grid) -> Reached {
    let mut seen = Vec::new();
    model.uses.retain(|it| {
        let key = (it.memory, it.index.clone(), it.facts.clone(), it.writes);
        !seen.contains(&key) && (seen.push(key), true).1
    });
    let mut reached = Reached { layouts: Vec::new(), assumed: Vec::new() };
    for it in model.uses.clone() {
        let bound = |model: &mut Model, assumed: &[Assumed]| {
            let ends = |role: &Role| match *role {
                Role::Group(axis) => Some(grid.counts[axis].clone()),
                Role::Loaded(place) => {
                    let it = assumed.iter().find(|it| it.place == place)?;
                    Some(Poly::from(it.bound) + i128::from(it.is_end))
                }
                _ => None,
            };
            layouts(&mut model.algebra, &ends, &it.index, &it.facts)
        };
        let mut found = bound(model, &[]);
        if found.is_empty()
            && let Memory::Buffer(place) = it.memory
        {
            for (source, is_end) in indices(model, &it) {
                let (name, element) = (&contract.bindings[place].name, &contract.bindings[source]);
                let is_signed =
                    element.buffer().is_some_and(|it| it.element != Type::Scalar(Scalar::U32));
                let digits = model.algebra.digits(&it.index);
                let has_rows = digits.values().any(|stride| *stride != 1.into());
                let wish = format!("{name}_{}", if has_rows && !is_end { "rows" } else { "len" });
                if reached.assumed.iter().all(|it| it.place != source) {
                    let bound = names.host(&mut model.algebra, &[&wish]);
                    reached.assumed.push(Assumed { place: source, bound, is_end, is_signed });
                }
            }
            found = bound(model, &reached.assumed);
        }
        if let Memory::Texture(..) = it.memory {
            found.retain(|layout| layout.axes.len() == 1 && layout.axes[0].stride == 1.into());
        }
        tracing::trace!(index = ?it.index, facts = ?it.facts, ?found, "{:?}", it.memory);
        reached.layouts.push(found);
    }
    reached
}

/// The bindings that hold nothing but indices for `it`, each with whether they end its loop.
fn indices(model: &Model, it: &Use) -> Vec<(usize, bool)> {
    let algebra = &model.algebra;
    let loaded = |poly: &Poly| -> Vec<(usize, Atom)> {
        let atoms = poly.terms().iter().flat_map(|term| term.0.iter().map(|&atom| (atom, term.1)));
        let rising = atoms.filter(|it| it.1 > 0).map(|it| it.0);
        let places = rising.filter_map(|atom| match algebra.role(atom) {
            Some(&Role::Loaded(place)) => Some((place, atom)),
            _ => None,
        });
        places.collect()
    };
    let has_lap = |fact: &&Poly| {
        let mut laps = fact.atoms().filter(|&atom| algebra.role(atom) == Some(&Role::Lap));
        laps.any(|lap| it.index.atoms().any(|atom| atom == lap))
    };
    let (direct, ends) = (loaded(&it.index), it.facts.iter().filter(has_lap).flat_map(loaded));
    let ends: Vec<_> = ends.collect();
    let all: Vec<(usize, Atom)> = ends.iter().chain(&direct).copied().collect();
    // A buffer that is also read for something else holds more than indices.
    let only_indices = |&place: &usize| {
        let reads = model.uses.iter().filter(|it| it.memory == Memory::Buffer(place)).count();
        reads <= all.iter().filter(|it| it.0 == place).count()
    };
    let places = all.iter().map(|it| it.0).filter(only_indices);
    places.map(|place| (place, ends.iter().any(|it| it.0 == place))).collect()
}

/// Finds the shapes, and notes the conditions that they rest on.
pub struct Sizer<'a> {
    pub shaper: Shaper<'a>,
    pub uses: &'a [Use],
    pub needed: Vec<Condition>,
    pub remedies: Vec<(Property, Vec<Condition>)>,
}

impl Sizer<'_> {
    /// Notes that each of `values` must be positive where `facts` hold.
    fn need_positive(&mut self, values: &[Poly], facts: &[Poly]) {
        let unshown = self.shaper.unshown(values, facts);
        self.needed.extend(unshown.into_iter().map(Condition::Positive));
    }

    /// Notes that the code divides by `divisor` where `facts` hold.
    pub fn divides_by(&mut self, divisor: &Poly, facts: &[Poly]) {
        self.need_positive(std::slice::from_ref(divisor), facts);
        // A product that wraps may be 0.
        if divisor.as_atom().is_none() {
            let fits = Condition::AtMost(divisor.clone(), i128::from(i32::MAX).into());
            self.remedies.push((Property::Division, vec![fits]));
        }
    }

    /// Notes that each value on which an index or its guard depends may have to be no less than 0.
    pub fn reserve_signs(&mut self) {
        let algebra = &*self.shaper.algebra;
        let polys = self.uses.iter().flat_map(|it| it.facts.iter().chain([&it.index]));
        let used = polys.flat_map(|poly| algebra.terms.poly_support(poly));
        let is_symbol = |&atom: &Atom| matches!(algebra.role(atom), Some(Role::Symbol(..)));
        for atom in used.filter(is_symbol).collect::<BTreeSet<Atom>>() {
            let properties = [Property::Bounds, Property::Races, Property::Coverage];
            let condition = Condition::AtMost(0.into(), atom.into());
            self.remedies.extend(properties.map(|it| (it, vec![condition.clone()])));
        }
    }

    /// The shape of each of the contract's bindings.
    pub fn forms(
        &mut self,
        contract: &Contract,
        reached: &Reached,
        measured: &[(Memory, Atom)],
    ) -> Vec<Sized> {
        for (it, found) in self.uses.iter().zip(&reached.layouts) {
            if let Memory::Array(len) = it.memory {
                self.fit(found, &i128::from(len).into(), false);
            }
        }
        let size = |memory| measured.iter().find(|it| it.0 == memory).map(|it| Poly::from(it.1));
        let each =
            contract.bindings.iter().enumerate().map(|(place, binding)| match &binding.resource {
                Resource::Buffer(layout) if layout.code_stride.is_some() => {
                    let memory = Memory::Buffer(place);
                    self.buffer(memory, reached, size(memory), binding.access).map(Some)
                }
                Resource::Texture(texture) => {
                    let axes = (0..texture.dimension.axes().len()).rev().map(|axis| {
                        let memory = Memory::Texture(place, axis);
                        let form = self.buffer(memory, reached, size(memory), Access::Read).ok();
                        let is_used = size(memory).is_some()
                            || self.uses.iter().any(|it| it.memory == memory);
                        form.filter(|it| is_used && !it.at_least && !it.is_view()).map(|it| it.end)
                    });
                    Ok(axes.collect::<Option<Vec<Poly>>>().map(Form::dense))
                }
                _ => Ok(None),
            });
        each.collect()
    }

    fn buffer(
        &mut self,
        memory: Memory,
        reached: &Reached,
        measured: Option<Poly>,
        access: Access,
    ) -> Result<Form, Span> {
        let own = self.uses.iter().zip(&reached.layouts).filter(|it| it.0.memory == memory);
        let (uses, accesses): (Vec<&Use>, Vec<Vec<Layout>>) =
            own.map(|it| (it.0, it.1.clone())).unzip();
        if access.writes() && matches!(memory, Memory::Buffer(_)) {
            let bounded =
                uses.iter().zip(&accesses).filter_map(|(&it, all)| Some((it, all.first()?)));
            self.remedies.push((Property::Races, regions::apart(self.shaper.algebra, bounded)));
        }
        if let Some(len) = measured {
            let is_buffer = matches!(memory, Memory::Buffer(_));
            accesses.iter().filter(|_| is_buffer).for_each(|found| self.fit(found, &len, true));
            return Ok(Form::dense(vec![len]));
        }
        if let Some(stopped) = accesses.iter().position(Vec::is_empty) {
            return Err(uses[stopped].span);
        }
        let Some(last) = uses.last() else { return Ok(Form::at_least(1.into())) };
        let form = self.shaper.cover(&accesses).ok_or(last.span)?;
        let extents = form.axes.iter().map(|axis| &axis.0);
        let extents: Vec<Poly> =
            extents.filter(|it| it.terms().len() == 1 && !form.at_least).cloned().collect();
        uses.iter().for_each(|it| self.need_positive(&extents, &it.facts));
        if access.writes() {
            // A `write` view whose slowest axis is rounded up would be left partly unwritten.
            let (apart, whole) = (requires::apart(&form), self.shaper.whole(&form));
            let is_view = access == Access::Write && !apart.is_empty();
            let (sure, unsure) = whole.into_iter().partition::<Vec<_>, _>(|it| {
                is_view && matches!(it, Condition::Multiple(_, by) if by.constant().is_none())
            });
            self.needed.extend(sure);
            self.remedies.push((Property::Coverage, unsure));
            self.remedies.push((Property::Races, apart));
        }
        for atom in self.shaper.algebra.terms.poly_support(&form.end) {
            if let Definition::Quotient(whole, by) = self.shaper.algebra.terms.definition(atom)
                && self.shaper.algebra.rounded_up(atom).is_none()
            {
                let multiple = Condition::Multiple(whole.clone(), by.clone());
                self.remedies.push((Property::Bounds, vec![multiple]));
                // An index that counts scalars before it is divided wraps first.
                let scalars = self.shaper.algebra.tidy(&(&form.end * by));
                let fits = Condition::AtMost(scalars, i128::from(i32::MAX).into());
                let properties = [Property::Bounds, Property::Races, Property::Coverage];
                self.remedies.extend(properties.map(|it| (it, vec![fits.clone()])));
            }
        }
        Ok(form)
    }

    /// Notes what keeps an access within `len` elements.
    fn fit(&mut self, found: &[Layout], len: &Poly, is_needed: bool) {
        let (algebra, ends) = (&self.shaper.algebra, found.iter().map(Layout::end));
        let ends: Vec<Poly> = ends.map(|end| algebra.tidy(&end)).collect();
        let fits = |end: &Poly| algebra.terms.range(&(len - end)).lo >= 0;
        let open = ends.iter().find(|&end| (len - end).constant().is_none());
        let Some(end) = open.filter(|_| !ends.iter().any(fits)) else { return };
        let condition = Condition::AtMost(end.clone(), len.clone());
        match is_needed && !algebra.at_most(end, len) {
            true => self.needed.push(condition),
            false => self.remedies.push((Property::Bounds, vec![condition])),
        }
    }
}
