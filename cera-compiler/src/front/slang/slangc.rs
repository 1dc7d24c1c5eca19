//! Finds and runs slangc.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::mirror::Mirror;
use super::tidy::{self, Raw};
use super::{hlsl, messages, registers, worker};
use crate::fetch::{Download, Release, Tool};
use crate::front::compiled::Draft;
use crate::front::{FrontOptions, is_hlsl};
use crate::source::SourceFile;
use crate::{Diagnostic, Diagnostics};

/// The Slang compiler. The pinned build is in its makers' `slangtorch` wheel.
pub const SLANGC: Tool<'static> = Tool {
    name: "slangc",
    variable: "SLANGC",
    releases: &[PINNED],
    homepage: "https://github.com/shader-slang/slang/releases",
    hints: &[("macos", "or run `sudo port install shader-slang`, as one on PATH serves too")],
};

const PINNED: Release = Release {
    version: "2026.14.1",
    folder: "slangtorch/bin",
    downloads: &[
        Download {
            os: "linux",
            arch: "x86_64",
            url: "https://files.pythonhosted.org/packages/59/db/f58a546564b8992e8e4c66b3e1b99432a87acec4317b10b1b9c7927868b9/slangtorch-1.3.22-py3-none-manylinux_2_27_x86_64.whl",
            sha256: "7755f2f53509ebbd65839dcd8a104e7105aeaf3e3600aea9385c2bec9beb2eaa",
        },
        Download {
            os: "linux",
            arch: "aarch64",
            url: "https://files.pythonhosted.org/packages/15/ab/62f03a0d6fdf88d09d8f5095175cff74aea2acb0d784a44f3a51feff1547/slangtorch-1.3.22-py3-none-manylinux_2_28_aarch64.whl",
            sha256: "f4cc30da8231cdb2dd960642f1e9df512c287873eb49120074af0e49f7fc3586",
        },
        WINDOWS,
        // Windows on Arm runs programs for x86-64.
        Download { arch: "aarch64", ..WINDOWS },
    ],
};

const WINDOWS: Download = Download {
    os: "windows",
    arch: "x86_64",
    url: "https://files.pythonhosted.org/packages/8e/e1/9d0da9dfd5b221db931ef88f5b7d8436f9ceffbe91896f0eafd11460fd06/slangtorch-1.3.22-py3-none-win_amd64.whl",
    sha256: "377891b2ed697b3a2bc4af53c7f2ae5b580a80251f6f672b461481137f47dff5",
};

const TIMEOUT_VAR: &str = "CERA_SLANGC_TIMEOUT";
/// A slangc that prints more is stopped before it fills the disk.
const MAX_LOG_BYTES: u64 = 16 << 20;

fn timeout() -> Duration {
    let seconds = std::env::var(TIMEOUT_VAR).ok().and_then(|seconds| seconds.parse().ok());
    seconds.and_then(|it| Duration::try_from_secs_f64(it).ok()).unwrap_or(Duration::from_secs(60))
}

/// The name and version of the slangc that would be used, if that can be told. Nothing is fetched.
pub(crate) fn tool() -> Option<&'static str> {
    static TOOL: OnceLock<Option<String>> = OnceLock::new();
    let ask = || {
        let Some(slangc) = SLANGC.find() else {
            return SLANGC.version().map(str::to_owned);
        };
        let dir = tempfile::tempdir().ok()?;
        let limit = timeout().min(Duration::from_secs(10));
        let (status, log) = run(Command::new(slangc).arg("-v"), dir.path(), limit).ok()??;
        let version = log.trim();
        let is_version =
            version.contains(|c: char| c.is_ascii_digit()) && !version.contains([' ', '\n']);
        (status.success() && is_version).then(|| version.to_owned())
    };
    TOOL.get_or_init(|| ask().map(|version| format!("slangc {version}"))).as_deref()
}

/// What slangc is asked to write.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    Wgsl,
    Spirv,
}

