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

fn latin_1(text: &str) -> Vec<u8> {
    text.chars().map(|c| c as u8).collect()
}

fn utf_16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

const ENCODINGS: [(&str, Encode); 6] = [
    ("bom", |text| format!("\u{feff}{text}").into()),
    ("crlf", |text| text.replace('\n', "\r\n").into()),
    ("cr", |text| text.replace('\n', "\r").into()),
    // Only in the comments: the name of a file must be read exactly.
    ("latin-1", |text| {
        let lines = text.split_inclusive('\n');
        lines.flat_map(|it| if it.starts_with("//") { latin_1(it) } else { it.into() }).collect()
    }),
    ("le-bom", |text| utf_16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes)),
    ("be-bom", |text| utf_16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
];

#[test]
fn a_stray_byte_is_passed_over_in_a_remark_and_refused_by_name_where_it_has_a_meaning() {
    let folder = Folder::new();
    let write = |binding: &str, dispatch: &str| {
        let text = format!(
            "// An m × n matrix.\n// binding 0: x f32, write {binding}\n// Host: m, n\n\
             //\u{a0}Dispatch:\u{a0}{dispatch}\n\
             @group(0) @binding(0) var<storage, read_write> x: array<f32>;\n\
             @compute @workgroup_size(1) fn main() {{ x[0] = 1; }}"
        );
        folder.write("a.wgsl", latin_1(&text));
        folder.write("b.wgsl", text);
    };
    write("[m][n] (la durée, à peu près)", "n workgroups (déjà vu)");
    let explained = |name| folder.cera(&format!("explain {name}.wgsl --set m=2 --set n=3"), 0).0;
    assert!(explained("a").lines().skip(1).eq(explained("b").lines().skip(1)));
    for (binding, dispatch) in [
        ("[m × n]", "n workgroups"),
        ("[m·n]", "n workgroups"),
        ("[n²]", "m workgroups"),
        ("[m][n]", "m × n workgroups"),
        ("[m][n]", "n ×(2) workgroups"),
    ] {
        write(binding, dispatch);
        folder.refuses("check a.wgsl", "save the file as UTF-8");
    }
    folder.write("a.wgsl", latin_1("#include \"à v.h\""));
    folder.refuses("check a.wgsl", "save the file as UTF-8");
    folder.write("a.wgsl", utf_16(HEADER, u16::to_le_bytes));
    folder.refuses("check a.wgsl", "UTF-16 with no byte-order mark");
}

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
