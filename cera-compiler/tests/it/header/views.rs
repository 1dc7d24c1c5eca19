//! Strided views, and the uniforms that expressions name.

use cera_compiler::internal::check::CheckResult;
use cera_compiler::internal::contract::Contract;

use super::checked;
use super::spellings::{PARAMS, shape, table, with};

#[test]
fn strides_and_offsets() {
    let cases = [
        ("[p: q][4] from TILE", "[p: q][4] from TILE"),
        ("[p:q][4:2*q + 1]", "[p: q][4: 2*q + 1]"),
        ("[2] [p: q], the result", "[2][p: q]"),
        ("[p: q]", "[p: q]"),
        ("[p:q] from 3", "[p: q] from 3"),
        ("[p: q] from start", "[p: q] from start"),
        ("[p: 2] from q onwards", "[p: 2] from q"),
        ("[p] from q", "[p] from q"),
        ("[p] floats from q*4 + 1, the result", "[p] from q*4 + 1"),
        ("[p] from q (in elements)", "[p] from q"),
        ("[p] from words.y", "error"),
        ("[p] from 0", "[p] from 0"),
        ("[p] from softmax", "[p]"),
        ("[p] from the last pass", "[p]"),
        ("[p] from 0 to 1", "[p]"),
        ("[p: q] from the last pass", "[p: q]"),
        ("[0:p]", "none"),
        ("[p:q]", "none"),
        ("[count: u32]", "none"),
        ("[low: 8, high: 8]", "none"),
        ("[p][q:]", "error"),
        ("[p: q > 1][4]", "error"),
        ("[p: gain][4]", "error"),
        ("[p: q] from q, plus 4", "error"),
    ];
    table(&cases, |text| with(&format!("binding 0: out f32, write {text}"), PARAMS, ""), shape);
}

/// `header` above a kernel with the uniforms `a` and `b` of one type, `size`, `count` and `config`.
fn above(header: &str) -> CheckResult {
    let lines: String = header.split("; ").map(|line| format!("// {line}\n")).collect();
    checked(&format!(
        "{lines}
struct Extent {{ n: u32, gain: f32, dims: vec2<u32> }}
struct Config {{ rows: u32 }}
@group(0) @binding(0) var<uniform> a: Extent;
@group(0) @binding(1) var<uniform> b: Extent;
@group(0) @binding(2) var<uniform> size: vec3<u32>;
@group(0) @binding(3) var<uniform> count: u32;
@group(0) @binding(4) var<uniform> config: Config;
@group(0) @binding(5) var<storage, read_write> y: array<u32>;
@group(0) @binding(6) var<uniform> spare: vec2<u32>;
@compute @workgroup_size(1) fn main() {{ y[0] = a.n + b.n + size.x + count + config.rows; }}"
    ))
}

/// The launch's values, and then its buffers.
fn fields(contract: &Contract) -> String {
    let values = contract.param_fields().iter().map(|it| it.name.as_str());
    let buffers = contract.bindings.iter().map(|it| it.name.as_str());
    values.chain(["|"]).chain(buffers).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_uniform_that_is_named_is_a_value() {
    let listed = |b: &str, y: &str| {
        let rest = "binding 2: size; binding 3: count; binding 4: params Config";
        format!(
            "binding 0: a Extent, read [1]; binding 1: {b}; {rest}; binding 5: y u32, write {y}"
        )
    };
    let cases = [
        ("Requires: rows > 0", "rows | a b size count y"),
        ("Requires: b.n > 0", "b | a size count config y"),
        ("Requires: b.dims.y > rows", "rows b | a size count y"),
        ("Requires: a.n > b.n, a.gain > 0.5", "a b | size count config y"),
        ("Dispatch: (size.x, count) workgroups", "rows size count | a b y"),
        ("Where: m = spare.y", "rows spare | a b size count y"),
        ("Host: count; Requires: count > 0", "rows | a b size count y"),
        ("Assumes: count < 4", "rows | a b size count y"),
        ("Requires: b.m > 0", "error"),
        ("Requires: y.x > 0", "error"),
        ("Dispatch: b.gain workgroups", "error"),
        (&listed("goal Extent", "[goal.n]"), "rows goal | a size count y"),
        (&listed("goal Extent", "[b.n] from params.rows"), "rows goal | a size count y"),
        (&listed("b Extent", "[4] from b.n"), "rows b | a size count y"),
        (&listed("b Extent", "[4] from b.m"), "error"),
        (&listed("b Config", "[b.n]"), "error"),
        (&listed("b Extent, write", "[b.n]"), "error"),
        (&listed("rows Extent", "[rows.n]"), "error"),
    ];
    table(&cases, above, fields);
}
