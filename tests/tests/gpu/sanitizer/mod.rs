//! Each fault that the sanitizer finds, with its place and its numbers.

mod assumptions;
mod encoded;
mod races;
mod scratch;

use cera_compiler::internal::driver;
use cera_runtime::{
    Bound, Buffer, Call, Error, Fault, FaultKind, Gpu, GpuOptions, Kernel, Result, kernel,
};

fn gpu() -> Gpu {
    crate::sharing(GpuOptions::new().without_cache().sanitize(true)).unwrap()
}

/// The kernel `case.wgsl`, with its instrumented form.
fn compiled(wgsl: &str) -> Kernel {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("case.wgsl");
    std::fs::write(&path, wgsl).unwrap();
    let kernel = driver::open(&path, &Default::default()).unwrap_or_else(|error| panic!("{error}"));
    let sanitized = driver::sanitized(&kernel).unwrap_or_else(|error| panic!("{error}"));
    Kernel::new(driver::program(&kernel).unwrap()).with_sanitized(Ok(sanitized))
}

/// A kernel that updates the `n` words of `x` in workgroups of 32. Its `body` starts on line 11,
/// where `i` is the global index and `t` the local one.
fn in_place(body: &str) -> Kernel {
    compiled(&format!(
        "//   binding 0: x  u32, read-write  [n]
// Host: n
// Dispatch: ceil(n / 32) workgroups of 32

@group(0) @binding(0) var<storage, read_write> x: array<u32>;
var<workgroup> bins: array<atomic<u32>, 32>;

@compute @workgroup_size(32)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {{
    let i = id.x; let last = arrayLength(&x) - 1u;
{body}
}}"
    ))
}

fn update(gpu: &Gpu, kernel: &Kernel, x: &mut Buffer<u32>) -> Result<()> {
    let n = (x.len() as u32).to_le_bytes();
    gpu.launch(Call::new(kernel, &n, &[Bound::output(x)]))
}

/// Runs an entry point of `faulty.wgsl` on `n` ones.
macro_rules! sanitized {
    ($entry:literal, $n:expr) => {{
        #[kernel("faulty.wgsl", entry = $entry)]
        struct Faulty;

        let gpu = gpu();
        let (x, mut y) = (gpu.upload(&[1.0].repeat($n)).unwrap(), gpu.zeros($n).unwrap());
        let launched = gpu.launch(Faulty { x: &x, y: &mut y, params: FaultyParams { n: $n } });
        launched.map(|()| gpu.download(&y).unwrap())
    }};
}

#[track_caller]
fn fault<T: std::fmt::Debug>(result: Result<T>) -> Fault {
    match result {
        Err(Error::Sanitizer(fault)) => *fault,
        other => panic!("expected a fault, got {other:?}"),
    }
}

/// The lines of a fault's two accesses, in order.
fn both_lines(fault: &Fault) -> [u32; 2] {
    let mut lines = [&fault.site, &fault.other_site].map(|it| it.as_ref().map_or(0, |it| it.line));
    lines.sort_unstable();
    lines
}

#[test]
fn a_read_past_the_end() {
    assert_eq!(
        fault(sanitized!("past_the_end", 70)).to_string(),
        "past_the_end: faulty.wgsl:17: out of bounds: invocation 69 reads x[70] of 70\n    return x[i + 1u];"
    );
}

#[test]
fn a_negative_index_into_a_local() {
    let message = fault(sanitized!("before_a_local", 5)).to_string();
    assert!(
        message.contains("faulty.wgsl:28: out of bounds: invocation 0 reads taps[-1] of 3"),
        "{message}"
    );
}

#[test]
fn an_output_left_partly_unwritten() {
    let message = fault(sanitized!("skips_the_tail", 70)).to_string();
    assert!(
        message.contains("faulty.wgsl:33: unwritten output: no invocation writes y[68]; 2 of 70"),
        "{message}"
    );
}

#[test]
fn an_output_read_before_it_is_written() {
    let message = fault(sanitized!("accumulates", 1)).to_string();
    assert!(
        message.contains("faulty.wgsl:38: invocation 0 reads y[0] before it is written"),
        "{message}"
    );
}

#[test]
fn two_invocations_writing_one_element() {
    let fault = fault(sanitized!("collides", 70));
    let FaultKind::Race { other } = fault.kind else { panic!("{fault}") };
    let mut both = [fault.invocation.unwrap()[0], other[0]];
    both.sort_unstable();
    assert_eq!((fault.variable.as_str(), fault.index, both), ("y", Some(1), [1, 65]));
}

#[test]
fn a_missing_barrier_even_where_the_result_is_right() {
    for (fault, lines) in [
        (fault(sanitized!("reads_early", 64)), [50, 51]),
        (fault(sanitized!("overwrites_early", 64)), [58, 59]),
    ] {
        assert!(matches!(fault.kind, FaultKind::MissingBarrier { .. }), "{fault}");
        assert!(fault.variable == "tile" && both_lines(&fault) == lines, "{fault}");
    }
}

#[test]
fn barriers_order_workgroup_memory_and_buffers() {
    assert_eq!(sanitized!("orderly", 130).unwrap(), [2.0; 130]);
}

#[test]
fn an_allow_excuses_its_own_line_and_property() -> Result<()> {
    let gpu = gpu();
    let run = |body: &str| update(&gpu, &in_place(body), &mut gpu.zeros(64)?);
    run("x[i] = x[min(i + 1u, last)]; // cera: allow(races) either value will do")?;
    run("x[0] = i; // cera: allow(races) any winner will do\nif i == 9u { x[0] += 1u; }")?;
    run("let far = x[i + 64u]; // cera: allow(bounds) it is clamped\nx[i] = far;")?;
    let other_property = fault(run("x[i + 1u] = 1u; // cera: allow(races) each has its own"));
    assert_eq!(other_property.kind, FaultKind::OutOfBounds { len: 64 });
    let other_line = fault(run("x[i] = 1u; // cera: allow(bounds) it fits\nx[i + 64u] = 2u;"));
    assert_eq!(other_line.site.unwrap().line, 12);
    let still_watched = fault(run("x[i / 2u] = 1u; // cera: allow(bounds) it fits"));
    assert!(matches!(still_watched.kind, FaultKind::Race { .. }), "{still_watched}");

    let sparse = compiled(
        "//   binding 0: x  u32, write  [n]
// Host: n
// Dispatch: 1 workgroup of 1
@group(0) @binding(0) var<storage, read_write> x: array<u32>;
@compute @workgroup_size(1) fn main() {
    x[0] = 1u; // cera: allow(coverage) nobody reads the rest
}",
    );
    update(&gpu, &sparse, &mut gpu.zeros(2)?)
}
