//! From the layouts of a buffer's accesses to one shape, as a person would write it.
//!
//! ```text
//! strides (cols, 1), extents (rows, cols)           [rows][cols]
//! the same, but the inner extent is cols - 1        [rows][cols]        the stride decides
//! strides (pitch, 1), extents (rows, n), + first    [rows: pitch][n] from first
//! ```

use cera_ir::index::{Atom, Definition, Poly};

use crate::algebra::{
    Algebra, Role, common_factor, divide, is_short, is_zero, kept, quotient, rising,
};
use crate::condition::Condition;
use crate::reach::{Axis, Layout};

/// The most accesses whose ends are written out as one `max`.
const MOST_ENDS: usize = 4;

/// A shape in polynomials.
#[derive(Clone, Debug, PartialEq)]
pub struct Form {
    /// Each extent, slowest first, with its stride unless it is dense over those that follow.
    pub axes: Vec<(Poly, Option<Poly>)>,
    pub from: Poly,
    /// Whether the one axis is only a least length.
    pub at_least: bool,
    /// The elements that it needs.
    pub end: Poly,
}

impl Form {
    pub fn dense(extents: Vec<Poly>) -> Form {
        let end = extents.iter().fold(Poly::from(1), |product, it| product * it);
        let axes = extents.into_iter().map(|extent| (extent, None)).collect();
        Form { axes, from: 0.into(), at_least: false, end }
    }

    pub fn at_least(end: Poly) -> Form {
        Form { at_least: true, ..Form::dense(vec![end]) }
    }

    pub fn is_view(&self) -> bool {
        !is_zero(&self.from) || self.axes.iter().any(|axis| axis.1.is_some())
    }
}

/// Makes shapes for one kernel.
pub struct Shaper<'a> {
    pub algebra: &'a mut Algebra,
    /// Sums that may be factors: those that the code names, multiplies by or divides by.
    pub sums: Vec<Poly>,
    /// What the code divides a varying value by.
    pub divisors: Vec<Poly>,
    /// The workgroups along each axis.
    pub counts: &'a [Poly],
    /// What the shapes may rest on. The prover will tell.
    pub hoped: Vec<Condition>,
}

