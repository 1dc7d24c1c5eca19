//! Where a comment stands, and whom it speaks for.

use cera_compiler::internal::check::{self, CheckResult};
use cera_compiler::{Severity, Warning};

use super::spellings::{dispatch, requires, shape, table};
use super::{checked, compile};

/// A shader with a numbered hole wherever a comment could stand.
const CODE: &str = "§0
struct P { n: u32, k: u32 }
§1
@group(0) @binding(0) var<storage, read_write> y: array<f32>; §2
@group(0) @binding(1) var<uniform> p: P;
§3
fn twice(k: u32) -> u32 { return 2 * k; }
§4
@compute
§5
@workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    §6
    y[id.x] = f32(twice(p.n) + p.k);
}
§7";

/// Fills the holes from text such as `1// a comment§4// another`.
fn filled(text: &str) -> CheckResult {
    let fill = |hole: &str| text.split('§').find_map(|part| part.strip_prefix(hole)).unwrap_or("");
    let parts = CODE.split('§').skip(1).map(|part| [fill(&part[..1]), &part[1..]].concat());
    checked(&parts.collect::<String>())
}

#[test]
fn a_directive_counts_wherever_it_stands() {
    for hole in 0..8 {
        let text = format!("{hole}// Requires: n > 0. Dispatch: k workgroups\n\n// More words.");
        let contract = filled(&text).contract.unwrap();
        assert_eq!([requires(&contract), dispatch(&contract)], ["n > 0", "k, 1, 1"], "{text}");
    }
}

#[test]
fn other_comments_do_not() {
    let cases = [
        ("3// Requires: k > 0", ""),
        ("3// Requires: nothing at all", ""),
        ("6// Requires: lane < 32", ""),
        ("6// Invariant: n > 0", ""),
        ("0#if 0\n// Requires: k > 0\n#else\n// Requires: n > 0\n#endif", "n > 0"),
        ("4#ifdef WIDE\n// Requires: k is even\n#endif", ""),
        ("4// Requires: k > 0\n#ifndef WIDE\n// Requires: n > 0\n#endif", "k > 0; n > 0"),
        ("1// Requires: k is even", "error"),
        ("0// Dispatch: n workgroups§1// Dispatch: k workgroups", "error"),
    ];
    table(&cases, filled, requires);
}

#[test]
fn a_shape_at_a_declaration_counts_only_where_it_is_plain() {
    let cases = [
        ("1// binding 0: out f32, write [n][k]", "[n][k]"),
        ("1// Binding 0: the output", "none"),
        ("2// [N×K]", "[n*k]"),
        ("2// (n, k)", "none"),
        ("2// [n, k]", "none"),
        ("2// n floats", "none"),
        ("0// Dispatch: n workgroups§2// (n, k)", "none"),
        ("0// Dispatch: n workgroups§2// n floats", "[n]"),
        ("0// Dispatch: n workgroups§2// [n] x 2", "none"),
    ];
    table(&cases, filled, shape);
}

#[test]
fn with_no_header_a_comment_names_the_params_only_if_it_fits() {
    let read = |text: &str| {
        checked(&format!(
            "@group(0) @binding(0) var<uniform> size: vec4u; // {text}
            @compute @workgroup_size(1) fn main() {{ _ = size.x + size.y + size.z; }}"
        ))
    };
    const UNNAMED: &str = "word0 word1 word2";
    table(
        &[("[C, R, B]", "C R B"), ("[C, R]", UNNAMED), ("[C, 1, B]", UNNAMED)],
        read,
        |contract| {
            contract.param_fields().iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(" ")
        },
    );
}

#[test]
fn a_section_belongs_to_the_next_entry_point() {
    let shader = compile(
        "test.wgsl",
        "// Host: n
        @group(0) @binding(0) var<storage, read_write> y: u32;
        // Dispatch: 1 workgroup

        @compute @workgroup_size(1) fn first() { y = 1; }
        // Dispatch: n workgroups
        // Requires: n > 2
        const TWO = 2u;
        @compute @workgroup_size(1) fn second() { y = TWO; }",
    );
    let said = shader.unit().entries.iter().map(|entry| {
        let contract = check::check(shader.unit(), entry).contract.unwrap();
        format!("{} {}", dispatch(&contract), requires(&contract))
    });
    assert_eq!(said.collect::<Vec<_>>(), ["1, 1, 1 ", "n, 1, 1 n > 2"]);
}

fn names(checked: &CheckResult) -> String {
    let name = |it: &cera_compiler::Diagnostic| match it.severity {
        Severity::Warning => it.name.map_or("unnamed".to_owned(), |name| name.to_string()),
        Severity::Error => "error".to_owned(),
    };
    checked.diagnostics.iter().map(name).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_warning_is_silenced_by_its_name_and_no_further() {
    const LINES: &str = "0// binding 1: params P\n// binding 0: y f32, write";
    for (text, left) in [
        ("", "no_dispatch unchecked_length"),
        (" // cera: allow(unchecked_length) any will do", "no_dispatch"),
        (" // cera: allow(no_dispatch) not on this line", "no_dispatch unchecked_length"),
        ("\n// cera: allow(no_dispatch, unchecked_length) the caller knows", ""),
        ("§1// cera: allow(unchecked_length) any will do", "no_dispatch"),
        ("§2// cera: allow(unchecked_length) any will do", "no_dispatch"),
        ("§3// cera: allow(unchecked_length) another declaration", "no_dispatch unchecked_length"),
        ("§4// cera: allow(no_dispatch) the caller knows", "unchecked_length"),
        ("§4#if 0\n// cera: allow(no_dispatch) off\n#endif", "no_dispatch unchecked_length"),
        ("\n// cera: allow(no_shape) misspelt", "error no_dispatch unchecked_length"),
        ("\n// cera: allow no_dispatch", "error no_dispatch unchecked_length"),
        (
            " [n]\n// Dispatch: n workgroups\n// Constraints: k <= 4, and even",
            "unchecked_condition",
        ),
    ] {
        assert_eq!(names(&filled(&format!("{LINES}{text}"))), left, "{text}");
    }
}

#[test]
fn the_manual_names_every_warning() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/header.md");
    let manual = std::fs::read_to_string(page).unwrap();
    for (_, name) in Warning::ALL {
        assert!(manual.contains(&format!("| `{name}` |")), "{name}");
    }
}

#[test]
fn an_axis_with_one_invocation_is_not_read() {
    for (grid, size, id, warns) in [
        ("n workgroups", "64", "id.y", true),
        ("(n, n)", "8, 8", "id.z", true),
        ("1 workgroup", "1", "id.x", true),
        ("n workgroups", "8, 8", "id.y", false),
        ("(n, n)", "64", "id.y", false),
        ("n workgroups, folded to 2-D", "64", "id.y", false),
        ("by the caller", "64", "id.z", false),
    ] {
        let checked = checked(&format!(
            "// Host: n\n// Dispatch: {grid}
            @group(0) @binding(0) var<storage, read_write> y: u32;
            @compute @workgroup_size({size}) fn main(@builtin(global_invocation_id) id: vec3u) {{ y = {id}; }}"
        ));
        assert_eq!(names(&checked), if warns { "flat_axis" } else { "" }, "{grid} {size} {id}");
    }
}
