//! Compiles each pipeline once.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use cera_contract::{Contract, Scalar};

use super::Kernel;
use super::driver_cache::DriverCache;
use super::layout::Layout;
use super::views::{self, Sharing};
use super::watch::Watch;
use crate::device::{Cache, Device, lock, unique_id};
use crate::error::{Error, Result};

/// Which of a program's texts runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form<'a> {
    Plain,
    Folded,
    /// The folded text, on [views](super::views) that share buffers so.
    Views(&'a [Sharing]),
}

impl<'a> Form<'a> {
    pub fn sharing(self) -> &'a [Sharing] {
        if let Form::Views(sharing) = self { sharing } else { &[] }
    }
}

/// How a launch runs. [`Gpu::route`](crate::Gpu::route) tells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Route {
    /// Its workgroups are beyond the device's limit, and are spread over another grid.
    pub folded: bool,
    /// It has a slice that is not [aligned](crate::SLICE_ALIGNMENT), or writes a buffer of which it
    /// binds two slices. It is then neither specialised nor scheduled.
    pub views: bool,
    /// Its loops are known to end, and run without wgpu's counters.
    pub fast_path: bool,
    /// Its pipeline was compiled for the values of its integer params, or of some of them.
    pub specialised: bool,
    /// How many words of its params are constants in that pipeline.
    pub fixed_words: u32,
    /// It has been repeated so often that its params have a buffer of their own.
    pub pinned: bool,
    /// The name of the schedule that regroups its work, if one does. It is `specialised` then.
    pub schedule: Option<&'static str>,
}

/// A *general* pipeline: one that serves any params.
pub(crate) struct Pipeline {
    pub id: u64,
    pub name: Arc<str>,
    pub route: Route,
    pub raw: wgpu::ComputePipeline,
    /// wgpu shares equal layouts, so a bind group suits every pipeline of one kernel and form.
    pub layout: Layout,
    pub recipe: Recipe,
    /// Present if it tells when the driver has [cut its loops short](super::watch).
    pub(super) watch: Option<Watch>,
    pub(super) has_run: AtomicBool,
}

impl Pipeline {
    /// Whether the driver may cut its loops short.
    pub fn is_watched(&self) -> bool {
        self.watch.is_some()
    }

    /// Another text of its kernel, as this device must run it.
    pub fn adapt(&self, device: &Device, wgsl: Cow<'static, str>) -> Result<Cow<'static, str>> {
        match &self.watch {
            Some(watch) => watch.apply(device, &self.name, &wgsl).map(Cow::Owned),
            None => Ok(wgsl),
        }
    }
}

/// A place in the cache. Its own lock makes threads that want one pipeline wait for one compile.
type Entry = Arc<Mutex<Option<Arc<Pipeline>>>>;

/// The pipelines of one device, by kernel, route and override values.
pub(super) struct Pipelines {
    entries: Mutex<Cache<Entry>>,
    /// The root of the cache on disk.
    folder: Option<PathBuf>,
    on_disk: OnceLock<Option<DriverCache>>,
}

impl Pipelines {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Pipelines { entries: Mutex::default(), folder, on_disk: OnceLock::new() }
    }

    /// Stores what the driver has compiled, for the next run.
    pub fn save(&self, device: &Device) {
        if let Some(Some(cache)) = self.on_disk.get() {
            cache.save(device);
        }
    }

    /// The pipeline for the overrides in `arguments`. `check` runs before it is first compiled.
    pub(super) fn get(
        &self,
        device: &Device,
        kernel: &Kernel,
        (form, route): (Form<'_>, Route),
        arguments: &[u8],
        check: impl FnOnce() -> Result<()>,
    ) -> Result<Arc<Pipeline>> {
        let flags = [route.folded, route.views, route.fast_path].map(u8::from);
        let mut key = [&kernel.id.to_le_bytes()[..], &flags].concat();
        key.extend(form.sharing().iter().flat_map(|sharing| match *sharing {
            Sharing::None => [0; 4],
            Sharing::Writable => [u8::MAX; 4],
            Sharing::Through(place) => (place as u32 + 1).to_le_bytes(),
        }));
        for (_, offset) in kernel.contract().override_slots() {
            key.extend_from_slice(&arguments[offset as usize..][..4]);
        }
        let mut cache = lock(&self.entries);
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
                let open = || DriverCache::open(device, self.folder.as_ref()?);
                let on_disk = self.on_disk.get_or_init(open).as_ref();
                let pipeline =
                    Arc::new(compile(device, kernel, (form, route), arguments, on_disk)?);
                Ok(Arc::clone(missing.insert(pipeline)))
            }
        }
    }
}

