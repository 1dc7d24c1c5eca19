//! A call clears an output unless the kernel is shown to write all of it. The interpreter, which
//! reports an unwritten element, judges each such claim.

use cera_compiler::internal::driver;
use cera_runtime::contract::Scope;
use cera_runtime::{Bound, Call, Kernel};

use crate::*;

const FLAT: &str = "ceil(r*c / 4)";
const ROW: &str = "for (var i = lane; i < c; i += 4u) { y[group.x * c + i] = 1u; }";
const SIZES: [[u32; 2]; 4] = [[1, 1], [2, 4], [3, 5], [5, 13]];

/// At how many of [`SIZES`] the kernel is claimed to overwrite `y [r][c]`.
fn claims(dispatch: &str, body: &str) -> usize {
    let text = format!(
        "// binding 0: y u32, write [r][c]\n// binding 1: x u32, read [1]\n\
         // binding 2: params (r, c)\n// Dispatch: {dispatch} workgroups of 4\n
         @group(0) @binding(0) var<storage, read_write> y: array<u32>;
         @group(0) @binding(1) var<storage, read> x: array<u32>;
         @group(0) @binding(2) var<uniform> p: vec2<u32>;
         @compute @workgroup_size(4) fn main(
             @builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u,
             @builtin(local_invocation_index) lane: u32, @builtin(num_workgroups) grid: vec3u,
         ) {{
             let r = p.x; let c = p.y; let data = x[0];
             {body} // cera: allow(coverage) some cases fall short
         }}"
    );
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fill.wgsl");
    std::fs::write(&path, text).unwrap();
    let checked = driver::open(&path, &Default::default()).unwrap_or_else(|it| panic!("{it}"));
    let (lists, gpu) = (driver::overwrites(&checked), Gpu::cpu().unwrap());
    let kernel = Kernel::new(driver::program(&checked).unwrap());
    let is_claimed = |&[r, c]: &[u32; 2]| {
        let (arguments, lens) = ([r, c].map(u32::to_le_bytes).concat(), [(r * c).into(), 1]);
        let scope = Scope::new(checked.contract(), &arguments, &lens);
        if !lists.iter().any(|(_, conditions)| scope.holds(conditions)) {
            return false;
        }
        let (mut y, x) = (gpu.zeros((r * c) as usize).unwrap(), gpu.zeros::<u32>(1).unwrap());
        gpu.launch(Call::new(&kernel, &arguments, &[Bound::output(&mut y), Bound::input(&x)]))
            .unwrap();
        assert!(!gpu.download(&y).unwrap().contains(&0u32), "{body} at {r} by {c}");
        true
    };
    SIZES.iter().filter(|size| is_claimed(size)).count()
}

#[test]
fn the_usual_forms_overwrite_their_output() {
    for (dispatch, body) in [
        (FLAT, "if id.x < r * c { y[id.x] = 1u; }"),
        (FLAT, "if id.x >= arrayLength(&y) { return; } y[id.x] = 1u;"),
        (FLAT, "let i = i32(id.x); if i < i32(r * c) { y[i] = 1u; }"),
        ("(ceil(c / 4), r)", "if id.x >= c || id.y >= r { return; } y[id.y * c + id.x] = 1u;"),
        ("(ceil(r / 4), c)", "if id.x < r { y[id.x * c + id.y] = 1u; }"),
        ("r*c", "if lane == 0u { y[group.x] = 1u; }"),
        ("r", ROW),
        ("2", "for (var i = id.x; i < r * c; i += 4u * grid.x) { y[i] = 1u; }"),
        ("ceil(r / 4)", "if id.x < r { for (var i = 0u; i < c; i++) { y[id.x * c + i] = 1u; } }"),
    ] {
        assert_eq!(claims(dispatch, body), SIZES.len(), "{body}");
    }
}

#[test]
fn a_gap_or_a_read_needs_a_clear() {
    for (dispatch, body, expected) in [
        (FLAT, "if id.x < r * c && data > 0u { y[id.x] = 1u; }", 0),
        (FLAT, "if id.x < r * c { y[id.x] += 1u; }", 0),
        (FLAT, "if id.x + 1u < r * c { y[id.x + 1u] = 1u; }", 0),
        (FLAT, "if id.x + 1u < r * c { y[id.x] = 1u; }", 0),
        (FLAT, "if id.x > 0u && id.x < r * c { y[id.x] = 1u; }", 0),
        (FLAT, "if 2u * id.x < r * c { y[2u * id.x] = 1u; }", 0),
        (FLAT, "if id.x < r * c && r > 2u { y[id.x] = 1u; }", 2),
        (FLAT, "if id.x < r * c && lane < 3u { y[id.x] = 1u; }", 0),
        ("2", "if id.x < r * c { y[id.x] = 1u; }", 2),
        ("1", "if lane == 0u { y[0] = 1u; }", 1),
        ("r - 1", ROW, 0),
        ("r", &ROW.replace("4u", "5u"), 0),
        ("r", &ROW.replace("{ y", "{ if data == 0u { break; } y"), 0),
    ] {
        assert_eq!(claims(dispatch, body), expected, "{body}");
    }
}
