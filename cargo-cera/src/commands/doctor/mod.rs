//! `cargo cera doctor`.

mod adapters;
mod tools;

use std::collections::BTreeMap;

use anyhow::Result;
use cera_compiler::Diagnostics;
use cera_compiler::internal::fetch;
use serde_json::{Value, json};

use crate::report::{Reporter, output};

/// The variables that can hide an adapter.
const CHOOSERS: [&str; 4] =
    ["WGPU_BACKEND", "WGPU_ADAPTER_NAME", "VK_DRIVER_FILES", "VK_ICD_FILENAMES"];

#[derive(clap::Args)]
pub struct Args {
    /// Prints JSON.
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, reporter: &mut Reporter) -> Result<()> {
    let variables = variables();
    let choosers: Vec<&str> =
        CHOOSERS.into_iter().filter(|it| variables.contains_key(*it)).collect();
    let mut findings = Diagnostics::default();
    let adapters = adapters::survey(&choosers, &mut findings);
    let tools = tools::survey(&mut findings);
    let cache = fetch::cache_dir().map(|dir| dir.display().to_string());
    let (version, shaderc) = (env!("CARGO_PKG_VERSION"), cfg!(feature = "glsl"));

    let text = if args.json {
        let mut report = json!({
            "version": version, "adapters": adapters, "tools": { "shaderc": shaderc },
            "cache": cache, "variables": variables,
        });
        for tool in tools {
            report["tools"][tool.name] = json!(tool.path.map(|path| path.display().to_string()));
            report["tool_versions"][tool.name] = json!(tool.version);
        }
        format!("{report:#}")
    } else {
        let shaderc = if shaderc {
            "built in"
        } else {
            "none; for GLSL, install cargo-cera with `--features glsl`"
        };
        let cache = cache.unwrap_or("none; set CERA_CACHE_DIR".to_owned());
        let mut lines = vec![format!("cera {version}")];
        lines.extend(adapters.iter().flat_map(adapter_lines));
        lines.push("tools".to_owned());
        lines.extend(tools.iter().map(|tool| row(tool.name, &tool.text)));
        lines.extend([row("shaderc", shaderc), row("cache", &cache)]);
        lines.extend((!variables.is_empty()).then(|| "variables".to_owned()));
        lines.extend(variables.iter().map(|(name, value)| row(name, value)));
        lines.join("\n")
    };
    output(&text)?;
    reporter.findings(&findings);
    Ok(())
}

/// Those of cera's and wgpu's variables that are set.
fn variables() -> BTreeMap<String, String> {
    let all = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.display().to_string())));
    all.filter(|(name, _)| {
        let is_ours = name.starts_with("CERA_") || ["SLANGC", "Z3"].contains(&name.as_str());
        is_ours || name.starts_with("WGPU_") || CHOOSERS.contains(&name.as_str())
    })
    .collect()
}

fn adapter_lines(adapter: &Value) -> Vec<String> {
    fn plain(value: &Value) -> String {
        match value {
            Value::String(text) => text.clone(),
            Value::Array(items) if items.is_empty() => "none".to_owned(),
            Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
            other => other.to_string(),
        }
    }
    let selected = if adapter["selected"] == true { " (selected)" } else { "" };
    let rest = adapter.as_object().into_iter().flatten();
    let rest = rest.filter(|(key, value)| *key != "name" && !value.is_boolean());
    std::iter::once(format!("adapter {}{selected}", plain(&adapter["name"])))
        .chain(rest.map(|(key, value)| row(key, &plain(value))))
        .collect()
}

fn row(key: &str, value: &str) -> String {
    format!("  {key:21} {value}")
}
