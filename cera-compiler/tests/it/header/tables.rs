//! Numbered tables under a heading.

use super::checked;
use super::spellings::{shape, table};

const CODE: &str = "
@group(0) @binding(0) var<storage, read_write> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read> p: array<u32, 2>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) { a[id.x + p[0]] = b[p[1]]; }";

fn tables(cases: &[(&str, &str)]) {
    let read = |text: &str| {
        checked(&(text.lines().map(|line| format!("// {line}\n")).collect::<String>() + CODE))
    };
    table(cases, read, |contract| {
        let [first, second] = &contract.bindings[..] else { return "other bindings".to_owned() };
        let other = second.shape().map_or("none".to_owned(), ToString::to_string);
        let fields: Vec<_> = contract.param_fields().iter().map(|it| it.name.as_str()).collect();
        let (name, access) = (&first.name, first.access);
        format!(
            "{name} {access} {}, {} {other}, {}",
            shape(contract),
            second.name,
            fields.join(" ")
        )
    });
}

#[test]
fn every_layout_gives_the_same_contract() {
    let texts = [
        "## Bindings\n\n  0 y  array<f32>  [m, n], write\n  1 x  array<f32>  [n]\n  2 params  array<u32, 2>  m,\n       n",
        "Bindings:\n  0: y (write) — [m][n] fp32, the result\n  1: x (read) — [n] fp32\n  2: _params_ — [m, n]",
        "BINDINGS\n0. y  [m, n] f32, write\n1. x  [n] f32, read\n2. params  [2] u32, read — [m, n]",
        "Buffers:\n  [0] y: f32[m][n], write-only\n  [1] x: f32[n]\n  [2] params: { m, n }",
        "Bindings (group 0):\n  0) y - write - [m][n]\n  1) x - read - [n]\n  2) params - m, n",
        "**Bindings**\n- 0: `y` `[m][n]` write\n- 1: `x` `[n]`\n- 2: `params` `(m, n)`",
        "| binding | name | type | access | shape |\n|---|---|---|---|---|\n| 0 | y | f32 | write | [m, n] |\n\
         | 1 | x | f32 | read | n |\n| 2 | params | u32 | read | m, n |",
        "| group | binding | name | access | shape |\n| 0 | 0 | y | write | [m][n] |\n| 0 | 1 | x | read | [n] |\n\
         | 0 | 2 | params | read | (m, n) |",
        "Bindings\n--------\nidx  name    access  shape\n#0   y       W       [m][n]\n#1   x       R       [n]\n#2   params  (m, n)",
        "Group 0:\n  binding 0  storage write  y  [m, n]\n  binding 1  storage read   x  [n]\n  binding 2  uniform  Params  { m, n }",
        "── Binding layout ──\n  0 = f32 y [m][n] write\n  1 = f32 x [n]\n  2 = params (m: u32, n: u32)",
        "Resources:\n  0  y  write  [m][n]   the result, which has\n         4 quarters\n  1  x  array<f32, n>\n  2  params  m — rows\n             n — columns",
        "Bindings:\nOutputs:\n  0 y [m][n] write\nInputs:\n  1 x [n]\n  2 params [0] = m, [1] = n\n\nSteps:\n  1. Load x.\n  2. Store y.",
        "Storage buffers:\n0.0 y out f32 [m][n] write\n0.1 x in f32 [n]\n0.2 params\n    0: m\n    1: n",
        "Bindings:\n 1 in x [n]\n 0 out y [m][n] write\n 2 dims array<u32, 2> m, n",
        "Bindings:\n 0 var<storage> y: array<f32> [m][n] write\n 1 x storage<read> [n]\n 2 params: [0] m, [1] n",
        "Bindings:\n 0 y [m][n] write\n 1 x [n]\n 2 params\n\nParams:\n  0 m  u32  rows\n  4 n  u32  columns",
        "# Bindings\n0 y write [m][n]\n1 x read [n]\n2 params m, n\n\n1. Load the row.\n2. Store it.",
    ];
    tables(&texts.map(|text| (text, "y write [m][n], x [n], m n")));
}

#[test]
fn other_numbered_lists_stay_prose() {
    const BARE: &str = "a read-write none, b none, word0 word1";
    tables(&[
        ("Steps:\n  0 y f32 [n]\n  1 x f32 [n]", BARE),
        ("Bindings:\n  0: the result\n  1: an offset\n  2: sizes", BARE),
        ("Layout:\n  0 count u32\n  4 flags u32", BARE),
        ("Buffers are padded.\n1. Load x [n]\n2. Store y [n]", BARE),
        (
            "Bindings:\n 0: data A, write\n 1: data B, read\n 2: params",
            "a write none, b none, word0 word1",
        ),
        ("Bindings:\n 0 y [n] x 2\n 1 x [n]\n 2 params (m, n)", "error"),
        ("Bindings:\n 0 y [n]\n 2 params (m, n)", "error"),
    ]);
}
