//! The device, which makes every other object.

use std::pin::Pin;
use std::sync::Arc;

use wgpu::custom::*;

use super::commands::{Commands, Queries};
use super::queue::Queue;
use super::texture::Texture;
use super::{Buffer, Host, SCOPES, Sampler, cannot};
use crate::device::lock;

#[derive(Debug)]
pub(super) struct Device(pub Arc<Host>);

/// An object that only a dispatch would look into.
#[derive(Debug)]
struct Empty;

impl BindGroupLayoutInterface for Empty {}
impl BindGroupInterface for Empty {}
impl PipelineLayoutInterface for Empty {}

impl ShaderModuleInterface for Empty {
    fn get_compilation_info(&self) -> Pin<Box<dyn ShaderCompilationInfoFuture>> {
        Box::pin(std::future::ready(wgpu::CompilationInfo { messages: Vec::new() }))
    }
}

impl ComputePipelineInterface for Empty {
    fn get_bind_group_layout(&self, _: u32) -> DispatchBindGroupLayout {
        DispatchBindGroupLayout::custom(Empty)
    }

    fn get_subgroup_size(&self) -> Option<u32> {
        None
    }
}

/// Defines methods that give an [`Empty`].
macro_rules! empty {
    ($($name:ident($($input:ty),*) -> $output:ident;)*) => {
        $(fn $name(&self, $(_: $input),*) -> $output { $output::custom(Empty) })*
    };
}

/// Defines methods whose objects could do nothing here.
macro_rules! refused {
    ($($what:literal: $name:ident($($input:ty),*) -> $output:ty;)*) => {
        $(fn $name(&self, $(_: $input),*) -> $output { panic!("{}", cannot($what)) })*
    };
}

impl DeviceInterface for Device {
    fn features(&self) -> wgpu::Features {
        self.0.features
    }

    fn limits(&self) -> wgpu::Limits {
        self.0.limits.clone()
    }

    fn adapter_info(&self) -> wgpu::AdapterInfo {
        wgpu::AdapterInfo {
            name: "cera's interpreter".into(),
            driver: "cera-interp".into(),
            driver_info: env!("CARGO_PKG_VERSION").into(),
            subgroup_min_size: self.0.subgroup_size,
            subgroup_max_size: self.0.subgroup_size,
            ..wgpu::AdapterInfo::new(wgpu::DeviceType::Cpu, wgpu::Backend::Noop)
        }
    }

    fn queue(&self) -> DispatchQueue {
        DispatchQueue::custom(Queue(Arc::clone(&self.0)))
    }

    fn create_buffer(&self, descriptor: &wgpu::BufferDescriptor<'_>) -> DispatchBuffer {
        DispatchBuffer::custom(Buffer::new(&self.0, descriptor))
    }

    fn create_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> DispatchTexture {
        DispatchTexture::custom(Texture::new(&self.0, descriptor))
    }

    fn create_sampler(&self, descriptor: &wgpu::SamplerDescriptor<'_>) -> DispatchSampler {
        DispatchSampler::custom(Sampler(descriptor.map_label(|_| ())))
    }

    fn create_query_set(&self, descriptor: &wgpu::QuerySetDescriptor<'_>) -> DispatchQuerySet {
        if !matches!(descriptor.ty, wgpu::QueryType::Timestamp) {
            self.0.check::<()>(Err(cannot("answer any query but a timestamp")));
        }
        DispatchQuerySet::custom(Queries::new(descriptor.count.min(wgpu::QUERY_SET_MAX_QUERIES)))
    }

    fn create_command_encoder(
        &self,
        _: &wgpu::CommandEncoderDescriptor<'_>,
    ) -> DispatchCommandEncoder {
        DispatchCommandEncoder::custom(Commands::new(&self.0))
    }

    fn push_error_scope(&self, filter: wgpu::ErrorFilter) -> u32 {
        SCOPES.with_borrow_mut(|scopes| scopes.push((Arc::as_ptr(&self.0), filter, None)));
        0
    }

