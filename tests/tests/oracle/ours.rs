//! A shader through cera: compiled as the macro compiles it, and launched by each route.

use std::path::Path;
use std::sync::LazyLock;

use cera_compiler::internal::driver;
use cera_runtime::contract::{
    self, ArgumentKind, BufferSpace, ParamsLocation, Sample, Scalar, TextureDimension, Type,
};
use cera_runtime::wgpu::{self, util::DeviceExt};
use cera_runtime::{Bound, Call, Gpu, GpuOptions, Kernel, Tensor};

use crate::{EDGE, Job, Resource, Shader};

/// How a launch runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Plain,
    /// On a device that allows two workgroups an axis.
    Folded,
    Specialised,
    /// Lifted to the middle IR and lowered again.
    Relowered,
    /// On the interpreter, from the text that the macro embeds for it.
    Cpu,
}

fn options() -> GpuOptions {
    GpuOptions::new().without_cache().sanitize(false).specialise(false)
}

pub fn gpu() -> &'static Gpu {
    static GPU: LazyLock<Gpu> =
        LazyLock::new(|| options().open().expect("the tests need an adapter"));
    &GPU
}

/// A queue of its own, for `kernel`.
pub fn gpu_for(kernel: &Kernel, route: Route) -> Gpu {
    static NARROW: LazyLock<Gpu> = LazyLock::new(|| {
        let limits =
            wgpu::Limits { max_compute_workgroups_per_dimension: 2, ..gpu().device().limits() };
        options().limits(limits).open().unwrap()
    });
    if route == Route::Cpu {
        let has_matrices = !kernel.program().matrices.is_empty();
        let lanes = if has_matrices { 32 } else { gpu().adapter_info().subgroup_max_size.min(32) };
        return options().cpu(true).cpu_subgroup_size(lanes).open().unwrap();
    }
    let shared = if route == Route::Folded { &NARROW } else { gpu() };
    let options = options().specialise(route == Route::Specialised);
    Gpu::from_wgpu_with(shared.device().clone(), shared.queue().clone(), options).unwrap()
}

pub fn texture(gpu: &Gpu, layers: u32, is_storage: bool, texels: &[u8]) -> wgpu::TextureView {
    let (format, usage) = match is_storage {
        true => (
            wgpu::TextureFormat::R32Uint,
            wgpu::TextureUsages::STORAGE_BINDING | wgpu::TextureUsages::STORAGE_ATOMIC,
        ),
        false => (wgpu::TextureFormat::Rgba8Unorm, wgpu::TextureUsages::TEXTURE_BINDING),
    };
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: EDGE, height: EDGE, depth_or_array_layers: layers },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let texture =
        gpu.device().create_texture_with_data(gpu.queue(), &descriptor, Default::default(), texels);
    texture.create_view(&Default::default())
}

pub struct Compiled {
    pub compiled: cera_compiler::internal::CheckedKernel,
    pub kernel: Kernel,
}

impl Compiled {
    pub fn new(shader: &Shader) -> Result<Self, String> {
        Self::open(&shader.path, &Default::default())
    }

    pub fn open(path: &Path, selection: &cera_compiler::Selection) -> Result<Self, String> {
        let compiled = driver::open(path, selection).map_err(|it| it.to_string())?;
        let mut program = driver::program(&compiled).map_err(|it| it.to_string())?;
        program.located = Some(driver::located(&compiled).map_err(|it| it.to_string())?);
        // SAFETY: the compiler derived both from one kernel.
        let kernel = unsafe { Kernel::with_ending_loops(program, driver::loops_end_if(&compiled)) };
        Ok(Compiled { compiled, kernel })
    }

    /// Whether the CPU can give it the subgroups that the device does, if it asks for any.
    pub fn suits_the_cpu(&self) -> bool {
        let info = gpu().adapter_info();
        !self.kernel.contract().features.contains(&contract::Feature::Subgroups)
            || (info.subgroup_min_size == info.subgroup_max_size && info.subgroup_max_size <= 32)
    }

    /// The same with every race excused, for a shader whose invocations all store the same values.
    pub fn racing(self) -> Self {
        let mut program = self.kernel.program().clone();
        let map = &mut program.located.as_mut().expect("`open` has added it").map;
        map.allowed =
            (0..map.lines.len() as u32).map(|it| (contract::Property::Races, it)).collect();
        Compiled { kernel: Kernel::new(program), ..self }
    }

    /// The kernel of [`Route::Relowered`].
    pub fn relowered(&self) -> Result<Kernel, String> {
        let plain = driver::relowered(&self.compiled).map_err(|it| it.to_string())?.into();
        let program = contract::Program { plain, ..self.kernel.program().clone() };
        // SAFETY: lowering keeps each loop as it is.
        Ok(unsafe { Kernel::with_ending_loops(program, driver::loops_end_if(&self.compiled)) })
    }

