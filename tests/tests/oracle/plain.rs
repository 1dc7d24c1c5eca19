//! The oracle's compilers, and WGSL on plain wgpu.

use std::process::Command;

use cera_runtime::wgpu::{self, util::DeviceExt};

use crate::ours::{gpu, texture};
use crate::{Job, Language, Resource, Shader};

/// What the shader's own compiler makes of it.
pub fn spirv(shader: &Shader) -> Vec<u32> {
    if shader.language == Language::Glsl {
        return glsl(&shader.source);
    }
    let (slangc, output) = (
        cera_compiler::internal::front::slang::SLANGC.get().unwrap(),
        shader.path.with_extension("spv"),
    );
    let mut command = Command::new(slangc);
    command.arg(&shader.path).args(["-target", "spirv", "-O0", "-o"]).arg(&output);
    if shader.path.extension().is_some_and(|it| it == "hlsl") {
        command.args(["-fvk-use-dx-layout", "-unscoped-enum"]);
    }
    let done = command.output().unwrap();
    assert!(done.status.success(), "{}\n{}", String::from_utf8_lossy(&done.stderr), shader.source);
    ash::util::read_spv(&mut std::fs::File::open(output).unwrap()).unwrap()
}

#[cfg(feature = "glsl")]
fn glsl(source: &str) -> Vec<u32> {
    let mut options = shaderc::CompileOptions::new().unwrap();
    options.set_target_env(shaderc::TargetEnv::Vulkan, shaderc::EnvVersion::Vulkan1_2 as u32);
    let compiler = shaderc::Compiler::new().unwrap();
    let compiled = compiler.compile_into_spirv(
        source,
        shaderc::ShaderKind::Compute,
        "subject",
        "main",
        Some(&options),
    );
    compiled.unwrap_or_else(|error| panic!("{error}\n{source}")).as_binary().to_vec()
}

#[cfg(not(feature = "glsl"))]
fn glsl(_: &str) -> Vec<u32> {
    panic!("GLSL needs the feature `glsl`")
}

/// Runs WGSL as a program that knows nothing of cera would.
pub fn run(source: &str, job: &Job) -> Job {
    let (device, queue) = (gpu().device(), gpu().queue());
    let source = wgpu::ShaderSource::Wgsl(source.into());
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });

    enum Made {
        Buffer(wgpu::Buffer),
        View(wgpu::TextureView),
        Sampler(wgpu::Sampler),
    }
    let buffer = |contents: &[u8], usage| {
        device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        })
    };
    let made: Vec<Made> = (job.resources.iter())
        .map(|(_, resource)| match resource {
            Resource::Storage(bytes) => Made::Buffer(buffer(
                bytes,
                wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC,
            )),
            Resource::Uniform(bytes) => Made::Buffer(buffer(bytes, wgpu::BufferUsages::UNIFORM)),
            Resource::Texture { layers, is_storage, texels } => {
                Made::View(texture(gpu(), *layers, *is_storage, texels))
            }
            Resource::Sampler => Made::Sampler(device.create_sampler(&Default::default())),
        })
        .collect();
    let entries: Vec<_> = (job.resources.iter().zip(&made))
        .map(|(&(binding, _), made)| {
            let resource = match made {
                Made::Buffer(buffer) => buffer.as_entire_binding(),
                Made::View(view) => wgpu::BindingResource::TextureView(view),
                Made::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
            };
            wgpu::BindGroupEntry { binding, resource }
        })
        .collect();
    let layout = &pipeline.get_bind_group_layout(0);
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout,
        entries: &entries,
    });

    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &group, &[]);
    pass.dispatch_workgroups(job.groups, 1, 1);
    drop(pass);
    let mut done = job.clone();
    let mut copies = Vec::new();
    for ((_, resource), made) in done.resources.iter_mut().zip(&made) {
        if let (Resource::Storage(bytes), Made::Buffer(result)) = (resource, made) {
            let copy = buffer(bytes, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST);
            encoder.copy_buffer_to_buffer(result, 0, &copy, 0, None);
            copies.push((bytes, copy));
        }
    }
    queue.submit([encoder.finish()]);
    for (bytes, copy) in copies {
        let (sender, mapped) = std::sync::mpsc::channel();
        copy.map_async(wgpu::MapMode::Read, .., move |result| sender.send(result).unwrap());
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        mapped.recv().unwrap().unwrap();
        bytes.copy_from_slice(&copy.get_mapped_range(..).unwrap());
    }
    done
}
