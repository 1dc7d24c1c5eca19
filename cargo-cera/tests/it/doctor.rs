//! `cargo cera doctor`.

use serde_json::Value;

use crate::support::{Folder, finish, json_lines};

/// The report and the findings, under `variables`.
fn doctor(variables: &[(&str, &str)], code: i32) -> (Value, String) {
    let folder = Folder::new();
    let mut command = folder.command("doctor --json --message-format json");
    let (stdout, stderr) = finish(command.envs(variables.iter().copied()), code);
    let findings = json_lines(&stderr).iter().map(|it| it["rendered"].to_string()).collect();
    (serde_json::from_str(&stdout).unwrap(), findings)
}

fn selected(report: &Value) -> Vec<&str> {
    let adapters = report["adapters"].as_array().unwrap().iter();
    adapters.filter(|it| it["selected"] == true).map(|it| it["name"].as_str().unwrap()).collect()
}

#[test]
fn wgpus_variables_choose_the_adapter_and_are_named_when_none_is_left() {
    let (report, _) = doctor(&[], 0);
    let [name] = selected(&report)[..] else { panic!("{report}") };
    assert_eq!(selected(&doctor(&[("WGPU_ADAPTER_NAME", &name.to_uppercase())], 0).0), [name]);

    let (report, findings) = doctor(&[("WGPU_ADAPTER_NAME", "no such card")], 1);
    assert!(selected(&report).is_empty());
    assert!(findings.contains("WGPU_ADAPTER_NAME narrows the choice"), "{findings}");

    let (report, findings) = doctor(&[("WGPU_BACKEND", "gl")], 1);
    assert_eq!(report["adapters"], serde_json::json!([]));
    assert!(findings.contains("no GPU adapter") && findings.contains("WGPU_BACKEND"), "{findings}");
    assert!(!findings.contains("mesa-vulkan-drivers"), "Debian 12's cuts loops short");
}

#[test]
fn a_tool_that_does_not_run_is_a_warning_with_a_remedy() {
    let (report, findings) = doctor(&[("SLANGC", "./absent"), ("Z3", env!("CARGO"))], 0);
    assert!(report["tool_versions"]["slangc"].is_null());
    assert!(report["tool_versions"]["z3"].as_str().unwrap().starts_with("cargo "));
    assert!(findings.contains("cannot run slangc") && findings.contains("name it in SLANGC"));
}
