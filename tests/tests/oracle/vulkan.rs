//! SPIR-V on plain Vulkan, on the adapter that wgpu has chosen.

use std::ffi::CStr;
use std::sync::{LazyLock, Mutex};

use ash::vk;

use crate::{EDGE, Job, Resource};

struct Vulkan {
    _loader: ash::Entry,
    device: ash::Device,
    memory: vk::PhysicalDeviceMemoryProperties,
    queue: Mutex<vk::Queue>,
}

/// Every queue family of a GPU or of lavapipe starts with one that does everything.
const FAMILY: u32 = 0;

static VULKAN: LazyLock<Vulkan> = LazyLock::new(|| {
    let wanted = crate::ours::gpu().adapter_info().name;
    // SAFETY: the loader is kept for as long as the device, and each structure outlives its call.
    unsafe {
        let loader = ash::Entry::load().expect("the oracle needs Vulkan");
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let instance = loader
            .create_instance(
                &vk::InstanceCreateInfo::default().application_info(&application),
                None,
            )
            .unwrap();
        let name = |it| {
            instance
                .get_physical_device_properties(it)
                .device_name_as_c_str()
                .map(CStr::to_owned)
                .unwrap()
        };
        let adapters = instance.enumerate_physical_devices().unwrap();
        let adapter = adapters
            .into_iter()
            .find(|&it| name(it).to_string_lossy() == wanted)
            .expect("wgpu's adapter is Vulkan's");

        let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
        let mut floats = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default();
        let mut features = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut v11)
            .push_next(&mut v12)
            .push_next(&mut v13)
            .push_next(&mut floats);
        instance.get_physical_device_features2(adapter, &mut features);
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(FAMILY)
            .queue_priorities(&[1.0])];
        let extensions = [ash::ext::shader_atomic_float::NAME.as_ptr()];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut features);
        let device = instance.create_device(adapter, &info, None).unwrap();
        let (memory, queue) = (
            instance.get_physical_device_memory_properties(adapter),
            device.get_device_queue(FAMILY, 0),
        );
        Vulkan { _loader: loader, device, memory, queue: Mutex::new(queue) }
    }
});

/// The objects of one job, which are destroyed with it.
#[derive(Default)]
struct Objects(Vec<Destroy>);

type Destroy = Box<dyn FnOnce(&ash::Device)>;

/// Makes an object, and notes how to destroy it.
macro_rules! make {
    ($objects:expr, $create:ident / $destroy:ident, $info:expr) => {{
        let object = VULKAN.device.$create(&$info, None).unwrap();
        $objects.0.push(Box::new(move |device| device.$destroy(object, None)));
        object
    }};
}

impl Objects {
    fn memory(
        &mut self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> vk::DeviceMemory {
        let mut kinds = (0..).zip(VULKAN.memory.memory_types_as_slice());
        let (kind, _) = kinds
            .find(|(at, it)| {
                needs.memory_type_bits >> at & 1 == 1 && it.property_flags.contains(flags)
            })
            .unwrap();
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(kind);
        // SAFETY: the size and the kind are those that the device asked for.
        unsafe { make!(self, allocate_memory / free_memory, info) }
    }

    /// A buffer that holds `bytes`, and where it is mapped.
    fn buffer(&mut self, bytes: &[u8], usage: vk::BufferUsageFlags) -> (vk::Buffer, *mut u8) {
        let device = &VULKAN.device;
        // SAFETY: the memory is bound before it is mapped, and is at least as long as `bytes`.
        unsafe {
            let buffer = make!(
                self,
                create_buffer / destroy_buffer,
                vk::BufferCreateInfo::default().size(bytes.len() as u64).usage(usage)
            );
            let flags =
                vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
            let memory = self.memory(device.get_buffer_memory_requirements(buffer), flags);
            device.bind_buffer_memory(buffer, memory, 0).unwrap();
            let mapped = device
                .map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())
                .unwrap()
                .cast::<u8>();
            mapped.copy_from(bytes.as_ptr(), bytes.len());
            (buffer, mapped)
        }
    }

