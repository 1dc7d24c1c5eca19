//! `cargo cera draft`.

use std::fs;
use std::path::{Path, PathBuf};

use cera_compiler::internal::driver;
use cera_contract::{ArgumentKind, Contract, Scalar, Scope, Type};

use crate::support::{Folder, SCALE};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<PathBuf> = paths.filter(|path| path.is_file()).collect();
    files.sort();
    files
}

fn without_comments(text: &str) -> String {
    let lines = text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//"));
    lines.collect::<String>().trim_start().to_owned()
}

/// Each case is a paragraph that starts with `== NAME`, and then the header that its code gets.
#[test]
fn each_case_gets_its_header_back() {
    let (folder, mut wrong) = (Folder::new(), String::new());
    for path in files_in(&root().join("tests/drafts")) {
        let text = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let mut found = String::new();
        for case in format!("\n{text}").split("\n== ").skip(1) {
            let (name, shader) = case.split_once('\n').unwrap();
            let code = without_comments(shader);
            folder.write(name, &code);
            found += &format!("\n== {name}\n{}{code}", folder.cera(&format!("draft {name}"), 0).0);
        }
        let found = found.trim_start();
        if std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
            fs::write(&path, found).unwrap();
        } else if found != text {
            wrong += found;
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

/// A launch of `contract`: its arguments, its buffers' bytes, and its workgroups.
struct Launch(Vec<u8>, Vec<u64>, [u32; 3]);

fn launches(contract: &Contract) -> impl Iterator<Item = Launch> {
    let mut state = 1u32;
    (0..20_000).filter_map(move |_| {
        let mut arguments = vec![0; contract.arguments_size()];
        for argument in contract.arguments() {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let size = (2 + (state >> 16) % 40) << (state >> 30 << 1 & 7);
            let bytes = match (argument.kind, argument.field.ty) {
                (ArgumentKind::Override { default: Some(it) }, _) => (it as u32).to_le_bytes(),
                (_, Type::Scalar(Scalar::F32)) => 0.5f32.to_le_bytes(),
                _ => size.to_le_bytes(),
            };
            arguments[argument.field.offset as usize..][..4].copy_from_slice(&bytes);
        }
        let unknown = vec![0; contract.bindings.len()];
        let scope = Scope::new(contract, &arguments, &unknown);
        let lens =
            contract.bindings.iter().map(|it| Some(scope.needed_len(&it.name).ok()??.into()));
        let lens: Vec<u64> = lens.collect::<Option<_>>()?;
        let plan = Scope::new(contract, &arguments, &lens).plan().ok()?;
        let bytes =
            contract.bindings.iter().zip(lens).map(|(it, len)| it.buffer().unwrap().byte_size(len));
        (!plan.dispatch.contains(&0)).then(|| Launch(plan.params, bytes.collect(), plan.dispatch))
    })
}

/// Whether `drafted` takes the same params and buffers, and starts the same workgroups.
fn accepts(drafted: &Contract, Launch(params, bytes, dispatch): &Launch) -> bool {
    let lens = drafted.bindings.iter().zip(bytes).map(|(it, &bytes)| it.buffer()?.len_of(bytes));
    let Some(lens) = lens.collect::<Option<Vec<u64>>>() else { return false };
    let mut arguments = params.clone();
    arguments.resize(drafted.arguments_size(), 0);
    // The host knows how many workgroups it wants.
    for host in drafted.arguments().iter().filter(|it| it.kind == ArgumentKind::Host) {
        arguments[host.field.offset as usize..][..4].copy_from_slice(&dispatch[0].to_le_bytes());
    }
    Scope::new(drafted, &arguments, &lens).plan().is_ok_and(|plan| plan.dispatch == *dispatch)
}

#[test]
fn our_kernels_launch_alike_under_the_headers_that_they_get_back() {
    let (folder, shaders) = (Folder::new(), root().join("../shaders"));
    let mut kernels = Vec::new();
    for part in ["", "include", "tuned", "tuned/include"] {
        for path in files_in(&shaders.join(part)) {
            let name = path.strip_prefix(&shaders).unwrap().to_str().unwrap().replace('\\', "/");
            folder.write(
                &format!("bare/{name}"),
                without_comments(&fs::read_to_string(&path).unwrap()),
            );
            kernels.extend((!part.ends_with("include")).then_some(name));
        }
    }
    folder.cera("draft --write --no-prove bare", 0);
    let contract =
        |path: PathBuf| driver::open(&path, &Default::default()).unwrap().contract().clone();
    let total = kernels.len();
    kernels.retain(|name| {
        let (own, drafted) =
            (contract(shaders.join(name)), contract(folder.path("bare").join(name)));
        let tried: Vec<Launch> = launches(&own).take(8).collect();
        assert!(!tried.is_empty(), "{name}");
        !tried.iter().all(|launch| accepts(&drafted, launch))
    });
    // The first has a param for its cache's size that the code never reads. The others guard their
    // loads in ways that inference does not follow, or use cooperative matrices.
    let refused = [
        "attend_chunks",
        "tuned/conv2d_tiled",
        "tuned/matmul_cooperative",
        "tuned/pointwise_tiled",
    ];
    assert_eq!(kernels, refused.map(|it| format!("{it}.wgsl")), "of {total}");
}

#[test]
fn write_keeps_the_file_as_it_was_saved() {
    let folder = Folder::new();
    let code = without_comments(SCALE);
    folder.write("plain.wgsl", &code);
    let header = folder.cera("draft plain.wgsl", 0).0;
    let (before, after) =
        (format!("// Caf\u{e9}.\n\n{code}"), format!("// Caf\u{e9}.\n//\n{header}\n{code}"));
    let savers: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.trim_end().replace('\n', "\r").into(),
        |text| text.chars().map(|c| c as u8).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for (at, save) in savers.iter().enumerate() {
        folder.write(&format!("all/{at}.wgsl"), save(&before));
    }
    folder.write("all/headed.wgsl", SCALE);
    folder.write("all/library.wgsl", "fn twice(x: f32) -> f32 { return x + x; }");
    for drafted in [6, 0] {
        let (_, stderr) = folder.cera("draft --write --no-prove all", 0);
        assert!(stderr.contains(&format!("drafted {drafted} kernels in 7 files")), "{stderr}");
        for (at, save) in savers.iter().enumerate() {
            assert_eq!(folder.read(&format!("all/{at}.wgsl")), Some(save(&after)), "{at}");
        }
        assert_eq!(folder.read("all/headed.wgsl").unwrap(), SCALE.as_bytes());
    }
    folder.cera("check --deny-warnings all", 0);
    folder.refuses("draft all", "is a folder, which takes `--write`");
}

#[test]
fn each_entry_point_gets_its_own_block() {
    let folder = Folder::new();
    let start = "struct Size { n: u32, m: u32 }
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@group(0) @binding(1) var<uniform> size: Size;
";
    let clear = "@compute\n@workgroup_size(32)
fn clear(@builtin(global_invocation_id) id: vec3u) { if id.x < size.n { y[id.x] = 0.0; } }\n";
    let halve = "@compute @workgroup_size(8)
fn halve(@builtin(global_invocation_id) id: vec3u) { if id.x < size.m { y[id.x] /= 2.0; } }\n";
    folder.write("two.wgsl", format!("{start}\n// Sets all to 0.\n{clear}\n{halve}"));
    assert!(folder.cera("draft two.wgsl", 0).0.contains("// Put this block above `halve`.\n"));
    folder.cera("draft --write --entry halve two.wgsl", 0);
    folder.cera("draft --write two.wgsl", 0);
    let block = |line: &str, dispatch: &str| {
        format!(
            "//   binding 0: y       f32, {line}\n//   binding 1: params  Size\n//\n// Dispatch: {dispatch}\n"
        )
    };
    let first = block("write  [n]", "ceil(n / 32) workgroups of 32");
    let second = block("read-write  [m]", "ceil(m / 8) workgroups of 8");
    let text = String::from_utf8(folder.read("two.wgsl").unwrap()).unwrap();
    assert_eq!(text, format!("{start}\n// Sets all to 0.\n{first}{clear}\n{second}{halve}"));
    folder.cera("prove two.wgsl", 0);
}

#[test]
fn a_header_that_another_variant_would_refuse_is_not_written() {
    let folder = Folder::new();
    let code = "// Variants: LANES = 4 | 8

@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(LANES) fn main(@builtin(local_invocation_index) lane: u32) { y[lane] = 1u; }";
    folder.write("lanes.wgsl", code);
    folder.refuses("draft --write --variant LANES=4 lanes.wgsl", "does not fit the variant");
    assert_eq!(folder.read("lanes.wgsl").unwrap(), code.as_bytes());
    // A file that needs a variant is drafted in its first.
    folder.write("lanes.wgsl", code.replace("Variants: LANES = 4 | 8", "Variant: few = LANES=4"));
    folder.cera("draft --write lanes.wgsl", 0);
    folder.cera("check --deny-warnings lanes.wgsl", 0);
}

#[test]
fn a_struct_may_be_named_like_a_word_of_the_header() {
    let folder = Folder::new();
    for (element, params) in [("read", "int8"), ("Q4_0", "texture2"), ("half", "float4")] {
        let code = format!(
            "struct {element} {{ v: f32 }} struct {params} {{ n: u32 }}
@group(0) @binding(0) var<storage, read_write> y: array<{element}>;
@group(0) @binding(1) var<uniform> size: {params};
@compute @workgroup_size(1) fn main() {{ for (var i = 0u; i < size.n; i++) {{ y[i].v = 1.0; }} }}"
        );
        folder.write("named.wgsl", code);
        assert!(folder.cera("draft --no-prove named.wgsl", 0).0.contains("write  [n]"));
    }
    folder.write(
        "stated.wgsl",
        "// binding 0: y q4_0, write [1]\n// Dispatch: 1 workgroup
struct q4_0 { v: f32 }
@group(0) @binding(0) var<storage, read_write> y: array<q4_0>;
@compute @workgroup_size(1) fn main() { y[0].v = 1.0; }",
    );
    folder.cera("check --deny-warnings stated.wgsl", 0);
}

#[test]
fn entry_points_may_each_have_uniforms_of_one_name() {
    let folder = Folder::new();
    let entry = |name: &str| {
        format!(
            "[shader(\"compute\")] [numthreads(4, 1, 1)]
void {name}(uint id : SV_DispatchThreadID, ConstantBuffer<Run> a, ConstantBuffer<Run> b, RWStructuredBuffer<float> y) {{
    if (id < a.n) y[b.n + id] = 1;
}}\n"
        )
    };
    let entries = ["one", "two", "three", "four"].map(entry).concat();
    folder.write("four.slang", format!("struct Run {{ uint n; }}\n{entries}"));
    folder.cera("draft --write --no-prove four.slang", 0);
    let text = String::from_utf8(folder.read("four.slang").unwrap()).unwrap();
    assert_eq!(text.matches("write  [a.n] from b.n").count(), 4, "{text}");
}

#[test]
fn a_fault_that_no_header_mends_is_shown_and_nothing_is_written() {
    let folder = Folder::new();
    let code = "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) lane: u32) {
    y[0] = lane;
}\n";
    folder.write("race.wgsl", code);
    folder.refuses("draft --write race.wgsl", "races refuted");
    assert_eq!(folder.read("race.wgsl").unwrap(), code.as_bytes());
    folder
        .write("race.wgsl", code.replace("lane;", "lane; // cera: allow(races) any lane will do"));
    folder.cera("draft --write race.wgsl", 0);
    folder.cera("prove race.wgsl", 0);
}
