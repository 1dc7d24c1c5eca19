//! The verdict on each kind of index, division and loop.

use std::path::Path;

use super::{Request, compile, kernels, report};
use crate::prove::{Property, Verdict, locate, prove};

/// A kernel with the directives `header`, in which `i` is the invocation and `n` and `k` are params.
fn case(header: &str, body: &str) -> String {
    format!(
        "//   binding 0: x       f32, read   [n]
//   binding 1: y       f32, write  [n]
//   binding 2: table   u32, read   [n]
//   binding 3: params  (n, k, s)
//
// {header}
// Dispatch: ceil(n / 64) workgroups of 64
struct Params {{ n: u32, k: u32, s: i32 }}
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<storage, read> table: array<u32>;
@group(0) @binding(3) var<uniform> p: Params;
override SHIFT: u32 = 0u;
var<workgroup> tile: array<f32, 64>;
var<private> cursor: u32;
const OFFSETS = array(vec2(0u, 1u), vec2(2u), vec2(3u, 5u));
fn advance() {{ cursor += 1u; }}
fn bump(at: ptr<function, u32>) {{ *at += 1u; }}
fn find(n: u32) -> u32 {{ for (var j = 0u; j < n; j++) {{ if x[j] > 0.0 {{ return j; }} }} return 0u; }}
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {{
    let i = id.x; let n = p.n; let k = p.k; let s = p.s; var v = x[0] + f32(table[0]);
    if i >= n {{ return; }}
    {body}
    y[i] = v;
}}"
    )
}

/// Checks the bounds, divisions and loops of each paragraph of `cases`, as the body of a [`case`].
fn expect(cases: &str) {
    super::expect(cases, &Property::ALL[..3], &|body| case("", body));
}

#[test]
fn floats_bound_the_integers_made_of_them() {
    expect(include_str!("cases/floats.txt"));
}

#[test]
fn the_header_speaks_of_bits_floats_and_lengths() {
    super::expect(include_str!("cases/bits.txt"), &Property::ALL[..3], &|paragraph| {
        let (header, body) = paragraph.split_once("\n// expect").unwrap();
        let header = header.rsplit("// ").next().unwrap();
        let text = case(header, body.split_once('\n').unwrap().1);
        text.replace("(n, k, s)", "(n, k, s, f)").replace("s: i32 }", "s: i32, f: f32 }")
    });
}

#[test]
fn indices() {
    expect(include_str!("cases/indices.txt"));
}

#[test]
fn arithmetic_wraps() {
    expect(include_str!("cases/wrapping.txt"));
}

#[test]
fn data_that_the_header_is_silent_on_is_no_counterexample() {
    expect(include_str!("cases/data.txt"));
}

#[test]
fn divisions() {
    expect(include_str!("cases/divisions.txt"));
}

#[test]
fn loops() {
    expect(include_str!("cases/loops.txt"));
}

#[test]
fn termination_does_not_lean_on_bounds() {
    expect(include_str!("cases/strays.txt"));
}

#[test]
fn jumps_pass_their_values() {
    expect(include_str!("cases/jumps.txt"));
}

#[test]
fn arrays_and_tables_are_followed() {
    expect(include_str!("cases/arrays.txt"));
}

#[test]
fn whole_kernels_are_proved() {
    for entry in kernels().read_dir().unwrap() {
        let path = entry.unwrap().path();
        if cfg!(not(feature = "glsl")) && path.extension().is_some_and(|it| it == "comp") {
            continue;
        }
        let kernel = compile(&path, &std::fs::read_to_string(&path).unwrap()).unwrap();
        let report = prove(&kernel, &Request::default()).unwrap();
        assert_eq!(report.verdict(), Verdict::Proved, "{}: {report:#?}", path.display());
    }
}

#[test]
fn a_missing_condition_is_shown_and_suggested() {
    let text =
        include_str!("kernels/grouped_conv.wgsl").replace("Requires: c_out % groups == 0", "");
    let report = report(&text, &Request { suggest: true, ..Request::default() });
    let finding = &report.findings[0];
    let kernel = compile(Path::new("case.wgsl"), &text).unwrap();
    assert!(
        locate(&kernel, finding)[0].clone().unwrap().text().starts_with("signal["),
        "{finding:?}"
    );
    assert!(finding.reason.starts_with("with c_in=2, c_out=3, t_in=1,"), "{}", finding.reason);
    assert!(
        finding.reason.ends_with("groups=2, invocation 2 reads signal[2] of 2"),
        "{}",
        finding.reason
    );
    assert_eq!(report.suggestion.unwrap().to_string(), "Requires: c_out % groups == 0");
}

#[test]
fn a_buffer_with_no_length_is_unknown() {
    let text = case("", "v = x[i];").replace("x       f32, read   [n]", "x f32, read");
    let unstated = report(&text, &Request::default());
    assert_eq!(unstated.findings[0].reason, "the header states no length for x");
    assert_eq!(unstated.verdict(), Verdict::Unknown);
    let stated = text.replace("// Dispatch", "// Requires: len(x) >= n\n// Dispatch");
    assert_eq!(report(&stated, &Request::default()).verdict(), Verdict::Proved);
}

