//! Indices, loads and stores.

use cera_contract::{BufferLayout, Expr};
use cera_interp::Property;
use cera_ir::index::{Cond, Poly, Range, Source};
use cera_ir::{Place, Value};
use naga::{ArraySize, GlobalVariable, Handle, Scalar, Span, TypeInner};

use super::Executor;
use super::obligation::{Doubt, Obligation};
use super::value::{Int, Sym, range_of};
use crate::logic::Effort;

impl<'a> Executor<'a, '_> {
    /// Checks each index on the way to `place`, and gives those that are shown to be in range.
    fn indices(&mut self, place: &Place) -> Vec<Option<Poly>> {
        let (global, (steps, _)) = (self.nest[place.root].global, self.nest.steps(place));
        let indices = steps.into_iter().map(|(step, of)| {
            let index = self.integer(step.index);
            self.check(global, &index, &of, step.span)
        });
        indices.collect()
    }

    /// Requires that `index` selects a part of an `of`, which lies in `global` if it is bound.
    /// Gives its value if that is proved.
    pub(super) fn check(
        &mut self,
        global: Option<Handle<GlobalVariable>>,
        index: &Int,
        of: &TypeInner,
        span: Span,
    ) -> Option<Poly> {
        let (mut doubt, mut padded) = (None, None);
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
                self.elements(global, *stride)
            }
            (of, _) => i128::from(cera_ir::part_count(of).unwrap_or(0)).into(),
        };
        if let (Some(known), Some(extent)) = (index.poly.constant(), extent.constant())
            && index.exact
            && (0..extent).contains(&known)
        {
            return Some(known.into());
        }

        let whole = range_of(index.ty);
        let short = self.logic.terms.le(&extent, whole.hi + 1);
        let short = index.exact || self.logic.proves(&self.state.context, short, Effort::Intervals);
        let mut forms = self.forms(index);
        let terms = &mut self.logic.terms;
        let value = if index.exact { index.poly.clone() } else { terms.wrap(&index.poly, whole) };
        forms.retain(|form| *form != value);
        let mut inside = |index: &Poly| {
            let below: Vec<Cond> =
                padded.iter().chain([&extent]).map(|end| terms.lt(index, end)).collect();
            let fits = if short { Cond::TRUE } else { terms.le(index, whole.hi) };
            let sides = [terms.le(0, index), terms.any(below), fits];
            terms.all(sides)
        };
        let shortcuts: Vec<Cond> = forms.iter().map(&mut inside).collect();
        let obligation =
            Obligation { doubt, ..Obligation::new(Property::Bounds, span, inside(&value)) };
        let way = self.require(obligation, &shortcuts)?;
        Some(forms.get(way).cloned().unwrap_or(value))
    }

    fn layout(&self, global: Handle<GlobalVariable>) -> Option<(&'a BufferLayout, &'a Poly)> {
        let (index, binding) = self.subject.binding(global)?;
        Some((binding.buffer()?, &self.launch.lens[index]))
    }

    fn lacks_length(&self, global: Handle<GlobalVariable>) -> bool {
        self.subject.binding(global).is_some_and(|(_, binding)| {
            let len = Expr::Len(binding.name.clone());
            let mut mentioned = self.subject.contract.requires.iter().flat_map(Expr::leaves);
            binding.shape().is_none() && !mentioned.any(|leaf| *leaf == len)
        })
    }

    /// The bytes that a launch binds to `global`, at the least.
    fn bytes(&self, global: Handle<GlobalVariable>) -> Poly {
        match (self.layout(global), &self.subject.contract.params) {
            (Some((layout, len)), _) => {
                len * i128::from(layout.stride) + i128::from(layout.head_size())
            }
            (None, Some(params)) if self.subject.holds_params(global) => {
                i128::from(params.size).into()
            }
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
        self.nest[place.root].global.is_some_and(|global| self.subject.holds_params(global))
    }

    /// Checks a load, and gives what it reads if that is `wanted`.
    pub(super) fn load(&mut self, place: &Place, wanted: Option<Value>) -> Sym {
        let (nest, indices) = (self.nest, self.indices(place));
        let Some(result) = wanted else { return Sym::Other };
        if let Some(cell) = self.slice.cell(place.root) {
            let value = self.part(&self.state.cells[cell].clone(), &indices);
            for leaf in value.leaves().into_iter().filter(|_| self.probing) {
                self.loaded.extend(leaf.support(&mut self.logic.terms));
            }
            return value;
        }
        if !self.is_params(place) {
            return Sym::Other;
        }
        let offsets = nest.steps(place).0.into_iter().zip(&indices).map(|((_, of), index)| {
            let index = index.as_ref()?.constant()?.try_into().ok()?;
            Some(cera_ir::part(&nest.module, &of, index)?.0)
        });
        match offsets.sum::<Option<u32>>() {
            Some(offset) => self.param(offset, nest.ty(result)),
            None => {
                let whole = self.param(0, &nest.module.types[nest[place.root].ty].inner);
                self.part(&whole, &indices)
            }
        }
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
        let indices = self.indices(place);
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
    pub(super) fn tile(&mut self, place: &Place, matrix: Value, stride: Value, span: Span) {
        let (nest, mut indices) = (self.nest, self.indices(place));
        let (global, (mut steps, element)) = (nest[place.root].global, nest.steps(place));
        let (
            Some(_),
            Some(((_, of), first)),
            TypeInner::Scalar(_) | TypeInner::Vector { .. },
            &TypeInner::CooperativeMatrix { columns, rows, .. },
        ) = (global, steps.pop().zip(indices.pop()), &element, nest.ty(matrix))
        else {
            return self.give_up("this access to a cooperative matrix is not modelled", span);
        };
        let (Some(first), stride) = (first, self.integer(stride)) else { return };
        let (side, stride) =
            ((columns as i128).max(rows as i128), self.convert(&stride, Scalar::U32));
        let along = (side - 1) / i128::from(cera_ir::part_count(&element).unwrap_or(1));
        let last = first + self.exact(&stride) * (side - 1) + along;
        let index = self.tamed(last, Scalar::I64);
        self.check(global, &index, &of, span);
    }

    pub(super) fn texel(&mut self, span: Span) {
        let obligation = Obligation::new(Property::Bounds, span, Cond::FALSE);
        self.leave_open(Obligation { doubt: Some(Doubt::Texture), ..obligation });
    }
}
