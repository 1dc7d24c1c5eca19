//! Any launch that passes validation, and any invocation of it, as symbols and axioms.
//!
//! Each axiom mirrors a check of `Scope::plan`, or is one of the proof's recorded limits.

use std::collections::{HashMap, HashSet};

use cera_contract::{
    Access, ArgumentKind, Expr, Op, Resource, Scalar, Shape, Texture, TextureDimension,
};
use cera_ir::index::{Atom, Cond, Poly, Range, Source, Terms};
use naga::{GlobalVariable, Handle};

use crate::limits::{Ceiling, Limit};
use crate::logic;
use crate::subject::{Subject, conjuncts};
use crate::view::{Axis, View};

const WORD: Range = Range { lo: 0, hi: u32::MAX as i128 };
const SHIFTS: Range = Range { lo: *Op::SHIFTS.start(), hi: *Op::SHIFTS.end() };

pub struct Launch {
    /// The value of each of the subject's slots.
    pub slots: Vec<Poly>,
    /// The element count of each binding.
    pub lens: Vec<Poly>,
    /// For each buffer, the element count that the header gives it, or at least gives it.
    pub stated_lens: Vec<Option<Poly>>,
    /// That of each buffer whose shape is a strided view.
    pub views: Vec<Option<View>>,
    /// The size of each binding that is a texture.
    pub textures: Vec<Option<TextureSize>>,
    pub assumed: Vec<Assumed>,
    pub groups: [Poly; 3],
    pub size: [Poly; 3],
    pub group_id: [Poly; 3],
    pub local_id: [Poly; 3],
    pub limits: Vec<Expr>,
}

/// What a texture's queries give.
pub struct TextureSize {
    /// The width first.
    pub axes: Vec<Poly>,
    pub layers: Option<Poly>,
    pub levels: Poly,
    pub samples: Poly,
}

impl TextureSize {
    /// No device has a longer axis.
    pub const MOST: i128 = 1 << 20;
}

/// A condition of an `Assumes:` line.
pub struct Assumed {
    pub binding: usize,
    /// Stands for each element.
    pub element: Atom,
    pub holds: Cond,
}

/// A value, and the condition on which the expression has one.
type Partial = (Poly, Cond);

struct Builder<'a> {
    subject: &'a Subject<'a>,
    terms: &'a mut Terms,
    ceiling: &'a Ceiling,
    /// The `Requires:` conditions, split at `&&`.
    requires: Vec<&'a Expr>,
    leaves: HashMap<Expr, Partial>,
    resolving: HashSet<Expr>,
    axioms: Vec<Cond>,
    /// What has been assumed not to wrap around.
    fitting: Vec<Expr>,
}

impl Launch {
    /// The launch and its axioms, with `extra` as further `Requires:` conditions.
    pub fn new(
        subject: &Subject,
        extra: &[Expr],
        ceiling: &Ceiling,
        terms: &mut Terms,
    ) -> (Self, Vec<Cond>) {
        Launch::build(subject, extra, ceiling, 1, terms)
    }

    /// As [`new`](Self::new), but the launch may have no workgroup, and its ids mean nothing.
    pub fn idle(subject: &Subject, ceiling: &Ceiling, terms: &mut Terms) -> (Self, Vec<Cond>) {
        Launch::build(subject, &[], ceiling, 0, terms)
    }

