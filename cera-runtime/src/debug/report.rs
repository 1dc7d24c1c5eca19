//! The profile of a program that was run with `CERA_PROFILE=1`.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::device::Profile;
use crate::error::Error;

pub(crate) const NO_TIMESTAMPS: &str = "the device lacks the feature TIMESTAMP_QUERY";

/// Prints the table and writes the trace, as `CERA_PROFILE=1` asks.
pub(crate) fn print(profile: Option<Profile>) {
    static REPORTS: AtomicU32 = AtomicU32::new(0);
    let text = match profile {
        None => Error::NoProfile(NO_TIMESTAMPS.into()).to_string(),
        Some(profile) if profile.kernels().is_empty() => return,
        Some(profile) => {
            let named = std::env::var_os("CERA_TRACE").filter(|path| !path.is_empty());
            let mut path = std::path::PathBuf::from(named.unwrap_or("cera-trace.json".into()));
            if let earlier @ 1.. = REPORTS.fetch_add(1, Relaxed) {
                path.set_extension(format!("{}.json", earlier + 1));
            }
            match write(&path, &profile.trace()) {
                Ok(()) => format!("{profile}trace: {}", path.display()),
                Err(error) => format!("{profile}cannot write {}: {error}", path.display()),
            }
        }
    };
    // With stderr gone there is nowhere left to complain.
    let _ = writeln!(std::io::stderr(), "{text}");
}

fn write(path: &Path, text: &str) -> std::io::Result<()> {
    cera_files::Draft::following(path, |file| file.write_all(text.as_bytes()))?.commit()
}
