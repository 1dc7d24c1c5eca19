//! The second peer: PyTorch, in a process that answers one line of JSON with another.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail};
use cera_runtime::bytemuck;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::reference::Expected;
use crate::timing::{Effort, Timing};
use crate::work::Work;

/// They are built in, so that the binary can be copied alone to a machine with a GPU.
const SCRIPTS: [(&str, &str); 2] = [
    ("bench_peer.py", include_str!("../../scripts/bench_peer.py")),
    ("whisper_reference.py", include_str!("../../scripts/whisper_reference.py")),
];

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer<T> {
    Done(T),
    Skipped(String),
}

pub struct Peer {
    /// Of PyTorch and cuDNN, and the device's name.
    pub version: String,
    folder: TempDir,
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Peer {
    /// Starts the script. The inner error says why this machine has no such peer.
    pub fn find(python: &Path) -> Result<Result<Self, String>> {
        let folder = tempfile::tempdir()?;
        for (name, text) in SCRIPTS {
            fs::write(folder.path().join(name), text)?;
        }
        let mut command = Command::new(python);
        command.arg(folder.path().join(SCRIPTS[0].0)).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => return Ok(Err(format!("cannot start {} ({error})", python.display()))),
        };
        let answers = BufReader::new(child.stdout.take().context("the peer has no output")?);
        let mut peer = Self { version: String::new(), folder, child, answers };
        Ok(match peer.answer() {
            Ok(Ok(version)) => {
                peer.version = version;
                Ok(peer)
            }
            Ok(Err(reason)) => Err(reason),
            Err(error) => Err(error.to_string()),
        })
    }

    /// Where both sides put their files.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Has the peer check and time `operation`.
    pub fn time(
        &mut self,
        operation: &str,
        work: &Work,
        inputs: &[Vec<f32>],
        expected: &Expected,
        effort: Effort,
    ) -> Result<Timing> {
        let mut files = Vec::new();
        for (place, values) in inputs.iter().enumerate() {
            files.push(self.folder().join(format!("{place}.f32")));
            fs::write(&files[place], bytemuck::cast_slice(values))?;
        }
        let words = work.by_hand().0;
        let job = json!({
            "operation": operation, "words": words, "inputs": files,
            "expected": expected, "effort": effort,
        });
        let samples: Vec<f64> = self.ask(&job)?.map_err(anyhow::Error::msg)?;
        Ok(Timing::of(&samples))
    }

    /// The answer to `job`, or why the peer skipped it.
    pub fn ask<T: DeserializeOwned>(&mut self, job: &Value) -> Result<Result<T, String>> {
        let questions = self.child.stdin.as_mut().context("the peer has no input")?;
        questions.write_all(format!("{job}\n").as_bytes()).context("the peer has stopped")?;
        self.answer()
    }

    fn answer<T: DeserializeOwned>(&mut self) -> Result<Result<T, String>> {
        let mut line = String::new();
        if self.answers.read_line(&mut line)? == 0 {
            bail!("the peer's script stopped with no answer");
        }
        Ok(match serde_json::from_str(&line).context("the peer's answer is unreadable")? {
            Answer::Done(value) => Ok(value),
            Answer::Skipped(reason) => Err(reason),
        })
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // `wait` closes the script's input, which ends it. It has printed any error of its own.
        let _ = self.child.wait();
    }
}
