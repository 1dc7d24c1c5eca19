//! Fetches a model from the Hugging Face hub, into the cache that its Python client uses.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rustls::crypto::CryptoProvider;
use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, RequestBuilder};

use super::FILES;
use super::cache::{Repository, is_checksum, is_intact};
use crate::{Error, Result};

/// How long a connection may stay silent.
const PATIENCE: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 5;

/// Where models come from, and where they are kept.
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
}

/// What the server says of a file before it is downloaded.
struct Remote {
    commit: String,
    checksum: String,
    size: Option<u64>,
}

impl Hub {
    /// A hub at `endpoint`, with no token and no progress bars.
    pub fn new(endpoint: impl Into<String>, cache: impl Into<PathBuf>) -> Self {
        let (endpoint, cache) = (endpoint.into(), cache.into());
        Self { endpoint, cache, token: None, offline: false, progress: false }
    }

    /// The hub that the `HF_*` variables describe.
    pub fn from_env() -> Result<Self> {
        let var = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());
        let text = |name: &str| var(name).and_then(|value| value.into_string().ok());
        let is_on = |name: &str| {
            text(name)
                .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
        };
        let path = |name: &str| {
            let path = PathBuf::from(var(name)?);
            match (path.strip_prefix("~"), std::env::home_dir()) {
                (Ok(rest), Some(home)) => Some(home.join(rest)),
                _ => Some(path),
            }
        };
        let caches = path("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(caches?.join("huggingface")));
        let in_home = |name: &str| Some(home.as_ref()?.join(name));
        let cache = path("HF_HUB_CACHE").or_else(|| in_home("hub")).ok_or_else(|| {
            Error::Setting("there is no home folder to keep models in; set HF_HOME".into())
        })?;
        let saved = || fs::read_to_string(path("HF_TOKEN_PATH").or_else(|| in_home("token"))?).ok();
        let token = text("HF_TOKEN").or_else(saved).map(|token| token.trim().to_owned());
        Ok(Self {
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            cache,
            token: token.filter(|token| !token.is_empty()),
            offline: is_on("HF_HUB_OFFLINE"),
            progress: !is_on("HF_HUB_DISABLE_PROGRESS_BARS"),
        })
    }

