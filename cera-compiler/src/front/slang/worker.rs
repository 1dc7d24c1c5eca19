//! Compiles many files for one start-up of Slang, which is most of a slangc run.
//!
//! A worker is this same program, started again, with Slang's library loaded. As it is a process,
//! a crash or a hang in the library stays an error. It only ever answers with a success: for
//! anything else slangc itself is asked.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::library::Library;
use super::tidy::Raw;

/// The first argument of a worker. The second is the library.
const FLAG: &str = "--cera-slang-worker";
/// Starts each answer, to tell it from anything that the library prints.
const ANSWER: &str = "cera-answer ";
/// The library keeps some memory from every file.
const FILES_PER_WORKER: usize = 256;

static CAN_SERVE: AtomicBool = AtomicBool::new(false);
static IDLE: Mutex<Vec<Worker>> = Mutex::new(Vec::new());

/// Makes Slang compile several times faster in this program. Call it first in `main`.
///
/// The program may then be started again as a worker, and in that process this never returns.
/// Without this call, each file costs a run of slangc.
pub fn serve_if_worker() {
    let mut args = std::env::args_os().skip(1);
    if args.next().is_some_and(|flag| flag == FLAG) {
        let served = args.next().and_then(|library| serve(Path::new(&library)));
        std::process::exit(i32::from(served.is_none()));
    }
    CAN_SERVE.store(true, Ordering::Relaxed);
}

/// Answers each line of arguments on stdin, until the parent closes it.
fn serve(library: &Path) -> Option<()> {
    let library = Library::load(library)?;
    for line in io::stdin().lines() {
        let args: Vec<String> = serde_json::from_str(&line.ok()?).ok()?;
        let answer = serde_json::to_string(&library.compile(&args)).ok()?;
        writeln!(io::stdout(), "\n{ANSWER}{answer}").ok()?;
    }
    Some(())
}

pub(super) enum Answer {
    Compiled(Raw),
    Hung,
    AskSlangc,
}

pub(super) fn compile(slangc: &Path, args: &[OsString], limit: Duration) -> Answer {
    let idle = || IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    let waiting = idle().pop();
    let Some(mut worker) = waiting.or_else(|| Worker::start(slangc)) else {
        return Answer::AskSlangc;
    };
    if worker.send(args).is_none() {
        return Answer::AskSlangc;
    }
    match worker.answers.recv_timeout(limit) {
        Ok(raw) => {
            worker.files += 1;
            idle().extend((worker.files < FILES_PER_WORKER).then_some(worker));
            raw.map_or(Answer::AskSlangc, Answer::Compiled)
        }
        Err(RecvTimeoutError::Timeout) => Answer::Hung,
        Err(RecvTimeoutError::Disconnected) => Answer::AskSlangc,
    }
}

struct Worker {
    child: Child,
    answers: Receiver<Option<Raw>>,
    files: usize,
}

impl Worker {
    fn start(slangc: &Path) -> Option<Self> {
        let library = CAN_SERVE.load(Ordering::Relaxed).then(|| library_of(slangc))??;
        let mut command = Command::new(std::env::current_exe().ok()?);
        command.arg(FLAG).arg(library).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (sender, answers) = mpsc::channel();
        let child = command.stderr(Stdio::null()).spawn().ok()?;
        let mut worker = Worker { child, answers, files: 0 };
        let lines = BufReader::new(worker.child.stdout.take()?).lines().map_while(Result::ok);
        let read = move || {
            let mut answers = lines.filter_map(|line| {
                line.strip_prefix(ANSWER).map(|json| serde_json::from_str(json).unwrap_or(None))
            });
            answers.try_for_each(|answer| sender.send(answer).ok())
        };
        std::thread::Builder::new().spawn(read).ok()?;
        Some(worker)
    }

    fn send(&mut self, args: &[OsString]) -> Option<()> {
        let args: Vec<&str> = args.iter().map(|arg| arg.to_str()).collect::<Option<_>>()?;
        let line = serde_json::to_string(&args).ok()? + "\n";
        self.child.stdin.as_mut()?.write_all(line.as_bytes()).ok()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Either fails only if the process has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The one Slang library beside `slangc`, or in `../lib`. A wrapper script gets none: it may add flags.
fn library_of(slangc: &Path) -> Option<PathBuf> {
    let slangc = slangc.canonicalize().ok()?;
    let mut start = [0; 2];
    io::Read::read_exact(&mut std::fs::File::open(&slangc).ok()?, &mut start).ok()?;
    let dir = slangc.parent().filter(|_| &start != b"#!")?;
    let entries = [dir.to_owned(), dir.join("../lib")].into_iter().flat_map(std::fs::read_dir);
    let mut found: Vec<PathBuf> = (entries.flatten().flatten())
        .filter(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name.trim_start_matches("lib").starts_with("slang-compiler.")
                && name.contains(std::env::consts::DLL_SUFFIX)
        })
        .filter_map(|entry| entry.path().canonicalize().ok())
        .collect();
    found.dedup();
    found.pop().filter(|_| found.is_empty())
}
