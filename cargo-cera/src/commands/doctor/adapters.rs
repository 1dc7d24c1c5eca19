//! The adapters that wgpu sees, and the one that a program would get.

use cera_compiler::{Diagnostic, Diagnostics};
use cera_runtime::wgpu::{self, AdapterInfo, Backend, DeviceType, Dx12Compiler, Features};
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

const FXC: &str = "FXC";

/// Describes each adapter. `choosers` are the variables in force that can hide one.
pub fn survey(choosers: &[&str], findings: &mut Diagnostics) -> Vec<Value> {
    let instance = wgpu::Instance::new(descriptor());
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
    let compiler = (backend == Backend::Dx12)
        .then(|| direct3d_compiler(&descriptor().backend_options.dx12.shader_compiler, finds_dxc));
    if selected && compiler == Some(FXC) {
        let message = "Direct3D's shaders are compiled by FXC, which is slow and has no f16, 64-bit \
                       integers or subgroups";
        findings.push(Diagnostic::warning(message).help(
            "put dxcompiler.dll, 1.8.2502 or later, on PATH or beside your program, and leave \
             WGPU_DX12_COMPILER unset",
        ));
    }
    let limits = adapter.limits();
    let features = |present| -> Vec<&str> {
        let features = FEATURES.iter().filter(|it| adapter.features().contains(it.1) == present);
        features.map(|it| it.0).collect()
    };
    let mut description = json!({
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
    });
    if let Some(compiler) = compiler {
        description["shader_compiler"] = json!(compiler);
    }
    description
}

fn descriptor() -> wgpu::InstanceDescriptor {
    wgpu::InstanceDescriptor::new_without_display_handle_from_env()
}

/// The compiler that wgpu takes under this `choice`, which it does not tell.
fn direct3d_compiler(choice: &Dx12Compiler, finds_dxc: impl FnOnce() -> bool) -> &'static str {
    match choice {
        Dx12Compiler::Fxc => FXC,
        Dx12Compiler::Auto if !finds_dxc() => FXC,
        _ => "DXC",
    }
}

/// Whether wgpu can load DXC. An instance that insists on it has no adapter otherwise.
fn finds_dxc() -> bool {
    let mut insisting = wgpu::InstanceDescriptor { backends: wgpu::Backends::DX12, ..descriptor() };
    insisting.backend_options.dx12.shader_compiler = Dx12Compiler::default_dynamic_dxc();
    let instance = wgpu::Instance::new(insisting);
    !pollster::block_on(instance.enumerate_adapters(wgpu::Backends::DX12)).is_empty()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn direct3d_has_dxc_unless_that_is_missing_or_turned_down() {
        // The runtime leaves the choice to wgpu, so this is what prefers DXC.
        let default = wgpu::Dx12BackendOptions::default().shader_compiler;
        let taken = |choice| [true, false].map(|found| direct3d_compiler(choice, || found));
        assert_eq!(taken(&default), ["DXC", "FXC"]);
        assert_eq!(taken(&Dx12Compiler::Fxc), ["FXC", "FXC"]);
    }
}
