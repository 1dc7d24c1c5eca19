//! Holds back what others write to stderr, so that it cannot break a stream of JSON lines.
//!
//! Vulkan's loader and drivers print there as they please, and so does a panic.

use std::fs::File;
use std::io::{self, Read, Seek};

/// While it lives, the process's stderr is a temporary file.
pub struct Strays {
    real: File,
    caught: File,
}

impl Strays {
    #[cfg(unix)]
    pub fn catch() -> io::Result<Self> {
        let real = std::os::fd::AsFd::as_fd(&io::stderr()).try_clone_to_owned()?.into();
        let caught = tempfile::tempfile()?;
        rustix::stdio::dup2_stderr(&caught)?;
        Ok(Strays { real, caught })
    }

    #[cfg(not(unix))]
    pub fn catch() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn real_stderr(&self) -> &File {
        &self.real
    }

    /// Puts stderr back, and returns what was written to it meanwhile.
    pub fn release(mut self) -> String {
        // If either fails, only others' remarks are lost.
        #[cfg(unix)]
        let _ = rustix::stdio::dup2_stderr(&self.real);
        let mut bytes = Vec::new();
        let _ = self.caught.rewind().and_then(|()| self.caught.read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
