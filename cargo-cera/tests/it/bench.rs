//! `cargo cera bench`, on a real adapter.

use serde_json::Value;

use crate::support::{Folder, SCALE};

const BENCH: &str = "bench scale.wgsl --set rows=2 --set cols=3 --set gain=0.5";

#[test]
fn a_header_is_enough_to_time_the_specialised_launch() {
    let (json, _) = Folder::new().cera(&format!("{BENCH} --json"), 0);
    let result: Value = serde_json::from_str(&json).unwrap();
    let [min, median, max, samples] =
        ["min_us", "gpu_us", "max_us", "samples"].map(|key| result[key].as_f64().unwrap());
    assert!(0.0 < min && min <= median && median <= max && samples >= 3.0, "{json}");
    assert!(result["kernel"] == "scale" && result["specialised"] == true, "{json}");
}

#[test]
fn a_length_that_the_header_lacks_comes_from_a_flag() {
    let folder = Folder::new();
    folder.write("scale.wgsl", SCALE.replacen("[rows][cols]", "", 1));
    folder.write("x", [0; 24]);
    folder.refuses(BENCH, "add --len x=N");
    for flag in ["--len x=6", "--in x=x"] {
        let (text, _) = folder.cera(&format!("{BENCH} {flag}"), 0);
        assert!(text.starts_with("scale: ") && text.contains(" µs (from "), "{text}");
    }
}

#[test]
fn no_workgroups_take_no_time() {
    let (json, _) = Folder::new().cera(&format!("{} --json", BENCH.replace("=3", "=0")), 0);
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["gpu_us"], 0.0);
}
