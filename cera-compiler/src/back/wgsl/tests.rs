//! One test for each fault of naga's writer. `write` also reads every text back.

use naga::TypeInner;

fn rewritten(source: &str) -> String {
    super::write(&naga::front::wgsl::parse_str(source).unwrap()).unwrap()
}

fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in\n{text}");
    }
}

#[test]
fn members_keep_their_offsets() {
    let text = rewritten(
        "struct Inner { @size(12) a: u32 }
         struct Outer { a: u32, @align(32) b: f32, inner: Inner, tail: array<u32> }
         @group(0) @binding(0) var<storage, read_write> data: Outer;
         @compute @workgroup_size(1) fn main() { data.tail[0] = data.inner.a; }",
    );
    assert_has(&text, &["@size(12) a: u32", "@size(32) a: u32", "\n    b: f32"]);
}

#[test]
fn overrides_set_sizes_and_derive_from_each_other() {
    let text = rewritten(
        "@id(0) override W: u32 = 8u;
         @id(1) override H = 2;
         @id(2) override AREA: u32 = max(W * u32(H), 4u);
         var<workgroup> tile: array<f32, AREA>;
         var<workgroup> edge: array<vec2<u32>, W + 1u>;
         var<workgroup> pair: array<f32, 1>;
         fn first() -> f32 { return tile[5] + pair[0]; }
         @compute @workgroup_size(W, W / 2u) fn main() { edge[3].x = u32(first()); }",
    );
    assert_has(
        &text,
        &[
            "@id(2) override AREA: u32 = max((W * u32(H)), 4u);",
            "tile: array<f32, AREA>;",
            "pair: array<f32, 1>;",
            "= (W + 1u);",
            "@workgroup_size(W, (W / 2u), 1)",
        ],
    );
    assert_eq!(text.matches("fn ").count(), 2, "{text}");
}

#[test]
fn a_let_of_a_literal_stays_a_run_time_value() {
    let text = rewritten(
        "@group(0) @binding(0) var<storage, read_write> out: array<f32>;
         @compute @workgroup_size(1) fn main() {
             let bits = 0xff800000u;
             out[0] = bitcast<f32>(bits);
         }",
    );
    assert_has(&text, &["let bits = ", "bitcast<f32>(bits)"]);
}

#[test]
fn a_layout_that_wgsl_cannot_say_is_refused() {
    let mut module = naga::front::wgsl::parse_str(
        "struct Packed { a: f32, b: vec2<f32> }
         @group(0) @binding(3) var<storage, read_write> data: Packed;
         @compute @workgroup_size(1) fn main() { data.a = data.b.x; }",
    )
    .unwrap();
    let (_, data) = module.global_variables.iter().next().unwrap();
    let (handle, mut ty) = (data.ty, module.types[data.ty].clone());
    if let TypeInner::Struct { members, .. } = &mut ty.inner {
        members[1].offset = 4;
    }
    module.types.replace(handle, ty);
    let message = super::write(&module).unwrap_err().message;
    assert_has(&message, &["the layout of group 0 binding 3 would change"]);
}
