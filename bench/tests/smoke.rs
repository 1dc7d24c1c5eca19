//! The benchmark on tiny shapes, with no PyTorch.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;

fn bench(args: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cera-bench"));
    // A software adapter takes a minute to compile every candidate, and the parity tests do that.
    command.env("CERA_AUTOTUNE", "0");
    command.args(["--python", "no-such-python"]).args(args).output().unwrap()
}

fn printed(args: &[&str]) -> String {
    let output = bench(args);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_quick_run_is_checked_reported_and_drawn() {
    let json = printed(&["--quick", "--json"]);
    let report: Value = serde_json::from_str(&json).unwrap();
    let rows = report["kernels"].as_array().unwrap();
    assert_eq!(rows.len(), 19);
    for row in rows {
        assert!(row["tuned"]["median_us"].as_f64().unwrap() > 0.0, "{row}");
        assert!(row["pytorch"].is_null(), "{row}");
    }
    assert!(report["host"]["launcher"]["median_us"].as_f64().unwrap() > 0.0);
    assert!(report["notes"][0].as_str().unwrap().contains("cannot start no-such-python"));

    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name).to_str().unwrap().to_owned();
    fs::write(path("report.json"), json).unwrap();
    let page = "before\n<!-- results -->\nstale\n<!-- end of results -->\nafter\n";
    fs::write(path("benchmarks.md"), page).unwrap();
    let tables = printed(&["--from", &path("report.json"), "--docs", &path(".")]);
    let expected = page.replace("stale\n", &format!("\n{tables}"));
    assert_eq!(fs::read_to_string(path("benchmarks.md")).unwrap(), expected);
    assert!(fs::read_to_string(path("benchmarks.svg")).unwrap().contains(">overlap-add</text>"));
}

#[test]
fn a_filter_selects_rows_and_must_match_one() {
    let tables = printed(&["--quick", "odd/argmax"]);
    assert!(tables.contains("| argmax |") && !tables.contains("| mel |"), "{tables}");
    let refused = bench(&["--quick", "nothing"]);
    assert!(!refused.status.success());
    assert!(String::from_utf8_lossy(&refused.stderr).contains("no row's name contains"));
}
