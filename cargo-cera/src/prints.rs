//! What the shader prints in `cargo cera run`.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};

use cera_runtime::{GpuOptions, Printed};

use crate::report::{self, Reporter};

/// The flags for prints and asserts.
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Runs the kernel without its prints and asserts, as a program does by default.
    #[arg(long)]
    no_print: bool,
    /// Keeps the first so many lines that the shader prints, and counts the others.
    #[arg(long, value_name = "LINES", default_value_t = cera_contract::print::LIMIT)]
    print_limit: usize,
}

impl Args {
    /// `options` with these flags, and where the lines of its launches arrive.
    pub fn apply(&self, options: GpuOptions) -> (GpuOptions, Receiver<Printed>) {
        let (sender, printed) = channel();
        let options = options.print_to(move |printed| drop(sender.send(printed.clone())));
        let options = options.print_limit(self.print_limit);
        (if self.no_print { options.print(false) } else { options }, printed)
    }
}

/// Writes `text` to stdout, or to stderr if one of the `outputs` goes to stdout.
pub fn show<'a>(
    text: &str,
    mut outputs: impl Iterator<Item = &'a PathBuf>,
    reporter: &Reporter,
) -> io::Result<()> {
    if outputs.any(|path| is_stdout(path)) {
        text.lines().for_each(|line| reporter.note(line));
        return Ok(());
    }
    report::verbatim(text)
}

#[cfg(unix)]
fn is_stdout(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |path: &Path| path.metadata().ok().map(|it| (it.dev(), it.ino()));
    identity(path).is_some_and(|file| Some(file) == identity(Path::new("/dev/stdout")))
}

#[cfg(not(unix))]
fn is_stdout(_: &Path) -> bool {
    false
}