fn compile(
    device: &Device,
    kernel: &Kernel,
    (form, route): (Form<'_>, Route),
    arguments: &[u8],
    on_disk: Option<&DriverCache>,
) -> Result<Pipeline> {
    let (program, name) = (kernel.program(), kernel.contract().name.as_str());
    let wgsl = match (&program.folded, form) {
        (Some(folded), Form::Folded) => &folded.wgsl,
        (Some(folded), Form::Views(sharing)) => {
            let declared = views::declare(&folded.wgsl, &program.contract, sharing);
            let message = "its folded text does not declare its bindings".into();
            &Cow::Owned(declared.ok_or(Error::Backend { subject: name.into(), message })?)
        }
        _ => &program.plain,
    };
    #[cfg(target_family = "wasm")]
    let wgsl = &[program.contract.browser_directives(), wgsl].concat();
    let layout = Layout::new(device, program, form)?;
    let mut constants = override_values(&program.contract, arguments)?;
    constants.extend(route.views.then_some((program.views.switch, 1.0)));
    let recipe = Recipe {
        name: name.into(),
        layout: layout.raw.clone(),
        constants,
        fast_path: route.fast_path,
        cache: on_disk.map(|cache| cache.raw.clone()),
    };
    let watch = Watch::of(device, program)?;
    let watched = watch.as_ref().map(|watch| watch.apply(device, name, wgsl)).transpose()?;
    let wgsl = watched.as_deref().unwrap_or(wgsl);
    let raw = device.compile(name, |raw| recipe.compile(raw, wgsl, &[]))?;
    tracing::debug!(kernel = name, route.folded, route.fast_path, "compiled the general pipeline");
    let has_run = AtomicBool::new(false);
    Ok(Pipeline { id: unique_id(), name: name.into(), route, raw, layout, recipe, watch, has_run })
}

/// All that a pipeline is made from, but for its text.
#[derive(Clone)]
pub(crate) struct Recipe {
    name: String,
    layout: wgpu::PipelineLayout,
    pub constants: Vec<(u16, f64)>,
    fast_path: bool,
    cache: Option<wgpu::PipelineCache>,
}

impl Recipe {
    pub fn with_layout(&self, layout: &Layout) -> Self {
        Recipe { layout: layout.raw.clone(), ..self.clone() }
    }

    /// `wgsl` must be a text of the recipe's own kernel. `more` sets further overrides.
    pub fn compile(
        &self,
        device: &wgpu::Device,
        wgsl: &str,
        more: &[(u16, f64)],
    ) -> wgpu::ComputePipeline {
        let source = wgpu::ShaderSource::Wgsl(wgsl.into());
        // SAFETY: the loop counters are off only in the pipelines of launches for which the caller of
        // `Kernel::with_ending_loops` has vouched that every loop of this text ends.
        unsafe { self.compile_trusted(device, source, more, !self.fast_path, true) }
    }

    /// As [`compile`](Self::compile), for other code with the same interface. Unless it `zeroes`
    /// workgroup memory, the code must write that before it reads it.
    ///
    /// # Safety
    /// Unless it `counts_loops`, every loop of `source` must end.
    pub unsafe fn compile_trusted(
        &self,
        device: &wgpu::Device,
        source: wgpu::ShaderSource<'_>,
        more: &[(u16, f64)],
        counts_loops: bool,
        zeroes: bool,
    ) -> wgpu::ComputePipeline {
        let label = Some(self.name.as_str());
        let constants = self.constants.iter().chain(more);
        let constants: Vec<_> = constants.map(|(id, value)| (id.to_string(), *value)).collect();
        let constants: Vec<_> = constants.iter().map(|(id, value)| (id.as_str(), *value)).collect();
        let descriptor = wgpu::ShaderModuleDescriptor { label, source };
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: counts_loops,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: only the loop counters can be off, for which the caller vouches.
        let module = unsafe { device.create_shader_module_trusted(descriptor, checks) };
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&self.layout),
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &constants,
                zero_initialize_workgroup_memory: zeroes,
            },
            cache: self.cache.as_ref(),
        })
    }
}

/// Each override's `@id` and value.
pub(crate) fn override_values(contract: &Contract, arguments: &[u8]) -> Result<Vec<(u16, f64)>> {
    let constants = contract.override_slots().map(|(item, offset)| {
        let slot = &arguments[offset as usize..][..4];
        let value = match item.ty {
            Scalar::F32 => Some(bytemuck::pod_read_unaligned::<f32>(slot).into()),
            Scalar::F16 => Some(bytemuck::pod_read_unaligned::<half::f16>(&slot[..2]).to_f64()),
            ty => ty.read_integer(slot).map(|value| value as f64),
        };
        let problem = match value {
            Some(value) if value.is_finite() => return Ok((item.id, value)),
            Some(value) => format!("is {value}, but must be finite"),
            None => format!("is an {}, but must fit in 32 bits", item.ty),
        };
        let message = format!("the override {} {problem}", item.name);
        Err(Error::Backend { subject: contract.name.clone(), message })
    });
    constants.collect()
}
