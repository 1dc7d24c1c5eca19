//! Runs the schedules that `cargo cera tune --emit` has put into a program.
//!
//! Nothing is searched or tried, as a browser has no thread for that: the first launch at such a
//! shape compiles the stored text, and runs it.

use std::sync::{Arc, Mutex};

use cera_contract::Program;

use super::{Outline, intern};
use crate::device::{Cache, Device, lock, unique_id};
use crate::error::Result;
use crate::launch::{Dispatch, Route, Substitute};

/// A stored schedule, compiled.
pub(crate) struct Emitted {
    id: u64,
    name: &'static str,
    fixed_words: u32,
    pipeline: wgpu::ComputePipeline,
    grid: [u32; 3],
}

impl Emitted {
    #[inline]
    pub fn substitute(&self) -> Substitute<'_> {
        Substitute { id: self.id, pipeline: &self.pipeline, groups: None, grid: Some(self.grid) }
    }

    /// How a launch runs with it, whose general pipeline has this `route`.
    pub fn route(&self, route: Route) -> Route {
        let (fixed_words, schedule) = (self.fixed_words, Some(self.name));
        Route { specialised: true, fast_path: false, fixed_words, schedule, ..route }
    }
}

/// Those that a `Gpu` has compiled, by general pipeline and place in the program.
#[derive(Default)]
pub(crate) struct Shelf(Mutex<Cache<Arc<Emitted>>>);

impl Shelf {
    /// The schedule that `program` has for exactly the shape of `dispatch`.
    pub fn get(
        &self,
        device: &Device,
        program: &Program,
        dispatch: &Dispatch,
    ) -> Result<Option<Arc<Emitted>>> {
        if program.schedules.is_empty() || dispatch.is_indirect() || !has_room(&device.limits) {
            return Ok(None);
        }
        let (shape, general) = (Outline::of(program).shape(dispatch), &dispatch.pipeline);
        let text = shape.text();
        let Some((at, schedule)) = (0..).zip(&program.schedules).find(|it| it.1.shape == text)
        else {
            return Ok(None);
        };
        let (mut compiled, key) = (lock(&self.0), [general.id, at].map(u64::to_le_bytes).concat());
        if let Some(found) = compiled.get(&key) {
            return Ok(Some(found));
        }
        let wgsl = general.adapt(device, schedule.wgsl.clone().into())?;
        let pipeline = device.compile(&general.name, |raw| {
            let source = wgpu::ShaderSource::Wgsl(wgsl);
            // SAFETY: it counts its loops, so nothing is trusted of a text that came from a file.
            unsafe { general.recipe.compile_trusted(raw, source, &[], true, true) }
        })?;
        let emitted = Arc::new(Emitted {
            id: unique_id(),
            name: intern(&schedule.name),
            fixed_words: shape.words.len() as u32,
            pipeline,
            grid: schedule.grid,
        });
        compiled.insert(key.into(), Arc::clone(&emitted));
        Ok(Some(emitted))
    }
}

/// Whether a device allows the workgroups that WebGPU does, for which the schedules were written.
fn has_room(device: &wgpu::Limits) -> bool {
    let room = |limits: &wgpu::Limits| {
        [
            limits.max_compute_invocations_per_workgroup,
            limits.max_compute_workgroup_size_x,
            limits.max_compute_workgroup_storage_size,
            limits.max_compute_workgroups_per_dimension,
        ]
    };
    room(device).into_iter().zip(room(&wgpu::Limits::default())).all(|(has, needs)| has >= needs)
}