#[test]
fn limits_name_what_the_proof_needs() {
    let text = case("", "v = f32(i / k) + f32(s);");
    let pinned = report(&text, &Request { pinned: vec![("k".into(), 3)], ..Request::default() });
    assert_eq!(pinned.verdict(), Verdict::Proved);
    let limits: Vec<String> = pinned.limits.iter().map(ToString::to_string).collect();
    assert_eq!(limits[..3], ["n < 2147483648", "k == 3", "len(x) < 2147483648"]);
}

#[test]
fn a_header_that_allows_no_launch_proves_nothing() {
    for header in ["Requires: k > 3, k < 2", "Requires: n > 5000000000"] {
        let report = report(&case(header, "v = x[i + 1u];"), &Request::default());
        assert_eq!(report.verdict_on(Property::Termination), Verdict::Unknown, "{header}");
    }
}

#[test]
fn limits_spare_each_value_that_the_header_names() {
    let unguarded = "v = x[k];";
    for (header, body) in [
        ("Requires: k < n || k == 4294967295", unguarded),
        ("Requires: k < n || k >= 0xfffffff0", unguarded),
        ("Requires: k % 4 == 0, k < n || k > 4294967000", unguarded),
        ("Requires: k < n || k / 65536 == 65535", unguarded),
        ("Where: NONE = 4294967295\n// Requires: k < n || k == NONE", unguarded),
        ("Host: at\n// Requires: at < n || at == 4294967295, k == at", unguarded),
        ("Requires: s == 0 || s == -2147483648", "v = x[abs(s)];"),
        ("Requires: n > 3000000000", "v = x[i + 1u];"),
        ("Requires: k <= 4000000000", "if i32(k) < i32(n) { v = x[k]; }"),
    ] {
        let report = report(&case(header, body), &Request::default());
        assert_eq!(report.verdict_on(Property::Bounds), Verdict::Refuted, "{header}");
    }
    let guarded = case("Requires: k < n || k == 4294967295", "if k != 0xffffffffu { v = x[k]; }");
    let report = report(&guarded, &Request::default());
    assert_eq!(report.verdict(), Verdict::Proved);
    let limited: Vec<&str> = report.limits.iter().flat_map(|limit| limit.symbols()).collect();
    assert!(limited.contains(&"n") && !limited.contains(&"k"), "{limited:?}");
}

#[test]
fn what_the_code_computes_for_the_header_has_the_codes_arithmetic() {
    let verdict = |shape: &str, declarations: &str, size: &str| {
        let text = format!(
            "// binding 0: y u32, write [{shape}]\n// Dispatch: 1 workgroup\n{declarations}
             @group(0) @binding(0) var<storage, read_write> y: array<u32>;
             @compute @workgroup_size({size})
             fn main(@builtin(local_invocation_index) i: u32) {{ y[i] = 1u; }}"
        );
        report(&text, &Request::default()).verdict()
    };
    let (signed, unsigned) = ("override A: i32;", "override A: u32; override B: u32;");
    assert_eq!(verdict("8 + A/2", signed, "8 + A/2"), Verdict::Refuted);
    assert_eq!(verdict("8 + trunc(A/2)", signed, "8 + A/2"), Verdict::Proved);
    assert_eq!(verdict("8 - A % 4", signed, "8 - A % 4"), Verdict::Refuted);
    assert_eq!(verdict("min(A - 1, 8) + 2", unsigned, "min(A - 1u, 8u) + 2u"), Verdict::Refuted);
    assert_eq!(verdict("A*B", unsigned, "A * B"), Verdict::Proved);
    assert_eq!(verdict("N", &format!("{unsigned} override N = A * B;"), "A, B"), Verdict::Proved);
}

#[test]
fn a_hash_takes_little_of_the_budget() {
    let hash = "h = vec2(h.x + h.y, ((h.y << 7u) | (h.y >> 25u)) ^ (h.x * 40503u));".repeat(20);
    for (budget, end, expected) in [
        (0.001, "v = f32(h.x);", Verdict::Proved),
        (0.001, "var odd = 0u; if h.x % 2u == 1u { odd++; } v = f32(odd);", Verdict::Proved),
        (0.02, "v = x[h.x % n] + tile[h.y & 63u];", Verdict::Proved),
        (0.02, "v = x[h.x];", Verdict::Refuted),
    ] {
        let text = case("", &format!("var h = vec2(i, k); {hash} {end}"));
        let report = report(&text, &Request { budget: Some(budget), ..Request::default() });
        assert_eq!(report.verdict(), expected, "{end}: {report:?}");
    }
}

#[test]
fn a_spent_budget_is_named_and_its_progress_is_told() {
    let (sender, receiver) = std::sync::mpsc::channel();
    let request = Request { budget: Some(1e-5), progress: Some(sender), ..Request::default() };
    let report = report(include_str!("kernels/grouped_conv.wgsl"), &request);
    assert_eq!(report.verdict(), Verdict::Unknown);
    assert!(report.findings[0].reason.contains("budget"), "{report:?}");
    let told: Vec<Option<u8>> = receiver.try_iter().map(|it| it.percent).collect();
    assert!(told.starts_with(&[Some(0)]) && told.ends_with(&[Some(100), None]), "{told:?}");
}
