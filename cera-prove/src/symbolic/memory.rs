//! Indices, loads and stores.

use cera_contract::{BufferLayout, Expr, Property};
use cera_ir::index::{Cond, Definition, Poly, Range, Source, Substitution, range_of};
use cera_ir::{Place, Value};
use naga::{AddressSpace, ArraySize, GlobalVariable, Handle, Scalar, ScalarKind, Span, TypeInner};

use super::Executor;
use super::obligation::{Doubt, Obligation};
use super::record::Spot;
use super::trace::{Memory, Mode, Step};
use super::value::{Int, Sym};
use crate::logic::Effort;
use crate::view::View;

/// An index that has been compared with its extent.
pub(super) struct Checked {
    pub value: Poly,
    extent: Poly,
    /// That it is in range, unless that is proved.
    pub unproved: Option<Cond>,
}

impl Checked {
    /// Its value, if it is proved to be in range.
    pub fn proved(&self) -> Option<Poly> {
        self.unproved.is_none().then(|| self.value.clone())
    }
}

impl<'a> Executor<'a, '_> {
    /// Checks each index on the way to `place`.
    fn indices(&mut self, place: &Place) -> Vec<Checked> {
        let (global, (steps, _)) = (self.nest[place.root].global, self.nest.steps(place));
        let indices = steps.into_iter().map(|(step, of)| {
            let index = self.integer(step.index);
            self.check(global, &index, &of, step.span)
        });
        indices.collect()
    }

    /// `place` with these indices, if it is in memory that invocations share.
    fn spot(&self, place: &Place, indices: &[Checked]) -> Option<Spot> {
        let variable = &self.nest[place.root];
        let memory = match variable.space {
            _ if self.probing || self.is_params(place) => return None,
            AddressSpace::WorkGroup => Memory::Workgroup,
            AddressSpace::Storage { .. } => Memory::Storage,
            _ => return None,
        };
        let steps = self.nest.steps(place).0.into_iter().zip(indices).map(|((step, of), index)| {
            let (value, extent) = (index.value.clone(), index.extent.clone());
            match (of, self.nest.position(step.index)) {
                (TypeInner::Struct { .. }, Some(member)) => Step::Member(member),
                (TypeInner::Vector { .. }, _) => Step::Lane(value, extent),
                _ => Step::Element(value, extent),
            }
        });
        let in_range = indices.iter().filter_map(|index| index.unproved).collect();
        let (global, steps) = (variable.global?, steps.collect());
        Some(Spot { global, memory, steps, in_range, is_collective: false })
    }

    /// Requires that `index` selects a part of an `of`, which lies in `global` if it is bound.
    pub(super) fn check(
        &mut self,
        global: Option<Handle<GlobalVariable>>,
        index: &Int,
        of: &TypeInner,
        span: Span,
    ) -> Checked {
        let (mut doubt, mut padded, mut view) = (None, None, None);
        let extent = match (of, global) {
            (TypeInner::Array { size: ArraySize::Pending(len), .. }, _) => {
                let len = self.integer(self.slice.overrides[len]);
                self.exact(&len)
            }
            (TypeInner::Array { size: ArraySize::Dynamic, stride, .. }, Some(global)) => {
                doubt = self
                    .lacks_length(global)
                    .then(|| Doubt::NoLength(self.subject.global_name(global).to_owned()));
                padded = self.array_lengths.get(&global).cloned();
                view = self.launch.view(self.subject, global);
                self.elements(global, *stride)
            }
            (of, _) => i128::from(cera_ir::part_count(of).unwrap_or(0)).into(),
        };
        match view.and_then(|view| self.in_view(index, view)) {
            Some(value) => Checked { value, extent, unproved: None },
            None => self.check_below(index, &extent, padded, doubt, span),
        }
    }

    /// The value of `index`, if it is shown axis by axis to be that of an element of `view`. The
    /// buffer holds that element, so the sum does not wrap around.
    fn in_view(&mut self, index: &Int, view: &View) -> Option<Poly> {
        let is_unsigned = index.ty.kind == ScalarKind::Uint && index.ty.width >= 4;
        let most = Range::new(0, range_of(index.ty).hi);
        let is_short = is_unsigned || self.logic.range(&Default::default(), &view.len).within(most);
        let effort =
            if self.is_beyond { Effort::Intervals } else { self.effort(Effort::WideLinear) };
        let forms = self.forms(index).into_iter().filter(|_| is_short || index.exact);
        let mut ways = forms.filter_map(|form| Some((view.coordinates(&form)?, form)));
        let (_, form) = ways.find(|(coordinates, _)| {
            let inside = view.contains(&mut self.logic.terms, coordinates);
            self.logic.proves_each(&self.state.context, inside, effort)
        })?;
        if let Some(survey) = &mut self.survey {
            let goal = self.logic.terms.lt(&form, &view.len);
            survey.note(&mut self.logic.terms, &self.state.context, goal);
        }
        Some(form)
    }

    /// Requires that `index` is below `extent`, or else below `padded`.
    pub(super) fn check_below(
        &mut self,
        index: &Int,
        extent: &Poly,
        padded: Option<Poly>,
        doubt: Option<Doubt>,
        span: Span,
    ) -> Checked {
        let checked = |value, unproved| Checked { value, extent: extent.clone(), unproved };
        if let (Some(known), Some(extent)) = (index.poly.constant(), extent.constant())
            && index.exact
            && (0..extent).contains(&known)
        {
            return checked(known.into(), None);
        }

        let whole = range_of(index.ty);
        let short = self.logic.terms.le(extent, whole.hi + 1);
        let short = index.exact || self.logic.proves(&self.state.context, short, Effort::Intervals);
        let mut forms = self.forms(index);
        let terms = &mut self.logic.terms;
        // Beyond the dispatch, all that matters is which element the code means.
        let is_exact = index.exact || self.is_beyond;
        let value = if is_exact { index.poly.clone() } else { terms.wrap(&index.poly, whole) };
        forms.retain(|form| *form != value);
        let mut inside = |index: &Poly| {
            let below: Vec<Cond> =
                padded.iter().chain([extent]).map(|end| terms.lt(index, end)).collect();
            let fits = if short { Cond::TRUE } else { terms.le(index, whole.hi) };
            let sides = [terms.le(0, index), terms.any(below), fits];
            terms.all(sides)
        };
        let shortcuts: Vec<Cond> = forms.iter().map(&mut inside).collect();
        let goal = inside(&value);
        let obligation = Obligation { doubt, ..Obligation::new(Property::Bounds, span, goal) };
        match self.require(obligation, &shortcuts) {
            Some(way) => checked(forms.get(way).cloned().unwrap_or(value), None),
            None => checked(value, Some(goal)),
        }
    }

    fn layout(&self, global: Handle<GlobalVariable>) -> Option<(&'a BufferLayout, &'a Poly)> {
        let (index, binding) = self.subject.binding(global)?;
        Some((binding.buffer()?, &self.launch.lens[index]))
    }

    fn lacks_length(&self, global: Handle<GlobalVariable>) -> bool {
        self.subject.binding(global).is_some_and(|(_, binding)| {
            let len = Expr::Len(binding.name.clone());
            let mut mentioned = self.subject.contract.expressions().flat_map(Expr::leaves);
            binding.shape().is_none() && !mentioned.any(|leaf| *leaf == len)
        })
    }

    /// The bytes that a launch binds to `global`, at the least.
    fn bytes(&self, global: Handle<GlobalVariable>) -> Poly {
        match (self.layout(global), self.subject.block(global)) {
            (Some((layout, len)), _) => {
                len * i128::from(layout.stride) + i128::from(layout.head_size())
            }
            (None, Some(block)) => i128::from(block.size).into(),
            _ => 0.into(),
        }
    }

    /// The whole elements of the code's runtime array that lie in the caller's buffer.
    fn elements(&mut self, global: Handle<GlobalVariable>, stride: u32) -> Poly {
        let module = self.subject.module;
        let start = match &module.types[module.global_variables[global].ty].inner {
            TypeInner::Struct { members, .. } => members.last().map_or(0, |member| member.offset),
            _ => 0,
        };
        // The last word of a buffer of bytes or halves is bound whole.
        let is_packed =
            stride == 4 && self.layout(global).is_some_and(|(it, _)| it.stride % 4 != 0);
        let bytes = self.bytes(global) - i128::from(start) + if is_packed { 3 } else { 0 };
        // `len * 4 / 16` is `len / 4`.
        let shared = bytes
            .terms()
            .iter()
            .fold(stride.trailing_zeros(), |so_far, term| so_far.min(term.1.trailing_zeros()));
        let bytes = bytes.map_coefficients(|by| by >> shared);
        self.logic.terms.divide(&bytes, &i128::from(stride >> shared).into()).0
    }

    pub(super) fn array_length(&mut self, place: &Place) -> Sym {
        let (Some(global), TypeInner::Array { stride, .. }) =
            (self.nest[place.root].global, self.nest.steps(place).1)
        else {
            return Sym::Other;
        };
        let Some((layout, _)) = self.layout(global) else { return Sym::Other };
        if !self.array_lengths.contains_key(&global) {
            // The runtime pads a buffer that is too short to bind, or that ends within a word.
            let (bytes, elements) = (self.bytes(global), self.elements(global, stride));
            let terms = &mut self.logic.terms;
            let odd = terms.divide(&bytes, &4.into()).1;
            let fits = [terms.le(i128::from(layout.min_size), &bytes), terms.eq(odd, 0)];
            let (fits, padding) = (terms.all(fits), terms.free(Source::Launch, Range::new(0, 1)));
            let fits = if self.logic.proves(&Default::default(), fits, self.effort(Effort::Linear))
            {
                Cond::TRUE
            } else {
                fits
            };
            let length = self.logic.terms.choose(fits, &elements, &(&elements + padding));
            self.array_lengths.insert(global, length);
        }
        Sym::Int(self.int(self.array_lengths[&global].clone(), Scalar::U32))
    }

    fn is_params(&self, place: &Place) -> bool {
        self.nest.block(self.subject.contract, place.root).is_some()
    }

    /// Checks a load, and gives what it reads if that is `wanted`.
    pub(super) fn load(&mut self, place: &Place, wanted: Option<Value>, span: Span) -> Sym {
        let (nest, checked) = (self.nest, self.indices(place));
        let mode = if self.is_atomic(place) { Mode::AtomicRead } else { Mode::Read };
        self.record(self.spot(place, &checked), mode, span);
        let Some(result) = wanted else { return Sym::Other };
        let indices: Vec<Option<Poly>> = checked.iter().map(Checked::proved).collect();
        if let Some(cell) = self.slice.cell(place.root) {
            let value = self.part(&self.state.cells[cell].clone(), &indices);
            for leaf in value.leaves().into_iter().filter(|_| self.probing) {
                self.loaded.extend(leaf.support(&mut self.logic.terms));
            }
            return value;
        }
        let Some(block) = nest.block(self.subject.contract, place.root) else {
            return self.input(place, &checked, nest.ty(result)).unwrap_or(Sym::Other);
        };
        let offsets = nest.steps(place).0.into_iter().zip(&indices).map(|((_, of), index)| {
            let index = index.as_ref()?.constant()?.try_into().ok()?;
            Some(cera_ir::part(&nest.module, &of, index)?.0)
        });
        match offsets.sum::<Option<u32>>() {
            Some(offset) => self.param(block.offset + offset, nest.ty(result)),
            None => {
                let whole = self.param(block.offset, &nest.module.types[nest[place.root].ty].inner);
                self.part(&whole, &indices)
            }
        }
    }

    fn is_atomic(&self, place: &Place) -> bool {
        matches!(self.nest.steps(place).1, TypeInner::Atomic(_))
    }

    /// The `ty` at `place`, if that is in range of a buffer that the kernel never writes.
    fn input(&mut self, place: &Place, indices: &[Checked], ty: &TypeInner) -> Option<Sym> {
        let (nest, (index, _)) = (self.nest, self.subject.binding(self.nest[place.root].global?)?);
        let is_in_range = self.is_beyond || indices.iter().all(|index| index.unproved.is_none());
        if !is_in_range || self.slice.written.contains(&nest.slot(nest[place.root].global)?) {
            return None;
        }
        let mut offset = Poly::from(0);
        for ((_, of), Checked { value, .. }) in nest.steps(place).0.iter().zip(indices) {
            let at = |index| cera_ir::part(&nest.module, of, index).map(|part| i128::from(part.0));
            offset = offset
                + match of {
                    TypeInner::Struct { .. } => at(value.constant()?.try_into().ok()?)?.into(),
                    _ => value * at(1).unwrap_or(0),
                };
        }
        offset.is_tame().then(|| self.element(index, offset, ty))
    }

    /// The `ty` at a byte of the buffer `binding`. It meets what the header assumes of that.
    fn element(&mut self, binding: usize, offset: Poly, ty: &TypeInner) -> Sym {
        let module = &self.nest.module;
        let scalar = match (ty, Sym::zero(module, ty)) {
            (_, Sym::Int(Int { ty, .. })) => ty,
            (_, Sym::Parts(zeros)) => {
                let parts = (0..zeros.len() as u32).map(|at| match cera_ir::part(module, ty, at) {
                    Some((at, part)) => self.element(binding, &offset + i128::from(at), &part),
                    None => Sym::Other,
                });
                return Sym::Parts(parts.collect());
            }
            _ => return Sym::Other,
        };
        // An assumption is about the header's elements, which the code may see as something else.
        let layout = self.subject.contract.bindings[binding].buffer();
        let stated = layout.and_then(|layout| layout.element.scalars().next()).filter(|leaf| {
            let range = leaf.scalar.integer_range().map(|range| range.into_inner());
            let has_head = layout.is_some_and(|layout| layout.head.is_some());
            let ours = range_of(scalar);
            range == Some((ours.lo, ours.hi)) && !has_head
        });
        let assumed = self.launch.assumed.iter().filter(|it| it.binding == binding);
        let assumed: Vec<_> = assumed.filter(|_| stated.is_some()).collect();

        let source = if assumed.is_empty() { Source::Data } else { Source::Control };
        // Two views of one byte are two unknowns.
        let view = u32::from(scalar.width) * 2 + u32::from(scalar.kind == ScalarKind::Sint);
        let definition = Definition::Element(source, binding as u32 * 32 + view, offset);
        let terms = &mut self.logic.terms;
        let value = terms.define(definition, range_of(scalar), |_, _| Cond::TRUE);
        for assumption in assumed {
            let values = [(assumption.element, value.clone())];
            let fact = Substitution::of(values).cond(terms, assumption.holds);
            if !self.state.context.facts.contains(&fact) {
                self.state.context.facts.push(fact);
            }
        }
        Sym::Int(Int::exact(value, scalar))
    }

    /// The part of `value` at `indices`. One that may be out of range gives anything.
    pub(super) fn part(&mut self, value: &Sym, indices: &[Option<Poly>]) -> Sym {
        match (value, indices) {
            (_, []) => value.clone(),
            (Sym::Parts(parts), [Some(index), rest @ ..]) => {
                let mut chosen: Option<Sym> = None;
                for (position, part) in parts.iter().enumerate().rev() {
                    let here = self.logic.terms.eq(index, position as i128);
                    if here != Cond::FALSE {
                        let part = self.part(part, rest);
                        let terms = &mut self.logic.terms;
                        chosen = Some(match &chosen {
                            Some(later) => Sym::choose(terms, here, &part, later),
                            None => part,
                        });
                    }
                }
                chosen.unwrap_or(Sym::Other)
            }
            _ => Sym::Other,
        }
    }

    /// Checks a store of `value`, or of anything if there is none.
    pub(super) fn store(&mut self, place: &Place, value: Option<Value>, span: Span) {
        let checked = self.indices(place);
        let mode = if self.is_atomic(place) { Mode::AtomicWrite } else { Mode::Write };
        self.record(self.spot(place, &checked), mode, span);
        let indices: Vec<Option<Poly>> = checked.iter().map(Checked::proved).collect();
        if let Some(cell) = self.slice.cell(place.root) {
            let new = value.map_or(Sym::Other, |value| self.value(value));
            self.state.cells[cell] = self.updated(&self.state.cells[cell].clone(), &indices, &new);
        } else if self.is_params(place) {
            self.give_up("a store to the params is not modelled", span);
        }
    }

    /// `old` with `new` at `indices`. One that may be out of range may hit any element, or none.
    fn updated(&mut self, old: &Sym, indices: &[Option<Poly>], new: &Sym) -> Sym {
        match (old, indices) {
            (_, []) => old.replaced(&mut self.logic.terms, new),
            (Sym::Parts(parts), [index, rest @ ..]) => {
                let parts = parts.iter().zip(0..).map(|(part, position)| {
                    let here = match index {
                        Some(index) => self.logic.terms.eq(index, position),
                        None => self.coin(),
                    };
                    if here == Cond::FALSE {
                        return part.clone();
                    }
                    let changed = self.updated(part, rest, new);
                    Sym::choose(&mut self.logic.terms, here, &changed, part)
                });
                Sym::Parts(parts.collect())
            }
            _ => old.havoc(&mut self.logic.terms, Source::Data),
        }
    }

    /// Checks a load or store of the cooperative `matrix`, which begins at `place`.
    pub(super) fn tile(
        &mut self,
        place: &Place,
        [matrix, stride]: [Value; 2],
        mode: Mode,
        span: Span,
    ) {
        let (nest, mut indices) = (self.nest, self.indices(place));
        let (global, (mut steps, element)) = (nest[place.root].global, nest.steps(place));
        let (
            Some(_),
            Some(((_, of), first)),
            TypeInner::Scalar(_) | TypeInner::Vector { .. },
            &TypeInner::CooperativeMatrix { columns, rows, .. },
        ) = (global, steps.pop().zip(indices.last_mut()), &element, nest.ty(matrix))
        else {
            return self.give_up("this access to a cooperative matrix is not modelled", span);
        };
        let stride = self.integer(stride);
        let (side, stride) =
            ((columns as i128).max(rows as i128), self.convert(&stride, Scalar::U32));
        let along = (side - 1) / i128::from(cera_ir::part_count(&element).unwrap_or(1));
        let stride = self.exact(&stride);
        if first.unproved.is_none() {
            let last = self.tamed(&first.value + &stride * (side - 1) + along, Scalar::I64);
            self.check(global, &last, &of, span);
        }
        if !self.probing {
            first.value = &first.value + stride * self.any_up_to(side - 1) + self.any_up_to(along);
            let spot = self.spot(place, &indices).map(|spot| Spot { is_collective: true, ..spot });
            self.record(spot, mode, span);
        }
    }
}
