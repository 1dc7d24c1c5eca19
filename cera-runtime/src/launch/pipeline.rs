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

pub(super) struct Pipeline {
    pub raw: wgpu::ComputePipeline,
    /// wgpu shares equal layouts, so a bind group suits every pipeline of one kernel and form.
    pub layout: Layout,
}

/// A place in the cache. Its own lock makes threads that want one pipeline wait for one compile.
type Entry = Arc<Mutex<Option<Arc<Pipeline>>>>;

/// The pipelines of one device, by kernel, form and override values.
#[derive(Default)]
pub(crate) struct Pipelines(Mutex<Cache<Entry>>);

impl Pipelines {
    /// The pipeline for the overrides in `arguments`. `check` runs before it is first compiled.
    pub(super) fn get(
        &self,
        gpu: &Shared,
        kernel: &Kernel,
        form: Form,
        arguments: &[u8],
        check: impl FnOnce() -> Result<()>,
    ) -> Result<Arc<Pipeline>> {
        let mut key = [&kernel.id.to_le_bytes()[..], &[form as u8]].concat();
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
                let pipeline = Arc::new(compile(gpu, kernel, form, arguments)?);
                Ok(Arc::clone(missing.insert(pipeline)))
            }
        }
    }
}

fn compile(gpu: &Shared, kernel: &Kernel, form: Form, arguments: &[u8]) -> Result<Pipeline> {
    let (program, name) = (kernel.program(), kernel.contract().name.as_str());
    let wgsl = match (&program.folded, form) {
        (Some(folded), Form::Folded) => &folded.wgsl,
        _ => &program.plain,
    };
    let layout = Layout::new(gpu, program, form)?;
    let constants = constants(&program.contract, arguments)?;
    let constants: Vec<_> = constants.iter().map(|(id, value)| (id.as_str(), *value)).collect();
    let raw = gpu.guard(name, |device| {
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some(name),
            source: wgpu::ShaderSource::Wgsl(wgsl.as_ref().into()),
        });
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
    Ok(Pipeline { raw, layout })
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