    /// There are at least `least` workgroups along each axis.
    fn build(
        subject: &Subject,
        extra: &[Expr],
        ceiling: &Ceiling,
        least: i128,
        terms: &mut Terms,
    ) -> (Self, Vec<Cond>) {
        let contract = subject.contract;
        let requires = contract.requires.iter().chain(extra).flat_map(conjuncts).collect();
        let (leaves, resolving, axioms, fitting) = Default::default();
        let mut builder =
            Builder { subject, terms, ceiling, requires, leaves, resolving, axioms, fitting };
        let mut limits = Vec::new();

        let mut slots = Vec::new();
        for slot in &subject.slots {
            let (symbol, (lo, hi)) = (Expr::symbol(&slot.name), slot.range());
            let range = builder.slot_range(&slot.name, Range::new(lo, hi));
            if slot.kind != ArgumentKind::Param && contract.definition(&slot.name).is_some() {
                // The header's symbol is the definition, and says nothing of this argument.
                slots.push(builder.terms.free(Source::Launch, Range::new(lo, hi)).into());
                continue;
            }
            slots.push(builder.bounded(&symbol, range));
            let limit = |op, value| Expr::binary(op, symbol.clone(), Expr::Int(value));
            match subject.pin(&slot.name) {
                Some(value) => limits.push(limit(Op::Eq, value)),
                None => {
                    limits.extend((range.lo > lo).then(|| limit(Op::Ge, range.lo)));
                    limits.extend((range.hi < hi).then(|| limit(Op::Lt, range.hi + 1)));
                }
            }
        }
        for condition in builder.requires.clone() {
            let (holds, defined) = builder.condition(condition);
            builder.axioms.extend([holds, defined]);
        }

        let (mut lens, mut views) = (Vec::new(), Vec::new());
        for binding in &contract.bindings {
            let len = Expr::Len(binding.name.clone());
            if binding.buffer().is_none() {
                lens.push(0.into());
                views.push(None);
                continue;
            }
            let range = builder.len_range(&binding.name);
            let value = builder.bounded(&len, range);
            let is_sure = range == WORD || value.constant().is_some_and(|len| len <= range.hi);
            limits.extend((!is_sure).then(|| Expr::binary(Op::Lt, len, Expr::Int(range.hi + 1))));
            views.push(binding.shape().and_then(|shape| builder.view(shape, &value)));
            if let Some(shape) = binding.shape().filter(|shape| shape.strided.is_some()) {
                // With a stride of 0, or an empty last axis, the buffer's length limits neither the
                // view's elements nor its rows. Code divides by both.
                let rows =
                    Expr::product(shape.axes[..shape.axes.len().saturating_sub(1)].iter().cloned());
                let is_apart = binding.access == Access::Write;
                for (count, axes, is_sure) in [(shape.elements(), 2, is_apart), (rows, 3, false)] {
                    if is_sure || (range != WORD && shape.axes.len() >= axes) {
                        builder.bounded(&count, range);
                        let limit = Expr::binary(Op::Lt, count, Expr::Int(range.hi + 1));
                        limits.extend((!is_sure && !limits.contains(&limit)).then_some(limit));
                    }
                }
            } else if let Some(shape) = binding.shape() {
                shape.axes.iter().for_each(|axis| drop(builder.bounded(axis, Range::NATURAL)));
                let spare = &value - builder.bounded(&shape.count(), Range::NATURAL);
                builder
                    .assume(&spare, if shape.at_least { Range::NATURAL } else { Range::point(0) });
            }
            lens.push(value);
        }

        let bindings = contract.bindings.iter();
        let stated_lens = bindings.clone().map(|it| builder.stated_len(&it.name)).collect();
        let textures = bindings.map(|binding| match &binding.resource {
            Resource::Texture(texture) => Some(builder.texture(texture)),
            _ => None,
        });
        let textures = textures.collect();
        let assumed = contract.assumes.iter().filter_map(|it| builder.assumption(it)).collect();

        let [counts, sizes] = [least, 1].map(|least| Range::new(least, WORD.hi));
        let mut given = subject.slots.iter().filter(|it| it.kind == ArgumentKind::Workgroups);
        let given = [(); 3].map(|()| Expr::symbol(given.next().map_or("", |it| &it.name)));
        let dispatch = contract.dispatch.as_ref().unwrap_or(&given);
        let groups = dispatch.each_ref().map(|axis| builder.bounded(axis, counts));
        let size = contract.workgroup_size.each_ref().map(|axis| builder.bounded(axis, sizes));
        let factors = dispatch.iter().chain(&contract.workgroup_size);
        let threads = Expr::product(factors.filter(|factor| **factor != Expr::Int(1)).cloned());
        // No condition can name the workgroup count that a caller gives.
        let limited = ceiling.has(&Limit::Threads)
            && contract.dispatch.is_some()
            && threads.constant().is_none();
        let most = if limited { ceiling.below } else { WORD.hi };
        builder.bounded(&threads, Range::new(least, most));
        for (groups, size) in dispatch.iter().zip(&contract.workgroup_size).filter(|_| least > 0) {
            builder.bounded(&Expr::product([groups.clone(), size.clone()]), Range::new(1, most));
        }
        limits.extend(limited.then(|| Expr::binary(Op::Le, threads, Expr::Int(most))));
        limits.append(&mut builder.fitting);

        let group_id =
            groups.each_ref().map(|it| if least > 0 { builder.below(it) } else { 0.into() });
        let local_id = size.each_ref().map(|count| builder.below(count));
        let launch = Launch {
            slots,
            lens,
            stated_lens,
            views,
            textures,
            assumed,
            groups,
            size,
            group_id,
            local_id,
            limits,
        };
        (launch, builder.axioms)
    }