    /// A texture that `commands` fill with `texels`.
    fn texture(
        &mut self,
        commands: vk::CommandBuffer,
        layers: u32,
        is_storage: bool,
        texels: &[u8],
    ) -> vk::ImageView {
        let (format, usage) = match is_storage {
            true => (vk::Format::R32_UINT, vk::ImageUsageFlags::STORAGE),
            false => (vk::Format::R8G8B8A8_UNORM, vk::ImageUsageFlags::SAMPLED),
        };
        let extent = vk::Extent3D { width: EDGE, height: EDGE, depth: 1 };
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(extent)
            .mip_levels(1)
            .array_layers(layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage | vk::ImageUsageFlags::TRANSFER_DST);
        let (colour, general) = (vk::ImageAspectFlags::COLOR, vk::ImageLayout::GENERAL);
        let whole = vk::ImageSubresourceRange::default()
            .aspect_mask(colour)
            .level_count(1)
            .layer_count(layers);
        let (source, _) = self.buffer(texels, vk::BufferUsageFlags::TRANSFER_SRC);
        let device = &VULKAN.device;
        // SAFETY: `commands` is being recorded, and `texels` has four bytes for each of the image's.
        unsafe {
            let image = make!(self, create_image / destroy_image, info);
            let memory =
                self.memory(device.get_image_memory_requirements(image), Default::default());
            device.bind_image_memory(image, memory, 0).unwrap();
            let prepare = vk::ImageMemoryBarrier::default()
                .image(image)
                .subresource_range(whole)
                .new_layout(general)
                .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE);
            let all = vk::PipelineStageFlags::ALL_COMMANDS;
            device.cmd_pipeline_barrier(
                commands,
                all,
                all,
                Default::default(),
                &[],
                &[],
                &[prepare],
            );
            let target =
                vk::ImageSubresourceLayers::default().aspect_mask(colour).layer_count(layers);
            let copy =
                vk::BufferImageCopy::default().image_subresource(target).image_extent(extent);
            device.cmd_copy_buffer_to_image(commands, source, image, general, &[copy]);
            let kind = if layers > 1 {
                vk::ImageViewType::TYPE_2D_ARRAY
            } else {
                vk::ImageViewType::TYPE_2D
            };
            let view = vk::ImageViewCreateInfo::default()
                .image(image)
                .view_type(kind)
                .format(format)
                .subresource_range(whole);
            make!(self, create_image_view / destroy_image_view, view)
        }
    }
}

fn kind(resource: &Resource) -> vk::DescriptorType {
    match resource {
        Resource::Storage(_) => vk::DescriptorType::STORAGE_BUFFER,
        Resource::Uniform(_) => vk::DescriptorType::UNIFORM_BUFFER,
        Resource::Texture { is_storage: true, .. } => vk::DescriptorType::STORAGE_IMAGE,
        Resource::Texture { .. } => vk::DescriptorType::SAMPLED_IMAGE,
        Resource::Sampler => vk::DescriptorType::SAMPLER,
    }
}

