//! The verdicts on races, barriers and coverage, and on what the header assumes.

use super::{Request, expect, report};
use crate::prove::{Property, Report, Verdict};

/// A kernel of workgroups of 64 around `body`, whose directives move into the header. It binds the
/// buffers that `body` names.
fn case(body: &str) -> String {
    const BUFFERS: [[&str; 3]; 6] = [
        ["x", "f32, read [n]", "read> x: array<f32>"],
        ["ids", "u32, read [n]", "read> ids: array<u32>"],
        ["y", "f32, write [n]", "read_write> y: array<f32>"],
        ["z", "f32, read-write [n]", "read_write> z: array<f32>"],
        ["grid", "f32, write [n][k]", "read_write> grid: array<f32>"],
        ["points", "vec2<f32>, write [n]", "read_write> points: array<vec2<f32>>"],
    ];
    let is_directive = |line: &&str| {
        ["Requires", "Dispatch", "Assumes", "Host"]
            .iter()
            .any(|it| line.starts_with(&format!("// {it}:")))
    };
    let (mut directives, code): (Vec<&str>, Vec<&str>) = body.lines().partition(is_directive);
    if !body.contains("// Dispatch:") {
        directives.push("// Dispatch: ceil(n / 64) workgroups");
    }
    let (mut header, mut declarations) = (String::new(), String::new());
    let used = BUFFERS.iter().filter(|[name, ..]| body.contains(&format!("{name}[")));
    for ([name, described, declared], index) in used.zip(1..) {
        header += &format!("//   binding {index}: {name} {described}\n");
        declarations += &format!("@group(0) @binding({index}) var<storage, {declared};\n");
    }
    format!(
        "//   binding 0: params (n, k)
{header}{}
struct Params {{ n: u32, k: u32 }}
@group(0) @binding(0) var<uniform> p: Params;
{declarations}var<workgroup> tile: array<f32, 128>;
var<workgroup> pair: array<array<f32, 64>, 2>;
var<workgroup> quads: array<vec4<f32>, 16>;
var<workgroup> counts: array<atomic<u32>, 4>;
var<workgroup> word: u32;
@compute @workgroup_size(64)
fn main(
    @builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32,
    @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
) {{
let i = id.x; let n = p.n; let k = p.k;
{}
}}",
        directives.join("\n"),
        code.join("\n"),
    )
}

fn suggested(body: &str) -> Report {
    report(&case(body), &Request { suggest: true, ..Request::default() })
}

#[test]
fn races() {
    expect(include_str!("cases/races.txt"), &Property::ALL, &case);
}

#[test]
fn barriers() {
    expect(include_str!("cases/barriers.txt"), &[Property::Barriers], &case);
}

#[test]
fn coverage() {
    expect(include_str!("cases/coverage.txt"), &Property::ALL, &case);
}

#[test]
fn assumptions() {
    expect(include_str!("cases/assumptions.txt"), &Property::ALL, &case);
}

#[test]
fn a_race_names_two_invocations_the_element_and_both_places() {
    let report = suggested("if i + 1u < n {\nlet v = z[i + 1u];\nz[i] = v; }");
    let (finding, example) = (&report.findings[0], report.counterexample().unwrap());
    let mut ids = [example.invocation.unwrap(), example.other_invocation.unwrap()];
    ids.sort();
    assert_eq!((ids, example.element.as_deref()), ([[0; 3], [1, 0, 0]], Some("z[1]")));
    assert!(finding.other_span.is_some_and(|other| other != finding.span));
}

#[test]
fn the_line_that_mends_is_suggested() {
    let cases = [
        (
            "// Dispatch: 2 workgroups\n// Requires: k <= 64\nif lane < n { tile[lane % 2u * k + lane / 2u] = 1.0; }",
            "Requires: n <= k",
        ),
        (
            "// Requires: n % 2 == 0\nif i >= n { return; } workgroupBarrier();",
            "Requires: n % 64 == 0",
        ),
        (
            "// Dispatch: ceil(n / 512) workgroups\nfor (var j = 0u; j < 4u; j++) { if 4u * i + j < n { y[4u * i + j] = 1.0; } }",
            "Dispatch: ceil(n / 256) workgroups",
        ),
        ("if i < n { y[i] = x[ids[i]]; }", "Assumes: ids < n"),
    ];
    for (body, line) in cases {
        let report = suggested(body);
        assert_eq!(report.suggestion.map(|it| it.to_string()).as_deref(), Some(line), "{body}");
    }
}

