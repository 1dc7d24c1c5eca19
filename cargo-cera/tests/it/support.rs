//! A folder of files, and the command line run in it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// Scales a matrix, and counts its launches.
pub const SCALE: &str = "\
// binding 0: x       f32, read        [rows][cols]
// binding 1: y       f32, write       [rows][cols]
// binding 2: runs    u32, read-write  [1]
// binding 3: params  (rows, cols, gain_bits, _)
// Requires: rows > 0
// Dispatch: ceil(rows*cols / 64) workgroups of 64

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<storage, read_write> runs: array<u32>;
@group(0) @binding(3) var<uniform> params: vec4<u32>;

@compute @workgroup_size(64)
fn scale(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x == 0u { runs[0] += 1u; }
    if id.x < params.x * params.y { y[id.x] = x[id.x] * bitcast<f32>(params.z); }
}
";

pub struct Folder(tempfile::TempDir);

impl Folder {
    /// A folder that holds `scale.wgsl`.
    pub fn new() -> Self {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.write("scale.wgsl", SCALE);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.path(name)).ok()
    }

    /// The program in this folder, with the words of `line`. A `~` stands for a space in a word.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-cera"));
        command.args(line.split(' ').map(|word| word.replace('~', " "))).current_dir(self.0.path());
        command
    }

    /// Runs the words of `line`, expects the exit `code`, and returns stdout and stderr.
    #[track_caller]
    pub fn cera(&self, line: &str, code: i32) -> (String, String) {
        finish(&mut self.command(line), code)
    }

    /// Expects `line` to be refused with `message`.
    #[track_caller]
    pub fn refuses(&self, line: &str, message: &str) {
        let (_, stderr) = self.cera(line, 1);
        assert!(stderr.contains(message), "{line}\n{stderr}");
    }
}

/// Runs `command`, expects the exit `code`, and returns stdout and stderr.
#[track_caller]
pub fn finish(command: &mut Command, code: i32) -> (String, String) {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(code), "{command:?}\n{stderr}");
    (stdout, stderr)
}

/// The lines of `text`, each of which must be JSON.
#[track_caller]
pub fn json_lines(text: &str) -> Vec<serde_json::Value> {
    text.lines().map(|line| serde_json::from_str(line).expect(text)).collect()
}
