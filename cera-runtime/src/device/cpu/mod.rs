//! A wgpu backend whose memory is the host's, so that all above it works with no driver.
//!
//! It has buffers, textures, samplers, copies and timestamps. It runs no shader: pipelines and bind
//! groups are empty handles, and a launch is a closure that a layer above [puts into a pass](push).
//! A submission runs at once, on the thread that makes it. What it cannot do is an error of wgpu's.

mod buffer;
mod commands;
mod objects;
mod queue;
mod texture;

use std::cell::RefCell;
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub(crate) use buffer::{Buffer, Bytes};
pub(crate) use commands::push;
pub(crate) use texture::{Sampler, View};
use wgpu::custom::{BoxDeviceLostCallback, BoxSubmittedWorkDoneCallback};
use wgpu::{ErrorFilter, Features, Limits};

use super::{features, lock};
use crate::error::{Error, Result};

/// What all objects of one device share.
pub(crate) struct Host {
    features: Features,
    limits: Limits,
    subgroup_size: u32,
    opened: Instant,
    /// The number of the last submission. Whoever changes a buffer or a texture holds this lock.
    submitted: Mutex<u64>,
    /// wgpu promises to call back only within a submission or a poll.
    due: Mutex<Vec<BoxSubmittedWorkDoneCallback>>,
    on_error: Mutex<Option<Arc<dyn wgpu::UncapturedErrorHandler>>>,
    on_loss: Mutex<Option<BoxDeviceLostCallback>>,
    /// The error of the first launch that has failed and is not reported yet.
    failure: Mutex<Option<Error>>,
}

impl std::fmt::Debug for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Host").finish_non_exhaustive()
    }
}

/// All that the interpreter can run.
pub(crate) fn features() -> Features {
    features::useful() - Features::PIPELINE_CACHE
}

/// The cooperative matrices that it can multiply.
pub(crate) fn matrices() -> Vec<wgpu::CooperativeMatrixProperties> {
    use wgpu::CooperativeScalarType::{F16, F32};

    let sides = (0..8).map(|bits| [1, 2, 4].map(|bit| if bits & bit == 0 { 8 } else { 16 }));
    let all = sides.flat_map(|[m_size, n_size, k_size]| {
        [(F32, F32), (F16, F32), (F16, F16)].map(|(ab_type, cr_type)| {
            let saturating_accumulation = false;
            wgpu::CooperativeMatrixProperties {
                m_size,
                n_size,
                k_size,
                ab_type,
                cr_type,
                saturating_accumulation,
            }
        })
    });
    all.collect()
}

/// Those of a large GPU, so that what runs on one is not refused here.
pub(crate) fn limits() -> Limits {
    Limits {
        max_texture_dimension_1d: 16384,
        max_texture_dimension_2d: 16384,
        max_texture_array_layers: 2048,
        max_bind_groups: 8,
        max_sampled_textures_per_shader_stage: 128,
        max_samplers_per_shader_stage: 128,
        max_storage_buffers_per_shader_stage: 128,
        max_storage_textures_per_shader_stage: 128,
        max_uniform_buffers_per_shader_stage: 128,
        max_buffers_and_acceleration_structures_per_shader_stage: 256,
        max_storage_buffer_binding_size: (1 << 31) - 4,
        max_buffer_size: (1 << 31) - 4,
        max_compute_workgroup_storage_size: 64 << 10,
        max_compute_invocations_per_workgroup: 1024,
        max_compute_workgroup_size_x: 1024,
        max_compute_workgroup_size_y: 1024,
        max_compute_workgroup_size_z: 1024,
        max_immediate_size: 256,
        ..Limits::defaults()
    }
}

pub(crate) fn open(
    features: Features,
    limits: Limits,
    subgroup_size: u32,
) -> (wgpu::Device, wgpu::Queue) {
    let (submitted, due, on_error, on_loss, failure) = Default::default();
    let opened = Instant::now();
    let host = Host {
        features,
        limits,
        subgroup_size,
        opened,
        submitted,
        due,
        on_error,
        on_loss,
        failure,
    };
    let device = wgpu::Device::from_custom(objects::Device(Arc::new(host)));
    let queue = device.queue();
    (device, queue)
}

/// Gives the error of a launch that has run on `device`, once.
pub(crate) fn report(device: &wgpu::Device) -> Result<()> {
    Host::of(device).and_then(|host| lock(&host.failure).take()).map_or(Ok(()), Err)
}

thread_local! {
    /// The open error scopes, innermost last: each one's device, its filter and what it has caught.
    static SCOPES: RefCell<Vec<(*const Host, ErrorFilter, Option<wgpu::Error>)>> =
        const { RefCell::new(Vec::new()) };
}

impl Host {
    /// That of `device`, if it is one of these.
    pub fn of(device: &wgpu::Device) -> Option<&Arc<Host>> {
        device.as_custom::<objects::Device>().map(|device| &device.0)
    }

    /// Hands `error` to an error scope, or else to the handler. With neither it panics, as wgpu does.
    fn raise(&self, filter: ErrorFilter, error: wgpu::Error) {
        let uncaught = SCOPES.with_borrow_mut(|scopes| {
            match scopes.iter_mut().rfind(|it| std::ptr::eq(it.0, self) && it.1 == filter) {
                Some((.., caught)) => _ = caught.get_or_insert(error),
                None => return Some(error),
            }
            None
        });
        let Some(error) = uncaught else { return };
        let handler = lock(&self.on_error).clone();
        match handler {
            Some(handler) => handler(error),
            None => panic!("wgpu error: {error}"),
        }
    }

    /// Raises the refusal in `outcome`, if there is one.
    fn check<T>(&self, outcome: Result<T, String>) -> Option<T> {
        let refuse = |description: String| {
            let source = description.clone().into();
            self.raise(ErrorFilter::Validation, wgpu::Error::Validation { source, description });
        };
        outcome.map_err(refuse).ok()
    }

    /// `size` zeros, or none and an error.
    fn allocate(&self, size: u64) -> Vec<u8> {
        let zeros = usize::try_from(size).ok().and_then(|it| bytemuck::try_zeroed_vec(it).ok());
        zeros.unwrap_or_else(|| {
            let source = format!("the host cannot give {size} bytes").into();
            self.raise(ErrorFilter::OutOfMemory, wgpu::Error::OutOfMemory { source });
            Vec::new()
        })
    }

    fn call_back(&self) {
        let due = std::mem::take(&mut *lock(&self.due));
        due.into_iter().for_each(|callback| callback());
    }
}

/// The message for a call of wgpu's that needs a GPU.
fn cannot(what: &str) -> String {
    format!("`Gpu::cpu` runs only the kernels that cera launches, and cannot {what}")
}
