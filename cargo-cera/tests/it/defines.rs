//! Defines, from wherever they come, and variants.

use crate::support::Folder;

const HEADER: &str = "// binding 0: y  u32, write  [1]\n// Dispatch: 1 workgroup\n";
const WGSL: &str = "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(1) fn main() { y[0] = N; }\n";
const SLANG: &str = "[[vk::binding(0)]] RWStructuredBuffer<uint> y;
[shader(\"compute\")] [numthreads(1, 1, 1)] void fill() { y[0] = N; }\n";

/// Which of 10, 20, 30 and 40 are in the WGSL that `build --target wgsl` wrote for `kernel`.
fn values(folder: &Folder, kernel: &str) -> Vec<u32> {
    let text = folder.read(&format!("shaders/generated/{kernel}.wgsl")).expect(kernel);
    let text = String::from_utf8(text).unwrap();
    [10, 20, 30, 40].into_iter().filter(|value| text.contains(&format!("{value}u"))).collect()
}

#[test]
fn a_flag_wins_over_a_variant_that_over_the_settings_and_those_over_the_file() {
    let folder = Folder::new();
    let top = format!("{HEADER}// Variant: big = N=30\n\n");
    folder.write("shaders/a.wgsl", format!("{top}#define N 10\n{WGSL}"));
    folder.write("shaders/n.slang", "#define N \\\n 10\npublic uint n() { return N; }\n");
    let slang = SLANG.replace("= N", "= N == n() ? N : 0");
    folder.write("shaders/b.slang", format!("{top}import n;\n#define N 10 // é\n{slang}"));
    let mut kernels = vec![("a.wgsl", "main"), ("b.slang", "fill")];
    if cfg!(feature = "glsl") {
        let code = "#include \"n.h\"\nlayout(local_size_x = 1) in;
            layout(binding = 0) buffer Y { uint y[]; };\nvoid main() { y[0] = N; }\n";
        folder.write("shaders/n.h", "#define N 10\n");
        folder.write("shaders/c.comp", format!("{top}#version 450\n{code}"));
        kernels.push(("c.comp", "main"));
    }
    let build = |flags: &str, plain: u32, big: u32| {
        folder.cera(&format!("build --no-prove --deny-warnings --target wgsl{flags}"), 0);
        for (file, entry) in &kernels {
            for (variant, value) in [("", plain), ("@big", big)] {
                assert_eq!(values(&folder, &format!("{file}{variant}.{entry}")), [value], "{file}");
            }
        }
    };
    folder.write("Cargo.toml", "[package.metadata.cera]\ndefines = { N = 20 }");
    build("", 20, 30);
    build(" -D N=40", 40, 40);
    folder.refuses("build --no-prove --check", "is stale");
}

#[test]
fn an_undef_ends_a_given_define() {
    let folder = Folder::new();
    folder.write("shaders/a.wgsl", format!("{HEADER}\n#undef N\n#define N 10\n{WGSL}"));
    folder.cera("build shaders --no-prove --target wgsl -DN=20 --package=more=shaders", 0);
    assert_eq!(values(&folder, "a.wgsl.main"), [10]);
}

#[test]
fn a_file_is_not_built_plain_if_it_only_lacks_what_its_variants_define() {
    let folder = Folder::new();
    let top = format!("{HEADER}// Variant: big = N=30\n\n");
    folder.write("shaders/a.wgsl", format!("{top}{WGSL}"));
    folder.write("shaders/b.slang", format!("{top}{SLANG}"));
    folder.write("shaders/c.wgsl", format!("{top}#ifndef N\n#error no N\n#endif\n{WGSL}"));
    folder.write("shaders/d.wgsl", format!("{top}#ifdef N\n{WGSL}#endif\n"));
    assert!(folder.cera("build shaders --no-prove", 0).1.contains("built 4 kernels"));
    assert!(folder.cera("check shaders", 0).1.contains("checked 4 kernels"));
    folder.refuses("explain shaders/a.wgsl", "choose one of `big`");

    // A fault of the plain kernel's own is still found.
    for (default, error) in [("#define N 1.5f", "`f32`"), ("const N = TYPO;", "`TYPO`")] {
        folder.write("e.wgsl", format!("{top}#ifndef N\n{default}\n#endif\n{WGSL}"));
        folder.refuses("check e.wgsl", error);
    }
}

#[test]
fn a_few_combinations_are_all_built_and_of_many_only_those_that_are_named() {
    let folder = Folder::new();
    let ruled_out = "\n#if N == 20 && M == 20\n#error too much\n#endif\n";
    let few = format!("{HEADER}// Variants: N = 10 | 20, M = 0 | 20.\n{ruled_out}");
    folder.write("shaders/a.wgsl", format!("{few}{}", WGSL.replace("= N", "= N + M")));
    assert!(folder.cera("build shaders --no-prove --target wgsl", 0).1.contains("built 3 kernels"));
    for (variant, value) in [("", 10), ("@N_20_M_0", 20), ("@N_10_M_20", 30)] {
        assert_eq!(values(&folder, &format!("a.wgsl{variant}.main")), [value]);
    }
    assert!(folder.cera("check shaders -D M=0", 0).1.contains("checked 2 kernels"));
    folder.refuses("check shaders -D M=20 -D N=20", "too much");
    folder.refuses("check shaders -D M=5", "`M` cannot be `5`");

    let axes: String = (0..80).map(|at| format!("// Variants: A{at} = 0 | 1\n")).collect();
    let many = format!("{HEADER}{axes}// Variants: N = 10 | 20\n// Variant: big = N=20\n\n");
    folder.write("shaders/a.wgsl", format!("{many}{WGSL}"));
    assert!(folder.cera("build shaders --no-prove", 0).1.contains("built 2 kernels"));
    assert_eq!(values(&folder, "a.wgsl@big.main"), [20]);
    folder.cera("check shaders --variant A7=1,N=20", 0);

    for (line, error) in [
        ("Variants: N = 10 |", "expected a value"),
        ("Variants: N = 10 | 10", "the value `10`"),
        ("Variants: N = 10 | 20, N = 30", "the axis `N`"),
        ("Variant: N = A | B", "write `Variants:`"),
    ] {
        folder.write("b.wgsl", format!("{HEADER}// {line}\n\n{WGSL}"));
        folder.refuses("check b.wgsl", error);
    }
}

#[test]
fn the_macro_is_told_which_line_gives_its_defines_an_output() {
    let folder = Folder::new();
    let write = |line: &str| {
        folder.write(
            "shaders/a.slang",
            format!("{HEADER}// Variants: N = 10 | 20\n{line}\n\n{SLANG}"),
        );
        folder.cera("build shaders --no-prove", 0);
    };
    let open = |defines: &[(&str, &str)]| {
        let mut selection = cera_compiler::Selection::default();
        selection.front.use_generated = true;
        selection.front.defines = defines.iter().map(|it| (it.0.into(), it.1.into())).collect();
        cera_compiler::program(&folder.path("shaders/a.slang"), &selection)
    };
    write("");
    assert!(open(&[("N", "20")]).unwrap().plain.contains("20u"));
    let errors = open(&[("N", "20"), ("FAST", "1")]).unwrap_err();
    write(errors[0].help[0].split('`').nth(1).unwrap());
    assert!(open(&[("N", "20"), ("FAST", "1")]).unwrap().plain.contains("20u"));
}
