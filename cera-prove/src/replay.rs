//! Runs as much of a launch in the interpreter as a property needs: one invocation, a few
//! workgroups, or all.

use std::collections::HashSet;

use cera_contract::{Access, Places, Property, Scope};
use cera_interp::{End, Fault, Footprint, Site, Trial};
use naga::Span;

use crate::subject::Subject;

/// The most invocations of a launch that is run whole.
const MOST_INVOCATIONS: u64 = 1 << 19;

#[derive(Clone, Debug, PartialEq)]
pub enum Replay {
    Invocation,
    /// That of the trial's invocation, its neighbours, and this one if the launch has it.
    Workgroups(Option<[u32; 3]>),
    /// For these questions. With none, for each buffer and each axis.
    Launch(Vec<Question>),
}

/// What is asked of a whole launch, about one binding and the access at one span.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Question {
    pub binding: usize,
    pub span: Span,
    /// With an axis: whether one more workgroup touches a new element. Without: whether an element
    /// is left unwritten, or a gap of a view is written.
    pub axis: Option<usize>,
}

impl Replay {
    pub fn of(property: Property) -> Replay {
        match property {
            Property::Races | Property::Barriers => Replay::Workgroups(None),
            Property::Coverage => Replay::Launch(Vec::new()),
            _ => Replay::Invocation,
        }
    }

    /// The steps that a search is given.
    pub fn fuel(&self) -> usize {
        if *self == Replay::Invocation { 300_000 } else { 24_000_000 }
    }

    pub fn run(
        &self,
        subject: &Subject,
        trial: &Trial,
        wanted: &dyn Fn(Site) -> bool,
        fuel: &mut usize,
    ) -> Result<(), End> {
        let counts = trial.plan.dispatch;
        match self {
            Replay::Invocation => subject.interpreter.run(trial, wanted, fuel),
            Replay::Workgroups(partner) => {
                let own = [0, 1, 2].map(|axis| trial.id[axis] / trial.plan.workgroup_size[axis]);
                let neighbours = (0..3).map(|axis| {
                    let mut group = own;
                    group[axis] = own[axis].checked_sub(1).unwrap_or(1);
                    group
                });
                let mut groups: Vec<[u32; 3]> =
                    neighbours.chain([own, [0; 3]]).chain(*partner).collect();
                groups.retain(|group| (0..3).all(|axis| group[axis] < counts[axis]));
                groups.sort_by_key(|&[x, y, z]| [z, y, x]);
                groups.dedup();
                let wanted =
                    |site: Site| Replay::of(site.property) != Replay::Invocation && wanted(site);
                subject.interpreter.run_workgroups(trial, &groups, &wanted, fuel).map(drop)
            }
            Replay::Launch(questions) => {
                Whole::run(subject, trial, fuel)?.answer(questions, wanted)
            }
        }
    }
}

/// A launch that has been run to its end.
struct Whole<'a> {
    subject: &'a Subject<'a>,
    trial: &'a Trial,
    footprint: Footprint,
    fuel: &'a mut usize,
}

/// The workgroups from `first` on, `counts` of them along each axis.
fn grid(first: [u32; 3], [x, y, z]: [u32; 3]) -> Vec<[u32; 3]> {
    let ids = (0..z).flat_map(|z| (0..y).flat_map(move |y| (0..x).map(move |x| [x, y, z])));
    ids.map(|id| [0, 1, 2].map(|axis| first[axis] + id[axis])).collect()
}

impl<'a> Whole<'a> {
    fn run(subject: &'a Subject, trial: &'a Trial, fuel: &'a mut usize) -> Result<Self, End> {
        let sizes = trial.plan.dispatch.iter().chain(&trial.plan.workgroup_size);
        if sizes.fold(1u64, |all, &size| all.saturating_mul(size.max(1).into())) > MOST_INVOCATIONS
        {
            return Err(End::OutOfFuel);
        }
        let groups = grid([0; 3], trial.plan.dispatch);
        let footprint = subject.interpreter.run_workgroups(trial, &groups, &|_| false, fuel)?;
        Ok(Whole { subject, trial, footprint, fuel })
    }