    /// A job that gives each runtime array `len` elements. `fill` gives the bytes of the resource
    /// at an index, and those of the immediates for `None`.
    pub fn job(
        &self,
        groups: u32,
        len: impl Fn(u32) -> u64,
        mut fill: impl FnMut(Option<u32>, usize) -> Vec<u8>,
    ) -> Job {
        let contract = self.kernel.contract();
        let mut job = Job { resources: Vec::new(), immediates: Vec::new(), groups };
        for binding in &contract.bindings {
            let mut fill = |size: u64| fill(Some(binding.index), size as usize);
            let resource = match &binding.resource {
                contract::Resource::Buffer(layout) => {
                    let fixed = layout.shape.as_ref().and_then(|shape| shape.count().constant());
                    let size = layout.byte_size(fixed.map_or(len(binding.index), |len| len as u64));
                    match layout.space {
                        BufferSpace::Storage => Resource::Storage(fill(size)),
                        BufferSpace::Uniform => Resource::Uniform(fill(size)),
                    }
                }
                contract::Resource::Texture(it) => {
                    let layers = if it.dimension == TextureDimension::D2Array { 2 } else { 1 };
                    let is_storage = matches!(it.sample, Sample::Storage { .. });
                    Resource::Texture {
                        layers,
                        is_storage,
                        texels: fill((4 * EDGE * EDGE * layers).into()),
                    }
                }
                _ => Resource::Sampler,
            };
            job.resources.push((binding.index, resource));
        }
        if let Some(params) = &contract.params {
            let index = params.location.slot().map(|(_, index)| index);
            let bytes = fill(index, params.size.next_multiple_of(16) as usize);
            match params.location {
                ParamsLocation::Uniform { index, .. } => {
                    job.resources.push((index, Resource::Uniform(bytes)))
                }
                ParamsLocation::Storage { index, .. } => {
                    job.resources.push((index, Resource::Storage(bytes)))
                }
                ParamsLocation::Immediate => job.immediates = bytes,
            }
        }
        job
    }

    /// The argument block. Only the bytes that the contract has a field for reach it.
    fn arguments(&self, job: &Job) -> Vec<u8> {
        let contract = self.kernel.contract();
        let slot = contract.params.as_ref().and_then(|params| params.location.slot());
        let params = match job.resources.iter().find(|(index, _)| Some((0, *index)) == slot) {
            Some((_, Resource::Storage(bytes) | Resource::Uniform(bytes))) => bytes,
            _ => &job.immediates,
        };
        let mut block = vec![0; contract.arguments_size()];
        for argument in contract.arguments() {
            let (at, ty) = (argument.field.offset as usize, &argument.field.ty);
            let mut put =
                |at: usize, bytes: &[u8]| block[at..at + bytes.len()].copy_from_slice(bytes);
            match argument.kind {
                ArgumentKind::Param => {
                    for leaf in ty.scalars() {
                        let at = at + leaf.offset as usize;
                        put(at, &params[at..][..leaf.scalar.size() as usize]);
                    }
                }
                ArgumentKind::Override { default: Some(value) }
                    if *ty == Type::Scalar(Scalar::F32) =>
                {
                    put(at, &(value as f32).to_le_bytes())
                }
                ArgumentKind::Override { default: Some(value) } => {
                    put(at, &(value as i64 as u32).to_le_bytes())
                }
                ArgumentKind::Workgroups => {
                    put(at, [job.groups, 1, 1].map(u32::to_le_bytes).as_flattened())
                }
                kind => panic!("no value for {kind:?}"),
            }
        }
        block
    }

    pub fn run(&self, job: &Job, route: Route) -> Result<Job, String> {
        self.launch(job, route).map_err(|error| format!("{route:?}: {error}"))
    }

    fn launch(&self, job: &Job, route: Route) -> Result<Job, Box<dyn std::error::Error>> {
        enum Made {
            Buffer(Tensor<u8>),
            View(wgpu::TextureView),
            Sampler(wgpu::Sampler),
        }
        let (gpu, arguments, count) = (
            gpu_for(&self.kernel, route),
            self.arguments(job),
            self.kernel.contract().bindings.len(),
        );
        let relowered = (route == Route::Relowered).then(|| self.relowered()).transpose()?;
        let make = || {
            let made = job.resources[..count].iter().enumerate().map(|(place, (_, resource))| {
                match resource {
                    Resource::Storage(bytes) | Resource::Uniform(bytes) => {
                        // The folded text also serves views, so each buffer that can starts one element in.
                        let elements = self.kernel.program().views.elements(place);
                        let start =
                            elements.filter(|_| route == Route::Folded).map_or(0, |it| it.stride);
                        let all = gpu.upload(&[&vec![0xa5; start as usize][..], bytes].concat())?;
                        Tensor::from(all).view(start as usize..).map(Made::Buffer)
                    }
                    Resource::Texture { layers, is_storage, texels } => {
                        Ok(Made::View(texture(&gpu, *layers, *is_storage, texels)))
                    }
                    Resource::Sampler => {
                        Ok(Made::Sampler(gpu.device().create_sampler(&Default::default())))
                    }
                }
            });
            made.collect::<cera_runtime::Result<Vec<Made>>>()
        };
        let launch = |made: &mut [Made]| {
            let bound: Vec<Bound<'_>> = (made.iter_mut())
                .map(|made| match made {
                    Made::Buffer(buffer) => Bound::output(buffer),
                    Made::View(view) => Bound::texture(view),
                    Made::Sampler(sampler) => Bound::sampler(sampler),
                })
                .collect();
            let call = Call::new(relowered.as_ref().unwrap_or(&self.kernel), &arguments, &bound);
            gpu.route(call).and_then(|taken| gpu.launch(call).map(|()| taken))
        };
        if route == Route::Specialised {
            let mut scratch = make()?;
            gpu.warm(|| launch(&mut scratch))?;
        }
        let mut made = make()?;
        let taken = launch(&mut made)?;
        if (taken.folded, taken.specialised)
            != (route == Route::Folded, route == Route::Specialised)
        {
            return Err(format!("the launch took {taken:?}").into());
        }
        let mut done = job.clone();
        for ((_, resource), made) in done.resources.iter_mut().zip(&made) {
            if let (Resource::Storage(bytes), Made::Buffer(buffer)) = (resource, made) {
                *bytes = gpu.download(buffer)?;
            }
        }
        Ok(done)
    }
}