/// Runs the entry point `main` of `code`.
pub fn run(code: &[u32], job: &Job) -> Job {
    let (device, mut objects, compute) =
        (&VULKAN.device, Objects::default(), vk::ShaderStageFlags::COMPUTE);
    let bindings: Vec<_> = (job.resources.iter())
        .map(|(index, it)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(*index)
                .descriptor_type(kind(it))
                .descriptor_count(1)
                .stage_flags(compute)
        })
        .collect();
    let sizes: Vec<_> = bindings
        .iter()
        .map(|it| vk::DescriptorPoolSize { ty: it.descriptor_type, descriptor_count: 1 })
        .collect();
    let mut done = job.clone();
    // SAFETY: `code` is a compiler's output, and `job` has each resource that it declares. Every
    // object is this call's own but the queue, which is locked, and is destroyed only after the
    // fence. Each mapping is as long as the bytes that it is copied to.
    unsafe {
        let sets = [make!(
            objects,
            create_descriptor_set_layout / destroy_descriptor_set_layout,
            vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings)
        )];
        let ranges = [vk::PushConstantRange::default().stage_flags(compute).size(128)];
        let layout = make!(
            objects,
            create_pipeline_layout / destroy_pipeline_layout,
            vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&sets)
                .push_constant_ranges(&ranges)
        );
        let module = make!(
            objects,
            create_shader_module / destroy_shader_module,
            vk::ShaderModuleCreateInfo::default().code(code)
        );
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(compute)
            .module(module)
            .name(c"main");
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
        let pipeline =
            device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None).unwrap()[0];
        objects.0.push(Box::new(move |device| device.destroy_pipeline(pipeline, None)));
        let pool = make!(
            objects,
            create_descriptor_pool / destroy_descriptor_pool,
            vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes)
        );
        let set = device
            .allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&sets),
            )
            .unwrap()[0];
        let pool = make!(
            objects,
            create_command_pool / destroy_command_pool,
            vk::CommandPoolCreateInfo::default().queue_family_index(FAMILY)
        );
        let commands = device
            .allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default()
                    .command_pool(pool)
                    .command_buffer_count(1),
            )
            .unwrap()[0];
        device.begin_command_buffer(commands, &Default::default()).unwrap();

        let mut results = Vec::new();
        for (index, resource) in &mut done.resources {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(*index)
                .descriptor_type(kind(resource));
            let image = vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL);
            let image = match resource {
                Resource::Storage(bytes) | Resource::Uniform(bytes) => {
                    let (buffer, mapped) = objects.buffer(
                        bytes,
                        vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::UNIFORM_BUFFER,
                    );
                    let info =
                        [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }];
                    device.update_descriptor_sets(&[write.buffer_info(&info)], &[]);
                    results.push((bytes, mapped));
                    continue;
                }
                Resource::Texture { layers, is_storage, texels } => {
                    image.image_view(objects.texture(commands, *layers, *is_storage, texels))
                }
                Resource::Sampler => {
                    let clamp = vk::SamplerAddressMode::CLAMP_TO_EDGE;
                    image.sampler(make!(
                        objects,
                        create_sampler / destroy_sampler,
                        vk::SamplerCreateInfo::default()
                            .address_mode_u(clamp)
                            .address_mode_v(clamp)
                    ))
                }
            };
            device.update_descriptor_sets(&[write.image_info(&[image])], &[]);
        }

        let settle = |stage| {
            let any = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
            let barrier = vk::MemoryBarrier::default().src_access_mask(any).dst_access_mask(any);
            device.cmd_pipeline_barrier(
                commands,
                vk::PipelineStageFlags::ALL_COMMANDS,
                stage,
                Default::default(),
                &[barrier],
                &[],
                &[],
            );
        };
        settle(vk::PipelineStageFlags::COMPUTE_SHADER);
        device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
        device.cmd_bind_descriptor_sets(
            commands,
            vk::PipelineBindPoint::COMPUTE,
            layout,
            0,
            &[set],
            &[],
        );
        if !job.immediates.is_empty() {
            device.cmd_push_constants(commands, layout, compute, 0, &job.immediates);
        }
        device.cmd_dispatch(commands, job.groups, 1, 1);
        settle(vk::PipelineStageFlags::HOST);
        device.end_command_buffer(commands).unwrap();
        let fence = make!(objects, create_fence / destroy_fence, vk::FenceCreateInfo::default());
        device
            .queue_submit(
                *VULKAN.queue.lock().unwrap(),
                &[vk::SubmitInfo::default().command_buffers(&[commands])],
                fence,
            )
            .unwrap();
        device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
        for (bytes, mapped) in results {
            mapped.copy_to(bytes.as_mut_ptr(), bytes.len());
        }
        objects.0.into_iter().rev().for_each(|destroy| destroy(device));
    }
    done
}
