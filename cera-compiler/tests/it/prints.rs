//! Prints and asserts: what each front end makes of them, and that none is left when they are off.

use cera_compiler::Selection;
use cera_compiler::internal::driver::{self, Launchable};
use cera_compiler::internal::source::SourceFile;

use crate::front::Tree;

fn compile(files: &[(&str, &str)]) -> Result<Launchable, String> {
    let tree = Tree::new(files);
    let file = SourceFile::read(&tree.path(files[0].0)).unwrap();
    driver::compile(&file, &Selection::default()).map_err(|errors| errors.to_string())
}

/// Each site as `file:line format types`.
fn sites(files: &[(&str, &str)]) -> Vec<String> {
    let program = compile(files).unwrap_or_else(|errors| panic!("{errors}")).program;
    let sites = program.printing.into_iter().flat_map(|printing| printing.sites);
    let shown = sites.map(|site| {
        let format = site.format.as_ref().map_or("assert", |format| format.text());
        format!("{}:{} {format} {:?}", site.file, site.line, site.arguments)
    });
    let mut shown: Vec<_> = shown.collect();
    shown.sort();
    shown
}

/// Compiles `source` as it is, and without what stands between `«` and `»`.
#[track_caller]
fn leaves_no_trace(name: &str, source: &str) {
    let without: String = source.split(['«', '»']).step_by(2).collect();
    let [with, without] = [source.replace(['«', '»'], ""), without]
        .map(|text| compile(&[(name, &text)]).unwrap_or_else(|errors| panic!("{errors}")));
    assert!(with.program.printing.is_some());
    assert_eq!(with.program.plain, without.program.plain);
    assert_eq!(cera_contract::Program { printing: None, ..with.program }, without.program);
    assert_eq!(with.loops_end_if, without.loops_end_if);
}

/// A kernel that ends in `code`, on line 6.
fn wgsl(declarations: &str, code: &str) -> String {
    format!(
        "enable wgpu_debug_printf, f16; {declarations}
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @group(0) @binding(1) var<uniform> n: u32;
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {{
            y[i] = n;
            {code}
        }}"
    )
}