    /// The view of the buffer `global`, if its shape is one and counts the code's own elements.
    pub fn view(&self, subject: &Subject, global: Handle<GlobalVariable>) -> Option<&View> {
        let (index, binding) = subject.binding(global)?;
        let layout = binding.buffer()?;
        let is_own =
            layout.code_stride == Some(layout.stride) && subject.globals_of(index).count() == 1;
        self.views[index].as_ref().filter(|_| is_own)
    }

    /// Lets the workgroup be one beyond the dispatch, on any axis.
    pub fn widen(&mut self, terms: &mut Terms, axioms: &mut Vec<Cond>) {
        for (id, count) in self.group_id.iter_mut().zip(&self.groups) {
            *id = terms.free(Source::Launch, WORD).into();
            axioms.push(terms.le(&*id, count));
        }
    }

    /// That the ids are those of an invocation of the launch.
    pub fn is_inside(&self, terms: &mut Terms) -> Vec<Cond> {
        let ids =
            self.group_id.iter().zip(&self.groups).chain(self.local_id.iter().zip(&self.size));
        ids.map(|(id, count)| terms.lt(id, count)).collect()
    }
}

impl Builder<'_> {
    fn assume(&mut self, value: &Poly, range: Range) {
        self.axioms.push(self.terms.within(value, range));
    }

    /// The value of an expression that validation evaluates and finds in `range`.
    fn bounded(&mut self, expr: &Expr, range: Range) -> Poly {
        let (value, defined) = self.value(expr);
        self.axioms.push(defined);
        self.assume(&value, range);
        value
    }

    fn stated_len(&mut self, name: &str) -> Option<Poly> {
        let least = self.subject.stated_len(name)?;
        Some(self.value(&least).0)
    }

    /// A buffer of `len` elements holds the view `shape`, unless that is empty.
    fn view(&mut self, shape: &Shape, len: &Poly) -> Option<View> {
        let offset = self.value(&shape.strided.as_ref()?.offset).0;
        shape.expressions().for_each(|part| drop(self.bounded(part, Range::NATURAL)));
        let extents = shape.axes.iter().map(|axis| {
            let extent = self.value(axis).0;
            let has_any = self.terms.lt(0, extent);
            self.simplified(has_any)
        });
        let has_elements: Vec<Cond> = extents.collect();
        let (has_elements, reach) = (self.terms.all(has_elements), self.value(&shape.reach()).0);
        let fits = self.terms.le(reach, len);
        self.axioms.push(self.terms.implies(has_elements, fits));
        let axes = shape.runs().into_iter().map(|(extent, stride)| Axis {
            extent: self.bounded(&extent, Range::NATURAL),
            stride: self.value(&stride).0,
        });
        Some(View { offset, axes: axes.collect(), len: len.clone() })
    }

    /// A texture has the shape that the header gives it. It may have more layers.
    fn texture(&mut self, texture: &Texture) -> TextureSize {
        use TextureDimension::{Cube, CubeArray, D2Array};
        let (rank, range) = (texture.dimension.axes().len(), Range::new(1, TextureSize::MOST));
        let has_layers = matches!(texture.dimension, D2Array | Cube | CubeArray);
        let shape = texture.shape.as_ref().filter(|shape| shape.axes.len() == rank);
        let axes = (0..rank).rev().map(|axis| match shape {
            Some(shape) if !(shape.at_least || has_layers && axis == 0) => {
                self.bounded(&shape.axes[axis], range)
            }
            _ => {
                let (extent, is_cubes) =
                    (self.anything(range), axis == 0 && texture.dimension == CubeArray);
                if let Some(shape) = shape.filter(|_| !is_cubes) {
                    let least = self.bounded(&shape.axes[axis], Range::NATURAL);
                    self.assume(&(&extent - least), Range::NATURAL);
                }
                extent
            }
        });
        let mut axes: Vec<Poly> = axes.collect();
        let layers = if has_layers { axes.pop() } else { None };
        let [levels, samples] = [(); 2].map(|()| self.anything(Range::new(1, 32)));
        TextureSize { axes, layers, levels, samples }
    }

    fn assumption(&mut self, assumption: &cera_contract::Assumption) -> Option<Assumed> {
        let (binding, _) = self.subject.contract.binding(&assumption.buffer)?;
        let (symbol, element) =
            (Expr::symbol(&assumption.buffer), self.terms.free(Source::Control, Range::ALL));
        let hidden = self.leaves.insert(symbol.clone(), (element.into(), Cond::TRUE));
        let (holds, defined) = self.condition(&assumption.condition);
        self.leaves.remove(&symbol);
        self.leaves.extend(hidden.map(|value| (symbol, value)));
        Some(Assumed { binding, element, holds: self.terms.all([holds, defined]) })
    }

    fn below(&mut self, count: &Poly) -> Poly {
        let most = self.terms.range(count).hi.clamp(1, WORD.hi) - 1;
        if most == 0 {
            return 0.into();
        }
        let id = self.terms.free(Source::Launch, Range::new(0, most));
        self.axioms.push(self.terms.lt(id, count));
        id.into()
    }

    fn slot_range(&self, name: &str, whole: Range) -> Range {
        let below = self.ceiling.below;
        let scalar = self.subject.contract.locate(name).map(|found| found.0);
        match self.subject.pin(name) {
            Some(value) => Range::point(value),
            None if !self.ceiling.has(&Limit::Symbol(name.to_owned())) => whole,
            None if scalar == Some(Scalar::I32) => {
                whole.meet(Range::new(-below / 2, below / 2 - 1))
            }
            None if scalar == Some(Scalar::U32) => whole.meet(Range::new(0, below - 1)),
            None => whole,
        }
    }

    fn len_range(&self, buffer: &str) -> Range {
        let is_limited = self.ceiling.has(&Limit::Len(buffer.to_owned()));
        if is_limited { Range::new(0, self.ceiling.below - 1) } else { WORD }
    }

    fn anything(&mut self, range: Range) -> Poly {
        match range.lo == range.hi {
            true => range.lo.into(),
            false => self.terms.free(Source::Launch, range).into(),
        }
    }

    /// A symbol or a length. Where the contract says how it is made up, it is written that way,
    /// which spares the solver an equation between products.
    fn leaf(&mut self, leaf: &Expr) -> Partial {
        if let Some(known) = self.leaves.get(leaf) {
            return known.clone();
        }
        let contract = self.subject.contract;
        let (definition, range) = match leaf {
            Expr::Symbol(name) => {
                let slot = self.subject.slots.iter().find(|slot| slot.name == *name);
                let whole = slot.map(|slot| slot.range()).map(|(lo, hi)| Range::new(lo, hi));
                (contract.definition(name), whole.map(|whole| self.slot_range(name, whole)))
            }
            Expr::Len(name) => {
                let buffer = contract.binding(name).and_then(|(_, binding)| binding.buffer());
                (None, buffer.map(|_| self.len_range(name)))
            }
            _ => (None, None),
        };
        let range = range.unwrap_or(Range::ALL);
        // A leaf that is met again while it is being written out stays an atom.
        let written = match definition {
            _ if !self.resolving.insert(leaf.clone()) => None,
            Some(definition) => Some(self.value(definition)),
            None if range.lo == range.hi => None,
            None => {
                self.structure(leaf, range).filter(Poly::is_tame).map(|value| (value, Cond::TRUE))
            }
        };
        // With `n = len(x)` and the shape `[n]`, each is written with the other.
        if let (Some((atom, _)), Some((value, defined)), Some(_)) =
            (self.leaves.get(leaf), &written, definition)
        {
            let equal = self.terms.eq(atom, value);
            self.axioms.push(self.terms.implies(*defined, equal));
        }
        if !self.leaves.contains_key(leaf) {
            let range = if definition.is_some() { Range::ALL } else { range };
            let value = written.unwrap_or_else(|| (self.anything(range), Cond::TRUE));
            self.leaves.insert(leaf.clone(), value);
        }
        self.leaves[leaf].clone()
    }

    /// A polynomial that equals `leaf` in every valid launch, for some value of its new atoms.
    fn structure(&mut self, leaf: &Expr, range: Range) -> Option<Poly> {
        let mut least = None;
        if let Expr::Len(name) = leaf
            && let Some(shape) = self.subject.contract.binding(name)?.1.shape()
            && shape.strided.is_none()
        {
            let count = self.value(&shape.count()).0;
            if !shape.at_least {
                return Some(count);
            }
            least = Some(count);
        }
        for condition in self.requires.clone() {
            let Expr::Binary(op, left, right) = condition else { continue };
            let is_len = matches!(leaf, Expr::Len(_));
            match (op, &**left, &**right) {
                (Op::Eq, this, other) if this == leaf => return Some(self.value(other).0),
                (Op::Eq, other @ (Expr::Binary(..) | Expr::Wrap(..)), this) if this == leaf => {
                    return Some(self.value(other).0);
                }
                (Op::Eq, Expr::Binary(Op::Rem, this, by), Expr::Int(0)) if **this == *leaf => {
                    let by = self.value(by).0;
                    let by_range = self.terms.range(&by);
                    if range.lo >= 0 && by_range.lo >= 0 {
                        return Some(by * self.anything(range.quotient(by_range)));
                    }
                }
                (Op::Ge | Op::Gt, this, other) | (Op::Le | Op::Lt, other, this)
                    if is_len
                        && this == leaf
                        && least.as_ref().is_none_or(|least| least.constant().is_some()) =>
                {
                    least = Some(self.value(other).0);
                }
                _ => {}
            }
        }
        Some(least? + self.anything(Range::NATURAL))
    }

    fn value(&mut self, expr: &Expr) -> Partial {
        let (value, defined) = match expr {
            Expr::Int(value) => ((*value).into(), Cond::TRUE),
            Expr::Symbol(_) | Expr::Len(_) => self.leaf(expr),
            Expr::Float(_) => (self.anything(Range::ALL), Cond::TRUE),
            Expr::IsPow2(_) => self.indicator(expr),
            Expr::Binary(..) if expr.is_condition() => self.indicator(expr),
            Expr::Wrap(ty, inner) => {
                let (value, defined) = self.value(inner);
                let range = ty.integer_range().map(|it| Range::new(*it.start(), *it.end()));
                (self.wrap([expr, inner], &value, range.unwrap_or(Range::ALL)), defined)
            }
            Expr::Binary(op, left, right) => {
                let ((a, first), (b, second)) = (self.value(left), self.value(right));
                let valid = match op {
                    _ if op.divides() => !self.terms.eq(&b, 0),
                    _ if op.shifts() => self.terms.within(&b, SHIFTS),
                    _ => Cond::TRUE,
                };
                let value = match op {
                    Op::Add => a + b,
                    Op::Sub => a - b,
                    Op::Mul => a * b,
                    Op::Min => self.terms.min(&a, &b),
                    Op::Max => self.terms.max(&a, &b),
                    Op::TruncDiv | Op::TruncRem => self.truncate(*op, &a, &b),
                    Op::Shl => a * self.power(&b),
                    Op::Shr => {
                        let power = self.power(&b);
                        self.terms.divide(&a, &power).0
                    }
                    Op::BitAnd => self.common_bits(&a, &b),
                    _ => self.divide(*op, &a, &b),
                };
                (value, self.terms.all([first, second, valid]))
            }
        };
        (if value.is_tame() { value } else { self.anything(Range::ALL) }, defined)
    }

    fn indicator(&mut self, condition: &Expr) -> Partial {
        let (holds, defined) = self.condition(condition);
        (self.terms.indicator(holds), defined)
    }

    /// A condition of which nothing is known.
    fn either(&mut self) -> Cond {
        let bit = self.anything(Range::new(0, 1));
        self.terms.lt(0, bit)
    }

    fn power(&mut self, count: &Poly) -> Poly {
        let Range { lo, hi } = self.terms.range(count);
        let [lo, hi] = [lo, hi].map(|end| end.clamp(SHIFTS.lo, SHIFTS.hi));
        self.terms.power(count, Range::new(lo, hi))
    }

    /// `a & b`. Unless one is a mask of low or of high bits, only its bounds are known.
    fn common_bits(&mut self, a: &Poly, b: &Poly) -> Poly {
        for (value, mask) in [(a, b), (b, a)] {
            let Some(mask) = mask.constant().filter(|mask| mask.unsigned_abs() < 1 << 64) else {
                continue;
            };
            let low_bits = if mask < 0 { !mask } else { mask };
            if low_bits & (low_bits + 1) == 0 {
                let low = self.terms.divide(value, &(low_bits + 1).into()).1;
                return if mask < 0 { value - low } else { low };
            }
        }
        let ranges = [a, b].map(|operand| self.terms.range(operand));
        let most = ranges.iter().filter(|it| it.lo >= 0).map(|it| it.hi).min();
        let both = self.anything(most.map_or(Range::ALL, |most| Range::new(0, most)));
        for operand in [a, b] {
            let within = [self.terms.le(0, &both), self.terms.le(&both, operand)];
            let (natural, within) = (self.terms.le(0, operand), self.terms.all(within));
            self.axioms.push(self.terms.implies(natural, within));
        }
        both
    }

    fn is_pow2(&mut self, value: &Poly) -> Cond {
        let beyond = [self.terms.lt(1 << SHIFTS.hi, value), self.either()];
        let mut cases = vec![self.terms.all(beyond)];
        cases.extend(Op::SHIFTS.map(|bits| self.terms.eq(value, 1 << bits)));
        self.terms.any(cases)
    }

    /// `cond`, or plainly true if the axioms so far imply it.
    fn simplified(&mut self, cond: Cond) -> Cond {
        if logic::plainly_implies(self.terms, &self.axioms, cond) { Cond::TRUE } else { cond }
    }

    /// What `operand`, which is `value`, wraps around to in `range`.
    fn wrap(&mut self, [wrap, operand]: [&Expr; 2], value: &Poly, range: Range) -> Poly {
        let ends = [
            (Limit::Underflow(wrap.clone()), Op::Ge, range.lo, self.terms.le(range.lo, value)),
            (Limit::Overflow(wrap.clone()), Op::Le, range.hi, self.terms.le(value, range.hi)),
        ];
        let mut fits = true;
        for (limit, op, end, within) in ends {
            if self.simplified(within) == Cond::TRUE {
                continue;
            }
            if self.ceiling.has(&limit) {
                self.axioms.push(within);
                self.fitting.push(Expr::binary(op, operand.clone(), Expr::Int(end)));
            } else {
                fits = false;
            }
        }
        if fits { value.clone() } else { self.terms.wrap(value, range) }
    }

    fn truncate(&mut self, op: Op, a: &Poly, b: &Poly) -> Poly {
        let signs = [a, b].map(|operand| {
            let sign = self.terms.le(0, operand);
            self.simplified(sign)
        });
        let (quotient, remainder) = self.terms.divide_towards_zero(a, b, signs);
        if op == Op::TruncDiv { quotient } else { remainder }
    }

    fn divide(&mut self, op: Op, a: &Poly, b: &Poly) -> Poly {
        let by_positive = |terms: &mut Terms, a: &Poly, b: &Poly| match op {
            Op::CeilDiv => a.divided_by(b).unwrap_or_else(|| terms.divide(&(a + b - 1), b).0),
            Op::Rem => terms.divide(a, b).1,
            _ => terms.divide(a, b).0,
        };
        let usual = by_positive(self.terms, a, b);
        let negative = self.terms.lt(b, 0);
        if negative == Cond::FALSE {
            return usual;
        }
        let mirrored = by_positive(self.terms, &-a, &-b) * if op == Op::Rem { -1 } else { 1 };
        self.terms.choose(negative, &mirrored, &usual)
    }

    /// Whether `expr` is true, and whether it has a value.
    fn condition(&mut self, expr: &Expr) -> (Cond, Cond) {
        match expr {
            Expr::Binary(op @ (Op::And | Op::Or), left, right) => {
                let ((a, first), (b, second)) = (self.condition(left), self.condition(right));
                let (holds, goes_on) = match op {
                    Op::And => (self.terms.all([a, b]), a),
                    _ => (self.terms.any([a, b]), !a),
                };
                let second = self.terms.implies(goes_on, second);
                (holds, self.terms.all([first, second]))
            }
            // The code's floats are not told of it, and it says nothing of any integer.
            _ if self.subject.contract.compares_floats(expr) => (self.either(), Cond::TRUE),
            Expr::IsPow2(inner) => {
                let (value, defined) = self.value(inner);
                (self.is_pow2(&value), defined)
            }
            Expr::Binary(op, left, right) if op.is_comparison() => {
                let ((a, first), (b, second)) = (self.value(left), self.value(right));
                let holds = match op {
                    Op::Eq => self.terms.eq(a, b),
                    Op::Ne => !self.terms.eq(a, b),
                    Op::Lt => self.terms.lt(a, b),
                    Op::Le => self.terms.le(a, b),
                    Op::Gt => self.terms.lt(b, a),
                    _ => self.terms.le(b, a),
                };
                (holds, self.terms.all([first, second]))
            }
            _ => {
                let (value, defined) = self.value(expr);
                (!self.terms.eq(value, 0), defined)
            }
        }
    }
}
