//! Compiles each pipeline once.

use std::sync::{Arc, Mutex};

use cera_contract::{Contract, Scalar};

use super::Kernel;
use super::layout::Layout;
use crate::gpu::{Cache, Shared, lock};
use crate::{Error, Result};

/// Which of a program's texts runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Plain,
    Folded,
}

/// How a launch runs. [`Gpu::route`](crate::Gpu::route) tells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Route {
    /// Its workgroups are beyond the device's limit, and are spread over another grid.
    pub folded: bool,
    /// Its loops are known to end, and run without wgpu's counters.
    pub fast_path: bool,
}

pub(super) struct Pipeline {
    pub route: Route,
    pub raw: wgpu::ComputePipeline,
    /// wgpu shares equal layouts, so a bind group suits every pipeline of one kernel and form.
    pub layout: Layout,
}

/// A place in the cache. Its own lock makes threads that want one pipeline wait for one compile.
type Entry = Arc<Mutex<Option<Arc<Pipeline>>>>;

/// The pipelines of one device, by kernel, route and override values.
#[derive(Default)]
pub(crate) struct Pipelines(Mutex<Cache<Entry>>);

impl Pipelines {
    /// The pipeline for the overrides in `arguments`. `check` runs before it is first compiled.
    pub(super) fn get(
        &self,
        gpu: &Shared,
        kernel: &Kernel,
        route: Route,
        arguments: &[u8],
        check: impl FnOnce() -> Result<()>,
    ) -> Result<Arc<Pipeline>> {
        let mut key =
            [&kernel.id.to_le_bytes()[..], &[route.folded.into(), route.fast_path.into()]].concat();
        for (_, offset) in kernel.contract().override_slots() {
            key.extend_from_slice(&arguments[offset as usize..][..4]);
        }
        let mut cache = lock(&self.0);
        let entry = cache.get(&key).unwrap_or_else(|| {
            let entry = Entry::default();
            cache.insert(key.into(), Arc::clone(&entry));
            entry
        });
        drop(cache);
        match &mut *lock(&entry) {
            Some(pipeline) => Ok(Arc::clone(pipeline)),
            missing => {
                check()?;
                let pipeline = Arc::new(compile(gpu, kernel, route, arguments)?);
                Ok(Arc::clone(missing.insert(pipeline)))
            }
        }
    }
}

fn compile(gpu: &Shared, kernel: &Kernel, route: Route, arguments: &[u8]) -> Result<Pipeline> {
    let form = if route.folded { Form::Folded } else { Form::Plain };
    let (program, name) = (kernel.program(), kernel.contract().name.as_str());
    let wgsl = match (&program.folded, form) {
        (Some(folded), Form::Folded) => &folded.wgsl,
        _ => &program.plain,
    };
    let layout = Layout::new(gpu, program, form)?;
    let constants = constants(&program.contract, arguments)?;
    let constants: Vec<_> = constants.iter().map(|(id, value)| (id.as_str(), *value)).collect();
    let raw = gpu.guard(name, |device| {
        let source = wgpu::ShaderSource::Wgsl(wgsl.as_ref().into());
        let descriptor = wgpu::ShaderModuleDescriptor { label: Some(name), source };
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: !route.fast_path,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: only the loop counters can be off, and only in the pipeline of launches for which
        // the caller of `Kernel::with_ending_loops` has vouched that every loop of this text ends.
        let module = unsafe { device.create_shader_module_trusted(descriptor, checks) };
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(name),
            layout: Some(&layout.raw),
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &constants,
                ..Default::default()
            },
            cache: None,
        })
    })?;
    Ok(Pipeline { route, raw, layout })
}

/// Each override's `@id` and value.
fn constants(contract: &Contract, arguments: &[u8]) -> Result<Vec<(String, f64)>> {
    let constants = contract.override_slots().map(|(item, offset)| {
        let slot = &arguments[offset as usize..][..4];
        let value = match item.ty {
            Scalar::F32 => Some(bytemuck::pod_read_unaligned::<f32>(slot).into()),
            Scalar::F16 => Some(bytemuck::pod_read_unaligned::<half::f16>(&slot[..2]).to_f64()),
            ty => ty.read_integer(slot).map(|value| value as f64),
        };
        let problem = match value {
            Some(value) if value.is_finite() => return Ok((item.id.to_string(), value)),
            Some(value) => format!("is {value}, but must be finite"),
            None => format!("is an {}, but must fit in 32 bits", item.ty),
        };
        let message = format!("the override {} {problem}", item.name);
        Err(Error::Backend { subject: contract.name.clone(), message })
    });
    constants.collect()
}