    /// The folder of the model `id`, such as `openai/whisper-tiny`. If the cache has all its
    /// files, the server is not asked.
    ///
    /// # Errors
    /// Every file is compared with its checksum. One that differs is an error and is removed, so
    /// the next call fetches it again.
    pub fn fetch(&self, id: &str) -> Result<PathBuf> {
        let fail = |problem: String| Error::Hub { model: id.to_owned(), problem };
        let repository = Repository::new(&self.cache, id).ok_or_else(|| {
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

        let client = Client { hub: self, agent: agent(), id };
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

fn agent() -> Agent {
    // `ring` has no post-quantum key exchange, but spares everyone a long C build. A program that
    // wants another provider installs it as the default.
    #[allow(deprecated)]
    let ring = || Arc::new(rustls::crypto::ring::default_provider());
    let provider = CryptoProvider::get_default().cloned().unwrap_or_else(ring);
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    Agent::config_builder()
        .tls_config(tls.unversioned_rustls_crypto_provider(provider).build())
        .http_status_as_error(false)
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        // A compressed response has another length and another ETag.
        .accept_encoding("identity")
        .user_agent(concat!("cera/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(Some(PATIENCE))
        .timeout_per_read(Some(PATIENCE))
        .build()
        .new_agent()
}

/// The requests for one model.
struct Client<'a> {
    hub: &'a Hub,
    agent: Agent,
    id: &'a str,
}

impl Client<'_> {
    fn fail(&self, name: &str, problem: impl std::fmt::Display) -> Error {
        Error::Hub { model: self.id.to_owned(), problem: format!("{name}: {problem}") }
    }

    fn url(&self, name: &str) -> String {
        format!("{}/{}/resolve/main/{name}", self.hub.endpoint.trim_end_matches('/'), self.id)
    }

    fn send(
        &self,
        name: &str,
        mut request: RequestBuilder<ureq::typestate::WithoutBody>,
    ) -> Result<Response<Body>> {
        if let Some(token) = &self.hub.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let endpoint = &self.hub.endpoint;
        let response = request.call();
        let response = response
            .map_err(|error| self.fail(name, format!("cannot reach {endpoint}: {error}")))?;
        let status = response.status();
        let advice = match status.as_u16() {
            200..=399 => return Ok(response),
            401 | 403 => "; check the model's name, and set HF_TOKEN if it is private",
            404 => "; check the model's name, and that it has this file",
            _ => "",
        };
        Err(self.fail(name, format!("{endpoint} answered {status}{advice}")))
    }

    /// Follows redirects within the server only: the one that leads to a storage host carries the
    /// checksum, which that host does not know.
    fn describe(&self, name: &str) -> Result<Remote> {
        let mut url = self.url(name);
        for _ in 0..MOST_REDIRECTS {
            let response =
                self.send(name, self.agent.head(&url).config().max_redirects(0).build())?;
            let header = |name: &str| response.headers().get(name)?.to_str().ok();
            let is_redirect = response.status().is_redirection();
            if let Some(path) = header("location").filter(|to| is_redirect && to.starts_with('/'))
                && header("x-linked-etag").is_none()
            {
                let origin: Vec<&str> = url.splitn(4, '/').take(3).collect();
                url = origin.join("/") + path;
                continue;
            }
            let etag = header("x-linked-etag").or(header("etag"));
            let checksum = etag.map(|etag| etag.trim_start_matches("W/").trim_matches('"'));
            let size =
                header("x-linked-size").or(header("content-length").filter(|_| !is_redirect));
            // Both become file names, so nothing but hexadecimal digits may pass.
            return match [header("x-repo-commit"), checksum]
                .map(|hash| hash.filter(|hash| is_checksum(hash)))
            {
                [Some(commit), Some(checksum)] => Ok(Remote {
                    commit: commit.to_owned(),
                    checksum: checksum.to_owned(),
                    size: size.and_then(|size| size.parse().ok()),
                }),
                _ => {
                    Err(self
                        .fail(name, "the server gave no commit or no checksum; check HF_ENDPOINT"))
                }
            };
        }
        Err(self.fail(name, "the server redirects too often"))
    }

    /// Writes the file to `part`, and checks it.
    fn download(&self, name: &str, remote: &Remote, part: &Path) -> Result<()> {
        let unwritable = |source| Error::Write { path: part.to_owned(), source };
        let again =
            |problem: String| self.fail(name, format!("{problem}; run again to fetch it anew"));
        let body = self.send(name, self.agent.get(self.url(name)))?.into_body();
        let size = remote.size.or(body.content_length());
        let bar = self.bar(name, size);
        let mut body = bar.wrap_read(body.into_reader());
        let mut file = File::create(part).map_err(unwritable)?;
        let mut chunk = vec![0; 1 << 20];
        let mut received = 0;
        let broken = loop {
            match body.read(&mut chunk) {
                Ok(0) => break None,
                Ok(count) => {
                    io::Write::write_all(&mut file, &chunk[..count]).map_err(unwritable)?;
                    received += count as u64;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => break Some(error),
            }
        };
        if broken.is_some() || size.is_some_and(|size| received < size) {
            let of = size.map(|size| format!(" of {size}")).unwrap_or_default();
            let cause = broken.map(|error| format!(" ({error})")).unwrap_or_default();
            return Err(again(format!(
                "the download was interrupted after {received}{of} bytes{cause}"
            )));
        }
        if !is_intact(part, &remote.checksum)? {
            return Err(again(format!(
                "the download is damaged: its checksum is not {}",
                remote.checksum
            )));
        }
        Ok(())
    }

    fn bar(&self, name: &str, size: Option<u64>) -> ProgressBar {
        if !self.hub.progress {
            return ProgressBar::hidden();
        }
        let template = "{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}";
        let style = ProgressStyle::with_template(template).expect("the template is well formed");
        let bar = size.map_or_else(ProgressBar::no_length, ProgressBar::new);
        if bar.is_hidden() {
            eprintln!("fetching {}/{name}", self.id);
        }
        bar.with_style(style).with_message(format!("{}/{name}", self.id))
    }
}
