//! `cargo cera run --cpu`, and its trace. No driver is visible to any of them.

use cera_runtime::bytemuck::cast_slice;

use crate::support::{Folder, SCALE, finish};

const RUN: &str = "run scale.wgsl --set rows=2 --set cols=3 --set gain=0.5 --in x=x";

/// As [`Folder::cera`].
#[track_caller]
fn bare(folder: &Folder, line: &str, code: i32) -> (String, String) {
    let hidden = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, "/-"));
    finish(folder.command(line).envs(hidden).env("WGPU_BACKEND", "vulkan"), code)
}

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("x", cast_slice::<f32, u8>(&[2.0, 4.0, 6.0, 8.0, 10.0, f32::MAX]));
    folder
}

#[test]
fn it_runs_with_no_adapter_and_writes_nothing_after_a_fault() {
    let folder = folder();
    assert!(bare(&folder, RUN, 1).1.contains("--cpu"));
    bare(&folder, &format!("{RUN} --out y=y --cpu"), 0);
    let halves = [1.0, 2.0, 3.0, 4.0, 5.0, f32::MAX / 2.0];
    assert_eq!(folder.read("y").unwrap(), cast_slice::<f32, u8>(&halves));

    let (_, error) = bare(&folder, &format!("{} --finite", RUN.replace("0.5", "2")), 1);
    assert!(error.contains("scale.wgsl:16: not finite: invocation 5 "), "{error}");
    folder.write("scale.wgsl", SCALE.replace("= x[id.x]", "= x[id.x + 1u]"));
    let (_, error) = bare(&folder, &format!("{RUN} --out y=other --cpu --sanitize"), 1);
    assert!(
        error.contains("scale.wgsl:16: out of bounds: invocation 5 reads x[6] of 6"),
        "{error}"
    );
    assert_eq!(folder.read("other"), None);
}

#[test]
fn it_prints_what_a_device_does() {
    let folder = folder();
    let print = "debugPrintf(\"%u has %f\", id.x, x[id.x % 5u]); assert(id.x != 9u); if id.x == 0u";
    let printing = SCALE.replace("if id.x == 0u", print);
    folder.write("scale.wgsl", printing.replacen("@group", "enable wgpu_debug_printf; @group", 1));
    let line = format!("{RUN} --print-limit 3");
    let (printed, error) = bare(&folder, &format!("{line} --cpu"), 1);
    assert!(printed.ends_with("61 more lines were dropped\n") && error.contains("invocation 9"));
    assert_eq!((printed, error), folder.cera(&line, 1));
    assert_eq!(bare(&folder, &format!("{line} --cpu --no-print"), 0).0, "");
}

#[test]
fn a_trace_needs_an_invocation_of_the_dispatch() {
    let folder = folder();
    for outside in ["64", "0,1", "0,0,1"] {
        let (_, error) = bare(&folder, &format!("{RUN} --cpu --trace {outside}"), 1);
        assert!(error.contains("outside the dispatch of 64 × 1 × 1"), "{error}");
    }
    for malformed in ["1,2,3,4", "x", "1,", "4294967296"] {
        let (_, error) = bare(&folder, &format!("{RUN} --trace {malformed}"), 2);
        assert!(error.contains("such as `5` or `5,2,0`"), "{error}");
    }
}

/// Sums the first `i` numbers in invocation `i`. Every language has the same lines.
fn sums(extension: &str) -> String {
    let (head, uint) = match extension {
        "wgsl" => (
            "\n@group(0) @binding(0) var<storage, read_write> y: array<u32>;
             @compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) {",
            "var",
        ),
        "slang" => (
            "\nRWStructuredBuffer<uint> y;
             [shader(\"compute\")] [numthreads(4, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {",
            "uint",
        ),
        _ => (
            "#version 450\nlayout(local_size_x = 4) in; layout(binding = 0) buffer Y { uint y[]; };
             void main() { uvec3 id = gl_GlobalInvocationID;",
            "uint",
        ),
    };
    format!(
        "// binding 0: y u32, write [4]\n// Dispatch: 1 workgroup of 4\n{head}
         {uint} sum = 10u;
         for ({uint} k = 1u; k <= id.x; k++) {{
             sum += k;
         }}
         y[id.x] = sum;\n}}\n"
    )
}

#[test]
fn a_trace_has_the_users_lines_and_names() {
    let folder = Folder::new();
    for extension in ["wgsl", "slang"].into_iter().chain(cfg!(feature = "glsl").then_some("comp")) {
        folder.write(&format!("sums.{extension}"), sums(extension));
        let (trace, _) = bare(&folder, &format!("run sums.{extension} --trace 2"), 0);
        let mut lines = trace.lines();
        for (line, source, set) in [
            (8, "sum += k;", "sum = 11"),
            (7, "k <= id.x", "k = 2"),
            (8, "sum += k;", "sum = 13"),
            (10, "y[id.x] = sum;", "y[2] = 13"),
        ] {
            let place = format!("sums.{extension}:{line}:");
            let is_it =
                |it: &str| it.starts_with(&place) && it.contains(source) && it.ends_with(set);
            assert!(lines.any(is_it), "{set}\n{trace}");
        }
        assert!(trace.contains("sum = 10") && !trace.contains("→ _"), "{trace}");
        assert_eq!(trace.matches("sum += k;").count(), 2, "{trace}");
    }
}

#[test]
fn a_long_trace_keeps_its_start_and_its_end_also_before_a_fault() {
    let folder = Folder::new();
    let long = sums("wgsl").replace("k <= id.x", "k <= 5000u").replace("y[id.x]", "y[id.x + 1u]");
    folder.write("sums.wgsl", long);
    let (trace, error) = bare(&folder, "run sums.wgsl --trace 3", 1);
    assert!(trace.lines().count() < 5010 && trace.contains(" lines left out\n"));
    assert!(trace.contains("sum = 11\n") && trace.contains("sum = 12502510\n"));
    assert!(error.contains("writes y[4] of 4"), "{error}");
}
