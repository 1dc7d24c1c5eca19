//! That each refused form is gone from the text. The oracle's cases show that the meaning stays.

use crate::back::wgsl::{fingerprint, write, write_for_naga};

/// The text of a kernel, whose proofs must still know it as they did before the rewrite.
fn rewritten(declarations: &str, body: &str) -> String {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> y: array<f32>;
         {declarations}
         @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}"
    );
    let module = naga::front::wgsl::parse_str(&source).unwrap();
    // `--target hlsl` takes the IR itself, with no text between.
    crate::ir::validate(super::portable(&module).unwrap().as_ref().unwrap_or(&module)).unwrap();
    let (text, before) = (write(&module).unwrap(), write_for_naga(&module).unwrap());
    assert_eq!(fingerprint(&module).as_ref().unwrap_or(&text), &before);
    text
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in\n{text}");
}

#[test]
fn a_subgroup_built_in_is_an_argument_of_its_own() {
    let text = rewritten(
        "struct Place { @builtin(workgroup_id) group: vec3u, @builtin(subgroup_size) size: u32 }
         @compute @workgroup_size(4) fn other(place: Place) { y[place.size] = f32(place.group.x); }",
        "",
    );
    assert_has(&text, "@builtin(subgroup_size) size: u32) {");
    assert_has(&text, "Place(group, size)");
}

#[test]
fn a_subgroups_bitwise_operations_are_unsigned() {
    let text = rewritten("", "y[i] = f32(subgroupXor(i32(i)) + subgroupAdd(i32(i)));");
    assert_has(&text, "subgroupXor(bitcast<u32>(");
    assert_has(&text, "subgroupAdd(i32(");
}

#[test]
fn no_constant_expression_is_beyond_the_finite_floats() {
    let text = rewritten(
        "const LOWEST = -0x1.fffffep127f;",
        "y[0] = LOWEST; y[1] = bitcast<f32>(0xff800000u); y[2] = unpack2x16float(0x7e00u).x;
         y[3] = bitcast<f32>(0x3f800000u);",
    );
    assert_has(&text, "= -3.4028234e38f;");
    assert_eq!("3.4028234e38".parse(), Ok(f32::MAX));
    for call in ["y[1] = bitcast<f32>(_e", "unpack2x16float(_e", "bitcast<f32>(1065353216u)"] {
        assert_has(&text, call);
    }
}

#[test]
fn a_function_returns_once_where_there_is_a_barrier() {
    let function = "fn pick(n: u32) -> f32 {
        if n == 0 { return 1; }
        for (var k = 0u; k < n; k++) { if y[k] > 0 { return 2; } }
        return 3;
    }";
    let returns = |body| rewritten(function, body).matches("return ").count();
    assert_eq!(returns("y[i] = pick(i); storageBarrier();"), 1);
    assert_eq!(returns("y[i] = pick(i);"), 3);
}

#[test]
fn no_store_to_an_own_vector_or_matrix_has_a_computed_index() {
    let text = rewritten(
        "var<workgroup> common_row: vec4f;",
        "var v: vec4f; var m: mat2x2f; v[i] = 1; m[i][i] = 2; common_row[i] = 3; y[i] = v.x + m[0].x;",
    );
    let stores = text.lines().filter_map(|line| Some(line.trim().split_once(" = ")?.0));
    assert_eq!(Vec::from_iter(stores.filter(|it| it.contains("[i]"))), ["common_row[i]", "y[i]"]);
}

#[test]
fn a_struct_whose_array_is_stored_to_is_in_an_array() {
    let text = rewritten(
        "struct Stack { items: array<f32, 4> }
         fn put(stack: ptr<function, Stack>, i: u32) { (*stack).items[i] = 1; }",
        "var own = Stack(array(1, 2, 3, 4)); put(&own, i); y[i] = own.items[0];",
    );
    for part in ["ptr<function, array<Stack, 1>>", "= array<Stack, 1>(Stack(", "own[0].items[0]"] {
        assert_has(&text, part);
    }
}

#[test]
fn an_inner_loop_does_not_compare_with_the_uniform_of_a_barriers_loop() {
    let sums = |inner: &str, barrier: &str| {
        let body = format!(
            "for (var k = 0u; k < p.x; k++) {{ for (var j = i; j < {inner}; j += 4) {{ y[j] += 1; }} {barrier} }}"
        );
        rewritten("@group(0) @binding(1) var<uniform> p: vec4u;", &body).matches(" + 0u)").count()
    };
    assert_eq!(
        [sums("p.x", "storageBarrier();"), sums("p.y", "storageBarrier();"), sums("p.x", "")],
        [1, 0, 0]
    );
}
