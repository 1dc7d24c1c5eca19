//! The readers of `generated/`. An input's first byte picks a file, and the rest is its text.
//! Checksums are filled in, so that the fuzzer gets past them.

use std::fs;
use std::path::Path;

use cera_compiler::internal::driver;
use cera_compiler::internal::front;
use cera_compiler::internal::prove::Proof;
use cera_compiler::{Selection, build};
use serde_json::Value;

use crate::Target;
use crate::files::{self, sha256};
use crate::header::use_kernel;

pub const TARGET: Target = Target {
    name: "stored",
    run,
    samples,
    words: "\n// ~\n\n~\"format\": 2~\"spirv\"~\"unknown\"~\"refuted\"~\"scale\"~\"main\":\"scale\"~[0,1,\"x\"]\
        ~1:1 ~ - ~0:0 ~4294967295~18446744073709551615~ && ~ceil(~len(x)~_0~é~\nstruct S_0 { a_0 : u32, };\n\
        ~\n@id(0) override W_0 : u32 = 1;\n~\nenable f16;\n~_std430~@align(16) ~ 0 ~ 65535 ~\n50 2 40 1 \n~\n52 2 41 128 40 40 \n\
        ~\n71 40 1 0 \n~\n71 40 11 25 \n~\n51 11 42 40 40 40 \n",
};

macro_rules! fixture {
    ($name:literal) => {
        ($name, include_str!(concat!("../../cera-compiler/tests/fixtures/format-1/", $name)))
    };
}

/// A file's name and text.
type File = (&'static str, &'static str);

const INCLUDE: File = fixture!("gain.h");
/// Each source and its output.
const OUTPUTS: [(File, File); 2] = [
    (fixture!("scale.slang"), fixture!("generated/scale.slang.wgsl")),
    (fixture!("scale.comp"), fixture!("generated/scale.comp.spvtxt")),
];
const WGSL: &str =
    "// Host: n\n// Dispatch: n workgroups\n@compute @workgroup_size(1) fn main() { loop {} }";

fn samples() -> Vec<Vec<u8>> {
    let bodies = OUTPUTS.map(|(_, (_, text))| text.splitn(3, '\n').last().unwrap());
    let proof = r#"{"format": 1, "tool": "cera", "bounds": "proved", "division": "unknown",
        "termination": "proved", "limits": ["n + 1 <= 4294967295"], "reasons": ["division"]}"#;
    let manifest = r#"{"format": 1, "targets": ["wgsl"], "files": {"a.wgsl.main.proof": "00"}}"#;
    let texts = bodies.into_iter().chain([proof, manifest]);
    (0..).zip(texts).map(|(pick, text)| [&[pick], text.as_bytes()].concat()).collect()
}

fn run(input: &[u8]) -> bool {
    let Some((pick, text)) = input.split_first() else { return false };
    let text = String::from_utf8_lossy(text);
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("generated")).unwrap();
    match usize::from(pick % 4) {
        _ if files::may_escape(&text) => false,
        2 => proof(dir.path(), &text),
        3 => manifest(dir.path(), &text),
        pick => output(dir.path(), OUTPUTS[pick], &text),
    }
}

fn output(dir: &Path, (source, (output, _)): (File, File), body: &str) -> bool {
    for (name, text) in [source, INCLUDE] {
        fs::write(dir.join(name), text).unwrap();
    }
    let text = format!("// cera-generated 1:\n// {}\n{body}", sha256(body.as_bytes()));
    fs::write(dir.join(output), text).unwrap();
    let front = front::FrontOptions { use_generated: true, ..front::FrontOptions::default() };
    let kernel = driver::open(&dir.join(source.0), &Selection { front, ..Selection::default() });
    kernel
        .map(|it| use_kernel(&it))
        .map_err(|errors| assert!(!errors.to_string().is_empty()))
        .is_ok()
}

fn proof(dir: &Path, text: &str) -> bool {
    fs::write(dir.join("a.wgsl"), WGSL).unwrap();
    let kernel = driver::open(&dir.join("a.wgsl"), &Selection::default()).unwrap();
    let mut text = text.to_owned();
    let proof = serde_json::from_str::<Proof>(&text);
    if let (Ok(proof), Ok(Value::Object(mut record))) = (proof, serde_json::from_str(&text)) {
        let contract = serde_json::to_vec(kernel.contract()).unwrap();
        let subject =
            sha256(driver::program(&kernel).unwrap().plain.as_bytes()) + &sha256(&contract);
        let digest = sha256((subject + &serde_json::to_string(&proof).unwrap()).as_bytes());
        record.insert("digest".into(), digest.into());
        text = Value::Object(record).to_string();
    }
    fs::write(&kernel.proof_paths()[0], text).unwrap();
    let conditions = driver::loops_end_if(&kernel);
    for condition in conditions.iter().flatten() {
        let _ = condition.eval_with(&[("n", u32::MAX.into())]);
    }
    !conditions.is_empty()
}

fn manifest(dir: &Path, text: &str) -> bool {
    fs::write(dir.join("a.wgsl"), WGSL).unwrap();
    fs::write(dir.join("generated/notes.txt"), "a user's file").unwrap();
    fs::write(dir.join("generated/cera-manifest.json"), text).unwrap();
    let mut options = build::Options::default();
    (options.check, options.no_prove) = (true, true);
    let report = build::build(dir, &options);
    assert!(!report.diagnostics.to_string().contains("notes.txt"));
    report.kernels == 1
}