/// The inner error is slangc's verdict on the source. The outer one says that it gave none.
/// To outlast a caller's own `patience` counts as a verdict.
pub(super) fn compile(
    file: &Arc<SourceFile>,
    options: &FrontOptions,
    target: Target,
    patience: Duration,
) -> Result<Result<Draft, Diagnostics>, Diagnostic> {
    // slangc would tell the language by the extension, and only in lower case.
    let read_as = |language| compile_as(language, file, options, target, patience);
    if !is_hlsl(file.path()) {
        return read_as("slang");
    }
    match read_as("hlsl")? {
        Err(errors) if hlsl::confuses_counters(&errors) => read_as("slang"),
        verdict => Ok(verdict),
    }
}

fn compile_as(
    language: &str,
    file: &Arc<SourceFile>,
    options: &FrontOptions,
    target: Target,
    patience: Duration,
) -> Result<Result<Draft, Diagnostics>, Diagnostic> {
    let limit = patience.min(timeout());
    // One attempt to download serves all files and threads.
    static PROGRAM: OnceLock<Result<PathBuf, Diagnostic>> = OnceLock::new();
    let slangc = PROGRAM.get_or_init(|| SLANGC.get()).as_ref().map_err(Clone::clone)?;
    let failed =
        |why: String| Diagnostic::error(format!("slangc {why} on {}", file.path().display()));
    let hung = || {
        let error = failed(format!("was stopped after {} s", limit.as_secs_f64()))
            .help(format!("if it needs longer, set {TIMEOUT_VAR} to the seconds"));
        if patience == Duration::MAX { Err(error) } else { Ok(Err(error.into())) }
    };

    // An absolute path cannot be taken for a flag.
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mirror = (!options.overlay.is_empty()).then(|| Mirror::new(file, options)).transpose();
    let mirror = mirror.map_err(|error| failed(format!("has no copy ({error}) to work")))?;
    let copy = |path: &Path| mirror.as_ref().and_then(|it| it.place(path));
    let restored = |log: &str| mirror.as_ref().map_or(log.to_owned(), |it| it.restore(log));
    let shader = copy(file.path()).unwrap_or_else(|| absolute(file.path()));
    let (flags, output) = match target {
        Target::Wgsl => ("-target wgsl -line-directive-mode standard", "out.wgsl"),
        Target::Spirv if options.keeps_locals => {
            ("-target spirv -O0 -g2 -fvk-use-entrypoint-name", "out.spv")
        }
        Target::Spirv => ("-target spirv -O0 -g1 -fvk-use-entrypoint-name", "out.spv"),
    };
    let mut args: Vec<OsString> = flags.split(' ').map(Into::into).collect();
    // This is slangc's default, but not its library's.
    args.push("-matrix-layout-column-major".into());
    for dir in &options.include_dirs {
        args.extend(["-I".into(), copy(dir).unwrap_or_else(|| absolute(dir)).into()]);
    }
    let defines = options.checked_defines()?;
    args.extend(defines.iter().map(|(name, value)| format!("-D{name}={value}").into()));
    args.extend(hlsl::FLAGS.split(' ').filter(|_| is_hlsl(file.path())).map(Into::into));
    args.extend(["-lang".into(), language.into(), shader.clone().into()]);

    let raw = match worker::compile(slangc, &args, limit) {
        worker::Answer::Compiled(raw) => raw,
        worker::Answer::Hung => return hung(),
        worker::Answer::AskSlangc => {
            let dir = tempfile::tempdir()
                .map_err(|error| failed(format!("has no temporary folder ({error}) to work")))?;
            let [code, reflection, depfile] =
                [output, "out.json", "out.d"].map(|it| dir.path().join(it));
            let mut command = Command::new(slangc);
            command.args(&args).arg("-o").arg(&code);
            command.arg("-reflection-json").arg(&reflection).arg("-depfile").arg(&depfile);
            let finished = run(&mut command, dir.path(), limit).map_err(|error| {
                Diagnostic::error(format!("cannot run slangc at {}: {error}", slangc.display()))
                    .help(SLANGC.advice())
            })?;
            let Some((status, log)) = finished else { return hung() };
            if !status.success() {
                let failure = failed(format!("failed ({status})"));
                return Ok(Err(explain(file, options, &restored(&log), failure)));
            }
            let read = |path: &Path| {
                let bytes = fs::read(path).ok().filter(|bytes| !bytes.is_empty());
                bytes.ok_or_else(|| failed("wrote no output".to_owned()))
            };
            let text = |path| read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            let (code, reflection) = (read(&code)?, text(&reflection)?);
            Raw { code, log, reflection, dependencies: prerequisites(&text(&depfile)?) }
        }
    };
    let draft = tidy::draft(shader, &raw, tool().unwrap_or("slangc").to_owned());
    let draft = draft.filter(|_| raw.spirv().is_some() == (target == Target::Spirv));
    let mut draft = draft.ok_or_else(|| failed("wrote output that makes no sense".to_owned()))?;
    if let Some(mirror) = &mirror {
        draft.files.iter_mut().for_each(|path| *path = mirror.original(path));
    }
    draft.warnings = messages::findings(&restored(&raw.log), "warning", file, &options.overlay);
    // The label has the particulars: `use of uninitialized variable 'sum'`.
    for warning in &mut draft.warnings {
        if let Some(label) =
            warning.labels.first().filter(|it| it.message.len() > warning.message.len())
        {
            warning.message = label.message.clone();
        }
    }
    draft.warnings.retain(|it| !registers::is_settled(&it.message, draft.is_renumbered));
    if is_hlsl(file.path()) {
        draft.warnings = hlsl::judge_pragmas(draft.warnings)?;
    }
    Ok(Ok(draft))
}

