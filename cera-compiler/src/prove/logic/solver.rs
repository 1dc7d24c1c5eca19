//! z3, driven over a pipe.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use crate::Diagnostic;
use crate::prove::budget::{Budget, Work};
use crate::prove::z3;

/// Queries are limited by work. This only catches a solver that hangs, and is never a verdict.
const PATIENCE: Duration = Duration::from_secs(300);
const END: &str = "end-of-answer";

pub(super) enum Answer {
    Unsat,
    /// With the values that were asked for. `true` is 1.
    Sat(Vec<i128>),
    Unknown,
}

/// A solver that starts when it is first asked. Many kernels never need it.
pub struct Solver {
    pub budget: Budget,
    process: Option<Process>,
    /// Once set, every answer is `Unknown`, and the run's verdicts must be thrown away.
    failure: Option<Diagnostic>,
}

impl Solver {
    pub fn new(budget: Budget) -> Self {
        Solver { budget, process: None, failure: None }
    }

    /// The name and version of the solver, if it was started.
    pub fn version(&self) -> Option<String> {
        self.process.as_ref().map(|process| process.version.clone())
    }

    /// Whether every answer so far was the solver's own.
    pub fn health(&self) -> Result<(), Diagnostic> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    pub(super) fn check(&mut self, script: &str, work: u32, wanted: &[String]) -> Answer {
        if self.failure.is_some() {
            return Answer::Unknown;
        }
        self.try_check(script, work, wanted).unwrap_or_else(|failure| {
            self.failure = Some(failure);
            Answer::Unknown
        })
    }

    fn try_check(
        &mut self,
        script: &str,
        work: u32,
        wanted: &[String],
    ) -> Result<Answer, Diagnostic> {
        let process = match &mut self.process {
            Some(process) => process,
            none => none.insert(Process::start(&z3::find()?)?),
        };
        let check = format!("(set-option :rlimit {work})\n(check-sat)\n(set-option :rlimit 0)");
        let answer = match process.ask(format!("(push)\n{script}{check}"))?.as_str() {
            "unsat" => Answer::Unsat,
            "unknown" => Answer::Unknown,
            "sat" if wanted.is_empty() => Answer::Sat(Vec::new()),
            "sat" => {
                let asks: String =
                    wanted.iter().map(|term| format!("(eval {term} :completion true)\n")).collect();
                let values: Option<Vec<i128>> = process.ask(asks)?.lines().map(value).collect();
                values
                    .filter(|values| values.len() == wanted.len())
                    .map_or(Answer::Unknown, Answer::Sat)
            }
            other => return Err(process.failure(&format!("it answered `{other}`"))),
        };
        // z3 counts its work from its start. A query may overrun its limit, and is charged for that.
        let count = process.ask("(pop)\n(get-info :rlimit)".to_owned())?;
        let total = count.trim_matches(|c: char| !c.is_ascii_digit()).parse();
        let total = total.unwrap_or(process.work + u64::from(work));
        let spent = total.saturating_sub(std::mem::replace(&mut process.work, total));
        self.budget.spend(Work::Solver, spent + script.len() as u64);
        self.budget.spend(Work::GivenUp, matches!(answer, Answer::Unknown).into());
        Ok(answer)
    }
}

fn value(text: &str) -> Option<i128> {
    match text {
        "true" => Some(1),
        "false" => Some(0),
        _ => text.replace(['(', ' ', ')'], "").parse().ok(),
    }
}

struct Process {
    path: PathBuf,
    version: String,
    /// Its count of the work that it has done.
    work: u64,
    /// What it writes to stderr.
    log: File,
    child: Child,
    input: Sender<String>,
    output: Receiver<String>,
}

impl Process {
    fn start(path: &Path) -> Result<Self, Diagnostic> {
        let version = z3::version(path)?;
        let spawn = || {
            let (mut command, log) = (Command::new(path), tempfile::tempfile()?);
            command.args(["-in", "-smt2"]).stdin(Stdio::piped()).stdout(Stdio::piped());
            Ok((command.stderr(log.try_clone()?).spawn()?, log))
        };
        let (mut child, log) = spawn().map_err(|error| z3::cannot_run(path, &error))?;
        // Threads do the blocking reads and writes, so that a wait can have an end.
        let ((input, scripts), (lines, output)) = (mpsc::channel::<String>(), mpsc::channel());
        if let (Some(mut stdin), Some(stdout)) = (child.stdin.take(), child.stdout.take()) {
            std::thread::spawn(move || {
                scripts.iter().try_for_each(|text| stdin.write_all(text.as_bytes()))
            });
            let reader = BufReader::new(stdout).lines().map_while(Result::ok);
            std::thread::spawn(move || { reader }.try_for_each(|line| lines.send(line)));
        }
        let process =
            Process { path: path.to_owned(), version, work: 0, log, child, input, output };
        process.send("(set-option :smt.random_seed 0)\n".to_owned());
        Ok(process)
    }

    fn send(&self, text: String) {
        // If the solver has ended, the next answer is missing, and that is reported.
        let _ = self.input.send(text);
    }

    fn ask(&mut self, text: String) -> Result<String, Diagnostic> {
        self.send(format!("{text}\n(echo \"{END}\")\n"));
        let mut lines = Vec::new();
        loop {
            match self.output.recv_timeout(PATIENCE) {
                Ok(line) if line.trim() == END => return Ok(lines.join("\n")),
                Ok(line) if lines.len() < 1 << 16 => lines.push(line.trim().to_owned()),
                Ok(_) => return Err(self.failure("its answer has no end")),
                Err(mpsc::RecvTimeoutError::Timeout) => return Err(self.failure("it hangs")),
                Err(_) => {
                    let status = crate::fetch::wait(&mut self.child);
                    let status = status.map_or_else(|error| error.to_string(), |it| it.to_string());
                    let said = lines.first().map(|line| format!(", after `{line}`"));
                    let why = format!("it ended without an answer ({status})");
                    return Err(self.failure(&(why + &said.unwrap_or_default())));
                }
            }
        }
    }

    fn failure(&mut self, why: &str) -> Diagnostic {
        let error = Diagnostic::error(format!("the solver {} failed: {why}", self.path.display()));
        let said = crate::fetch::printed(&mut self.log).unwrap_or_default();
        if said.is_empty() { error } else { error.help(format!("it said: {said}")) }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
