//! The adapters that wgpu sees, and the one that a program would get.

use cera_compiler::{Diagnostic, Diagnostics};
use cera_runtime::wgpu::{self, AdapterInfo, DeviceType, Features};
use cera_runtime::{Gpu, GpuOptions};
use serde_json::{Value, json};

/// The features that kernels most often need.
const FEATURES: [(&str, Features); 6] = [
    ("f16", Features::SHADER_F16),
    ("subgroups", Features::SUBGROUP),
    ("immediates", Features::IMMEDIATES),
    ("int64", Features::SHADER_INT64),
    ("cooperative_matrix", Features::EXPERIMENTAL_COOPERATIVE_MATRIX),
    ("timestamps", Features::TIMESTAMP_QUERY),
];

/// The software driver to advise. Those of some distributions cut loops short.
const LAVAPIPE: &str = "lavapipe from Mesa 26 or later: `micromamba create -p DIR -c conda-forge \
                        mesa-lavapipe`, with VK_DRIVER_FILES naming the .json file in \
                        DIR/share/vulkan/icd.d";

/// Describes each adapter. `choosers` are the variables in force that can hide one.
pub fn survey(choosers: &[&str], findings: &mut Diagnostics) -> Vec<Value> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    let opened = match GpuOptions::new().sanitize(false).profile(false).open() {
        Ok(gpu) => Ok(gpu.adapter_info()),
        Err(_) if adapters.is_empty() => {
            Err(Diagnostic::error("there is no GPU adapter").help(how_to_get_one()))
        }
        Err(error) => Err(Diagnostic::error(error.to_string())),
    };
    if let Err(error) = &opened {
        findings.push(choosers.iter().fold(error.clone(), |error, name| {
            error.help(format!("{name} narrows the choice; try without it"))
        }));
    }
    // Of two cards of one make, the first is taken.
    let is_opened = |adapter: &wgpu::Adapter| opened.as_ref() == Ok(&adapter.get_info());
    let selected = adapters.iter().position(is_opened);
    adapters
        .iter()
        .enumerate()
        .map(|(at, it)| describe(it, Some(at) == selected, findings))
        .collect()
}

fn describe(adapter: &wgpu::Adapter, selected: bool, findings: &mut Diagnostics) -> Value {
    let AdapterInfo { name, backend, device_type, driver, driver_info, .. } = adapter.get_info();
    let loop_limit = loop_limit(adapter);
    if let Some(rounds) = loop_limit.filter(|_| selected) {
        let message = format!(
            "{driver} from {driver_info} cuts loops short, so a launch in which an invocation needs \
             more than {rounds} rounds is refused"
        );
        findings.push(Diagnostic::warning(message).help(format!("use a GPU, or {LAVAPIPE}")));
    }
    let limits = adapter.limits();
    let features = |present| -> Vec<&str> {
        let features = FEATURES.iter().filter(|it| adapter.features().contains(it.1) == present);
        features.map(|it| it.0).collect()
    };
    json!({
        "name": name,
        "selected": selected,
        "backend": backend.to_str(),
        "device_type": format!("{device_type:?}"),
        "driver": driver,
        "driver_info": driver_info,
        "may_cut_loops_short": loop_limit.is_some(),
        "features": features(true),
        "missing_features": features(false),
        "max_buffer_binding": limits.max_storage_buffer_binding_size,
        "max_workgroup_memory": limits.max_compute_workgroup_storage_size,
        "max_workgroup_size": limits.max_compute_invocations_per_workgroup,
    })
}

/// The rounds after which its driver ends a loop. A real GPU has no such limit, and is slow to open.
fn loop_limit(adapter: &wgpu::Adapter) -> Option<u32> {
    if let DeviceType::DiscreteGpu | DeviceType::IntegratedGpu = adapter.get_info().device_type {
        return None;
    }
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).ok()?;
    let options = GpuOptions::new().sanitize(false).reload(false).profile(false);
    Gpu::from_wgpu_with(device, queue, options).ok()?.loop_limit().ok()?
}

fn how_to_get_one() -> String {
    match std::env::consts::OS {
        "macos" => "cera needs Metal, which some virtual machines lack".to_owned(),
        "windows" => "install your GPU's driver, for Direct3D 12 or Vulkan".to_owned(),
        _ => format!(
            "install the Vulkan loader (Debian: `libvulkan1`), and your GPU's driver or {LAVAPIPE}"
        ),
    }
}
