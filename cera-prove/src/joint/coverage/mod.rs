//! Shows that every element of a `write` buffer is written, and that [the dispatch is long
//! enough](short).
//!
//! "For each element there is an invocation" has a quantifier that a solver will not take. So the
//! invocation is constructed, and the solver only checks it:
//!
//! 1. Name any element by its [digits](super::digits), each of which is in range.
//! 2. [Invert](witness) a store's index, digit by digit. That gives ids and iteration counts.
//! 3. Show that those exist, and that the code reaches the store with them.
//!
//! ```text
//! y[(16*g₁ + l₁)*n + 16*g₀ + l₀]       of [m][n]: the element (r, c), where r < m and c < n
//!                                      g₁ = r / 16, l₁ = r % 16, g₀ = c / 16, l₀ = c % 16
//! ```
//!
//! Several stores may share the work in two ways. They [fill a tile](tile) between them, or each has
//! a stretch of its own, and then step 3 asks that one of them succeeds.
//!
//! Where the dispatch is a constant, no index need be inverted: the workgroups can be [gone
//! through](fixed) one by one.

mod fixed;
mod gaps;
mod idle;
mod short;
mod tile;
mod witness;

use cera_contract::{Access as Declared, Property};
use cera_interp::Site;
use cera_ir::index::{Atom, Cond, Poly, Range, Source};
use naga::{ArraySize, GlobalVariable, Handle, Span, TypeInner};

pub use self::idle::idle_launch;
pub use self::short::short_dispatch;
use super::stamps::Counts;
use super::{Joint, digits};
use crate::logic::{Context, Effort};
use crate::subject::Subject;
use crate::symbolic::trace::{Access, Mode, Step};
use crate::symbolic::{Doubt, Obligation};
use crate::view::View;

/// The most stores whose stretches are put together.
const MOST_STRETCHES: usize = 16;

/// Accesses to one place within the same loops. It is enough that any of them is reached.
struct Writer<'a> {
    accesses: Vec<&'a Access>,
    digits: Vec<Poly>,
    /// Atoms that stand for any part of what it writes whole.
    wildcards: Vec<Atom>,
}

/// Any element: its digits, and what is known of them.
struct Target {
    digits: Vec<Poly>,
    extents: Vec<Poly>,
    context: Context,
}

/// What could not be shown, for some element.
type Gap = (Context, Cond);

/// That `goal` is not shown of the `write` buffer `binding`. It stands at the first of `stores` and
/// the buffer's declarations that a comment excuses, or else at the first of all.
fn unwritten_in(
    subject: &Subject,
    binding: usize,
    stores: impl IntoIterator<Item = Span>,
    goal: Cond,
) -> Obligation {
    let declarations =
        subject.globals_of(binding).map(|it| subject.module.global_variables.get_span(it));
    let spans: Vec<Span> = stores.into_iter().chain(declarations).collect();
    let allowed =
        spans.iter().find(|&&span| subject.allows(Site { property: Property::Coverage, span }));
    let span = allowed.or(spans.first()).copied().unwrap_or(Span::UNDEFINED);
    let (binding, is_allowed) = (Some(binding), allowed.is_some());
    Obligation { binding, is_allowed, ..Obligation::new(Property::Coverage, span, goal) }
}

