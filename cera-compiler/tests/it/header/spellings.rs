//! One line of a header at a time, and the value that it must give.

use cera_compiler::internal::check::CheckResult;
use cera_compiler::internal::contract::Contract;

use super::checked;

pub const CODE: &str = "
const TILE = 64u;
@group(0) @binding(0) var<storage, read_write> out: array<f32>;
@group(0) @binding(1) var<storage, read> words: array<u32, 4>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    out[id.x] = f32(words[0] + words[1]) * bitcast<f32>(words[2]);
}";

pub fn with(out: &str, params: &str, rest: &str) -> CheckResult {
    let header = format!("  {out}\n  binding 1: {params}\n\n{rest}");
    checked(&(header.lines().map(|line| format!("// {line}\n")).collect::<String>() + CODE))
}

/// Compares what `read` makes of each text with what it should. `error` stands for any error.
pub fn table(
    cases: &[(&str, &str)],
    read: impl Fn(&str) -> CheckResult,
    show: impl Fn(&Contract) -> String,
) {
    let wrong = cases.iter().filter_map(|&(text, wanted)| {
        let checked = read(text);
        let got = checked
            .contract
            .as_ref()
            .filter(|_| !checked.diagnostics.has_errors())
            .map_or("error".to_owned(), &show);
        let first = checked.diagnostics.first().map_or("", |finding| &finding.message);
        (got != wanted).then(|| format!("{text:?} gives {got:?}, not {wanted:?}: {first}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

pub const OUT: &str = "binding 0: out f32, write [p][q]";
pub const PARAMS: &str = "params (p, q, gain_bits)";

pub fn shape(contract: &Contract) -> String {
    contract.bindings[0].shape().map_or("none".to_owned(), ToString::to_string)
}

pub fn dispatch(contract: &Contract) -> String {
    contract.dispatch.as_ref().map_or("none".to_owned(), |[x, y, z]| format!("{x}, {y}, {z}"))
}

pub fn requires(contract: &Contract) -> String {
    contract.requires.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}

#[test]
fn shapes() {
    let cases = [
        ("[2*p-1][q*p]", "[2*p - 1][q*p]"),
        ("`[p x q]` row-major", "[p*q]"),
        ("[pxq]", "[p*q]"),
        ("[p, q]", "[p][q]"),
        ("[p] × [q]", "[p][q]"),
        ("[p] - the result", "[p]"),
        ("[p] per-row sums", "[p]"),
        ("(p)", "[p]"),
        ("(p) - the result", "[p]"),
        ("(p elements)", "[p]"),
        ("(p · 2·q)", "[p][2][q]"),
        ("(p × q, in rows)", "[p][q]"),
        ("(p + 1) * q floats", "[p + 1][q]"),
        (", the result, length p", "[p]"),
        (", in place (rows*q)", "[rows][q]"),
        (", in place [p][q], in [0, 1]", "[p][q]"),
        ("len >= p + 1; the rest is kept", "len >= p + 1"),
        ("(at least p floats)", "len >= p"),
        ("[lo | hi]", "none"),
        ("[re, im] pairs", "none"),
        ("(stride = words.z)", "none"),
        ("(stride: p)", "none"),
        (", stores to out[0]", "none"),
        ("(every lane joined)", "none"),
        ("(optional)", "none"),
        ("(in-place)", "none"),
        ("(out * gain)", "none"),
        ("(p*q bytes)", "none"),
        (", rows of p floats", "none"),
        (", p floats per row", "none"),
        (", q/2 values, or a dummy when off", "none"),
        ("[p] or [q]", "error"),
        ("[p *]", "error"),
        ("[p", "error"),
        ("[gain]", "error"),
        ("len >=", "error"),
    ];
    let read = |text: &str| with(&format!("binding 0: out f32, write {text}"), PARAMS, "");
    table(&cases, read, shape);
}

#[test]
fn bindings() {
    let cases = [
        ("binding 0: y f32, write", "y write"),
        ("binding 0: y", "y read-write"),
        ("- Binding(0) - y: float[p], write-only", "y write"),
        ("@group(0) @binding(0) y: array<f32> p floats (rw)", "y read-write"),
        ("set 0, binding 0: y RWStructuredBuffer<float> [p] write", "y write"),
        ("u0: y f32|f16, [p]", "y read-write"),
        ("binding 0: y f32, read back by the host", "y read-write"),
        ("t0: y f32", "error"),
        ("binding 0: y flaot, write", "error"),
        ("binding 0: the result", "error"),
    ];
    table(
        &cases,
        |text| with(text, PARAMS, ""),
        |contract| format!("{} {}", contract.bindings[0].name, contract.bindings[0].access),
    );
}

#[test]
fn params() {
    let cases = [
        ("params (p, q, gain, unused)", "p q gain:f32"),
        ("params (p, q, bitcast<u32>(gain), 0)", "p q gain:f32"),
        ("params: array<u32, 4> — x=p, y=q, z=gain_bits", "p q gain:f32"),
        ("params\n    .x = p (rows)\n    .y = q\n    params.z = asuint(gain)", "p q gain:f32"),
        ("params: array<u32,4> (p, q,\n gain_bits, 0): some prose", "p q gain:f32"),
        ("params: array<u32, 4>\n ( p, q, gain_bits ) — prose (more)", "p q gain:f32"),
        ("params (p, q), (gain_bits, _pad1)", "p q gain:f32"),
        ("params v[0] = p\n    v[1] = q\n    v[2] = gain_bits", "p q gain:f32"),
        ("params u32, read (p: u32, q: u32, gain: f32)", "p q gain:f32"),
        ("params u32[4] (p, q, gain (f32 bits), pad)", "p q gain:f32"),
        ("sizes (p, q, pad_gain, left_pad)", "p q pad_gain:f32 left_pad"),
        ("params (p, q)", "error"),
        ("params (p, q, gain, _, _)", "error"),
        ("params (p, 0, gain)", "error"),
        ("params (p, q, ...)", "error"),
    ];
    table(
        &cases,
        |text| with(OUT, text, ""),
        |contract| {
            let fields = contract
                .param_fields()
                .iter()
                .map(|field| format!("{}:{}", field.name, field.ty).replace(":u32", ""));
            fields.collect::<Vec<_>>().join(" ")
        },
    );
}

#[test]
fn dispatches() {
    let cases = [
        ("Dispatch: (p, q, 1) workgroups of 64 threads.", "p, q, 1"),
        ("Dispatch: dispatch_workgroups(p, q, 1)", "p, q, 1"),
        ("Dispatch: (tiles, q, 1) where tiles = ceil(p / 64)", "ceil(p / 64), q, 1"),
        ("Dispatch `ceil(p / 64)` workgroups of 64 threads.", "ceil(p / 64), 1, 1"),
        ("Dispatch: one workgroup of 64 per row.", "error"),
        ("Dispatch: (p, q) threadgroups x 64 threads (2 subgroups).", "p, q, 1"),
        ("Dispatch: `p` threadgroups of 64, one per row.", "p, 1, 1"),
        (
            "Dispatch: one thread per (row, cell), ceil(p·q / 64)\nworkgroups of TILE.",
            "ceil(p*q / 64), 1, 1",
        ),
        ("Dispatch: one workgroup per row (p workgroups)", "p, 1, 1"),
        ("Dispatch: one workgroup per row, (p, 1, 1).", "p, 1, 1"),
        ("Dispatch: p × q workgroups", "p*q, 1, 1"),
        ("Dispatch: p * (q + 1)", "p*(q + 1), 1, 1"),
        ("Dispatch: (p + 63) / 64 workgroups", "(p + 63) / 64, 1, 1"),
        ("Dispatch: p.div_ceil(64) workgroups", "ceil(p / 64), 1, 1"),
        ("Dispatch: (ceil(max(p, q)/2 / 64), 1, 1) x 64.", "ceil(max(p, q) / 2 / 64), 1, 1"),
        ("Dispatch: p*q threads", "ceil(p*q / 64), 1, 1"),
        ("Dispatch:\n  p workgroups", "p, 1, 1"),
        ("Four rows each. Dispatch: ceil(p/4) × 64.", "ceil(p / 4), 1, 1"),
        (
            "Dispatch: 2-D grid (ceil(p/8) folded over x and y) for tall inputs",
            "min(ceil(p / 8), 65535), ceil(ceil(p / 8) / 65535), 1",
        ),
        (
            "Dispatch: (p.min(65535), p.div_ceil(65535), 1), folded",
            "min(p, 65535), ceil(p / 65535), 1",
        ),
        ("Single workgroup of 64, striding over p.", "1, 1, 1"),
        ("Dispatch (metal): q groups\nDispatch (wgsl): p groups", "p, 1, 1"),
        ("One workgroup of 64 per row.", "none"),
        ("Dispatch order does not matter.", "none"),
        ("All is done in one ✅\ndispatch: nothing else is fast.", "none"),
        ("Dispatch: by the caller", "none"),
        ("Dispatch: one workgroup per row", "error"),
        ("Dispatch: lots of workgroups", "error"),
        ("Dispatch: p, q, 1", "p, q, 1"),
        ("Dispatch: p, q", "error"),
        ("Dispatch: (p, q, 1, 1)", "error"),
        ("Dispatch: (p, q", "error"),
        ("Dispatch: p + workgroups of 64", "error"),
        ("Dispatch: sqrt(p) workgroups", "error"),
        ("Dispatch: 2 p workgroups", "error"),
        ("Dispatch: ceil(p / 64 workgroups", "error"),
        ("Dispatch: p workgroups of 32", "error"),
        ("Dispatch: ceil(p/4) × 32", "error"),
        ("Dispatch: p workgroups\nDispatch: q workgroups", "error"),
    ];
    table(&cases, |text| with(OUT, PARAMS, text), dispatch);
}

#[test]
fn conditions() {
    let cases = [
        ("Requires: p > 0, q % 2 == 0.", "p > 0; q % 2 == 0"),
        ("Requires: p > 0 and q ≤ TILE (the shared array)", "p > 0; q <= TILE"),
        ("Requires: p > 0,\nq > 0", "p > 0; q > 0"),
        ("Requires:\n  - p > 0\n  - q > 0", "p > 0; q > 0"),
        ("Requires that p is even.", ""),
        ("Requires: p", "error"),
        ("Requires: p > 0 if q is odd", "error"),
    ];
    table(&cases, |text| with(OUT, PARAMS, text), requires);
}

#[test]
fn limits_are_stated() {
    let lines = |count: usize, line: &dyn Fn(usize) -> String| {
        (0..count).map(line).collect::<Vec<_>>().join("\n")
    };
    let cases = [
        (lines(300, &|i| format!("Where: a{i} = 1")), "more than 256 definitions"),
        (
            lines(100, &|i| format!("Where: a{i} = a{}", i + 1)),
            "more than 64 definitions that each use the next",
        ),
        (lines(300, &|i| format!("binding {}: b{i} f32", i + 2)), "more than 256 bindings"),
        (lines(600, &|_| "Requires: p > 0".to_owned()), "more than 512 directives"),
        (
            format!("Requires: {}p > 0", "p > 0, ".repeat(2000)),
            "more than 4096 bytes in a directive",
        ),
        ("prose\n".repeat(40_000), "more than 262144 bytes in a header"),
    ];
    for (text, message) in cases {
        let findings = with(OUT, PARAMS, &text).diagnostics;
        assert!(
            findings.iter().any(|finding| finding.message.starts_with(message)),
            "no \"{message}\""
        );
    }
}

#[test]
fn bits_floats_and_lengths() {
    let cases = [
        ("Requires: is_pow2(p), p & q - 1 == 0", "is_pow2(p); (p & (q - 1)) == 0"),
        ("Requires: p <= 1 << q, p >> 2 > 0", "p <= 1 << q; p / 4 > 0"),
        ("Requires: 0 <= gain < 0.5f, gain != 1e-3.", "0 <= gain && gain < 0.5; gain != 0.001"),
        ("Where: all = len(out)\nRequires: all > 0", "all > 0"),
        ("Constraints: gain > 0", ""),
        ("Requires: p > 0 & q > 0", "error"),
        ("Requires: (p > 0) & (q > 0)", "error"),
        ("Requires: p < 0.5", "error"),
        ("Requires: gain < p", "error"),
        ("Requires: 2*gain < 1", "error"),
        ("Requires: is_pow2(gain)", "error"),
        ("Where: on = gain > 0", "error"),
        ("Where: all = len(nothing)", "error"),
    ];
    table(&cases, |text| with(OUT, PARAMS, text), requires);
}
