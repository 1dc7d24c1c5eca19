//! The second peer: PyTorch, in processes that answer one line of JSON with another.
//!
//! `torch.compile` takes seconds for each case. So several processes first compile side by side,
//! while nothing is timed. Later each case is timed alone, by the process that compiled it.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, bail};
use cera_runtime::bytemuck;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::reference::Expected;
use crate::report::{Named, attempt};
use crate::timing::{Effort, Timing};
use crate::work::Work;

/// They are built in, so that the binary can be copied alone to a machine with a GPU.
const SCRIPTS: [(&str, &str); 3] = [
    ("bench_peer.py", include_str!("../../scripts/bench_peer.py")),
    ("bench_operations.py", include_str!("../../scripts/bench_operations.py")),
    ("whisper_reference.py", include_str!("../../scripts/whisper_reference.py")),
];
/// Each holds a CUDA context, and a few GB of the host's memory.
const MOST_PROCESSES: usize = 12;

/// Something that the peer prepares now, and is asked about later.
pub struct Job {
    pub id: String,
    pub preparation: Value,
}

impl Job {
    /// `work`, both eager and compiled.
    pub fn compiled(id: &str, work: &Work) -> Self {
        Self::of(id, work, json!(work.operation), &["eager", "compiled"])
    }

    /// The script's `operation`, at the sizes of `work`.
    pub fn eager(id: &str, work: &Work, operation: &str) -> Self {
        Self::of(id, work, json!(operation), &["eager"])
    }

    fn of(id: &str, work: &Work, operation: Value, modes: &[&str]) -> Self {
        // A case that has no lengths fails with its own error, before the peer is asked.
        let lens = work.lens().unwrap_or_default().0;
        let mut preparation = json!(work);
        for (key, value) in [
            ("step", json!("prepare")),
            ("operation", operation),
            ("modes", json!(modes)),
            ("lens", json!(lens)),
        ] {
            preparation[key] = value;
        }
        Self { id: id.into(), preparation }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer<T> {
    Done(T),
    Skipped(String),
    Failed(String),
}

impl<T> Answer<T> {
    /// The inner error says why it was skipped.
    fn outcome(self) -> Result<Result<T, String>> {
        match self {
            Self::Done(value) => Ok(Ok(value)),
            Self::Skipped(reason) => Ok(Err(reason)),
            Self::Failed(cause) => Err(anyhow!(cause)),
        }
    }
}

/// It has no processes until it is started.
pub struct Peers {
    processes: Vec<Process>,
    /// Which of them has prepared each job.
    owners: HashMap<String, usize>,
    folder: TempDir,
}

impl Peers {
    pub fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        for (name, text) in SCRIPTS {
            fs::write(folder.path().join(name), text)?;
        }
        Ok(Self { processes: Vec::new(), owners: HashMap::new(), folder })
    }

    /// Prepares `jobs`. Returns the versions and the device, or why this machine has no such peer.
    pub fn start(&mut self, python: &Path, jobs: Vec<Job>) -> Result<String, String> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let count = cores.min(jobs.len()).min(MOST_PROCESSES);
        let (waiting, folder) = (Mutex::new(jobs.into_iter()), self.folder.path());
        let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = || -> Result<_> {
            let mut process = Process::start(python, folder)?;
            let version: String = process.answer()?.map_err(anyhow::Error::msg)?;
            let mut ids = Vec::new();
            while let Some(Job { id, preparation }) = next() {
                // What fails here fails again when it is timed, and is reported then.
                let answer = process.ask::<IgnoredAny>(&id, preparation);
                ids.push(id);
                if answer.is_err() && process.has_stopped {
                    break;
                }
            }
            Ok((process, version, ids))
        };
        let started: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
            threads.into_iter().flat_map(|thread| thread.join()).collect()
        });
        let mut outcome = Err(String::new());
        for started in started {
            match started {
                Ok((process, version, ids)) => {
                    self.owners.extend(ids.into_iter().map(|id| (id, self.processes.len())));
                    self.processes.push(process);
                    outcome = Ok(version);
                }
                Err(error) => outcome = outcome.map_err(|_| format!("{error:#}")),
            }
        }
        outcome
    }

    /// Where both sides put their files.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The answer to a question about the job `id`, or why the peer skipped it.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        id: &str,
        question: Value,
    ) -> Result<Result<T, String>> {
        let owner = *self.owners.get(id).context("the peer stopped before it came to this")?;
        self.processes[owner].ask(id, question)
    }

    /// Has the peer check and time the job `id` in each of its modes, and returns the fastest.
    pub fn time(
        &mut self,
        id: &str,
        inputs: &[Vec<f32>],
        expected: &Expected,
        effort: Effort,
        problems: &mut Vec<String>,
    ) -> Option<Named> {
        if self.processes.is_empty() {
            return None;
        }
        let modes: BTreeMap<String, Answer<Vec<f64>>> = attempt(problems, "PyTorch", || {
            for (place, values) in inputs.iter().enumerate() {
                fs::write(
                    self.folder().join(format!("{place}.f32")),
                    bytemuck::cast_slice(values),
                )?;
            }
            let question = json!({ "step": "measure", "expected": expected, "effort": effort });
            self.ask(id, question)?.map_err(anyhow::Error::msg)
        })?;
        let times = modes.into_iter().filter_map(|(name, answer)| {
            let samples = attempt(problems, &format!("PyTorch, {name},"), || answer.outcome())?;
            Some(Named { name, time: Timing::of(&samples.ok()?) })
        });
        times.min_by(|first, second| first.time.median_us.total_cmp(&second.time.median_us))
    }
}

impl Drop for Peers {
    fn drop(&mut self) {
        // A script ends with its input. They take a second each, and so all begin at once.
        self.processes.iter_mut().for_each(|process| process.child.stdin = None);
    }
}

struct Process {
    child: Child,
    answers: BufReader<ChildStdout>,
    has_stopped: bool,
}

impl Process {
    fn start(python: &Path, folder: &Path) -> Result<Self> {
        let mut command = Command::new(python);
        command.arg(folder.join(SCRIPTS[0].0)).arg(folder);
        // These processes are the pool that inductor would start.
        command.env("TORCHINDUCTOR_COMPILE_THREADS", "1");
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.with_context(|| format!("cannot start {}", python.display()))?;
        let answers = BufReader::new(child.stdout.take().context("the peer has no output")?);
        Ok(Self { child, answers, has_stopped: false })
    }

    fn ask<T: DeserializeOwned>(
        &mut self,
        id: &str,
        mut question: Value,
    ) -> Result<Result<T, String>> {
        question["id"] = id.into();
        let questions = self.child.stdin.as_mut().context("the peer has no input")?;
        questions.write_all(format!("{question}\n").as_bytes()).context("the peer has stopped")?;
        self.answer()
    }

    fn answer<T: DeserializeOwned>(&mut self) -> Result<Result<T, String>> {
        let mut line = String::new();
        self.has_stopped = self.answers.read_line(&mut line)? == 0;
        if self.has_stopped {
            bail!("the peer's script stopped with no answer");
        }
        let answer: Answer<T> =
            serde_json::from_str(&line).context("the peer's answer is unreadable")?;
        answer.outcome()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // `wait` closes the script's input, which ends it. It has printed any error of its own.
        let _ = self.child.wait();
    }
}