    fn answer(mut self, questions: &[Question], wanted: &dyn Fn(Site) -> bool) -> Result<(), End> {
        for &Question { binding, span, axis } in questions {
            match axis {
                Some(axis) => {
                    self.is_long_enough(axis, &|other, at, _| (other, at) == (binding, span))?
                }
                None => self.is_written(binding, span)?,
            }
        }
        if questions.is_empty()
            && wanted(Site { property: Property::Coverage, span: Span::UNDEFINED })
        {
            let bindings = self.subject.contract.bindings.iter().enumerate();
            for (index, _) in bindings.filter(|it| it.1.access.writes()) {
                self.is_written(index, Span::UNDEFINED)?;
            }
            for axis in 0..3 {
                if self.is_guarded(axis)? {
                    self.is_long_enough(axis, &|_, _, writes| writes)?;
                }
            }
        }
        Ok(())
    }

    fn fault(&self, binding: usize, element: u64, span: Span, invocation: [u32; 3]) -> Fault {
        let element = Some(format!("{}[{element}]", self.subject.contract.bindings[binding].name));
        let site = Site { property: Property::Coverage, span };
        Fault { site, what: String::new(), invocation, other: None, element }
    }

    fn is_written(&self, binding: usize, span: Span) -> Result<(), End> {
        let contract = self.subject.contract;
        let scope = Scope::new(contract, &self.trial.arguments, &self.trial.lens);
        let stated = self.subject.stated_len(&contract.bindings[binding].name);
        let stated = stated.filter(|_| contract.bindings[binding].buffer().is_some());
        let len = stated.and_then(|len| u64::try_from(len.eval(&scope).ok()?).ok()).unwrap_or(0);
        let places = scope.places(&contract.bindings[binding]).ok().flatten();
        let places = places.unwrap_or(Places::first(len));
        if self.subject.is_view(binding) && places.count() <= MOST_INVOCATIONS {
            let (elements, mut touched) =
                (places.iter().collect::<HashSet<_>>(), self.footprint.touched(binding));
            let is_stray = |element: &u64| {
                self.footprint.is_written(binding, *element) && !elements.contains(element)
            };
            if let Some((element, touch)) = touched.find(|(element, _)| is_stray(element)) {
                let fault = self.fault(binding, element, span, touch.invocation);
                let what = format!(
                    "writes {}, in a gap of its view",
                    fault.element.as_deref().unwrap_or_default()
                );
                return Err(End::Fault(Fault { what, element: None, ..fault }));
            }
        }
        if contract.bindings[binding].access != Access::Write {
            return Ok(());
        }
        let missed = places.iter().find(|&element| !self.footprint.is_written(binding, element));
        match missed {
            Some(element) => Err(End::Fault(self.fault(binding, element, span, [0; 3]))),
            None => Ok(()),
        }
    }

    /// Whether a workgroup far along `axis` stores nothing and stays in range.
    fn is_guarded(&mut self, axis: usize) -> Result<bool, End> {
        let mut far = [0; 3];
        far[axis] = self.trial.plan.dispatch[axis] * 64 + (1 << 14);
        let is_bounds = |site: Site| site.property == Property::Bounds;
        match self.subject.interpreter.run_workgroups(self.trial, &[far], &is_bounds, self.fuel) {
            Ok(footprint) => {
                let mut all = (0..self.trial.lens.len()).flat_map(|it| footprint.touched(it));
                Ok(all.all(|(_, touch)| !touch.writes))
            }
            Err(End::Fault(_)) => Ok(false),
            Err(end) => Err(end),
        }
    }

    /// Fails if one more workgroup along `axis` touches a new element by an access that `counts`,
    /// given its binding, its span and whether it writes.
    fn is_long_enough(
        &mut self,
        axis: usize,
        counts: &dyn Fn(usize, Span, bool) -> bool,
    ) -> Result<(), End> {
        let (mut first, mut layer) = ([0; 3], self.trial.plan.dispatch);
        first[axis] = std::mem::replace(&mut layer[axis], 1);
        let (interpreter, groups) = (&self.subject.interpreter, grid(first, layer));
        let extra = interpreter.run_workgroups(self.trial, &groups, &|_| false, self.fuel)?;
        for binding in 0..self.trial.lens.len() {
            let mut touched = self.footprint.touched(binding).map(|it| it.0).peekable();
            for (element, touch) in extra.touched(binding) {
                while touched.next_if(|&known| known < element).is_some() {}
                if touched.peek() != Some(&element) && counts(binding, touch.span, touch.writes) {
                    let fault = self.fault(binding, element, touch.span, touch.invocation);
                    let what = if touch.writes { "would write" } else { "would read" }.to_owned();
                    return Err(End::Fault(Fault { what, ..fault }));
                }
            }
        }
        Ok(())
    }
}
