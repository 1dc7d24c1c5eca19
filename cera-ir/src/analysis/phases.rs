//! For each op, the barriers that can be the last one before it.
//!
//! These are reaching definitions, where each barrier defines one and the same thing. What reaches
//! the top of a loop is not known until its body has been walked, so the loop stands in for it, and
//! is expanded at the end.

use std::collections::{BTreeSet, HashMap};

use naga::Barrier;

use crate::{Kind, Nest, OpId, RegionId, Target};

/// Barriers and loops. `None` is the start of the invocation.
type Reaching = BTreeSet<Option<OpId>>;

pub(super) struct Phases<'a> {
    nest: &'a Nest,
    /// Only barriers that order this memory count.
    memory: Barrier,
    at_ops: HashMap<OpId, Reaching>,
    at_targets: HashMap<Target, Reaching>,
}

impl<'a> Phases<'a> {
    pub fn of(nest: &'a Nest, memory: Barrier) -> Self {
        let mut phases =
            Phases { nest, memory, at_ops: HashMap::new(), at_targets: HashMap::new() };
        phases.region(nest.body, [None].into());
        phases
    }

    /// Those of `op`, which has a place.
    pub fn before(&self, op: OpId) -> Vec<Option<OpId>> {
        let (mut seen, mut found) = (BTreeSet::new(), Reaching::new());
        let mut pending = Vec::from_iter(&self.at_ops[&op]);
        while let Some(&last) = pending.pop() {
            match last.and_then(|op| self.at_targets.get(&Target::Repeat(op))) {
                Some(at_top) if seen.insert(last) => pending.extend(at_top),
                Some(_) => {}
                None => _ = found.insert(last),
            }
        }
        found.into_iter().collect()
    }

    fn region(&mut self, region: RegionId, mut reaching: Reaching) {
        let nest = self.nest;
        for &op in &nest[region].ops {
            let kind = &nest[op].kind;
            let is_barrier = match *kind {
                Kind::Barrier { memory, waits } => waits && memory.contains(self.memory),
                Kind::UniformLoad { .. } => self.memory == Barrier::WORK_GROUP,
                _ => false,
            };
            if let Kind::Loop { .. } = kind {
                self.at_targets.insert(
                    Target::Repeat(op),
                    std::mem::replace(&mut reaching, [Some(op)].into()),
                );
            } else if is_barrier {
                reaching = [Some(op)].into();
            }
            if kind.has_regions() {
                kind.regions().for_each(|inner| self.region(inner, reaching.clone()));
                reaching = self.at_targets.remove(&Target::After(op)).unwrap_or_default();
            } else if kind.place().is_some() {
                self.at_ops.insert(op, reaching.clone());
            }
        }
        self.at_targets.entry(nest[region].jump.target).or_default().extend(reaching);
    }
}