#[test]
fn the_work_that_only_feeds_them_goes_too() {
    for (declarations, code) in [
        (
            "",
            r#"«let v = y[i + n]; debugPrintf("%u %v2f", v, vec2(f16(subgroupAdd(v))));» y[0] = 1;"#,
        ),
        ("", r#"«var k = 0u; while k != n { k += 2; if k == 4 { continue; } assert(y[k] > 0); }»"#),
        ("", "for (var k = 0u; k < n; k++) { «assert(k < 9 && y[k] > 0);» y[k] += 1; }"),
        (
            "",
            r#"«switch i { case 0: { debugPrintf("{"); break; } default: {} }» if i > 1 { «assert(n > 0);» return; } y[1] = 0;"#,
        ),
        (
            r#"«var<private> who: u32; fn name(i: u32) { who = i; }»
            fn twice(x: u32) -> u32 { «assert(x > 0);» return 2 * x; }
            «fn show(p: ptr<function, u32>) { if who > 1 { return; } debugPrintf("%u", twice(*p)); }»"#,
            "var sum = twice(n); «name(i); show(&sum);» y[0] = sum;",
        ),
    ] {
        leaves_no_trace("k.wgsl", &wgsl(declarations, code));
    }
}

#[test]
fn what_has_an_effect_stays() {
    let declarations = "var<workgroup> flag: atomic<u32>; var<private> count: u32;
        fn bump() -> u32 { count++; return count; }
        fn fill(p: ptr<function, u32>) -> u32 { *p = 5; return 1; }
        fn mark() -> u32 { y[3] = 77; return 0; }";
    let code = r#"var v = 0u;
        debugPrintf("%u %u %u %u", atomicAdd(&flag, 1), bump(), fill(&v), mark());
        while atomicLoad(&flag) < 8 { debugPrintf("waiting"); }
        y[i] = count + v;"#;
    let plain = compile(&[("k.wgsl", &wgsl(declarations, code))]).unwrap().program.plain;
    let main = plain.split_once("fn main").unwrap().1;
    for kept in ["atomicAdd(", "bump()", "fill(", "mark()", "atomicLoad(", "break;"] {
        assert!(main.contains(kept) && !plain.contains("debug"), "{kept} in {plain}");
    }
}

#[test]
fn a_binding_that_only_they_read_is_still_the_kernels() {
    let declarations = "@group(0) @binding(2) var<storage> x: array<u32>; override scale = 2u;";
    let source = wgsl(declarations, "assert(x[i] < scale);");
    let program = compile(&[("k.wgsl", &source)]).unwrap().program;
    assert_eq!((program.contract.bindings.len(), program.contract.overrides.len()), (2, 1));
    assert!(program.plain.contains("@binding(2)") && !program.plain.contains("x["));
}

#[test]
fn a_format_that_does_not_fit_is_an_error_at_its_line() {
    for (code, message) in [
        (r#"debugPrintf("%u %u", i);"#, "the format takes 2 arguments, but is given 1"),
        (r#"debugPrintf("", i);"#, "the format takes 0 arguments, but is given 1"),
        (r#"debugPrintf("%u %.2f", i, n);"#, "`%.2f` takes a float, but value 2 is of type u32"),
        (r#"debugPrintf("%d", 1.5);"#, "`%d` takes an integer, but value 1 is of type f32"),
        (
            r#"debugPrintf("%v3u", vec2(i));"#,
            "takes a vector of 3 integers, but value 1 is a vector of 2 u32",
        ),
        (r#"debugPrintf("%f", mat2x2f());"#, "neither a scalar nor a vector"),
        (r#"debugPrintf("%s", i);"#, "`%s` is not a conversion"),
        (r#"debugPrintf("\q");"#, r"`\q` is not an escape"),
        ("assert(i + 1);", "`bool`"),
        ("assert(i > 0, i > 1);", "`assert` takes one argument"),
    ] {
        let error = compile(&[("k.wgsl", &wgsl("", code))]).map(drop).unwrap_err();
        assert!(error.contains(message) && error.contains("k.wgsl:6:"), "{error}");
    }
}

#[test]
fn wgsl_has_assert_unless_the_source_has_its_own() {
    let own =
        wgsl("fn assert(holds: bool) { y[1] = u32(holds); }", "assert(i > 0); const_assert 1 < 2;");
    assert!(sites(&[("k.wgsl", &own)]).is_empty());
    let own = format!("#define assert(x) y[1] = x\n{}", wgsl("", "assert(i);"));
    assert!(sites(&[("k.wgsl", &own)]).is_empty());

    let source = wgsl("\n#include \"lib/check.wgsl\"\n", "check(i);");
    let library = "fn check(i: u32) {\n  assert(i < 8);\n}";
    assert_eq!(
        sites(&[("k.wgsl", &source), ("lib/check.wgsl", library)]),
        ["lib/check.wgsl:2 assert [U32]"]
    );
}

#[cfg(feature = "glsl")]
#[test]
fn glsl() {
    let kernel = |declarations: &str, code: &str| {
        format!(
            "#version 450\n{declarations}
            layout(local_size_x = 8) in; layout(binding = 0) buffer Y {{ uint y[]; }};
            void main() {{ uint i = gl_LocalInvocationIndex; y[i] = i;
            {code} }}"
        )
    };
    let extension = "#extension GL_EXT_debug_printf : enable";
    let source = kernel(extension, r#"debugPrintfEXT("\"%v2u\"\n%f", uvec2(i), 0.5lf);"#);
    assert_eq!(sites(&[("k.comp", &source)]), ["k.comp:5 \"%v2u\"\n%f [U32, U32, F64]"]);
    let source = kernel("", "assert(min(i,\n3) < 8 // :)\n);");
    assert_eq!(sites(&[("k.comp", &source)]), ["k.comp:5 assert [U32]"]);
    let error = compile(&[("k.comp", &kernel("", "assert(i);"))]).map(drop).unwrap_err();
    assert!(error.contains("takes a bool, but its argument is of type u32"), "{error}");
    assert!(sites(&[("k.comp", &kernel("void assert(bool b) {}", "assert(i < 8);"))]).is_empty());

    let helper = "«void check(uint k) { assert(k < gl_NumWorkGroups.x); }»";
    let code = "«for (uint k = 0; k < gl_WorkGroupID.x; k++) { check(y[k]); }»";
    leaves_no_trace("k.comp", &kernel(helper, code));
}

#[cfg(feature = "slang")]
#[test]
fn slang() {
    let source = r#"import checks;
        RWStructuredBuffer<uint> y;
        [shader("compute")] [numthreads(8, 1, 1)] void main(uint i : SV_GroupIndex) {
            printf("é \"%v2d\" %f\n", int2(i), half(i));
            printf("done");
            if (i > 0) assert(y[i] > 0); else check(i);
        }"#;
    let module = "void check(uint i) {\n  assert(i < 8);\n}";
    assert_eq!(
        sites(&[("k.slang", source), ("checks.slang", module)]),
        [
            "checks.slang:2 assert [U32]",
            "k.slang:4 é \"%v2d\" %f\n [I32, I32, F16]",
            "k.slang:5 done []",
            "k.slang:6 assert [U32]",
        ]
    );
}
