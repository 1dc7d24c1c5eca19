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