#[test]
fn an_unfenced_read_of_an_atomic_is_a_warning() {
    let warnings = |between: &str| {
        let body =
            format!("atomicAdd(&counts[lane % 4u], 1u); {between} let c = atomicLoad(&counts[0]);");
        let report = suggested(&body);
        assert_eq!(report.verdict(), Verdict::Proved);
        report.warnings.len()
    };
    assert_eq!([warnings(""), warnings("workgroupBarrier();")], [1, 0]);
}

#[test]
fn termination_says_whether_it_rests_on_an_assumption() {
    let rests = |step: &str| {
        let header = "// Assumes: ids > 0, ids < 9\n";
        let report = suggested(&format!(
            "{header}if i < n {{ for (var j = 0u; j < 99u; j += {step}) {{ z[i] += f32(ids[i]); }} }}"
        ));
        assert_eq!(report.verdict(), Verdict::Proved);
        report.assumed.contains(&Property::Termination)
    };
    assert_eq!([rests("ids[i]"), rests("1u")], [true, false]);
}

#[test]
fn texels_have_bounds_and_race() {
    let verdicts = |shape: &str, body: &str| {
        let text = format!(
            "//   binding 0: src  texture_2d<f32>, read {shape}
//   binding 1: dst  texture_storage_2d<rgba8unorm, write>, write [h][w]
// Host: w, h
// Dispatch: (ceil(w / 8), ceil(h / 8)) workgroups
@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var dst: texture_storage_2d<rgba8unorm, write>;
@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {{
    if any(id.xy >= textureDimensions(dst)) {{ return; }}
    {body}
}}"
        );
        let report = report(&text, &Request::default());
        [Property::Bounds, Property::Races, Property::Coverage].map(|it| report.verdict_on(it))
    };
    use Verdict::{Proved, Refuted, Unknown};
    let copy =
        |from: &str, to: &str| format!("textureStore(dst, {to}, textureLoad(src, {from}, 0));");
    assert_eq!(verdicts("[h][w]", &copy("id.xy", "id.xy")), [Proved; 3]);
    assert_eq!(verdicts("", &copy("id.xy", "id.xy")), [Unknown, Proved, Proved]);
    assert_eq!(
        verdicts("", &copy("min(id.xy, textureDimensions(src) - 1u)", "id.xy")),
        [Proved; 3]
    );
    assert_eq!(verdicts("[h][w]", &copy("id.yx", "id.xy")), [Refuted, Proved, Proved]);
    assert_eq!(verdicts("[h][w]", &copy("id.xy", "id.xy / 2u")), [Proved, Refuted, Proved]);
}

#[test]
fn an_allow_on_the_declaration_excuses_an_empty_dispatch() {
    let text = case("// Requires: n == 1\n// Dispatch: k workgroups\nif i == 0u { y[0] = 1.0; }");
    let allowed = "y: array<f32>; // cera: allow(coverage) with no work, it is never read";
    let report = report(&text.replace("y: array<f32>;", allowed), &Request::default());
    assert_eq!(report.verdict_on(Property::Coverage), Verdict::Allowed);
}

#[test]
fn tiles_of_vectors_with_an_arm_for_the_interior() {
    let text = include_str!("cases/flip_quads.wgsl");
    assert_eq!(report(text, &Request::default()).verdict(), Verdict::Proved);
    let verdict = |old: &str, new: &str, property| {
        let request = Request { properties: vec![property], ..Request::default() };
        report(&text.replace(old, new), &request).verdict_on(property)
    };
    assert_ne!(verdict("Dispatch: 1260", "Dispatch: 1259", Property::Coverage), Verdict::Proved);
    assert_ne!(verdict("start.x <= 269u", "start.x <= 288u", Property::Races), Verdict::Proved);
}
