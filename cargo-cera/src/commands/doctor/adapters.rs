//! The adapters that wgpu sees, and the one that a program would get.

use cera_compiler::{Diagnostic, Diagnostics};
use cera_runtime::GpuOptions;
use cera_runtime::wgpu::{self, AdapterInfo, Features};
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

/// Mesa 22's lavapipe ends an invocation's loops after 65,535 rounds in all, and reports nothing.
/// This is the oldest release that was seen not to.
const FIRST_SOUND_MESA: u32 = 26;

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
    match &opened {
        Err(error) => findings.push(choosers.iter().fold(error.clone(), |error, name| {
            error.help(format!("{name} narrows the choice; try without it"))
        })),
        Ok(info) if may_cut_loops_short(&info.driver, &info.driver_info) => {
            let message = format!("lavapipe from {} may cut long loops short", info.driver_info);
            findings.push(Diagnostic::warning(message).help(format!(
                "results can then be wrong; use a GPU, or Mesa {FIRST_SOUND_MESA} or later, such as \
                 conda-forge's `mesa-lavapipe`, with VK_DRIVER_FILES naming its .json file"
            )));
        }
        Ok(_) => {}
    }
    // Of two cards of one make, the first is taken.
    let is_opened = |adapter: &wgpu::Adapter| opened.as_ref() == Ok(&adapter.get_info());
    let selected = adapters.iter().position(is_opened);
    adapters.iter().enumerate().map(|(at, it)| describe(it, Some(at) == selected)).collect()
}

fn describe(adapter: &wgpu::Adapter, selected: bool) -> Value {
    let AdapterInfo { name, backend, device_type, driver, driver_info, .. } = adapter.get_info();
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
        "may_cut_loops_short": may_cut_loops_short(&driver, &driver_info),
        "features": features(true),
        "missing_features": features(false),
        "max_buffer_binding": limits.max_storage_buffer_binding_size,
        "max_workgroup_memory": limits.max_compute_workgroup_storage_size,
        "max_workgroup_size": limits.max_compute_invocations_per_workgroup,
    })
}

fn may_cut_loops_short(driver: &str, info: &str) -> bool {
    let major = info.strip_prefix("Mesa ").and_then(|it| it.split('.').next()?.parse::<u32>().ok());
    driver == "llvmpipe" && major.is_some_and(|major| major < FIRST_SOUND_MESA)
}

fn how_to_get_one() -> &'static str {
    match std::env::consts::OS {
        "macos" => "cera needs Metal, which some virtual machines lack",
        "windows" => "install your GPU's driver, for Direct3D 12 or Vulkan",
        _ => {
            "install your GPU's driver and the Vulkan loader, or Mesa's software driver lavapipe; \
             on Debian or Ubuntu: `apt install libvulkan1 mesa-vulkan-drivers`"
        }
    }
}

#[cfg(test)]
mod tests {
    use super::may_cut_loops_short as cuts;

    #[test]
    fn only_an_old_lavapipe_is_distrusted() {
        assert!(cuts("llvmpipe", "Mesa 22.3.6 (LLVM 15.0.6)"));
        assert!(!cuts("llvmpipe", "Mesa 26.2.3 (LLVM 23.1.3)"));
        assert!(!cuts("radv", "Mesa 22.3.6"));
        assert!(!cuts("", ""));
    }
}
