//! Paths and encodings as people have them, in each language.

use crate::support::Folder;

const HEADER: &str =
    "// Déjà vu: ± 1 µs.\n// binding 0: x  f32, write  [1]\n// Dispatch: 1 workgroup of 1\n\n";
const INCLUDE: &str = "// À côté.\n#define V 41.0\n";

/// Each language's extension, and a kernel whose last line uses `V` from an include.
fn kernels() -> impl Iterator<Item = (&'static str, String)> {
    let wgsl = "#include \"à v.h\"\n@group(0) @binding(0) var<storage, read_write> x: array<f32>;\n\
                @compute @workgroup_size(1)\nfn main() { x[0] = V; }\n";
    let slang = "#include \"à v.h\"\n[[vk::binding(0)]] RWStructuredBuffer<float> x;\n\
                 [shader(\"compute\")] [numthreads(1, 1, 1)]\nvoid fill() { x[0] = V; }\n";
    let glsl = "#version 450\n#include \"à v.h\"\nlayout(local_size_x = 1) in;\n\
                layout(binding = 0) buffer X { float x[]; };\nvoid main() { x[0] = V; }\n";
    let all = [("wgsl", wgsl), ("slang", slang), ("comp", glsl)].into_iter();
    all.filter(|it| it.0 != "comp" || cfg!(feature = "glsl"))
        .map(|it| (it.0, [HEADER, it.1].concat()))
}

#[test]
fn paths_may_have_spaces_accents_capitals_and_a_leading_dash() {
    for (extension, text) in kernels() {
        let folder = Folder::new();
        folder.write("-Ins clus/à v.h", INCLUDE);
        folder.write(&format!("-mes shadérs/-Dé jà.{extension}"), &text);
        folder.write(&format!("-Dé jà.{}", extension.to_uppercase()), &text);
        let cera = |line: &str| folder.cera(&format!("{line} -I -Ins~clus"), 0);

        assert!(cera("build -mes~shadérs").1.contains("built 1 kernel"));
        cera("build --check -mes~shadérs");
        let file = format!("-Dé~jà.{}", extension.to_uppercase());
        assert!(cera(&format!("check {file} -mes~shadérs")).1.contains("checked 2 kernels"));
        assert!(cera(&format!("explain {file}")).0.contains("f32"));
        assert!(cera(&format!("draft {file}")).0.contains("binding 0"));
        assert!(cera(&format!("prove {file}")).0.contains("proved"));
        if cfg!(feature = "gpu") {
            cera(&format!("run {file} --out x=-ré~sultat"));
            assert_eq!(folder.read("-ré sultat").unwrap(), 41f32.to_le_bytes());
        }
    }
}

type Encode = fn(&str) -> Vec<u8>;

const ENCODINGS: [(&str, Encode); 8] = [
    ("bom", |text| format!("\u{feff}{text}").into()),
    ("crlf", |text| text.replace('\n', "\r\n").into()),
    ("cr", |text| text.replace('\n', "\r").into()),
    ("latin-1", |text| text.chars().map(|c| c as u8).collect()),
    ("le", |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ("be", |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
    ("le-bom", |text| ENCODINGS[4].1(&format!("\u{feff}{}", text.replace('\n', "\r\n")))),
    ("be-bom", |text| ENCODINGS[5].1(&format!("\u{feff}{text}"))),
];

#[test]
fn every_encoding_gives_the_same_kernel_and_the_same_places() {
    for (extension, text) in kernels() {
        let folder = Folder::new();
        let plain: (&str, Encode) = ("plain", |text| text.into());
        let is_read = |it: &(&str, Encode)| (extension, it.0) != ("slang", "latin-1");
        let all = || ENCODINGS.into_iter().filter(is_read).chain([plain]);
        for (dir, encode) in all() {
            folder.write(&format!("{dir}/a.{extension}"), encode(&text));
            folder.write(&format!("{dir}/à v.h"), encode(INCLUDE));
        }
        folder.cera("build . --no-prove --target wgsl", 0);
        let entry = if extension == "slang" { "fill" } else { "main" };
        let output =
            |dir| folder.read(&format!("{dir}/generated/a.{extension}.{entry}.wgsl")).unwrap();
        for (dir, encode) in all() {
            assert_eq!(output(dir), output("plain"), "{dir}, {extension}");
            folder.write(&format!("{dir}/a.{extension}"), encode(&text.replace("= V", "= W")));
        }
        let (_, stderr) = folder.cera("build . --no-prove", 1);
        for (dir, _) in all() {
            let place = format!("{dir}/a.{extension}:{}:", text.lines().count());
            assert!(stderr.replace('\\', "/").contains(&place), "{place}\n{stderr}");
        }

        let utf32 = format!("\u{feff}{text}")
            .chars()
            .flat_map(|c| (c as u32).to_le_bytes())
            .collect::<Vec<_>>();
        folder.write(&format!("wide.{extension}"), utf32);
        folder.refuses(&format!("check wide.{extension}"), "UTF-32");
    }
}

#[test]
fn latin_1_in_slang_is_refused_by_name() {
    let folder = Folder::new();
    folder.write("a.slang", kernels().nth(1).unwrap().1);
    folder.write("à v.h", ENCODINGS[3].1(INCLUDE));
    let (_, stderr) = folder.cera("check a.slang", 1);
    for part in ["Latin-1", "à v.h:1:", "save it as UTF-8", "1 error,"] {
        assert!(stderr.contains(part), "{stderr}");
    }
}
