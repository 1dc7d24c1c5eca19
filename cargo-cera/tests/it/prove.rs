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
        json!({
            "bounds": "proved", "division": "refuted", "termination": "proved",
            "races": "proved", "barriers": "proved", "coverage": "proved",
        })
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

#[test]
fn only_the_properties_asked_for_are_judged() {
    let dir = tempfile::tempdir().unwrap();
    let args =
        ["prove", "a.wgsl", "--json", "--property", "Bounds,races", "--property", "barriers"];
    let report: Value = serde_json::from_str(&run(&mut cera(dir.path(), &args), 0).0).unwrap();
    let proved = json!({"bounds": "proved", "races": "proved", "barriers": "proved"});
    assert_eq!(report["properties"], proved);
    let (_, stderr) = run(&mut cera(dir.path(), &["prove", "a.wgsl", "--property", "race"]), 2);
    assert!(stderr.contains("races, barriers, coverage"), "{stderr}");
}

/// A kernel that indexes by data, in which only the variant `wild` does so unguarded.
const PICK: &str = "\
//   binding 0: ids    u32, read   [1]
//   binding 1: table  u32, read   [8]
//   binding 2: out    u32, write  [1]
// Dispatch: 1 workgroup of 1
// Variant: wild = WILD
@group(0) @binding(0) var<storage, read> ids: array<u32>;
@group(0) @binding(1) var<storage, read> table: array<u32>;
@group(0) @binding(2) var<storage, read_write> out: array<u32>;
@compute @workgroup_size(1) fn pick() {
    var at = ids[0];
#ifndef WILD
    at %= 8u;
#endif
    out[0] = table[at]; // ALLOW
}
";

#[test]
fn a_folder_is_judged_to_its_end() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("broken.wgsl"), "@compute fn (").unwrap();
    std::fs::write(dir.path().join("pick.wgsl"), PICK).unwrap();
    let (stdout, stderr) = run(&mut cera(dir.path(), &["prove", "."]), 1);
    assert!(stderr.contains("broken.wgsl") && stderr.contains("variant `wild`"), "{stderr}");
    let lines: Vec<&str> = stdout.lines().collect();
    assert!(lines[0].ends_with("a.wgsl: spread: refuted (division)"), "{stdout}");
    assert!(lines[1].ends_with("pick.wgsl: pick: proved"), "{stdout}");
    assert!(
        lines[2].contains("pick.wgsl@wild: pick: ") && lines[2].ends_with("(bounds)"),
        "{stdout}"
    );
    assert!(lines[3].starts_with("4 kernels: 1 proved, 0 allowed,"), "{stdout}");
    assert!(lines[3].ends_with(", 1 not judged"), "{stdout}");

    let json = |args: &[&str]| -> Value {
        serde_json::from_str(&run(&mut cera(dir.path(), args), 1).0).unwrap()
    };
    let several = json(&["prove", "pick.wgsl", "a.wgsl", "--json"]);
    assert_eq!((&several["verdict"], &several["proved"]), (&json!("refuted"), &json!(1)));
    assert_eq!(several["kernels"][1]["variant"], "wild");
    assert_eq!(several.get("allowed"), None);
    let one = json(&["prove", "pick.wgsl", "--json"]);
    assert_eq!(
        (&one["verdict"], &one["variants"][0]["findings"][0]["line"]),
        (&json!("proved"), &json!(14))
    );
    run(&mut cera(dir.path(), &["prove", "pick.wgsl", "--entry", "pick"]), 0);
}

