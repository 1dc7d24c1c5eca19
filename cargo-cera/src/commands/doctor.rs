//! `cargo cera doctor`.

use std::fmt::Write;

use anyhow::Result;
use cera_compiler::Diagnostic;
use cera_runtime::wgpu::{self, Features};
use serde_json::{Value, json};

use crate::report::{Reporter, output};

/// The features that kernels most often need.
const FEATURES: [(&str, Features); 6] = [
    ("f16", Features::SHADER_F16),
    ("subgroups", Features::SUBGROUP),
    ("immediates", Features::IMMEDIATES),
    ("int64", Features::SHADER_INT64),
    ("cooperative_matrix", Features::EXPERIMENTAL_COOPERATIVE_MATRIX),
    ("timestamps", Features::TIMESTAMP_QUERY),
];

#[derive(clap::Args)]
pub struct Args {
    /// Prints JSON.
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, reporter: &mut Reporter) -> Result<()> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    let slangc = cera_compiler::front::slang::SLANGC.find();
    let report = json!({
        "adapters": adapters.iter().map(describe).collect::<Vec<_>>(),
        "tools": {
            "slangc": slangc.as_ref().map(|path| path.to_string_lossy()),
            "shaderc": cfg!(feature = "glsl"),
        },
    });
    output(&if args.json { format!("{report:#}") } else { to_text(&report)? })?;
    if adapters.is_empty() {
        let help =
            "install your GPU's driver and the Vulkan loader, or Mesa's software driver lavapipe";
        reporter.finding(&Diagnostic::error("there is no GPU adapter").help(help));
    }
    Ok(())
}

fn describe(adapter: &wgpu::Adapter) -> Value {
    let (info, limits) = (adapter.get_info(), adapter.limits());
    let features = FEATURES.iter().filter(|(_, feature)| adapter.features().contains(*feature));
    json!({
        "name": info.name,
        "backend": info.backend.to_str(),
        "device_type": format!("{:?}", info.device_type),
        "driver": info.driver,
        "driver_info": info.driver_info,
        "features": features.map(|(name, _)| name).collect::<Vec<_>>(),
        "max_buffer_binding": limits.max_storage_buffer_binding_size,
        "max_workgroup_memory": limits.max_compute_workgroup_storage_size,
        "max_workgroup_size": limits.max_compute_invocations_per_workgroup,
    })
}

fn to_text(report: &Value) -> Result<String> {
    let mut text = String::new();
    for adapter in report["adapters"].as_array().into_iter().flatten().filter_map(Value::as_object)
    {
        writeln!(text, "adapter")?;
        for (key, value) in adapter {
            writeln!(text, "  {key:22}{}", value.to_string().replace(['"', '[', ']'], ""))?;
        }
    }
    let slangc = report["tools"]["slangc"].as_str();
    writeln!(
        text,
        "tools\n  {:22}{}",
        "slangc",
        slangc.unwrap_or("none; it is fetched when first needed, or set SLANGC")
    )?;
    let shaderc = if cfg!(feature = "glsl") {
        "built in"
    } else {
        "none; for GLSL, install cargo-cera with `--features glsl`"
    };
    writeln!(text, "  {:22}{shaderc}", "shaderc")?;
    Ok(text)
}
