//! What the passes find out about a kernel, and the cooperative matrices that they refuse.

use cera_compiler::Selection;
use cera_compiler::internal::driver;
use cera_contract::{MatrixUse, Program, Scalar};

const START: &str = "enable wgpu_cooperative_matrix;
@group(0) @binding(0) var<storage, read> a: array<u32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
var<workgroup> passed: u32;
var<workgroup> few: array<f32, 4>;
var<workgroup> one: vec4<f32>;
fn bound(i: u32) -> u32 { if a[i] > 3u { return 9u; } return 2u; }
fn fetch(into: ptr<function, u32>) { *into = a[0]; }
@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {
    c[0] = b[0] + f32(a[i]);
";

/// The program of a kernel that ends in `code`, which starts on line 12.
fn program(code: &str) -> Result<Program, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("k.wgsl");
    std::fs::write(&path, format!("{START}{code}\n}}")).unwrap();
    let kernel = driver::open(&path, &Selection::default()).map_err(|errors| errors.to_string())?;
    driver::program(&kernel).map_err(|error| error.render(false))
}

#[test]
fn the_data_that_steer_loops() {
    let count = |to: &str| format!("for (var j = 0u; j < {to}; j++) {{ c[j] += b[j]; }}");
    for (code, bindings, floats) in [
        ("if b[i] > 0.0 { c[a[i]] = 1.0; }".to_owned(), "", false),
        (count("arrayLength(&b)"), "", false),
        (count("9u") + "if b[i] > 0.0 { c[i] = 0.0; }", "", false),
        ("for (var j = 0; j < 9; j++) { if b[j] > c[i] { c[i] = b[j]; } }".to_owned(), "", false),
        (count("a[i]"), "a", false),
        (count("bound(i)"), "a", false),
        (format!("var n = 0u; fetch(&n); {}", count("n")), "a", false),
        (format!("passed = a[1]; {}", count("workgroupUniformLoad(&passed)")), "a", false),
        (format!("var n = 1u; if b[i] > 0.0 {{ n = 99u; }} {}", count("n")), "b", true),
        (format!("if a[i] == 0u {{ return; }} {}", count("9u")), "a", false),
        ("loop { if b[i] > 0.5 { return; } }".to_owned(), "b", true),
        ("while c[i] < 9.0 { c[i] += 1.0; }".to_owned(), "a b c", true),
    ] {
        let steering = program(&code).unwrap().steering;
        let found = (steering.bindings.join(" "), steering.floats);
        assert_eq!(found, (bindings.to_owned(), floats), "{code}");
    }
}

#[test]
fn the_matrices_that_a_device_must_have() {
    let code = "let l = coopLoad<coop_mat8x8<f32, A>>(&b[0]);
        let r = coopLoad<coop_mat8x8<f32, B>>(&b[64]);
        coopStore(coopMultiplyAdd(l, r, coopLoad<coop_mat8x8<f32, C>>(&c[0])), &c[i / 8u]);";
    let (side, float) = (Some(8), Some(Scalar::F32));
    let product = MatrixUse { m: side, n: side, k: side, inputs: float, sums: float };
    let left = MatrixUse { n: None, sums: None, ..product };
    let matrices = program(code).unwrap().matrices;
    assert!(matrices.len() == 4 && matrices.contains(&product) && matrices.contains(&left));
}

#[test]
fn a_tile_that_cannot_be_bounded_is_refused_at_its_line() {
    for (arguments, reason) in [
        ("&few[0]", "has lines of 8 elements, but its array has only 4"),
        ("&one", "must start at an element of an array"),
        ("&own[0]", "in a storage buffer or in workgroup memory"),
        ("&b[0], 8.0", "needs a stride that is an integer"),
    ] {
        let load = format!("coopLoad<coop_mat8x8<f32, C>>({arguments})");
        let code = format!("var own: array<f32, 64>; let m = {load};\ncoopStore(m, &c[0]);");
        let error = program(&code).unwrap_err();
        assert!(error.contains(reason) && error.contains("k.wgsl:12:"), "{error}");
    }
}
