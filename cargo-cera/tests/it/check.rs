//! `cargo cera check` and `explain`.

use serde_json::{Value, json};

use crate::support::{Folder, SCALE};

#[test]
fn exit_codes_tell_fine_from_finding_from_usage() {
    let folder = Folder::new();
    folder.write("helper.wgsl", "fn twice(x: f32) -> f32 { return x * GAIN; }");
    assert!(folder.cera("cera check .", 0).1.contains("checked 1 kernel in 1 file"));
    folder.write("loose.wgsl", SCALE.replace("read-write  [1]", "read-write"));
    folder.cera("check loose.wgsl", 0);
    folder.refuses("check loose.wgsl --deny-warnings", "loose.wgsl:3:");
    folder.refuses("check absent.wgsl", "absent.wgsl");
    folder.cera("check", 2);
    folder.cera("explain scale.wgsl --set rows", 2);
}

#[test]
fn findings_can_be_json() {
    let folder = Folder::new();
    folder.write("wrong.wgsl", SCALE.replace("workgroup_size(64)", "workgroup_size(32)"));
    let (_, stderr) = folder.cera("check wrong.wgsl --message-format json", 1);
    let finding: Value = serde_json::from_str(stderr.lines().next().unwrap()).unwrap();
    assert_eq!(
        [&finding["level"], &finding["file"], &finding["line"]],
        [&json!("error"), &json!("wrong.wgsl"), &json!(6)]
    );
}

#[test]
fn explain_evaluates_what_is_set() {
    let folder = Folder::new();
    let explain = |sets: &str, code| {
        let (stdout, stderr) = folder.cera(&format!("explain scale.wgsl --json {sets}"), code);
        (serde_json::from_str::<Value>(&stdout).unwrap(), stderr)
    };
    let (partial, stderr) = explain("--set rows=10 --set depth=3", 0);
    assert_eq!([&partial["bindings"][0]["len"], &partial["dispatch"]], [&Value::Null; 2]);
    assert!(stderr.contains("warning: --set depth is not needed"), "{stderr}");

    let (whole, _) = explain("--set rows=10 --set cols=13", 0);
    assert_eq!(
        [&whole["bindings"][1]["len"], &whole["dispatch"]],
        [&json!(130), &json!([3, 1, 1])]
    );
    assert_eq!(whole["params"][2], json!({ "name": "gain", "type": "f32", "offset": 8 }));
    assert!(explain("--set rows=0", 1).1.contains("requires rows > 0, but rows = 0"));
    folder.refuses("explain scale.wgsl --set rows=-1", "`-1` is not a u32");
    let (text, _) = folder.cera("explain scale.wgsl --set rows=10 --set cols=13", 0);
    // The schedules change with the cost model, and have a test of their own.
    insta::assert_snapshot!(text.split_once("\n\nschedules\n").unwrap().0);
}

#[test]
fn explain_prints_the_middle_ir() {
    let (text, _) = Folder::new().cera("explain scale.wgsl --ir", 0);
    let (code, table) = text.split_once("\naccesses\n").unwrap();
    assert!(code.starts_with("entry ") && code.contains("// divergent"), "{text}");
    assert!(table.contains("write y[global_invocation_id.x]") && table.contains("rows"), "{text}");
}

#[test]
fn cera_log_shows_each_stage_and_pass() {
    let folder = Folder::new();
    let log = |level, code| {
        crate::support::finish(folder.command("check scale.wgsl").env("CERA_LOG", level), code).1
    };
    let debug = log("debug", 0);
    for name in
        ["front{", "check{", "lower{", ":isolate", ":narrow", "emit{", ":fold", ":specialise"]
    {
        assert!(debug.contains(name), "{name}\n{debug}");
    }
    assert!(log("cera_compiler=trace", 0).contains("after narrow:"));
    assert!(!log("info", 0).contains("isolate") && !log("", 0).contains("front{"));
    assert!(log("degub", 1).contains("CERA_LOG=degub"));
}
