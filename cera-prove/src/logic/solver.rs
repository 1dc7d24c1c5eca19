//! z3, driven over a pipe.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use crate::budget::{Budget, Work};
use crate::report::Error;

/// Queries are limited by work. This only catches a solver that hangs, and is never a verdict.
const PATIENCE: Duration = Duration::from_secs(300);
const END: &str = "end-of-answer";

/// A z3 that is there to be run.
#[derive(Clone, Debug)]
pub struct SolverProgram {
    /// Its file.
    pub path: PathBuf,
    /// What a [`Report`](crate::Report) calls it: `z3 5.5.0`.
    pub version: String,
}

/// Gives the solver. It is called at the first query, as it may have to fetch one.
pub type FindSolver = fn() -> Result<SolverProgram, Error>;

#[derive(Debug)]
pub(super) enum Answer {
    Unsat,
    /// With the values that were asked for. `true` is 1.
    Sat(Vec<i128>),
    Unknown,
}

/// A solver that starts when it is first asked. Many kernels never need it.
pub struct Solver {
    pub budget: Budget,
    find: FindSolver,
    process: Option<Process>,
    /// Once set, every answer is `Unknown`, and the run's verdicts must be thrown away.
    failure: Option<Error>,
}

impl Solver {
    pub fn new(find: FindSolver, budget: Budget) -> Self {
        Solver { budget, find, process: None, failure: None }
    }

    /// The name and version of the solver, if it was started.
    pub fn version(&self) -> Option<String> {
        self.process.as_ref().map(|process| process.version.clone())
    }

    /// Whether every answer so far was the solver's own.
    pub fn health(&self) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// The answer to `script` within `work`, and the work that it took.
    pub(super) fn check(&mut self, script: &str, work: u32, wanted: &[String]) -> (Answer, u64) {
        if self.failure.is_some() {
            return (Answer::Unknown, 0);
        }
        self.try_check(script, work, wanted).unwrap_or_else(|failure| {
            self.failure = Some(failure);
            (Answer::Unknown, 0)
        })
    }

    fn try_check(
        &mut self,
        script: &str,
        work: u32,
        wanted: &[String],
    ) -> Result<(Answer, u64), Error> {
        let process = match &mut self.process {
            Some(process) => process,
            none => none.insert(Process::start((self.find)()?)?),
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
        Ok((answer, spent))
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
    fn start(SolverProgram { path, version }: SolverProgram) -> Result<Self, Error> {
        let spawn = || {
            let (mut command, log) = (Command::new(&path), tempfile::tempfile()?);
            command.args(["-in", "-smt2"]).stdin(Stdio::piped()).stdout(Stdio::piped());
            Ok((command.stderr(log.try_clone()?).spawn()?, log))
        };
        let (mut child, log) = spawn().map_err(|error: io::Error| {
            Error::new(format!("cannot run the solver {}: {error}", path.display()))
        })?;
        // Threads do the blocking reads and writes, so that a wait can have an end.
        let ((input, scripts), (lines, output)) = (mpsc::channel::<String>(), mpsc::channel());
        if let (Some(mut stdin), Some(stdout)) = (child.stdin.take(), child.stdout.take()) {
            std::thread::spawn(move || {
                scripts.iter().try_for_each(|text| stdin.write_all(text.as_bytes()))
            });
            let reader = BufReader::new(stdout).lines().map_while(Result::ok);
            std::thread::spawn(move || { reader }.try_for_each(|line| lines.send(line)));
        }
        let process = Process { path, version, work: 0, log, child, input, output };
        process.send("(set-option :smt.random_seed 0)\n".to_owned());
        Ok(process)
    }

    fn send(&self, text: String) {
        // If the solver has ended, the next answer is missing, and that is reported.
        let _ = self.input.send(text);
    }

    fn ask(&mut self, text: String) -> Result<String, Error> {
        self.send(format!("{text}\n(echo \"{END}\")\n"));
        let mut lines = Vec::new();
        loop {
            match self.output.recv_timeout(PATIENCE) {
                Ok(line) if line.trim() == END => return Ok(lines.join("\n")),
                Ok(line) if lines.len() < 1 << 16 => lines.push(line.trim().to_owned()),
                Ok(_) => return Err(self.failure("its answer has no end")),
                Err(mpsc::RecvTimeoutError::Timeout) => return Err(self.failure("it hangs")),
                Err(_) => {
                    let status = self.wait();
                    let status = status.map_or_else(|error| error.to_string(), |it| it.to_string());
                    let said = lines.first().map(|line| format!(", after `{line}`"));
                    let why = format!("it ended without an answer ({status})");
                    return Err(self.failure(&(why + &said.unwrap_or_default())));
                }
            }
        }
    }

    /// How it ended. It has closed its output, and is ended by force if it lingers.
    fn wait(&mut self) -> io::Result<ExitStatus> {
        let started = Instant::now();
        while self.child.try_wait()?.is_none() && started.elapsed() < Duration::from_secs(10) {
            std::thread::sleep(Duration::from_millis(2));
        }
        self.child.kill()?;
        self.child.wait()
    }

    fn failure(&mut self, why: &str) -> Error {
        let mut said = Vec::new();
        // The failure is worth reporting with or without its last words.
        let _ = self.log.rewind().and_then(|()| (&self.log).take(1024).read_to_end(&mut said));
        let said = String::from_utf8_lossy(said.trim_ascii());
        Error {
            message: format!("the solver {} failed: {why}", self.path.display()),
            help: Vec::from_iter((!said.is_empty()).then(|| format!("it said: {said}"))),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
