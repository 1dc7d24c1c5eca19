//! `cargo xtask build-times`: what cera adds to a build, beside its peers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cera_compiler::build;
use cera_compiler::internal::front::slang::SLANGC;

use crate::cargo;

#[derive(clap::Args)]
pub struct Args {
    /// How often each is timed. The median is shown.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

/// How many times each of our Slang shaders is copied into the folder that is built.
const SLANG_COPIES: usize = 8;

const KERNEL: &str = "\
//   binding 0: cells   f32, read   [rows][cols]
//   binding 1: sums    f32, write  [rows]
//   binding 2: params  Params
//
// Dispatch: rows workgroups of 64

struct Params { rows: u32, cols: u32, gain: f32 }

@group(0) @binding(0) var<storage, read> cells: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

var<workgroup> partial: array<f32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) row: vec3<u32>, @builtin(local_invocation_index) t: u32) {
    var sum = SEED.0;
    for (var col = t; col < params.cols; col += 64u) { sum += cells[row.x * params.cols + col]; }
    partial[t] = sum;
    for (var half = 32u; half > 0u; half >>= 1u) {
        workgroupBarrier();
        if t < half { partial[t] += partial[t + half]; }
    }
    if t == 0u { sums[row.x] = partial[0] * params.gain; }
}
";

/// The build script that `wgsl_to_wgpu` is used from.
const PEER_SCRIPT: &str = r#"fn main() {
    println!("cargo::rerun-if-changed=shaders");
    let out = std::path::PathBuf::from(std::env::var("OUT_DIR").unwrap());
    for shader in std::fs::read_dir("shaders").unwrap() {
        let path = shader.unwrap().path();
        let source = std::fs::read_to_string(&path).unwrap();
        let options = wgsl_to_wgpu::WriteOptions::default();
        let code = wgsl_to_wgpu::create_shader_modules(&source, options, wgsl_to_wgpu::demangle_identity);
        std::fs::write(out.join(path.with_extension("rs").file_name().unwrap()), code.unwrap()).unwrap();
    }
}
"#;

pub fn run(args: &Args) -> Result<()> {
    let root = cargo::root().join("target").join("build-times");
    let (slangc, cold, warm) = slang(&root.join("slang"), args.runs)?;
    let peer = rebuild(&root, Tool::Peer, 100, args.runs)?;
    let ours = rebuild(&root, Tool::Cera, 100, args.runs)?;
    let many = rebuild(&root, Tool::Cera, 1000, args.runs)?;
    println!("| what | cera | peer | peer's time over ours |\n|---|---|---|---|");
    for (what, ours, peer) in [
        ("Slang from nothing, against one slangc run a file", cold, slangc),
        ("Slang with nothing changed", warm, slangc),
        ("rebuild after editing one of 100 WGSL kernels, against `wgsl_to_wgpu`", ours, peer),
    ] {
        println!("| {what} | {ours:.3} s | {peer:.2} s | {:.2}× |", peer / ours);
    }
    println!(
        "\nWith 1,000 kernels that rebuild takes {many:.2} s, {:.1} times as long.",
        many / ours
    );
    Ok(())
}

/// The median seconds of `command`, with `prepare` run before each.
fn median(
    runs: u32,
    mut prepare: impl FnMut(u32) -> Result<()>,
    commands: &mut [Command],
) -> Result<f64> {
    let mut seconds = Vec::new();
    for run in 0..runs {
        prepare(run)?;
        let start = Instant::now();
        for command in &mut *commands {
            let output = command.stdout(Stdio::null()).output()?;
            ensure!(
                output.status.success(),
                "{command:?}: {}",
                String::from_utf8_lossy(&output.stderr)
            );
        }
        seconds.push(start.elapsed().as_secs_f64());
    }
    seconds.sort_by(f64::total_cmp);
    Ok(seconds[seconds.len() / 2])
}

fn remove(dir: &Path) -> Result<()> {
    if dir.exists() {
        fs::remove_dir_all(dir).with_context(|| format!("cannot remove {}", dir.display()))
    } else {
        Ok(())
    }
}

/// Times slangc on each file, then `build` from nothing, then `build` again.
fn slang(dir: &Path, runs: u32) -> Result<(f64, f64, f64)> {
    remove(dir)?;
    fs::create_dir_all(dir)?;
    let sources = build::sources(&cargo::root().join("shaders"))?;
    let sources = sources.iter().filter(|path| path.extension().is_some_and(|it| it == "slang"));
    let mut runs_of_slangc = Vec::new();
    for (index, source) in sources.flat_map(|source| [source; SLANG_COPIES]).enumerate() {
        let copy = dir.join(format!("k{index}.slang"));
        fs::copy(source, &copy)?;
        let mut slangc = Command::new(SLANGC.get()?);
        slangc.arg(copy).args(["-target", "wgsl"]);
        runs_of_slangc.push(slangc);
    }
    let mut build = [Command::new(std::env::current_exe()?)];
    build[0].args(["shaders", "--no-prove"]).arg(dir);
    Ok((
        median(runs, |_| Ok(()), &mut runs_of_slangc)?,
        median(runs, |_| remove(&dir.join("generated")), &mut build)?,
        median(runs, |_| Ok(()), &mut build)?,
    ))
}

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Cera,
    Peer,
}

/// Makes a crate of `kernels` kernels, builds it, and times a build after one of them changes.
fn rebuild(root: &Path, tool: Tool, kernels: usize, runs: u32) -> Result<f64> {
    let name = format!("{}-{kernels}", if tool == Tool::Cera { "cera" } else { "peer" });
    let dir = root.join(&name);
    remove(&dir)?;
    fs::create_dir_all(dir.join("shaders"))?;
    let shader = |index: usize| -> PathBuf { dir.join(format!("shaders/k{index}.wgsl")) };
    let mut lib = String::new();
    for index in 0..kernels {
        fs::write(shader(index), KERNEL.replace("SEED", &index.to_string()))?;
        lib += &match tool {
            Tool::Cera => {
                format!("#[cera_runtime::kernel(\"k{index}.wgsl\")]\npub struct K{index};\n")
            }
            Tool::Peer => format!(
                "pub mod k{index} {{ include!(concat!(env!(\"OUT_DIR\"), \"/k{index}.rs\")); }}\n"
            ),
        };
    }
    let dependencies = match tool {
        Tool::Cera => "cera-runtime = { path = \"../../../cera-runtime\" }",
        Tool::Peer => {
            fs::write(dir.join("build.rs"), PEER_SCRIPT)?;
            // Its back ends play no part in a rebuild.
            "wgpu = { version = \"30\", default-features = false, features = [\"std\", \"wgsl\"] }\n\
             [build-dependencies]\nwgsl_to_wgpu = \"0.19\""
        }
    };
    let package = format!(
        "[package]\nname = \"{name}\"\nedition = \"2024\"\n[workspace]\n[lib]\npath = \"lib.rs\""
    );
    fs::write(dir.join("Cargo.toml"), format!("{package}\n[dependencies]\n{dependencies}\n"))?;
    fs::write(dir.join("lib.rs"), lib)?;

    let mut build = [cargo::command()];
    build[0]
        .current_dir(&dir)
        .env("CARGO_TARGET_DIR", root.join("target"))
        .env_remove("CARGO_INCREMENTAL");
    cargo::run(build[0].arg("build"))?;
    let edit = |run: u32| Ok(fs::write(shader(0), KERNEL.replace("SEED", &format!("{run}123")))?);
    median(runs, edit, &mut build)
}