impl Shaper<'_> {
    /// The least shape that holds some layout of each access.
    pub fn cover(&mut self, accesses: &[Vec<Layout>]) -> Option<Form> {
        let accesses = accesses.iter().map(|it| it.iter().map(|it| self.within_rows(it)).collect());
        let accesses: &[Vec<Layout>] = &accesses.collect::<Vec<_>>();
        let mut forms: Vec<(Form, &Layout)> = Vec::new();
        for rank in 0..accesses.iter().map(Vec::len).max()? {
            for layout in accesses.iter().filter_map(|it| it.get(rank)) {
                let form = self.form(layout);
                match forms.iter().position(|known| known.0.end == form.end) {
                    Some(at) if is_richer(layout, forms[at].1) => forms[at] = (form, layout),
                    Some(_) => {}
                    None => forms.push((form, layout)),
                }
            }
        }
        let ends: Vec<Vec<Poly>> =
            accesses.iter().map(|it| it.iter().map(Layout::end).collect()).collect();
        let algebra = &*self.algebra;
        let holds = |end: &Poly, form: &Form| algebra.typically_at_most(end, &form.end);
        let fitting = forms.iter().map(|it| &it.0);
        let fitting =
            fitting.filter(|form| ends.iter().all(|it| it.iter().any(|end| holds(end, form))));
        // A number is below any typical size, but `lane < n` means `n`.
        let is_numbered = |form: &Form| {
            form.is_view() && form.axes.last().is_some_and(|it| it.0.constant().is_some())
        };
        let is_less = |b: &Form, a: &Form| match (is_numbered(a), is_numbered(b)) {
            (true, false) if !b.at_least => !algebra.at_most(&a.end, &b.end),
            (false, true) if !a.at_least => algebra.at_most(&b.end, &a.end),
            _ if b.end.constant().is_some() => algebra.at_most(&b.end, &a.end),
            _ => holds(&b.end, a),
        };
        let fitting: Vec<&Form> = fitting.collect();
        let least = fitting.iter().copied().reduce(|a, b| if is_less(b, a) { b } else { a });
        // Behind `i < a && i < b`, nothing tells which of the two is this buffer's length.
        let is_size = |form: &Form| {
            !form.is_view()
                && !self.counts.contains(&form.end)
                && form.end.as_atom().is_some_and(|it| algebra.terms.is_free(it))
        };
        if let Some(form) = least.filter(|it| is_size(it))
            && let Some(other) = fitting.iter().find(|it| is_size(it) && it.end != form.end)
        {
            return Some(Form::at_least(self.algebra.terms.min(&form.end, &other.end)));
        }
        if let Some(form) = least.cloned() {
            for ends in &ends {
                if !ends.iter().any(|end| algebra.at_most(end, &form.end)) {
                    let end = ends.iter().find(|end| holds(end, &form));
                    self.hoped
                        .extend(end.map(|end| Condition::AtMost(end.clone(), form.end.clone())));
                }
            }
            let is_true_of_all = !form.is_view()
                || accesses.iter().all(|it| it.iter().any(|it| self.form(it).lies_in(&form)));
            if is_true_of_all {
                return Some(form);
            }
            // The last of several parts ends the whole: `w[rows + row]` of `[2*rows]`.
            let mut whole = forms.iter().find(|it| it.0 == form)?.1.clone();
            whole.axes.iter_mut().for_each(|axis| axis.falls = true);
            let whole = Some(self.form(&whole)).filter(|it| !it.is_view() && it.end == form.end);
            return Some(whole.unwrap_or(Form::at_least(form.end)));
        }
        let mut apart: Vec<Poly> = Vec::new();
        for end in ends.iter().map(|it| &it[0]) {
            if !apart.iter().any(|other| self.algebra.at_most(end, other)) {
                apart.retain(|other| !self.algebra.at_most(other, end));
                apart.push(end.clone());
            }
        }
        (apart.len() <= MOST_ENDS).then_some(())?;
        apart.into_iter().reduce(|a, b| self.algebra.max(&a, &b)).map(Form::at_least)
    }

    /// Steps of 16 along a row of `n` may pass its end on paper, where a guard was too subtle to
    /// read. A row that runs into the next is never meant.
    fn within_rows(&mut self, layout: &Layout) -> Layout {
        let (mut axes, offset) = self.normal(layout);
        for at in 1..axes.len() {
            let reach = span(&axes[at..]);
            let Some(row) = quotient(&axes[at - 1].stride, &axes[axes.len() - 1].stride) else {
                continue;
            };
            let mut rounded =
                reach.atoms().filter_map(|atom| Some((atom, self.algebra.rounded_up(atom)?)));
            let fits = |(atom, (whole, step)): &(Atom, (Poly, Poly))| {
                *whole == row
                    && axes[at..].iter().any(|it| it.stride == 1.into())
                    && self.algebra.at_most(&reach, &(step * *atom))
            };
            if let Some((_, (whole, step))) = rounded.find(fits) {
                axes.truncate(at);
                axes.push(Axis { stride: 1.into(), most: row - 1, falls: false });
                self.hoped.push(Condition::Multiple(whole, step));
                return Layout { axes, offset };
            }
        }
        layout.clone()
    }

    /// The shape of one access.
    pub fn form(&mut self, layout: &Layout) -> Form {
        let (axes, from) = self.normal(layout);
        let end = self.algebra.tidy(&layout.end());
        let Some(outer) = axes.first() else {
            return if end == 1.into() { Form::dense(vec![end]) } else { Form::at_least(end) };
        };
        let start = (0..axes.len()).find(|&at| self.is_dense(&axes[at..])).unwrap_or(axes.len());
        let mut extents: Vec<Poly> = axes.iter().map(|axis| self.extent(axis)).collect();
        if start == 0 && is_zero(&from) && is_short(&extents[0]) {
            // A stencil stops short of the edge. In one dimension so does a difference, whose
            // output is shorter too.
            match extents[1..].iter().any(is_short) {
                true => extents[0] = &extents[0] - extents[0].offset(),
                false if outer.stride == 1.into() => return Form::at_least(end),
                false => {}
            }
        }
        // Rows up to a position are the start of a buffer, and seldom all of it.
        let is_prefix =
            |it: &Poly| (it - 1).as_atom().is_some_and(|it| self.algebra.terms.is_free(it));
        if start == 0
            && is_zero(&from)
            && extents.len() > 1
            && is_prefix(&extents[0])
            && !extents[1..].iter().any(is_prefix)
        {
            return Form::at_least(end);
        }
        // With numbers for strides, a view says no more than its end.
        if start > 0 && is_zero(&from) && axes[0].stride.constant().is_some() {
            return Form::at_least(end);
        }
        let strided = extents[..start].iter().zip(&axes);
        let mut form = Form::dense(match axes.get(start) {
            Some(_) => self.dense(&extents[start], &axes[start..]),
            None => Vec::new(),
        });
        form.end = &form.end + &from;
        for (at, (extent, axis)) in strided.enumerate() {
            form.end = &form.end + (extent - 1) * &axis.stride;
            form.axes.insert(at, (extent.clone(), Some(axis.stride.clone())));
        }
        Form { end: self.algebra.tidy(&form.end), from, ..form }
    }

    fn extent(&self, axis: &Axis) -> Poly {
        let extent = self.algebra.tidy(&(&axis.most + 1));
        // A clamp or a mirror may spell a size in a long way.
        let is_long = extent.atoms().any(|atom| !self.algebra.terms.is_free(atom));
        let symbols = self.algebra.terms.poly_support(&extent).into_iter().filter(|_| is_long);
        let mut symbols = symbols.filter(|&atom| self.algebra.terms.is_free(atom)).map(Poly::from);
        let is_same =
            |it: &Poly| self.algebra.at_most(it, &extent) && self.algebra.at_most(&extent, it);
        symbols.find(is_same).unwrap_or(extent)
    }

    /// The axes, slowest first, with as much of the offset as belongs to them, and the rest of it.
    fn normal(&self, layout: &Layout) -> (Vec<Axis>, Poly) {
        let (mut axes, mut from) = (layout.axes.clone(), layout.offset.clone());
        axes.iter_mut().for_each(|axis| axis.stride = self.algebra.tidy(&axis.stride));
        if axes.iter().all(|axis| axis.stride != 1.into()) {
            axes.push(Axis { stride: 1.into(), most: 0.into(), falls: false });
        }
        axes.sort_by(|a, b| b.stride.terms().last().cmp(&a.stride.terms().last()));
        // First go the starts of falling digits, then the terms that cancel, then what is no place.
        type Test = fn(&Axis, &Poly, &[Atom], i128) -> bool;
        let tests: [Test; 3] = [
            |axis, all, _, _| axis.falls && !is_zero(&rising(all)),
            |axis, _, monomial, by| {
                !monomial.is_empty() && axis.most.coefficient(monomial) * by < 0
            },
            |axis, _, monomial, by| {
                (by < 0 || monomial.is_empty()) && (!axis.falls || axis.stride == 1.into())
            },
        ];
        for (test, at) in
            tests.iter().flat_map(|test| (0..layout.axes.len() + 1).map(move |at| (test, at)))
        {
            let Some(axis) = axes.get_mut(at) else { continue };
            let (times, _) = divide(&from, &axis.stride);
            let own = kept(&times, |monomial, by| test(axis, &times, monomial, by));
            (from, axis.most) = (from - &own * &axis.stride, &axis.most + own);
        }
        axes.retain(|axis| !is_zero(&axis.most));

        // A tile and the places in it are one axis.
        let mut merged: Vec<Axis> = Vec::new();
        for axis in axes {
            let extent = &axis.most + 1;
            let is_tile = extent
                .atoms()
                .all(|atom| matches!(self.algebra.role(atom), Some(Role::Symbol(_, Some(_)))));
            match merged.last_mut() {
                Some(outer) if is_tile && outer.stride == &axis.stride * &extent => {
                    *outer = Axis { most: &outer.most * extent + &axis.most, ..axis };
                }
                _ => merged.push(axis),
            }
        }
        // An offset may select a part of a row: the keys of `[rows][3][width]`.
        if let [outer, inner @ ..] = &mut merged[..]
            && let Some(first) = inner.first()
            && let Some(times) = quotient(&from, &first.stride)
            && self.algebra.at_most(&(span(inner) + &from), &outer.stride)
        {
            (inner[0].most, from) = (&inner[0].most + times, 0.into());
        }
        (merged, from)
    }

    /// Whether the inner axes stay within the first one's stride, and come near to filling it.
    fn is_dense(&self, axes: &[Axis]) -> bool {
        let (stride, inner) = (&axes[0].stride, self.algebra.tidy(&span(&axes[1..])));
        let sizes = self.algebra.terms.poly_support(&inner);
        self.algebra.at_most(&inner, stride)
            && self.algebra.terms.poly_support(stride).is_subset(&sizes)
    }

    /// The extents of dense axes, of which the first has `extent`.
    fn dense(&mut self, extent: &Poly, axes: &[Axis]) -> Vec<Poly> {
        let (mut pieces, mut stride) = (vec![extent.clone()], axes[0].stride.clone());
        for inner in &axes[1..] {
            if let Some(piece) = quotient(&stride, &inner.stride) {
                pieces.push(piece);
                stride = inner.stride.clone();
            }
        }
        let fastest = self.extent(axes.last().expect("there is a first"));
        match quotient(&stride, &fastest).filter(|_| fastest.constant().is_none()) {
            Some(times) => pieces.extend([times, fastest]),
            None => pieces.push(stride),
        }
        pieces.retain(|piece| *piece != 1.into());
        let mut extents: Vec<Poly> = Vec::new();
        for (at, piece) in pieces.iter().enumerate() {
            let mut factors = self.factors(piece);
            // In `[3*n][k]` nothing tells whether the 3 comes first.
            if at + 1 < pieces.len()
                && let [.., last, number] = &mut factors[..]
                && number.constant().is_some()
            {
                *last = &*last * &*number;
                factors.pop();
            }
            for factor in factors {
                match extents.last().and_then(|outer| self.joined(outer, &factor)) {
                    Some(whole) => *extents.last_mut().expect("it has just been read") = whole,
                    None => extents.push(factor),
                }
            }
        }
        if extents.is_empty() { vec![1.into()] } else { extents }
    }

    /// The one axis that a person would write for two: `[n]` for `[groups][n / groups]`.
    fn joined(&mut self, outer: &Poly, inner: &Poly) -> Option<Poly> {
        if let Some(Definition::Quotient(whole, by)) =
            inner.as_atom().map(|atom| self.algebra.terms.definition(atom).clone())
            && by == *outer
            && by.constant().is_none()
        {
            self.algebra.exactly(&whole, &by);
        }
        let (product, are_numbers) =
            (outer * inner, outer.constant().and(inner.constant()).is_some());
        let whole = self.algebra.tidy(&product);
        (whole != product || are_numbers).then_some(whole)
    }

    /// The factors of `poly`, slowest first. A number is last.
    pub fn factors(&self, poly: &Poly) -> Vec<Poly> {
        if poly.constant().is_some() {
            return vec![poly.clone()];
        }
        let common = common_factor(&[poly]);
        let (Some(mut rest), [(atoms, number)]) = (quotient(poly, &common), common.terms()) else {
            return vec![poly.clone()];
        };
        let mut factors: Vec<Poly> = atoms.iter().rev().map(|&atom| atom.into()).collect();
        for sum in &self.sums {
            while let Some(other) = quotient(&rest, sum) {
                factors.push(sum.clone());
                rest = other;
            }
        }
        match rest.constant() {
            Some(1) => {}
            Some(_) => return vec![poly.clone()],
            None if factors.is_empty() && is_zero(&(rising(&rest) - rest.offset().max(0))) => {
                return vec![poly.clone()];
            }
            None => factors.push(rest),
        }
        // `i / (h*w)` and `i % w` show that w is the fastest.
        let depth = |factor: &Poly| {
            let inner =
                self.divisors.iter().filter(|it| *it != poly && quotient(poly, it).is_some());
            inner.filter(|it| quotient(it, factor).is_some()).count()
        };
        factors.sort_by_key(depth);
        factors.extend((*number != 1 || factors.is_empty()).then(|| (*number).into()));
        factors
    }
}

impl Form {
    /// Whether it has no element outside `view`, as far as strides and offsets tell.
    fn lies_in(&self, view: &Form) -> bool {
        let mut strides = self.axes.iter().filter(|axis| axis.1.is_some());
        self.from == view.from && strides.all(|axis| view.axes.iter().any(|it| it.1 == axis.1))
            || self.at_least && (&self.end - &view.from).constant().is_some()
    }
}

/// The elements from the first that `axes` reach to the last.
fn span(axes: &[Axis]) -> Poly {
    Layout { axes: axes.to_vec(), offset: 0.into() }.end()
}

/// Whether `a` tells more than `b` of the order of a buffer's axes.
fn is_richer(a: &Layout, b: &Layout) -> bool {
    let strides = |it: &Layout| it.axes.iter().filter(|it| it.stride.constant().is_none()).count();
    strides(a) > strides(b)
}
