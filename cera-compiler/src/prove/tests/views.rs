//! The verdicts on strided views, whose extents and strides are in two uniforms.

use super::expect;
use crate::prove::Property;

/// A kernel around `body`, whose lines `// x …` and `// y …` give the buffers' access and shape.
fn case(body: &str) -> String {
    let said = |start: &str| body.lines().find_map(|line| line.strip_prefix(start)).expect(body);
    let is_directive =
        |line: &&str| line.starts_with("// Requires:") || line.starts_with("// Dispatch:");
    let directives: Vec<&str> = body.lines().filter(is_directive).collect();
    let code: Vec<&str> = body.lines().filter(|line| !line.starts_with("//")).collect();
    format!(
        "//   binding 0: a  View
//   binding 1: b  View
//   binding 2: x  f32, read {}
//   binding 3: y  f32, {}
{}
struct View {{ mats: u32, rows: u32, n: u32, slab: u32, pitch: u32, step: u32, first: u32 }}
@group(0) @binding(0) var<uniform> a: View;
@group(0) @binding(1) var<uniform> b: View;
@group(0) @binding(2) var<storage, read> x: array<f32>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
let i = id.x;
{}
}}",
        said("// x "),
        said("// y "),
        directives.join("\n"),
        code.join("\n"),
    )
}

#[test]
fn strided_views() {
    expect(include_str!("cases/views.txt"), &Property::ALL, &case);
}
