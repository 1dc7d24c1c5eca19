//! `cargo cera prove`, and proofs in `build`.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};

const MEANS: &str = "\
//   binding 0: x       f32, read   [n]
//   binding 1: means   f32, write  [n]
//   binding 2: params  (n, k)
// Dispatch: n workgroups of 1
struct Params { n: u32, k: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> means: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;
@compute @workgroup_size(1) fn spread(@builtin(workgroup_id) id: vec3<u32>) {
    means[id.x] = x[(id.x + p.n / p.k) % p.n];
}
";

fn cera(dir: &Path, args: &[&str]) -> Command {
    std::fs::write(dir.join("a.wgsl"), MEANS).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-cera"));
    command.current_dir(dir).args(args);
    command
}

fn run(command: &mut Command, code: i32) -> (String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(status.code(), Some(code), "{stdout}{stderr}");
    (stdout, stderr)
}

#[test]
fn a_refutation_has_its_line_numbers_and_cure() {
    let dir = tempfile::tempdir().unwrap();
    let (stdout, stderr) = run(&mut cera(dir.path(), &["prove", "a.wgsl", "--json"]), 1);
    assert!(stderr.contains("with n=1, k=0, invocation 0 divides 1 by 0"), "{stderr}");
    assert!(stderr.contains("a.wgsl:10:"), "{stderr}");
    let report: Value = serde_json::from_str(&stdout).unwrap();
    assert_eq!(report["verdict"], "refuted");
    assert_eq!(report["counterexample"], json!({"n": 1, "k": 0}));
    assert_eq!(
        report["properties"],
        json!({"bounds": "proved", "division": "refuted", "termination": "proved"})
    );
    assert_eq!(report["suggestion"], "k > 0");
}

#[test]
fn set_narrows_the_proof() {
    let dir = tempfile::tempdir().unwrap();
    let (stdout, _) = run(&mut cera(dir.path(), &["prove", "a.wgsl", "--set", "k=2"]), 0);
    assert!(stdout.starts_with("spread: proved\n") && stdout.contains("k == 2"), "{stdout}");
}

#[test]
fn a_solver_that_cannot_be_run_gives_no_verdict() {
    let dir = tempfile::tempdir().unwrap();
    let without =
        |args: &[&str], code| run(cera(dir.path(), args).env("Z3", "no-such-solver"), code);
    let (stdout, stderr) = without(&["prove", "a.wgsl"], 1);
    assert!(
        stdout.is_empty() && stderr.contains("cannot run the solver no-such-solver"),
        "{stderr}"
    );
    assert!(without(&["build", "."], 0).1.contains("--no-prove"));
    assert!(!dir.path().join("generated").exists());
    without(&["build", ".", "--no-prove", "--deny-warnings"], 0);
}

#[test]
fn a_refutation_fails_a_build_that_denies_warnings() {
    let dir = tempfile::tempdir().unwrap();
    run(&mut cera(dir.path(), &["build", "."]), 0);
    let (_, stderr) = run(&mut cera(dir.path(), &["build", ".", "--deny-warnings"]), 1);
    assert!(stderr.contains("division refuted"), "{stderr}");
}
