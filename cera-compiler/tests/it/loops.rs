//! The conditions under which loops end, found with no solver.

use std::path::Path;

use cera_compiler::internal::driver;
use cera_compiler::{Selection, build};

use crate::front::Tree;

const PREAMBLE: &str = "\
// binding 0: data    u32, read-write  [n]
// binding 1: params  (n, step, _, _)
// Dispatch: ceil(n / 64) workgroups of 64

@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@group(0) @binding(1) var<uniform> params: vec4<u32>;
var<private> cursor: u32;
fn rewind() { cursor = 0u; }
fn lower(at: ptr<function, u32>) { *at -= 1u; }
fn raise(at: ptr<function, u32>) { *at += 1u; }
fn spin(until: u32) { while data[0] != until {} }

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>) {
    let n = params.x;
    let step = params.y;
    data[0] = n + step;
";

fn conditions(body: &str) -> Option<Vec<cera_compiler::internal::contract::Expr>> {
    let tree = Tree::new(&[("loop.wgsl", &format!("{PREAMBLE}{body}\n}}"))]);
    let kernel = driver::open(&tree.path("loop.wgsl"), &Selection::default())
        .unwrap_or_else(|errors| panic!("{errors}"));
    driver::loops_end_if(&kernel).pop()
}

fn ends(body: &str, n: u32, step: u32) -> bool {
    let symbols = [("n", n.into()), ("step", step.into())];
    conditions(body)
        .is_some_and(|all| all.iter().all(|condition| condition.eval_with(&symbols) == Ok(1)))
}

#[test]
fn ordinary_loops_end_in_every_launch() {
    for body in [
        "",
        "for (var i = 0u; i < n; i++) {}",
        "for (var i = 0u; i < data[i]; i++) {}",
        "for (var i = n; i > 0u; i--) {}",
        "for (var i = i32(n); i >= 0; i -= 3) {}",
        "for (var i = 0u; i <= id.x; i++) {}",
        "for (var i = 0u; i < n && data[i] > 0u; i++) {}",
        "for (var i = 0u; i < min(n, 1000u); i += 64u) {}",
        "for (var half = n; half > 0u; half >>= 1u) {}",
        "for (var rest = n; rest != 0u; rest /= 10u) {}",
        "for (var span = 1u; span < 64u; span *= 2u) {}",
        "var half = 128u; loop { if half == 1u { break; } half >>= 1u; }",
        "var i = 0u; while i < n { if data[i] == 0u { i++; continue; } i++; }",
        "var i = 0u; while i < n { raise(&i); }",
        "for (var i = 0u; i < n; i++) { for (var j = i; j < n; j++) { switch j { case 1u: { break; } default: {} } } }",
        "loop { if data[0] > 0u { return; } break; }",
        "var at = vec2(0u); while at.x < n { at += vec2(1u, 7u); }",
        "var i = 0u; while i < n { switch data[i] { case 1u: { i++; } default: { raise(&i); } } }",
    ] {
        assert_eq!(conditions(body), Some(Vec::new()), "{body}");
    }
}

#[test]
fn a_loop_that_can_wrap_or_stand_still_ends_only_within_limits() {
    const MAX: u32 = u32::MAX;
    for (body, fine, endless) in [
        ("for (var i = 0u; i < n; i += 256u) {}", (MAX - 255, 0), (MAX - 254, 0)),
        ("for (var i = 0u; i <= n; i++) {}", (MAX - 1, 0), (MAX, 0)),
        ("for (var i = 0u; i <= n - 1u; i++) {}", (1, 0), (0, 0)),
        ("for (var i = 0u; i < n; i += step) {}", (9, 1), (9, 0)),
        ("for (var i = 0u; i < n * step; i += 4u) {}", (1 << 15, 1 << 16), (MAX / 3, 3)),
        ("for (var i = 0u; i + 4u <= n; i += 4u) {}", (1000, 0), (MAX, 0)),
        ("for (var i = id.x; i < n; i += grid.x * 64u) {}", (1 << 30, 0), (MAX - 63, 0)),
        ("var i = 0u; loop { continuing { i += 2u; break if i >= n; } }", (1000, 0), (MAX, 0)),
        ("for (var span = step; span < n; span <<= 1u) {}", (1 << 31, 1), (9, 0)),
        ("for (var span = 1u; span < n; span <<= 1u) {}", (1 << 31, 1), ((1 << 31) + 1, 1)),
        ("for (var i = 0; i < i32(n); i += 2) {}", (1000, 0), (i32::MAX as u32, 0)),
    ] {
        assert!(ends(body, fine.0, fine.1), "{body} with {fine:?}: {:?}", conditions(body));
        assert!(!ends(body, endless.0, endless.1), "{body} with {endless:?}");
    }
}

#[test]
fn a_bound_that_is_clamped_in_a_branch_is_followed() {
    let body = "if id.x >= n * step || id.x >= n * 2u || id.x >= step * 4096u { return; }
                var last = id.x / step;
                if last >= n { last = n - 1u; }
                for (var i = 0u; i <= last; i++) {}";
    assert!(ends(body, 1000, 3), "{:?}", conditions(body));
}

#[test]
fn a_loop_that_may_not_end_is_never_claimed() {
    for body in [
        "while data[0] > 0u {}",
        "spin(n);",
        "for (var i = 0u; i < n; i += data[i]) {}",
        "for (var i = 0u; i <= data[0]; i++) {}",
        "for (var i = 0u; i < data[0]; i += 2u) {}",
        "for (var i = n; i >= 0u; i--) {}",
        "for (var i = n; i > 0u; i -= 2u) {}",
        "for (var i = 0u; i != n; i += 2u) {}",
        "for (var i = 0u; i < n || data[0] > 0u; i++) {}",
        "for (var i = 0u; i < n; i++) { if data[i] > 0u { i = 0u; } }",
        "for (var i = 0u; i < n; i++) { lower(&i); }",
        "for (var i = 0u; i < n; i++) { for (var j = 0u; j < 1u; j++) { i--; } }",
        "for (cursor = 0u; cursor < n; cursor++) { rewind(); }",
        "var i = 0u; while i < n { if data[i] == 0u { continue; } i++; }",
        "var i = 1u; while i < n { if data[i] == 0u { i--; } else { i++; } }",
        "var i = 0u; loop { switch i { case 3u: { break; } default: {} } i++; }",
        "var half = step; loop { if half == 1u { break; } half >>= 1u; }",
        "for (var i = -1; i != 0; i >>= 1u) {}",
        "var i = 0u; let stale = i < n; while stale { i++; }",
        "var at = vec2(0u); while at.x < n { at.x++; at = vec2(0u); }",
        "var at = vec2(0u); while at.x < n { at.x++; at[data[0]] = 0u; }",
        "var i = 0u; while i < n { switch data[i] { case 1u, 2u: {} default: { i++; } } }",
        "var a = 0u; var b = 1u; while a < n + 1u { let old = a; a = b - 1u; b = old + 1u; }",
        "var i = 0u; loop { if data[i] > 0u { continue; } i++; continuing { break if i > n; } }",
        "for (var x = 0.0; x < f32(n); x += 1.0) {}",
    ] {
        for (n, step) in [(1, 0), (7, 0), (7, 3), (1000, 1)] {
            assert!(!ends(body, n, step), "{body}: {:?}", conditions(body));
        }
    }
}

#[test]
fn a_kernel_that_does_not_lift_compiles_and_claims_nothing_of_its_loops() {
    let calls = (1..=40).map(|n| format!("fn f{n}() {{ f{0}(); f{0}(); }}\n", n - 1));
    let calls = format!("fn f0() {{ cursor++; }}\n{}", calls.collect::<String>());
    for (body, lists, steers) in [("", 1, 0), ("for (var i = 0u; i < n; i++) {}", 0, 1)] {
        let tree = Tree::new(&[("loop.wgsl", &format!("{PREAMBLE}{body} f40();\n}}\n{calls}"))]);
        let kernel = driver::open(&tree.path("loop.wgsl"), &Default::default()).unwrap();
        assert!(driver::middle_ir(&kernel).unwrap_err().to_string().contains("too large"));
        assert_eq!(driver::loops_end_if(&kernel).len(), lists);
        assert_eq!(driver::program(&kernel).unwrap().steering.bindings.len(), steers);
    }
}

/// Slang and GLSL give loops other shapes than WGSL does.
#[test]
fn our_own_kernels_have_a_fast_path() {
    let shaders = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("shaders");
    let mut options = Selection::default();
    options.front.use_generated = true;
    let core = [
        "conv2d_direct",
        "mel_project",
        "layernorm_batch",
        "overlap_add",
        "argmax_f32",
        "power_spectrum",
    ];
    let is_core = |path: &std::path::PathBuf| {
        core.iter().any(|name| path.with_extension("") == shaders.join(name))
    };
    let paths: Vec<_> = build::sources(&shaders).unwrap().into_iter().filter(is_core).collect();
    assert_eq!(paths.len(), core.len());
    for path in paths {
        let kernel = driver::open(&path, &options).unwrap_or_else(|errors| panic!("{errors}"));
        assert!(!driver::loops_end_if(&kernel).is_empty(), "{}", path.display());
    }
}

#[cfg(feature = "prove")]
#[test]
fn a_stored_proof_covers_a_loop_that_only_the_solver_understands() {
    let body =
        "var lo = 0u; var hi = n; while lo < hi { if data[lo] > 0u { lo++; } else { hi--; } }";
    let tree = Tree::new(&[("loop.wgsl", &format!("{PREAMBLE}{body}\n}}"))]);
    let claims = || {
        driver::loops_end_if(&driver::open(&tree.path("loop.wgsl"), &Selection::default()).unwrap())
    };
    assert!(claims().is_empty());
    build::build(&tree.path(""), &build::Options::default());
    assert_eq!(claims().len(), 1);
    tree.write("loop.wgsl", tree.read("loop.wgsl").replace("hi--", "hi++"));
    assert!(claims().is_empty());
}
