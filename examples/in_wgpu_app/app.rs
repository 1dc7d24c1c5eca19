//! The program as it was before cera: plain wgpu that draws points into a texture.

use anyhow::Result;
use cera_runtime::wgpu::{self, BufferUsages, TextureUsages};

/// A row of 64 pixels takes 256 bytes, so copying the texture needs no padding.
pub const WIDTH: u32 = 64;
pub const HEIGHT: u32 = 12;
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

const SHADER: &str = "
    @vertex fn place(@location(0) at: vec2f) -> @builtin(position) vec4f { return vec4(at, 0, 1); }
    @fragment fn shade() -> @location(0) vec4f { return vec4(1.0); }";

pub struct App {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// A point for each column. `STORAGE` lets a kernel write it.
    pub vertices: wgpu::Buffer,
    target: wgpu::Texture,
    pipeline: wgpu::RenderPipeline,
}

impl App {
    pub async fn new() -> Result<Self> {
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let adapter = instance.request_adapter(&Default::default()).await?;
        let (device, queue) = adapter.request_device(&Default::default()).await?;
        let usage = BufferUsages::VERTEX | BufferUsages::STORAGE;
        let vertices = buffer(&device, WIDTH * 8, usage);
        let target = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: WIDTH, height: HEIGHT, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        let pipeline = pipeline(&device);
        Ok(Self { device, queue, vertices, target, pipeline })
    }

    /// Draws `points` in white on black.
    pub fn draw(&self, encoder: &mut wgpu::CommandEncoder, points: &wgpu::Buffer) {
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &self.target.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations::default(),
            })],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_vertex_buffer(0, points.slice(..));
        pass.draw(0..WIDTH, 0..1);
    }

    /// Whether each pixel is lit, row by row from the top.
    pub fn read_picture(&self) -> Result<Vec<bool>> {
        let usage = BufferUsages::COPY_DST | BufferUsages::MAP_READ;
        let buffer = buffer(&self.device, WIDTH * HEIGHT * 4, usage);
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(WIDTH * 4), ..Default::default() };
        let into = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(self.target.as_image_copy(), into, self.target.size());
        self.queue.submit([encoder.finish()]);
        buffer.map_async(wgpu::MapMode::Read, .., drop);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(buffer.get_mapped_range(..)?.chunks(4).map(|pixel| pixel[0] > 0).collect())
    }
}

fn buffer(device: &wgpu::Device, size: u32, usage: BufferUsages) -> wgpu::Buffer {
    let size = size.into();
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

fn pipeline(device: &wgpu::Device) -> wgpu::RenderPipeline {
    let source = wgpu::ShaderSource::Wgsl(SHADER.into());
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[Some(wgpu::VertexBufferLayout {
                array_stride: 8,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: &wgpu::vertex_attr_array![0 => Float32x2],
            })],
        },
        primitive: wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::PointList,
            ..Default::default()
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(FORMAT.into())],
        }),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}