#[test]
fn a_build_counts_its_verdicts_and_can_insist_on_them() {
    let folder = crate::support::Folder::new();
    std::fs::remove_file(folder.path("scale.wgsl")).unwrap();
    folder.write("pick.wgsl", PICK);
    folder.refuses("build . --no-prove --deny-unknown", "pick.wgsl has no verdict");
    assert!(folder.cera("build .", 0).1.contains("verdicts: 1 proved, 0 allowed,"));
    for flags in ["", " --check", " --no-prove"] {
        let (_, stderr) = folder.cera(&format!("build . --deny-unknown{flags}"), 1);
        assert!(stderr.contains("pick.wgsl, variant `wild`, is "), "{stderr}");
    }

    folder.write("pick.wgsl", PICK.replace("ALLOW", "cera: allow(bounds, division) ids are small"));
    folder.refuses("build . --check --no-prove", "pick.wgsl.pick.proof is no longer needed");
    for line in
        ["build . --deny-unknown", "build . --deny-unknown --check --no-prove", "prove pick.wgsl"]
    {
        let (stdout, stderr) = folder.cera(line, 0);
        assert!(
            (stdout + &stderr).contains("1 proved, 1 allowed, 0 unknown, 0 refuted"),
            "{stderr}"
        );
        assert!(stderr.contains("`allow(division)` is not needed"), "{stderr}");
        assert!(!stderr.contains("`allow(bounds)`"), "{stderr}");
    }
}

#[test]
fn what_check_refuses_is_still_judged() {
    let folder = crate::support::Folder::new();
    folder.write("scale.wgsl", crate::support::SCALE.replace("/ 64", "/ 128"));
    folder.refuses("check scale.wgsl", "write `Dispatch: ceil(rows*cols / 64) workgroups of 64`");
    folder.cera("prove scale.wgsl --property bounds", 0);
    let (stdout, _) = folder.cera("prove scale.wgsl --property coverage --json", 1);
    assert!(serde_json::from_str::<Value>(&stdout).unwrap()["properties"]["coverage"].is_string());
}

/// A shell script in `dir` to stand for the solver.
#[cfg(unix)]
fn solver(dir: &Path, script: &str) -> std::path::PathBuf {
    use std::os::unix::fs::PermissionsExt;

    let path = dir.join("solver");
    std::fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
#[cfg(unix)]
fn a_solver_that_fails_is_quoted() {
    let dir = tempfile::tempdir().unwrap();
    let version = "[ $1 = --version ] && echo Z3 version 4.0.1 && exit";
    for (script, words) in [
        ("echo no libgomp >&2; exit 127", ["no libgomp", "127"]),
        ("echo calculator 1.0", ["it is no z3", "calculator"]),
        (&format!("{version}\necho out of memory >&2; exit 3"), ["out of memory", "status: 3"]),
    ] {
        let mut command = cera(dir.path(), &["prove", "a.wgsl"]);
        let (_, stderr) = run(command.env("Z3", solver(dir.path(), script)), 1);
        assert!(words.iter().all(|word| stderr.contains(word)), "{stderr}");
    }
}

#[test]
#[cfg(unix)]
fn a_record_names_the_solver_that_ran_and_a_slow_proof_shows_progress() {
    let dir = tempfile::tempdir().unwrap();
    let z3 = cera_compiler::internal::prove::Z3.get_pinned().unwrap();
    let script =
        "[ $1 = --version ] && echo Z3 version 4.0.1 && exit\nsleep 3; exec \"$REAL\" \"$@\"";
    let tool = |name: &str| {
        let record = std::fs::read(dir.path().join(format!("generated/{name}.proof"))).unwrap();
        serde_json::from_slice::<Value>(&record).unwrap()["tool"].as_str().unwrap().to_owned()
    };
    let idle = "// Dispatch: 1 workgroup\n@compute @workgroup_size(1) fn main() {}";
    std::fs::write(dir.path().join("idle.wgsl"), idle).unwrap();
    let mut command = cera(dir.path(), &["build", "."]);
    let (_, stderr) = run(command.env("Z3", solver(dir.path(), script)).env("REAL", z3), 0);
    assert!(stderr.contains("proving spread in ") && stderr.contains("of its budget"), "{stderr}");
    assert!(tool("a.wgsl.spread").ends_with(", z3 4.0.1"));
    assert!(!tool("idle.wgsl.main").contains("z3"));
}
