//! WGSL that naga alone would refuse.

use crate::support::Folder;

const HEADER: &str = "// binding 0: y  u32, write  [4]\n// Dispatch: 1 workgroup\n";

#[test]
fn what_the_standard_or_older_wgpu_allows_keeps_its_meaning() {
    let folder = Folder::new();
    let code = "enable subgroups;\nrequires subgroup_id;\nvar<push_constant> limit: u32;
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        fn above() -> u32 { var n = 1u; loop { if n > limit { return n; } n *= 2u; } }
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
            y[i] = above() + 10 * subgroupBroadcast(i, 2) + subgroupShuffle(i, 3 - i32(i));
        }";
    folder.write("a.wgsl", format!("{HEADER}{code}"));
    folder.cera("run a.wgsl --set limit=100 --out y=y", 0);
    assert_eq!(folder.read("y").unwrap(), [151u32, 150, 149, 148].map(u32::to_le_bytes).concat());

    folder.write("a.wgsl", code.replace("n *= 2u;", "break;"));
    folder.refuses("check a.wgsl", "`return`");
}

#[test]
fn a_pointer_argument_may_lead_into_any_memory() {
    let folder = Folder::new();
    let code = "requires unrestricted_pointer_parameters;
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        struct Grid { count: atomic<u32>, rows: array<array<u32, 4>, 2> }
        var<workgroup> grid: Grid;
        var<workgroup> other: array<u32, 4>;
        fn put(value: u32, to: ptr<workgroup, u32>, scale: u32) { *to = value * scale; }
        fn fill(row: ptr<workgroup, array<u32, 4>>, at: i32, scale: u32) {
            put(u32(at) + 1u, &(*row)[at], scale);
        }
        fn pick(row: ptr<workgroup, array<u32, 4>>, at: u32) -> u32 { return (*row)[at]; }
        fn count(p: ptr<workgroup, atomic<u32>>) { atomicAdd(p, 1000u); }
        fn unused(p: ptr<storage, u32, read_write>) { *p = 0u; }
        fn store(all: ptr<storage, array<u32>, read_write>, at: u32, value: u32) {
            (*all)[arrayLength(all) - 1u - at] = value;
        }
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
            var side = i % 2u;
            let row = &grid.rows[side];
            side = 7u;
            fill(row, i32(i), 10u);
            fill(&other, i32(i), 1u);
            count(&grid.count);
            workgroupBarrier();
            store(&y, i, pick(&grid.rows[1], i) + pick(&other, 3u - i) + atomicLoad(&grid.count));
        }";
    folder.write("a.wgsl", format!("{HEADER}{code}"));
    let expected = [4041u32, 4002, 4023, 4004].map(u32::to_le_bytes).concat();
    for flags in ["", " --cpu"] {
        folder.cera(&format!("run a.wgsl --out y=y{flags}"), 0);
        assert_eq!(folder.read("y").unwrap(), expected);
    }
    folder.write("a.wgsl", format!("{HEADER}{}", code.replace("pick(&other,", "pick(&y,")));
    folder.refuses("check a.wgsl", "a.wgsl:");
}

#[test]
fn a_mended_slip_leaves_later_errors_in_their_places() {
    let folder = Folder::new();
    let refuses = |line: &str, message: &str| {
        let code = format!(
            "let N = 4u;
@group(0) @binding(0) var<storage, read_write> y: array<u32>;
struct Pair {{ a: atomic<u32>, b: u32 }}
var<workgroup> sum: atomic<u32>;
var<workgroup> pair: Pair;
@compute @workgroup_size(N) fn main(@builtin(local_invocation_index) i: u32) {{
let max = max(i, sum); y[i] = max(max, sum); {line}
}}"
        );
        folder.write("a.wgsl", code);
        folder.refuses("check a.wgsl", message);
    };
    refuses("y[0] = absent;", "a.wgsl:7:53");
    refuses("y[0] = absent;", "import or `#include` it");
    // None of these ever had the meaning that its author wanted.
    refuses("sum += 1u;", "direct access to atomic variable");
    refuses("let copy = pair;", "direct access to atomic variable");
    refuses("let v = vec2f(pair.b, 1.0);", "expected `f32`, found `u32`");
    refuses("let step = 1u; y[0] = i(step);", "local declaration cannot be called");
}

#[test]
fn the_holes_of_a_template_are_defines() {
    let folder = Folder::new();
    let code = "{{ extras }}
        @group(0) @binding(0) var<storage, read_write> y: array<{{elem}}>;
        @compute @workgroup_size({{ workgroup_size }}) fn main(@builtin(local_invocation_index) i: u32) {
            let lanes = {{lanes}}u;
            if i < lanes {{ y[i] = {{ elem }}(i + lanes); }}
        }";
    folder.write("a.wgsl", format!("{HEADER}{code}"));
    folder.cera("run a.wgsl -D extras= -D elem=u32 -D lanes=4 -D workgroup_size=4 --out y=y", 0);
    assert_eq!(folder.read("y").unwrap(), [4u32, 5, 6, 7].map(u32::to_le_bytes).concat());
    folder.refuses(
        "check a.wgsl -D extras= -D lanes=4 -D workgroup_size=4",
        "the define `elem` has no value",
    );
}

#[test]
fn a_buffer_with_no_binding_is_refused_by_its_name() {
    let folder = Folder::new();
    folder.write(
        "a.wgsl",
        "\nvar<storage, read_write> y: u32;\n@compute @workgroup_size(1) fn main() { y = 1u; }",
    );
    folder.refuses("check a.wgsl", "`y` has no `@group` and `@binding`");
    folder.refuses("check a.wgsl", "a.wgsl:2:");
}

#[test]
fn a_matrix_product_may_depend_on_the_workgroup() {
    let folder = Folder::new();
    let code = "enable wgpu_cooperative_matrix;
        @group(0) @binding(0) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(32) fn main(@builtin(workgroup_id) group: vec3u) {
            if group.x >= 3u { return; }
            let a = coopLoad<coop_mat8x8<f32, A>>(&y[group.x * 64u], 8u);
            let b = coopLoad<coop_mat8x8<f32, B>>(&y[group.x * 64u], 8u);
            coopStore(coopMultiplyAdd(a, b, coop_mat8x8<f32, C>()), &y[group.x * 64u], 8u);
        }";
    folder.write("a.wgsl", code);
    folder.cera("check a.wgsl", 0);
}

#[test]
fn a_comment_that_starts_with_a_type_names_no_register() {
    let folder = Folder::new();
    let code = "@group(0) @binding(0) var<storage, read_write> y: u32;
        @compute @workgroup_size(1) fn main() { y = 1u; }";
    for comment in ["U32 to F32 cast", "u8 and f32 in one word", "u16 from f16 bits"] {
        folder.write("a.wgsl", format!("// {comment}\n\n{code}"));
        folder.cera("check a.wgsl", 0);
    }
}
