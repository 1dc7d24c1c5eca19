//! Indices, loads and stores.

use cera_contract::{ArgumentKind, BufferLayout, Expr};
use naga::{
    AddressSpace, ArraySize, CooperativeData, Expression, GlobalVariable, Handle, Scalar, Span,
    TypeInner,
};

use super::value::{Int, Place, Root, Step, Value, range_of};
use super::{Doubt, Executor, Frame, Obligation};
use crate::ir;
use crate::logic::{Cond, Effort, Poly, Range, Source};
use cera_interp::Property;

impl<'a> Executor<'a, '_> {
    pub(super) fn root(&self, global: Handle<GlobalVariable>) -> Root {
        match self.subject.module.global_variables[global].space {
            AddressSpace::Private => Root::Cell(global.index()),
            _ => Root::Global(global),
        }
    }

    pub(super) fn access(
        &mut self,
        frame: &Frame<'a>,
        base: Handle<Expression>,
        index: Int,
        span: Span,
    ) -> Value {
        let ty = frame.ty(self.subject, base);
        let of = match ty.pointer_base_type() {
            Some(pointee) => pointee.inner_with(&self.subject.module.types).clone(),
            None => ty.clone(),
        };
        let step = Step { index, of, span };
        match self.value(frame, base) {
            Value::Pointer(place) => {
                let steps = place.steps.iter().cloned().chain([step]).collect();
                Value::Pointer(Place { root: place.root, steps }.into())
            }
            value => {
                let index = self.check(None, &step);
                self.part(&value, &[index])
            }
        }
    }

    /// The place that `pointer` refers to, and each index on the way that is shown to be in range.
    pub(super) fn place(
        &mut self,
        frame: &Frame<'a>,
        pointer: Handle<Expression>,
    ) -> Option<(Place, Vec<Option<Poly>>)> {
        let Value::Pointer(place) = self.value(frame, pointer) else {
            self.give_up(
                "a pointer of this kind is not modelled",
                frame.expressions.get_span(pointer),
            );
            return None;
        };
        let indices = place.steps.iter().map(|step| self.check(Some(place.root), step)).collect();
        Some(((*place).clone(), indices))
    }

    fn check(&mut self, root: Option<Root>, step: &Step) -> Option<Poly> {
        let (mut doubt, mut padded) = (None, None);
        let extent = match (&step.of, root) {
            (TypeInner::Array { size: ArraySize::Pending(len), .. }, _) => {
                match self.override_value(*len) {
                    Value::Int(len) => self.exact(&len),
                    _ => 0.into(),
                }
            }
            (
                TypeInner::Array { size: ArraySize::Dynamic, stride, .. },
                Some(Root::Global(global)),
            ) => {
                doubt = self
                    .lacks_length(global)
                    .then(|| Doubt::NoLength(self.subject.global_name(global).to_owned()));
                padded = self.array_lengths.get(&global).cloned();
                self.elements(global, *stride)
            }
            (of, _) => i128::from(of.components().unwrap_or(0)).into(),
        };
        if let (Some(index), Some(extent)) = (step.index.poly.constant(), extent.constant())
            && step.index.exact
            && (0..extent).contains(&index)
        {
            return Some(index.into());
        }

        let whole = range_of(step.index.ty);
        let short = self.logic.terms.le(&extent, whole.hi + 1);
        let short =
            step.index.exact || self.logic.proves(&self.state.context, short, Effort::Intervals);
        let mut forms = self.forms(&step.index);
        let terms = &mut self.logic.terms;
        let value = if step.index.exact {
            step.index.poly.clone()
        } else {
            terms.wrap(&step.index.poly, whole)
        };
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
            Obligation { doubt, ..Obligation::new(Property::Bounds, step.span, inside(&value)) };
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
            (None, Some(params)) if self.subject.params == Some(global) => {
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

    pub(super) fn array_length(&mut self, frame: &Frame<'a>, pointer: Handle<Expression>) -> Value {
        let pointee = frame.ty(self.subject, pointer).pointer_base_type();
        let array = pointee.as_ref().map(|pointee| pointee.inner_with(&self.subject.module.types));
        let (Value::Pointer(place), Some(&TypeInner::Array { stride, .. })) =
            (self.value(frame, pointer), array)
        else {
            return Value::Other;
        };
        let Root::Global(global) = place.root else { return Value::Other };
        let Some((layout, _)) = self.layout(global) else { return Value::Other };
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
        Value::Int(self.int(self.array_lengths[&global].clone(), Scalar::U32))
    }

    pub(super) fn load(
        &mut self,
        frame: &Frame<'a>,
        pointer: Handle<Expression>,
        ty: &TypeInner,
    ) -> Value {
        let Some((place, indices)) = self.place(frame, pointer) else { return Value::Other };
        match place.root {
            Root::Cell(cell) => {
                let value = self.state.cells.get(cell).cloned().unwrap_or(Value::Other);
                let value = self.part(&value, &indices);
                for leaf in value.leaves().into_iter().filter(|_| self.probing) {
                    if let Value::Int(int) = leaf {
                        self.read.extend(int.poly.atoms());
                    }
                }
                value
            }
            Root::Global(global) if self.subject.params == Some(global) => {
                let offsets = place.steps.iter().zip(&indices).map(|(step, index)| {
                    let index = index.as_ref()?.constant()?.try_into().ok()?;
                    Some(ir::part(self.subject.module, &step.of, index)?.0)
                });
                match offsets.sum::<Option<u32>>() {
                    Some(offset) => self.param(offset, ty),
                    None => {
                        let module = self.subject.module;
                        let whole =
                            self.param(0, &module.types[module.global_variables[global].ty].inner);
                        self.part(&whole, &indices)
                    }
                }
            }
            Root::Global(_) => Value::Other,
        }
    }

    fn param(&mut self, offset: u32, ty: &TypeInner) -> Value {
        let subject = self.subject;
        if let TypeInner::Scalar(scalar) = *ty {
            let mut slots = subject.slots.iter();
            let slot =
                slots.position(|slot| slot.kind == ArgumentKind::Param && slot.offset == offset);
            return slot.map_or(Value::Other, |slot| self.slot(slot, scalar));
        }
        let Value::Parts(shape) = Value::zero(subject.module, ty) else { return Value::Other };
        let parts =
            (0..shape.len() as u32).map(|index| match ir::part(subject.module, ty, index) {
                Some((at, part)) => self.param(offset + at, &part),
                None => Value::Other,
            });
        Value::Parts(parts.collect())
    }

    /// The part of `value` at `indices`. One that may be out of range gives anything.
    fn part(&mut self, value: &Value, indices: &[Option<Poly>]) -> Value {
        match (value, indices) {
            (_, []) => value.clone(),
            (Value::Parts(parts), [Some(index), rest @ ..]) => {
                let mut chosen: Option<Value> = None;
                for (position, part) in parts.iter().enumerate().rev() {
                    let here = self.logic.terms.eq(index, position as i128);
                    if here != Cond::FALSE {
                        let part = self.part(part, rest);
                        let terms = &mut self.logic.terms;
                        chosen = Some(match &chosen {
                            Some(later) => Value::choose(terms, here, &part, later),
                            None => part,
                        });
                    }
                }
                chosen.unwrap_or(Value::Other)
            }
            _ => Value::Other,
        }
    }

    pub(super) fn store(&mut self, frame: &Frame<'a>, pointer: Handle<Expression>, value: &Value) {
        let Some((place, indices)) = self.place(frame, pointer) else { return };
        match place.root {
            Root::Cell(cell) => {
                if let Some(old) = self.state.cells.get(cell).cloned() {
                    self.state.cells[cell] = self.updated(&old, &indices, value);
                }
            }
            Root::Global(global) if self.subject.params == Some(global) => {
                let span = frame.expressions.get_span(pointer);
                self.give_up("a store to the params is not modelled", span);
            }
            Root::Global(_) => {}
        }
    }

    /// `old` with `new` at `indices`. One that may be out of range may hit any element, or none.
    fn updated(&mut self, old: &Value, indices: &[Option<Poly>], new: &Value) -> Value {
        match (old, indices) {
            (_, []) => old.replaced(&mut self.logic.terms, new),
            (Value::Parts(parts), [index, rest @ ..]) => {
                let parts = parts.iter().zip(0..).map(|(part, position)| {
                    let here = match index {
                        Some(index) => self.logic.terms.eq(index, position),
                        None => self.coin(),
                    };
                    if here == Cond::FALSE {
                        return part.clone();
                    }
                    let changed = self.updated(part, rest, new);
                    Value::choose(&mut self.logic.terms, here, &changed, part)
                });
                Value::Parts(parts.collect())
            }
            _ => old.scrambled(&mut self.logic.terms, Source::Data),
        }
    }

    /// Checks a cooperative matrix's load or store, of at most `side` rows and columns.
    pub(super) fn tile(
        &mut self,
        frame: &Frame<'a>,
        data: &CooperativeData,
        side: i128,
        span: Span,
    ) {
        let Some((place, indices)) = self.place(frame, data.pointer) else { return };
        let pointee = frame.ty(self.subject, data.pointer).pointer_base_type();
        let pointee =
            pointee.as_ref().map(|pointee| pointee.inner_with(&self.subject.module.types));
        match (place.root, place.steps.last(), indices.last(), pointee) {
            (
                Root::Global(_),
                Some(step),
                Some(first),
                Some(element @ (TypeInner::Scalar(_) | TypeInner::Vector { .. })),
            ) => {
                let (Some(first), stride) = (first, self.integer(frame, data.stride)) else {
                    return;
                };
                let stride = self.convert(&stride, Scalar::U32);
                let along = (side - 1) / i128::from(element.components().unwrap_or(1));
                let last = first + self.exact(&stride) * (side - 1) + along;
                let index = self.tamed(last, Scalar::I64);
                self.check(Some(place.root), &Step { index, of: step.of.clone(), span });
            }
            _ => self.give_up("this access to a cooperative matrix is not modelled", span),
        }
    }

    pub(super) fn texel(&mut self, span: Span) {
        let obligation = Obligation::new(Property::Bounds, span, Cond::FALSE);
        self.leave_open(Obligation { doubt: Some(Doubt::Texture), ..obligation });
    }
}
