//! Takes the place of `scheduler.rs` in a browser, and without the feature `schedule`.

use std::convert::Infallible;

use super::shape::{Outline, Shape};

pub(super) struct Scheduled {
    never: Infallible,
    pub grid: [u32; 3],
    pub needs_zeroed_memory: bool,
}

pub(super) struct Scheduler(Infallible);

impl Scheduler {
    pub fn new(_: &Outline, _: &Shape, _: &wgpu::Limits) -> Result<Self, String> {
        Err("schedules need a native target and the feature `schedule` of cera-runtime".into())
    }

    pub fn names(&self) -> Vec<String> {
        match self.0 {}
    }

    pub fn apply(&self, _: &str) -> Result<Scheduled, String> {
        match self.0 {}
    }
}

pub(super) fn source(scheduled: &Scheduled) -> wgpu::ShaderSource<'static> {
    match scheduled.never {}
}

pub(super) fn side_by_side<T>(names: &[String], work: impl Fn(&String) -> T) -> Vec<T> {
    names.iter().map(work).collect()
}
