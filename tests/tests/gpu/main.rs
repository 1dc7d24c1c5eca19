//! The runtime and the generated launchers, on a real adapter. The shaders are in `tests/shaders`.

// Generated code must pass under these.
#![forbid(unsafe_code)]
#![deny(warnings, missing_docs)]

mod calls;
mod cpu;
mod devices;
mod emitted;
mod exits;
mod fast_path;
mod generics;
mod hygiene;
mod indirect;
mod interop;
mod launches;
mod libraries;
mod long_loops;
mod matrices;
mod memory;
mod order;
mod overwrites;
mod prints;
mod random_schedules;
mod refusals;
mod reload;
mod sanitizer;
mod schedules;
mod sequences;
mod specialised;
mod stream;
mod strided;
mod textures;
mod threads;
mod timing;
mod trials;
mod tuning;
mod types;
mod views;

use std::sync::LazyLock;

use cera_runtime::{Gpu, GpuOptions, Result, kernel, wgpu};

#[kernel("affine.wgsl")]
struct Affine;

#[kernel("pool.wgsl")]
struct Pool;

#[kernel("counter.wgsl", entry = "bump")]
struct Bump;

#[kernel("counter.wgsl", entry = "merge")]
struct Merge;

#[kernel("tuned.wgsl")]
struct Tuned;

#[kernel("bare.wgsl")]
struct Bare;

#[kernel("grid.wgsl")]
struct Grid;

#[kernel("halves.wgsl")]
struct Halves;

#[kernel("spread.wgsl")]
struct Spread;

#[kernel("vote.wgsl")]
struct Vote;

/// A queue of its own, on a device that the tests share.
fn gpu() -> Gpu {
    sharing(GpuOptions::new().without_cache()).expect("these options suit any device")
}

/// As [`gpu`], with switches of its own.
fn sharing(options: GpuOptions) -> Result<Gpu> {
    static SHARED: LazyLock<Gpu> = LazyLock::new(|| Gpu::new().expect("the tests need an adapter"));
    Gpu::from_wgpu_with(SHARED.device().clone(), SHARED.queue().clone(), options)
}

/// Runs the calling test again in a process of its own, which must succeed, and returns its stderr.
fn child(variables: &[(&str, &str)]) -> String {
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env("CERA_TEST_CHILD", "1");
    let output = command.envs(variables.iter().copied()).output().unwrap();
    assert!(
        output.status.success() && output.stdout.starts_with(b"\nrunning 1 test"),
        "{output:?}"
    );
    String::from_utf8_lossy(&output.stderr).into_owned()
}

fn is_child() -> bool {
    std::env::var_os("CERA_TEST_CHILD").is_some()
}

/// For tests of the queue itself, which the sanitizer empties after each launch, and of kernels
/// that have no instrumented form. It tries no schedule, which would hide what else a launch runs.
fn unsanitized() -> Gpu {
    sharing(GpuOptions::new().without_cache().sanitize(false).schedule(false))
        .expect("it asks for nothing")
}

fn bump(gpu: &Gpu, counts: &mut dyn cera_runtime::Output<u32>, step: u32) -> Result<()> {
    let params = BumpParams { n: counts.len() as u32, step };
    gpu.launch(Bump { counts, params })
}

/// The program of a shader that a test writes itself.
fn program(wgsl: &str) -> cera_runtime::contract::Program {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("inline.wgsl");
    std::fs::write(&path, wgsl).unwrap();
    let program = cera_compiler::program(&path, &Default::default());
    program.unwrap_or_else(|errors| panic!("{errors}"))
}

/// A pass of the caller's own.
struct OwnPass {
    pass: wgpu::ComputePass<'static>,
    encoder: wgpu::CommandEncoder,
}

impl OwnPass {
    fn new(gpu: &Gpu) -> Self {
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        OwnPass { pass: encoder.begin_compute_pass(&Default::default()).forget_lifetime(), encoder }
    }

    fn finish(self) -> wgpu::CommandBuffer {
        drop(self.pass);
        self.encoder.finish()
    }

    fn submit(self, gpu: &Gpu) {
        gpu.queue().submit([self.finish()]);
    }
}

/// The message of a call that must fail.
#[track_caller]
fn refusal<T: std::fmt::Debug>(result: Result<T>) -> String {
    result.expect_err("the call should be refused").to_string()
}
