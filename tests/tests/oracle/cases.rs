//! The shaders in `cases/`. Each gives the oracle's bytes, unless its comments say otherwise:
//!
//! | comment | meaning |
//! |---|---|
//! | `// y: 7 -1 0.5` | binding 1 starts with these words; the oracle is wrong or silent here |
//! | `// refused: TEXT` | the error has `TEXT`, and points at this line |
//! | `// type: TEXT` | one of the contract's bindings or params is described so |
//! | `// define: ROWS 4 for 2` | cera is given `ROWS=4`, and the oracle has `ROWS = 4` in place of `ROWS = 2` |
//!
//! Two workgroups run. Each runtime array has 256 elements, and every buffer starts as noise.

use std::path::Path;

use cera_runtime::contract::Feature;

use crate::ours::{Compiled, Route, gpu};
use crate::{Language, Shader, expected, for_all};

/// Bytes whose every half and word is a normal float of modest size.
pub fn noise(seed: Option<u32>, len: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed.map_or(99, u64::from));
    (0..len)
        .map(|at| if at % 2 == 0 { rng.u8(..) } else { rng.u8(0x3c..0x44) | rng.u8(..) & 0x80 })
        .collect()
}

fn word(text: &str) -> u32 {
    match text.parse::<i64>() {
        Ok(integer) => integer as u32,
        Err(_) => text.parse::<f32>().unwrap().to_bits(),
    }
}

/// `also` is a further route, which must give the bits of the plain one.
fn check(shader: &Shader, also: Option<Route>) -> Result<(), String> {
    let said = |key: &'static str| {
        (1..)
            .zip(shader.source.lines())
            .filter_map(move |(line, text)| Some((line, text.split_once(key)?.1)))
    };
    let (mut selection, mut edited) = (cera_compiler::Selection::default(), shader.source.clone());
    for (_, text) in said("// define: ") {
        let [name, value, "for", default] = text.split(' ').collect::<Vec<_>>()[..] else {
            return Err(format!("`{text}` is no define"));
        };
        selection.front.defines.push((name.to_owned(), value.to_owned()));
        edited = edited.replace(&format!("{name} = {default}"), &format!("{name} = {value}"));
    }
    let compiled = Compiled::open(&shader.path, &selection);
    if let Some((line, text)) = said("// refused: ").next() {
        let error = compiled.err().ok_or("it is not refused")?;
        let (title, place) = (
            error.lines().next().unwrap_or_default(),
            format!("{}:{line}:", shader.path.display()),
        );
        return if title.contains(text) && error.contains(&place) { Ok(()) } else { Err(error) };
    }
    let compiled = compiled?;
    let contract = compiled.compiled.contract();
    let buffers = contract.bindings.iter().filter_map(|it| {
        it.buffer().map(|layout| format!("{}: {} by {}", it.name, layout.element, layout.stride))
    });
    let params = contract
        .params
        .iter()
        .flat_map(|it| &it.fields)
        .map(|it| format!("{}: {} at {}", it.name, it.ty, it.offset));
    // No browser has them.
    if shader.language != Language::Wgsl && contract.features.contains(&Feature::Int16) {
        return Err("it needs 16-bit integers".to_owned());
    }
    let described: Vec<String> = buffers.chain(params).collect();
    if let Some((_, text)) =
        said("// type: ").find(|(_, text)| described.iter().all(|it| it != text))
    {
        return Err(format!("the contract has no `{text}`, but {described:?}"));
    }

    let job = compiled.job(2, |_| 256, noise);
    let done = compiled.run(&job, Route::Plain)?;
    if let Some(route) = also
        && let Some(difference) = compiled.run(&job, route)?.difference(&done)
    {
        return Err(format!("{route:?}: {difference}"));
    }
    if compiled.suits_the_cpu()
        && let Some(difference) = compiled.racing().run(&job, Route::Cpu)?.difference(&done)
    {
        return Err(format!("on the CPU: {difference}"));
    }
    let stated: Vec<u32> =
        said("// y: ").flat_map(|(_, words)| words.split_whitespace().map(word)).collect();
    if !stated.is_empty() {
        let got = &done.words(1)[..stated.len()];
        return if got == stated { Ok(()) } else { Err(format!("y is {got:?}, not {stated:?}")) };
    }
    let extension = shader.path.extension().unwrap().to_str().unwrap();
    let theirs = expected(&Shader::with_extension(shader.language, extension, edited), &job);
    if theirs == job {
        return Err("it writes nothing".to_owned());
    }
    done.difference(&theirs).map_or(Ok(()), Err)
}