/// The errors in a failed run's `log`, or else `failure` with the log's end.
fn explain(
    file: &Arc<SourceFile>,
    options: &FrontOptions,
    log: &str,
    failure: Diagnostic,
) -> Diagnostics {
    let errors = messages::errors(log, file, &options.overlay);
    if errors.iter().all(|error| error.labels.is_empty())
        && !crate::front::has_entry_point(file, options)
    {
        return Diagnostic::error(format!("{} has no compute entry point", file.path().display()))
            .into();
    }
    if errors.is_empty() {
        let last: Vec<&str> = log.lines().rev().take(5).collect();
        let said = |failure: Diagnostic, line| failure.help(format!("it said: {line:.200}"));
        return last.into_iter().rev().fold(failure, said).into();
    }
    errors
}

/// Runs `command`, and returns how it ended and all that it printed, or `None` if it took too long.
/// Its output goes to a file in `dir`: a pipe could be kept open by a child of its own.
fn run(
    command: &mut Command,
    dir: &Path,
    limit: Duration,
) -> io::Result<Option<(ExitStatus, String)>> {
    let path = dir.join("log");
    let log = File::create(&path)?;
    let mut child = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?;
    let started = Instant::now();
    while started.elapsed() < limit {
        if let Some(status) = child.try_wait()? {
            let mut log = Vec::new();
            File::open(path)?.take(MAX_LOG_BYTES).read_to_end(&mut log)?;
            return Ok(Some((status, String::from_utf8_lossy(&log).into_owned())));
        }
        if fs::metadata(&path).is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
            child.kill()?;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    child.kill()?;
    child.wait()?;
    Ok(None)
}

/// The paths after the colon of a Makefile rule.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let mut chars = rule.split_once(": ").map_or("", |(_, paths)| paths).chars().peekable();
    let mut paths = vec![String::new()];
    while let Some(mut c) = chars.next() {
        match c {
            '\n' => break,
            ' ' | '\r' => {
                paths.push(String::new());
                continue;
            }
            '\\' => c = chars.next_if(|next| " \\#:[]".contains(*next)).unwrap_or(c),
            '$' => c = chars.next_if_eq(&'$').unwrap_or(c),
            _ => {}
        }
        paths.last_mut().into_iter().for_each(|path| path.push(c));
    }
    paths.into_iter().filter(|path| !path.is_empty()).map(PathBuf::from).collect()
}
