//! `Assumes:` lines: what counts, what is refused, and what stays prose.

use cera_compiler::Severity;
use cera_compiler::internal::check::{self, CheckResult};

use super::{checked, compile};

const BINDINGS: &str = "\
//   binding 0: ids     u32, read        [n]
//   binding 1: cells   vec2<i32>, read  [n]
//   binding 2: weights f32, read        [size]
//   binding 3: slots   u32, write       [n]
//   binding 4: params  (n, size)
// Dispatch: n workgroups
";
const CODE: &str = "
const LANES = 8u;
@group(0) @binding(0) var<storage, read> ids: array<u32>;
@group(0) @binding(1) var<storage, read> cells: array<vec2i>;
@group(0) @binding(2) var<storage, read> weights: array<f32>;
@group(0) @binding(3) var<storage, read_write> slots: array<u32>;
@group(0) @binding(4) var<uniform> params: vec2u;
@compute @workgroup_size(1) fn pick(@builtin(workgroup_id) at: vec3u) {
    slots[at.x] = u32(weights[ids[at.x]]) + u32(cells[at.x].y) + params.x;
}";

/// The conditions of the contract, and then each finding.
fn summary(checked: &CheckResult) -> String {
    let contract = checked.contract.as_ref().unwrap();
    let assumes = contract.assumes.iter().map(|it| format!("{}: {it}", it.buffer));
    let requires = contract.requires.iter().map(|it| format!("requires {it}"));
    let findings = checked.diagnostics.iter().map(|it| match it.severity {
        Severity::Error => format!("error: {}", it.message),
        Severity::Warning => format!("warning {}", it.name.unwrap()),
    });
    assumes.chain(requires).chain(findings).collect::<Vec<_>>().join("; ")
}

#[test]
fn each_line_is_an_assumption_an_error_or_prose() {
    let near_miss = "error: this line reads as a directive, but does not start with `Assumes:`";
    let cases = [
        (
            "Assumes: ids < size, cells <= len(weights).",
            "ids: ids < size; cells: cells <= len(weights)",
        ),
        ("ASSUMES:\t`0 <= cells < LANES`", "cells: 0 <= cells && cells < LANES"),
        ("**Assumes:**\n  - ids < size\n  - ids % 4 == 0", "ids: ids < size; ids: ids % 4 == 0"),
        ("Picks. Assumes: ids < params.y (checked upstream)", "ids: ids < size"),
        ("Host: vocab\nAssumes: ids < vocab", "ids: ids < vocab"),
        ("Assumes: ids < vocab", "ids: ids < vocab; warning inferred_symbol"),
        ("Assumes: ids < size\nAssumes: ids < size", "ids: ids < size"),
        ("Assumes: n % 4 == 0, ids < n", "ids: ids < n; requires n % 4 == 0"),
        ("Assumptions: n > 0", "requires n > 0"),
        ("Assumes that the ids are sorted.", ""),
        ("Assumes n > 0.", ""),
        ("Assumes weights > 0.", ""),
        ("Assumes: the ids are sorted", ""),
        ("Issues: none that we know of", ""),
        ("Assumes ids < size.", "warning unchecked_condition"),
        ("Assumptions: ids < size", "warning unchecked_condition"),
        ("Assumes: all of ids < size", "warning unchecked_condition"),
        ("Asumes: ids < size", near_miss),
        ("Assume: ids < size", near_miss),
        ("Assumes: ids <", "error: expected a name, a number or `(`, found the end"),
        (
            "Assumes: ids[i] < size",
            "error: expected a comparison such as `>`, `<=` or `==`, found `[`",
        ),
        (
            "Assumes: ids < size (unless masked)",
            "error: `unless` could change what this line means, and cannot be read",
        ),
        ("Assumes: idz < size", "error: `idz < size` names no buffer"),
        ("Assumes: ids < cells", "error: an assumption names both `ids` and `cells`"),
        ("Assumes: cells.x < n", "error: an assumption cannot name a part of `cells`"),
        (
            "Assumes: weights > 0",
            "error: an assumption is about a buffer of integers, but `weights` holds `f32`",
        ),
        ("Assumes: slots < n", "error: `slots` is only written, so nothing can be assumed of it"),
        ("Assumes: ids < len(table)", "error: there is no buffer `table`"),
        ("Assumes: ids < 0", "error: no `u32` meets all that is assumed of `ids`"),
        (
            "Assumes: cells < 0, cells > LANES",
            "cells: cells < 0; error: no `i32` meets all that is assumed of `cells`",
        ),
        (
            "Host: ids\nAssumes: ids < n",
            "requires ids < n; error: `ids` names both a buffer and a symbol",
        ),
    ];
    let wrong = cases.iter().filter_map(|(text, wanted)| {
        let lines: String = text.lines().map(|line| format!("// {line}\n")).collect();
        let got = summary(&checked(&format!("{BINDINGS}//\n{lines}{CODE}")));
        (got != *wanted).then(|| format!("{text:?} gives {got:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn an_assumption_counts_where_its_branch_and_its_buffer_do() {
    let text = format!(
        "{BINDINGS}#ifdef WIDE\n// Assumes: ids < 2*size\n#else\n// Assumes: ids < size\n#endif\n{CODE}
        // Assumes: ids < LANES
        fn helper(ids: u32) {{}}
        @compute @workgroup_size(1) fn clear() {{ slots[0] = params.x; }}"
    );
    let shader = compile("two.wgsl", &text);
    let [pick, clear] = [0, 1].map(|at| check::check(shader.unit(), &shader.unit().entries[at]));
    assert_eq!([summary(&pick), summary(&clear)], ["ids: ids < size", ""]);
    let [span] = &pick.assumption_spans[..] else { panic!("{:?}", pick.assumption_spans) };
    assert_eq!((span.line(), span.text()), (10, "ids < size"));
}
