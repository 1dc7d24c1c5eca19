//! Fetches a model from the Hugging Face hub, into the cache that its Python client uses.
//!
//! The crate `hf-hub` 1.0 would do this, but it caches a damaged download or an error page as the
//! file, and cannot resume. `tests/audio/hub.rs` has those cases.

mod address;
mod cache;
mod client;
mod variables;

use std::path::PathBuf;
use std::time::Duration;

use self::cache::Repository;
use self::client::Client;
use super::FILES;
use crate::{Error, Result};

/// How long a connection may stay silent, unless a variable says otherwise.
const PATIENCE: Duration = Duration::from_secs(60);

/// Where models come from, and where they are kept.
///
/// ```
/// # let cache = tempfile::tempdir()?;
/// let mut hub = cera_audio::whisper::Hub::new("https://huggingface.co", cache.path());
/// hub.offline = true;
/// assert!(hub.fetch("openai/whisper-tiny").is_err(), "the cache is empty");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Hub {
    /// The server's address.
    pub endpoint: String,
    /// The folder that holds `models--OWNER--NAME`.
    pub cache: PathBuf,
    /// The access token for private models. It is sent to `endpoint` alone.
    pub token: Option<String>,
    /// Whether to use the cache only.
    pub offline: bool,
    /// Whether to draw progress bars, if stderr is a terminal.
    pub progress: bool,
    /// How long the server may stay silent when it is asked about a file…
    etag_timeout: Duration,
    /// …and when it sends one.
    download_timeout: Duration,
    symlinks: bool,
}

impl Hub {
    /// A hub at `endpoint`, with no token and no progress bars.
    pub fn new(endpoint: impl Into<String>, cache: impl Into<PathBuf>) -> Self {
        Self {
            endpoint: endpoint.into(),
            cache: cache.into(),
            token: None,
            offline: false,
            progress: false,
            etag_timeout: PATIENCE,
            download_timeout: PATIENCE,
            symlinks: true,
        }
    }

    /// The hub that the `HF_*` variables describe.
    pub fn from_env() -> Result<Self> {
        variables::read(&|name| std::env::var_os(name).filter(|value| !value.is_empty()))
    }

    /// The folder of the model `id`, such as `openai/whisper-tiny`. If the cache has all its
    /// files, the server is not asked.
    ///
    /// # Errors
    /// Every file is compared with its checksum. One that differs is an error and is removed, so
    /// the next call fetches it again.
    pub fn fetch(&self, id: &str) -> Result<PathBuf> {
        let fail = |problem: String| Error::Hub { model: id.to_owned(), problem };
        let repository = Repository::new(&self.cache, id, self.symlinks).ok_or_else(|| {
            fail("it is neither a folder nor an id like openai/whisper-tiny".into())
        })?;
        if let Some(folder) = repository.verified(&FILES)? {
            return Ok(folder);
        }
        if self.offline {
            return Err(fail(format!(
                "HF_HUB_OFFLINE is set, and it is not in {}",
                self.cache.display()
            )));
        }

        let client = Client::new(self, id);
        let remotes = FILES.iter().map(|name| client.describe(name));
        let remotes = remotes.collect::<Result<Vec<_>>>()?;
        let commit = &remotes[0].commit;
        if remotes.iter().any(|remote| remote.commit != *commit) {
            return Err(fail("it changed on the server just now; try again".into()));
        }
        for (name, remote) in FILES.iter().zip(&remotes) {
            repository
                .add(commit, name, &remote.checksum, |part| client.download(name, remote, part))?;
        }
        repository.set_main(commit)
    }
}
