//! The check follows a value however far it travels.

use cera_compiler::Warning;

use super::checked;

/// Whether the check sees that `index` comes from the dispatch's unused second axis.
fn sees_second_axis(items: &str, body: &str, index: &str) -> bool {
    let found = checked(&format!(
        "// binding 0: x u32, write [n]\n// Host: n\n// Dispatch: n workgroups of 1\n
        @group(0) @binding(0) var<storage, read_write> x: array<u32>;\n{items}
        @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) {{
            {body} x[id.x + {index}] = 1;
        }}"
    ));
    found.diagnostics.iter().any(|it| it.name == Some(Warning::FlatAxis))
}

#[test]
fn a_value_is_followed_through_any_number_of_returns_and_variables() {
    let lines = |count, line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    let calls = lines(40, |n| format!("fn f{n}(v: u32) -> u32 {{ return f{}(v); }}\n", n + 1))
        + "fn f40(v: u32) -> u32 { return v; }";
    // Each turn of the loop moves the value one variable on, against the order of the statements.
    let variables = lines(1001, |n| format!("var v{n}: u32;\n"));
    let moves = lines(1000, |n| format!("v{n} = v{};\n", n + 1));
    for (axis, is_seen) in [("y", true), ("x", false)] {
        assert_eq!(sees_second_axis(&calls, "", &format!("f0(id.{axis})")), is_seen);
        let body =
            format!("{variables} for (var i = 0; i < 2000; i++) {{ {moves} v1000 = id.{axis}; }}");
        assert_eq!(sees_second_axis("", &body, "v0"), is_seen);
    }
}