    fn pop_error_scope(&self, _: u32) -> Pin<Box<dyn PopErrorScopeFuture>> {
        let caught = SCOPES.with_borrow_mut(|scopes| {
            let innermost = scopes.iter().rposition(|it| it.0 == Arc::as_ptr(&self.0))?;
            scopes.remove(innermost).2
        });
        Box::pin(std::future::ready(caught))
    }

    fn on_uncaptured_error(&self, handler: Arc<dyn wgpu::UncapturedErrorHandler>) {
        *lock(&self.0.on_error) = Some(handler);
    }

    fn set_device_lost_callback(&self, callback: BoxDeviceLostCallback) {
        *lock(&self.0.on_loss) = Some(callback);
    }

    fn destroy(&self) {
        let callback = lock(&self.0.on_loss).take();
        callback.into_iter().for_each(|it| it(wgpu::DeviceLostReason::Destroyed, String::new()));
    }

    fn poll(&self, _: wgpu::wgt::PollType<u64>) -> Result<wgpu::PollStatus, wgpu::PollError> {
        // This waits for a submission that another thread is running.
        drop(lock(&self.0.submitted));
        self.0.call_back();
        Ok(wgpu::PollStatus::QueueEmpty)
    }

    fn is_surface_supported(&self, _: &DispatchSurface) -> bool {
        false
    }

    fn get_internal_counters(&self) -> wgpu::InternalCounters {
        Default::default()
    }

    fn generate_allocator_report(&self) -> Option<wgpu::AllocatorReport> {
        None
    }

    empty! {
        create_shader_module(wgpu::ShaderModuleDescriptor<'_>, wgpu::ShaderRuntimeChecks)
            -> DispatchShaderModule;
        create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor<'_>) -> DispatchBindGroupLayout;
        create_bind_group(&wgpu::BindGroupDescriptor<'_>) -> DispatchBindGroup;
        create_pipeline_layout(&wgpu::PipelineLayoutDescriptor<'_>) -> DispatchPipelineLayout;
        create_compute_pipeline(&wgpu::ComputePipelineDescriptor<'_>) -> DispatchComputePipeline;
    }

    refused! {
        "draw": create_render_pipeline(&wgpu::RenderPipelineDescriptor<'_>) -> DispatchRenderPipeline;
        "draw": create_mesh_pipeline(&wgpu::MeshPipelineDescriptor<'_>) -> DispatchRenderPipeline;
        "draw": create_render_bundle_encoder(&wgpu::RenderBundleEncoderDescriptor<'_>)
            -> DispatchRenderBundleEncoder;
        "read video": create_external_texture(&wgpu::ExternalTextureDescriptor<'_>, &[&wgpu::TextureView])
            -> DispatchExternalTexture;
        "trace rays": create_ray_tracing_pipeline(&wgpu::RayTracingPipelineDescriptor<'_>)
            -> DispatchRayTracingPipeline;
        "trace rays": create_blas(&wgpu::CreateBlasDescriptor<'_>, wgpu::BlasGeometrySizeDescriptors)
            -> (Option<u64>, DispatchBlas);
        "trace rays": create_tlas(&wgpu::CreateTlasDescriptor<'_>) -> DispatchTlas;
    }

    unsafe fn create_shader_module_passthrough(
        &self,
        _: &wgpu::ShaderModuleDescriptorPassthrough<'_>,
    ) -> DispatchShaderModule {
        DispatchShaderModule::custom(Empty)
    }

    unsafe fn create_pipeline_cache(
        &self,
        _: &wgpu::PipelineCacheDescriptor<'_>,
    ) -> DispatchPipelineCache {
        panic!("{}", cannot("cache pipelines"))
    }

    unsafe fn start_graphics_debugger_capture(&self) {}
    unsafe fn stop_graphics_debugger_capture(&self) {}
}
