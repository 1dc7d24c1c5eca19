//! The one error type of the pipelines, and of the files and models that feed them.

use std::io;
use std::path::PathBuf;

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be used, or a pipeline could not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be opened or read.
    #[error("cannot read {}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system reported.
        source: io::Error,
    },
    /// A file could not be written. What stood at its path before is unchanged.
    #[error("cannot write {}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system reported.
        source: io::Error,
    },
    /// A file is damaged, cut short, or not of the kind that was asked for.
    #[error("{}: {problem}", path.display())]
    Malformed {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A model could not be fetched.
    #[error("cannot get the model {model}: {problem}")]
    Hub {
        /// The model's id.
        model: String,
        /// What went wrong.
        problem: String,
    },
    /// A setting is out of range, or disagrees with another.
    #[error("{0}")]
    Setting(String),
    /// The runtime refused a buffer or a launch.
    #[error(transparent)]
    Gpu(#[from] cera_runtime::Error),
}
