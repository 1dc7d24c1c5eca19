//! The benchmark on tiny shapes, with no PyTorch.

use std::fs;
use std::process::Command;

use serde_json::Value;

fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cera-bench"));
    // A software adapter takes a minute to compile every candidate, and the parity tests do that.
    command.env("CERA_AUTOTUNE", "0");
    command.args(["--python", "no-such-python"]).args(args);
    command
}

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_quick_run_is_checked_reported_and_drawn() {
    let mut run = command(&["--quick", "--json", "main/", "f16", "host"]);
    // Here the specialised pipelines would be most of the time. The other tests have them.
    let json = printed(run.env("CERA_SPECIALISE", "0"));
    let report: Value = serde_json::from_str(&json).unwrap();
    let rows = report["kernels"].as_array().unwrap();
    assert_eq!(rows.len(), 16);
    for row in rows {
        for way in ["plain", "specialised", "scheduled"] {
            assert!(row[way]["median_us"].as_f64().unwrap() > 0.0, "{row}");
        }
        assert_eq!(row["search"]["same_bits"], true, "{row}");
        assert!(row["pytorch"].is_null(), "{row}");
    }
    assert!(report["host"]["launcher"]["median_us"].as_f64().unwrap() > 0.0);
    assert!(report["notes"][0].as_str().unwrap().contains("cannot start no-such-python"));

    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name).to_str().unwrap().to_owned();
    fs::write(path("report.json"), json).unwrap();
    let page = "before\n<!-- results -->\nstale\n<!-- end of results -->\nafter\n";
    fs::write(path("benchmarks.md"), page).unwrap();
    let tables = printed(&mut command(&["--from", &path("report.json"), "--docs", &path(".")]));
    let expected = page.replace("stale\n", &format!("\n{tables}"));
    assert_eq!(fs::read_to_string(path("benchmarks.md")).unwrap(), expected);
    assert!(fs::read_to_string(path("benchmarks.svg")).unwrap().contains(">overlap-add</text>"));
}

#[test]
fn a_filter_selects_rows_and_must_match_one() {
    let tables = printed(&mut command(&["--quick", "odd/argmax", "odd/blur"]));
    assert!(tables.contains("| argmax |") && tables.contains("| blur |"), "{tables}");
    assert!(!tables.contains("| mel |"), "{tables}");
    let refused = command(&["--quick", "nothing"]).output().unwrap();
    assert!(!refused.status.success());
    assert!(String::from_utf8_lossy(&refused.stderr).contains("no row's name contains"));
}

#[test]
fn a_search_is_counted_and_its_first_guess_timed() {
    let mut command = command(&["--quick", "--json", "--no-peer", "main/transpose"]);
    let report: Value = serde_json::from_str(&printed(command.env("CERA_SCHEDULE", "1"))).unwrap();
    let row = &report["kernels"][0];
    assert!(row["search"]["candidates"].as_u64().unwrap() > 0, "{row}");
    assert_eq!(row["search"]["same_bits"], true, "{row}");
    assert!(row["guess"]["median_us"].as_f64().unwrap() > 0.0, "{row}");
    assert!(row["tuned"].is_null(), "{row}");
}