fn check_all(language: Language, extension: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/oracle/cases");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect();
    for_all(&paths, |path| {
        let source = std::fs::read_to_string(path).unwrap();
        let shader = Shader::with_extension(language, extension, source);
        check(&shader, Some(Route::Relowered))
            .map_err(|fault| format!("{}: {fault}", path.file_name().unwrap().display()))
    });
}

#[test]
fn wgsl() {
    check_all(Language::Wgsl, "wgsl");
}

#[test]
#[cfg(feature = "glsl")]
fn glsl() {
    check_all(Language::Glsl, "comp");
}

#[test]
fn slang() {
    check_all(Language::Slang, "slang");
}

#[test]
fn hlsl() {
    check_all(Language::Slang, "hlsl");
    check_all(Language::Slang, "compute");
}

/// Sources that are too long to keep as files.
#[test]
fn long_chains_and_large_tables() {
    let table = |suffix: &str| {
        (0..2048).map(|at| format!("{}{suffix}", at * at % 1009)).collect::<Vec<_>>().join(", ")
    };
    let chain = |action: &str| {
        let arms =
            (0..300).map(|at| format!("if (k == {at}u) {{ {action} {}u; }} else ", at * 7 + 1));
        arms.collect::<String>() + &format!("{{ {action} 0u; }}")
    };
    let (table, returns, assigns) = (table("u"), chain("return"), chain("r ="));
    // Plain wgpu refuses such a table, and lavapipe gets so deep a chain wrong.
    let words = (0..4u32)
        .map(|i| (i * 90, i * 600 % 2048))
        .map(|(k, at)| (2 * (k * 7 + 1) + at * at % 1009).to_string());
    let stated = format!("// y: {}\n", words.collect::<Vec<_>>().join(" "));
    let sum = "y[i] = pick(k) + r + TABLE[i * 600u % 2048u];";
    let mut shaders = vec![
        Shader::new(
            Language::Wgsl,
            format!(
                "{stated}@group(0) @binding(1) var<storage, read_write> y: array<u32>;
             const TABLE = array({table});
             fn pick(k: u32) -> u32 {{ {returns} }}
             @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{
                 let k = i * 90u; var r = 0u; {assigns} {sum} }}"
            ),
        ),
        Shader::new(
            Language::Slang,
            format!(
                "{stated}[[vk::binding(1)]] RWStructuredBuffer<uint> y;
             static const uint TABLE[2048] = {{ {table} }};
             uint pick(uint k) {{ {returns} }}
             [shader(\"compute\")] [numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) {{
                 uint k = i * 90u, r = 0u; {assigns} {sum} }}"
            ),
        ),
    ];
    // NVIDIA's driver loses the device, which the other tests share, over a copy of so large a table.
    let is_nvidia = gpu().adapter_info().vendor == 0x10de;
    let last = if is_nvidia { "changed[2047]" } else { "last(changed)" };
    shaders.push(Shader::new(
        Language::Wgsl,
        format!(
            "// y: 121 121 8 1
         @group(0) @binding(1) var<storage, read_write> y: array<u32>;
         var<private> changed: array<u32, 2048> = array({table},);
         fn last(whole: array<u32, 2048>) -> u32 {{ return whole[2047]; }}
         @compute @workgroup_size(1) fn main(@builtin(local_invocation_index) zero: u32) {{
             const own = array<u32, 2048>({table});
             changed[2047 + zero] = 8;
             y[0] = own[2029]; y[1] = changed[2029 + zero]; y[2] = {last}; y[3] = own[zero + 1];
         }}"
        ),
    ));
    shaders.extend(cfg!(feature = "glsl").then(|| Shader::new(Language::Glsl, format!(
        "#version 450\n{stated}layout(local_size_x = 4) in; layout(binding = 1) buffer Y {{ uint y[]; }};
         const uint TABLE[2048] = {{ {table} }};
         uint pick(uint k) {{ {returns} }}
         void main() {{ uint i = gl_LocalInvocationIndex, k = i * 90u, r = 0u; {assigns} {sum} }}"
    ))));
    for_all(&shaders, |shader| {
        // Lowered again they must still be valid, but are not launched. lavapipe takes minutes
        // over them, and of 300 early exits in a row it takes the 80th in place of a later one.
        let lowers = || Compiled::new(shader)?.relowered().map(drop);
        let checked = check(shader, None).and_then(|()| lowers());
        checked.map_err(|fault| format!("{:?}: {fault:.2000}", shader.language))
    });
}