impl<'a> Joint<'a, '_> {
    /// An obligation for each `write` buffer that is not shown to be written whole, and for each
    /// view whose [gaps](gaps) are not shown to be left alone.
    pub(super) fn unwritten(&mut self) -> Vec<Obligation> {
        let (subject, mut open) = (self.subject, Vec::new());
        for (index, binding) in subject.contract.bindings.iter().enumerate() {
            if let Some(stray) = self.stray_store(index) {
                let is_allowed = stray.is_allowed;
                open.push(stray);
                if !is_allowed {
                    continue;
                }
            }
            if binding.access != Declared::Write || binding.buffer().is_none() {
                continue;
            }
            let is_bound = |global| subject.binding(global).is_some_and(|it| it.0 == index);
            let stores =
                self.trace.accesses.iter().filter(|it| it.mode.writes() && is_bound(it.global));
            let stores: Vec<&Access> = stores.collect();
            let global = stores.first().map(|it| it.global).or(subject.globals_of(index).next());
            let (context, goal) = match global.map(|global| self.cover(global, index, &stores)) {
                Some(Ok(())) => continue,
                Some(Err(gap)) => gap,
                None => (Context::default(), Cond::FALSE),
            };

            let gap = unwritten_in(subject, index, stores.iter().map(|it| it.span), goal);
            let terms = &self.logic.terms;
            let mut indices = stores.iter().flat_map(|it| it.indices());
            let doubt = match self.launch.stated_lens[index] {
                None => Some(Doubt::NoLength(binding.name.clone())),
                _ => {
                    indices.any(|it| terms.has_data(&terms.poly_support(it))).then_some(Doubt::Data)
                }
            };
            open.push(Obligation { context, doubt, ..gap });
        }
        open
    }

    /// Shows that `accesses` touch all that the header states of `global`, which is `binding`.
    fn cover(
        &mut self,
        global: Handle<GlobalVariable>,
        binding: usize,
        accesses: &[&'a Access],
    ) -> Result<(), Gap> {
        let (module, hopeless) = (self.subject.module, || (Context::default(), Cond::FALSE));
        let layout = self.subject.contract.bindings[binding].buffer().ok_or_else(hopeless)?;
        let len = self.launch.stated_lens[binding].as_ref().ok_or_else(hopeless)?;
        let bytes = len * i128::from(layout.stride);
        let view = match &self.launch.views[binding] {
            Some(_) => Some(self.launch.view(self.subject, global).ok_or_else(hopeless)?),
            None => None,
        };

        // The header's elements are those of the array that the type ends in, or is wrapped around.
        let (mut ty, mut wrappers) =
            (&module.types[module.global_variables[global].ty].inner, Vec::new());
        while let TypeInner::Struct { members, .. } = ty
            && let Some(last) = members.last().map(|it| &module.types[it.ty].inner)
            && (members.len() == 1
                || matches!(last, TypeInner::Array { size: ArraySize::Dynamic, .. }))
        {
            wrappers.push(Step::Member(members.len() as u32 - 1));
            ty = last;
        }
        let is_inside = |it: &&Access| it.steps.iter().zip(&wrappers).all(|(a, b)| a == b);
        let usable = accesses.iter().copied().filter(|it| it.global == global && !it.is_collective);
        // Scalars that share a word are stored atomically, and each store leaves the rest of it.
        let share_words =
            super::races::shares_words(&self.subject.contract.bindings[binding], accesses);
        let usable = usable.filter(|it| !(share_words && it.mode == Mode::AtomicWrite));
        let usable: Vec<&Access> = usable.filter(is_inside).collect();

        let (size, count) = match *ty {
            TypeInner::Array { stride, .. } => (stride, cera_ir::part_count(ty)),
            _ => (ty.size(module.to_ctx()), Some(1)),
        };
        let size = Poly::from(i128::from(size));
        let terms = &mut self.logic.terms;
        let needed =
            bytes.divided_by(&size).unwrap_or_else(|| terms.divide(&(&bytes + &size - 1), &size).0);
        let fits = count.map_or(Cond::TRUE, |count| terms.le(&needed, i128::from(count)));
        if !self.logic.proves(&Context::default(), fits, Effort::Linear) {
            return Err((Context::default(), fits));
        }
        let outer = matches!(ty, TypeInner::Array { .. }).then_some(needed);
        self.cover_parts((ty, view), outer, wrappers.len(), &usable, &mut Vec::new())
    }

    /// Covers each part of a `ty` that lies `depth` steps in, or the first `count` of them.
    /// `axes` has the depth and the extent of each index on the way there. The first of
    /// them counts the elements of `view`, if there is one.
    fn cover_parts(
        &mut self,
        (ty, view): (&TypeInner, Option<&View>),
        count: Option<Poly>,
        depth: usize,
        accesses: &[&'a Access],
        axes: &mut Vec<(usize, Poly)>,
    ) -> Result<(), Gap> {
        let module = self.subject.module;
        if count.is_none() && accesses.iter().all(|it| it.steps.len() <= depth) {
            return self.cover_axes(accesses, axes, view);
        }
        let parts = cera_ir::part_count(ty).unwrap_or(1);
        let part =
            |index| cera_ir::part(module, ty, index).expect("an access has taken this step").1;
        if let TypeInner::Struct { .. } = ty {
            return (0..parts).try_for_each(|member| {
                let is_in =
                    |it: &&Access| it.steps.get(depth).is_none_or(|it| *it == Step::Member(member));
                let accesses: Vec<&Access> = accesses.iter().copied().filter(is_in).collect();
                self.cover_parts((&part(member), view), None, depth + 1, &accesses, axes)
            });
        }
        axes.push((depth, count.unwrap_or(i128::from(parts).into())));
        let covered = self.cover_parts((&part(0), view), None, depth + 1, accesses, axes);
        axes.pop();
        covered
    }

    fn cover_axes(
        &mut self,
        accesses: &[&'a Access],
        axes: &[(usize, Poly)],
        view: Option<&View>,
    ) -> Result<(), Gap> {
        let index = |access: &Access, depth: usize| match access.steps.get(depth)? {
            Step::Element(index, _) | Step::Lane(index, _) => Some(index.clone()),
            Step::Member(_) => None,
        };
        let mut writers: Vec<Writer> = Vec::new();
        for &access in accesses {
            let is_same = |it: &&mut Writer| {
                let first = it.accesses[0];
                first.steps == access.steps && first.loops == access.loops
            };
            match writers.iter_mut().find(is_same) {
                Some(writer) => writer.accesses.push(access),
                None => writers.push(Writer {
                    accesses: vec![access],
                    digits: Vec::new(),
                    wildcards: Vec::new(),
                }),
            }
        }

        // Each axis's extent, with each writer's index along it.
        let (mut columns, mut axes) = (Vec::<(Poly, Vec<Poly>)>::new(), axes.iter());
        if let Some(view) = view {
            let &(depth, _) = axes.next().expect("a view is of an array");
            columns.extend(view.axes.iter().map(|axis| (axis.extent.clone(), Vec::new())));
            writers.retain(|writer| {
                let found = index(writer.accesses[0], depth).and_then(|it| view.coordinates(&it));
                columns
                    .iter_mut()
                    .zip(found.iter().flatten())
                    .for_each(|(to, it)| to.1.push(it.clone()));
                found.is_some()
            });
        }
        for (depth, extent) in axes {
            let terms = &mut self.logic.terms;
            let indices = writers.iter_mut().map(|writer| {
                index(writer.accesses[0], *depth).unwrap_or_else(|| {
                    let most = terms.range(extent).hi.max(1) - 1;
                    writer.wildcards.push(terms.free(Source::Control, Range::new(0, most)));
                    writer.wildcards[writer.wildcards.len() - 1].into()
                })
            });
            columns.push((extent.clone(), indices.collect()));
        }

        let mut extents = Vec::new();
        for (mut extent, mut indices) in columns {
            let terms = &self.logic.terms;
            for (radix, above) in
                digits::radices(terms, self.trace, indices.clone(), Some(extent.clone()))
            {
                let is_natural = self.logic.terms.le(0, &radix);
                let Some(above) = above
                    .filter(|_| self.logic.proves(&Context::default(), is_natural, Effort::Linear))
                else {
                    break;
                };
                for (writer, index) in writers.iter_mut().zip(&mut indices) {
                    let (high, low) = digits::split(&self.logic.terms, index, &radix);
                    writer.digits.push(low);
                    *index = high;
                }
                extents.push(radix);
                extent = above;
            }
            writers.iter_mut().zip(indices).for_each(|(writer, index)| writer.digits.push(index));
            extents.push(extent);
        }

        let terms = &mut self.logic.terms;
        let mut target = Target { digits: Vec::new(), extents, context: Context::default() };
        for extent in &target.extents {
            let most = terms.range(extent).hi.clamp(1, 1 << 34) - 1;
            let digit = terms.free(Source::Control, Range::new(0, most));
            target.context.path.push(terms.lt(digit, extent));
            target.digits.push(digit.into());
        }
        // One store is inverted at little cost, whatever the size. Several together are dear.
        let is_single = writers.len() == 1;
        if self.fill_tiles(&writers, &target) || !is_single && self.fill_grid(&writers, &target) {
            return Ok(());
        }
        match self.join_stretches(&writers, &target) {
            Err(_) if is_single && self.fill_grid(&writers, &target) => Ok(()),
            joined => joined,
        }
    }

    /// The [`counts`](Self::counts) of `writer`, with its wildcards.
    fn counts_of(&mut self, writer: &Writer, most: i128) -> Counts {
        let mut counts = self.counts(writer.accesses[0], most);
        counts.extend(
            writer.wildcards.iter().map(|&it| (it, self.logic.terms.atom_range(it).hi + 1)),
        );
        counts
    }

    /// Shows that for each element, one of the writers' witnesses works.
    fn join_stretches(&mut self, writers: &[Writer], target: &Target) -> Result<(), Gap> {
        let (mut context, mut goals) = (target.context.clone(), Vec::new());
        for writer in writers.iter().take(MOST_STRETCHES) {
            if let Some(witness) = self.witness(writer, &target.digits, None) {
                context.path.extend(witness.given);
                goals.push(witness.goal);
            }
        }
        let goal = self.logic.terms.any(goals);
        if self.logic.proves_each(&context, goal, Effort::Nonlinear) {
            Ok(())
        } else {
            Err((context, goal))
        }
    }
}
