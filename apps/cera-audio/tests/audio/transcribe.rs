//! `cera-audio transcribe` with the published model.

use std::process::Command;

use serde_json::{Value, json};

/// From `espeak-ng -v en-us -s 150 "Please open the window."`.
pub const CLIP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/window.flac");

#[test]
#[ignore = "downloads whisper-tiny"]
fn whisper_tiny_transcribes_a_clip() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cera-audio"));
    let output = command.args(["transcribe", "--json", CLIP]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let transcript: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(transcript["text"], "Please open the window.");
    assert_eq!(transcript["language"], "en");
    assert_eq!(transcript["segments"][0]["tokens"], json!([2555, 1269, 264, 4910, 13]));
}
