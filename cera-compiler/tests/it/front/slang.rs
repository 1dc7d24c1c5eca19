//! Slang, through the real slangc.

use cera_compiler::build;
use cera_compiler::internal::driver;
use cera_compiler::internal::front::FrontOptions;
use cera_compiler::internal::naga::{AddressSpace, Expression, TypeInner};

use super::{Tree, declared, locals, place, stores};

const SOURCE: &str = r#"import util;
#include "inc lude.h"
struct Push { uint count_; float scale_0; uint a__b; };
[[vk::binding(0, 0)]] StructuredBuffer<Particle> src;
[[vk::binding(1, 0)]] RWStructuredBuffer<float> dst1;
[[vk::binding(2, 1)]] RWStructuredBuffer<float> unused : register(u2);
[[vk::push_constant]] ConstantBuffer<Push> push;
[vk::constant_id(3)] const uint TILE = 8;
[shader("compute")] [numthreads(64, 1, 1)]
void first(uint3 id : SV_DispatchThreadID) {
    uint n = push.count_, dropped = n / SIZE;
    dst1[n] = twice(src[id.x].mass) * push.scale_0 + TILE + push.a__b;
}
[shader("compute")] [numthreads(32, 1, 1)]
void filter(uint3 id : SV_DispatchThreadID) {
    dst1[id.x] = WaveActiveSum(1.0);
}"#;

const UTIL: &str = "struct Particle { float3 position; float mass; };
static const float TWO = 2.0;
float twice(float x) { return TWO * x; }";

#[test]
fn the_unit_has_the_sources_names_and_lines() {
    let tree =
        Tree::new(&[("-a.slang", SOURCE), ("util.slang", UTIL), ("inc lude.h", "#define SIZE 4")]);
    let unit = tree.load("-a.slang");
    assert_eq!(unit.dependencies, ["-a.slang", "inc lude.h", "util.slang"].map(|it| tree.path(it)));
    assert_eq!(declared(&unit), ["0.0 src@4", "0.1 dst1@5", "1.2 unused@6"]);
    let expected =
        [": TWO = 2.0", ": SIZE = 4", "first: n = push.count_", "first: dropped = n / SIZE"];
    assert_eq!(locals(&unit), expected);
    let entries =
        unit.entries.iter().map(|it| (&*it.name, it.workgroup_size.as_ref().unwrap().text()));
    assert!(entries.eq([("first", "numthreads(64, 1, 1)"), ("filter", "numthreads(32, 1, 1)")]));
    assert_eq!(stores(&unit).last().unwrap(), "dst1[id.x] = WaveActiveSum(1.0);");

    let module = &unit.module;
    let (_, push) =
        module.global_variables.iter().find(|(_, it)| it.space == AddressSpace::Immediate).unwrap();
    assert_eq!(
        (push.name.as_deref(), module.types[push.ty].name.as_deref()),
        (Some("push"), Some("Push"))
    );
    let TypeInner::Struct { members, .. } = &module.types[push.ty].inner else { panic!() };
    assert!(members.iter().flat_map(|it| &it.name).eq(["count_", "scale_0", "a__b"]));
    let (_, tile) = module.overrides.iter().next().unwrap();
    assert_eq!((tile.name.as_deref(), tile.id), (Some("TILE"), Some(3)));
}

#[test]
fn slangcs_errors_point_at_the_source() {
    let tree = Tree::new(&[
        ("a.slang", "[numthreads(1, 1, 1)]\nvoid main() {\n\tint x = missing;\n}"),
        ("b.slang", "import bad;\n[numthreads(1, 1, 1)] void main() {}"),
        ("bad.slang", "\nint f() { return nothing; }"),
        ("module.slang", "int f() { return 1; }"),
    ]);
    assert_eq!(place(&tree.error("a.slang")), "a.slang:3:10");
    assert_eq!(place(&tree.error("b.slang")), "bad.slang:2:18");
    assert!(tree.error("module.slang").message.contains("no compute entry point"));
}

#[test]
fn its_warnings_are_stored_and_its_spirv_replaces_its_wgsl_where_it_must() {
    let source = "// binding 0: y  u32, read-write  [1]\n// Dispatch: 1 workgroup
        RWStructuredBuffer<uint> y;
        [shader(\"compute\")] [numthreads(1, 1, 1)] void main() { uint unset; y[0] += unset; }";
    let tree = Tree::new(&[]);
    let front = FrontOptions { use_generated: true, ..FrontOptions::default() };
    let (stored, mut options) =
        (cera_compiler::Selection { front, ..Default::default() }, build::Options::default());
    options.no_prove = true;
    let atomic = source.replace("y[0] += unset", "InterlockedAdd(y[0], unset)");
    for (source, kept, gone) in
        [(source, "wgsl", "spvtxt"), (&atomic, "spvtxt", "wgsl"), (source, "wgsl", "spvtxt")]
    {
        tree.write("a.slang", source);
        assert!(!build::build(&tree.path(""), &options).diagnostics.has_errors());
        let exists = |suffix| tree.path(&format!("generated/a.slang.{suffix}")).exists();
        assert!(exists(kept) && !exists(gone), "{kept}");
        let kernel = driver::open(&tree.path("a.slang"), &stored).unwrap();
        let [warning] = &kernel.warnings()[..] else { panic!("{}", kernel.warnings()) };
        assert!(
            warning.message.contains("'unset'") && place(warning).starts_with("a.slang:4:"),
            "{warning}"
        );
    }
}

#[test]
fn the_last_load_of_a_branch_or_a_loop_has_its_own_line() {
    const BRANCHES: &str = r#"[[vk::binding(0)]] StructuredBuffer<float> x;
[[vk::binding(1)]] RWStructuredBuffer<float> y;
[shader("compute")] [numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    float v;
    if (id.x > 3)
    {
        v = x[id.x - 1];
    } else {
        v = x[id.x + 1];
    }
    for (uint k = 0; k < id.y; k++) {
        v += x[k];
    }
    y[id.x] = v;
}"#;
    let unit = Tree::new(&[("a.slang", BRANCHES)]).load("a.slang");
    let expressions = &unit.module.entry_points[0].function.expressions;
    let accesses = expressions.iter().filter(|it| matches!(it.1, Expression::Access { .. }));
    let lines = accesses.map(|it| unit.line_map.locate(expressions.get_span(it.0)).unwrap().line());
    assert_eq!(lines.collect::<Vec<_>>(), [8, 10, 13, 15]);
}

#[test]
fn two_entry_points_each_have_a_parameter_of_one_name() {
    let source = "//   binding 0: y  u32, write [1]
//   binding 1: y  u32, write [1]

[numthreads(1, 1, 1)] void one(RWStructuredBuffer<uint> y) { y[0] = 1; }
[numthreads(1, 1, 1)] void two(RWStructuredBuffer<uint> y) { y[0] = 2; }";
    let tree = Tree::new(&[("a.slang", source)]);
    let selection =
        cera_compiler::Selection { entry: Some("two".to_owned()), ..Default::default() };
    let kernel = cera_compiler::internal::driver::open(&tree.path("a.slang"), &selection).unwrap();
    let [binding] = &kernel.contract().bindings[..] else { panic!() };
    assert_eq!((binding.index, binding.name.as_str()), (1, "y"));
}
