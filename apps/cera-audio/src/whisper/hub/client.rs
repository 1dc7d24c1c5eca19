//! The requests for one model.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rustls::crypto::CryptoProvider;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::cache::{is_checksum, is_intact};
use super::{Hub, address};
use crate::{Error, Result};

const MOST_REDIRECTS: usize = 20;
/// The statuses of a server that is busy or briefly down…
const TRANSIENT: [u16; 6] = [408, 429, 500, 502, 503, 504];
/// …and the seconds to wait before each new try.
const PAUSES: [u64; 3] = [1, 2, 4];

/// What the server says of a file before it is downloaded.
pub(super) struct Remote {
    pub commit: String,
    pub checksum: String,
    size: Option<u64>,
}

#[derive(Clone, Copy)]
enum Ask {
    Metadata,
    /// The contents, from this byte on.
    Contents(u64),
}

pub(super) struct Client<'a> {
    hub: &'a Hub,
    agent: Agent,
    id: &'a str,
}

impl<'a> Client<'a> {
    pub fn new(hub: &'a Hub, id: &'a str) -> Self {
        Self { hub, agent: agent(), id }
    }

    pub fn describe(&self, name: &str) -> Result<Remote> {
        let response = self.follow(name, Ask::Metadata)?;
        let header = |name| header(&response, name);
        let etag = header("x-linked-etag").or(header("etag"));
        let checksum = etag.map(|etag| etag.trim_start_matches("W/").trim_matches('"'));
        let own_size = header("content-length").filter(|_| !response.status().is_redirection());
        let size = header("x-linked-size").or(own_size).and_then(|size| size.parse().ok());
        // Both become file names, so nothing but hexadecimal digits may pass.
        match [header("x-repo-commit"), checksum].map(|hash| hash.filter(|it| is_checksum(it))) {
            [Some(commit), Some(checksum)] => {
                Ok(Remote { commit: commit.to_owned(), checksum: checksum.to_owned(), size })
            }
            _ => {
                Err(self.fail(name, "the server gave no commit or no checksum; check HF_ENDPOINT"))
            }
        }
    }

    /// Writes the file to `part`, and checks it. A transfer that breaks off is resumed for as long
    /// as each try gets further than the last.
    pub fn download(&self, name: &str, remote: &Remote, part: &Path) -> Result<()> {
        let unwritable = |source| Error::Write { path: part.to_owned(), source };
        let again =
            |problem: String| self.fail(name, format!("{problem}; run again to fetch it anew"));
        let mut response = self.follow(name, Ask::Contents(0))?;
        let size = remote.size.or(response.body().content_length());
        let has_ranges = header(&response, "accept-ranges") == Some("bytes");
        let bar = self.bar(name, size);
        let mut file = File::create(part).map_err(unwritable)?;
        let mut furthest = 0;
        loop {
            // A server may ignore the range, and send it all.
            if response.status() != 206 {
                file.rewind().and_then(|()| file.set_len(0)).map_err(unwritable)?;
                bar.set_position(0);
            }
            let body = bar.wrap_read(response.into_body().into_reader());
            let broken = copy(body, &mut file).map_err(unwritable)?;
            let received = file.stream_position().map_err(unwritable)?;
            if size.map_or(broken.is_none(), |size| received >= size) {
                break;
            }
            if !has_ranges || received <= furthest {
                let of = size.map(|size| format!(" of {size}")).unwrap_or_default();
                let cause = broken.map(|error| format!(" ({error})")).unwrap_or_default();
                return Err(again(format!(
                    "the download was interrupted after {received}{of} bytes{cause}"
                )));
            }
            furthest = received;
            response = self.follow(name, Ask::Contents(received))?;
        }
        if !is_intact(part, &remote.checksum)? {
            let checksum = &remote.checksum;
            return Err(again(format!("the download is damaged: its checksum is not {checksum}")));
        }
        Ok(())
    }

    /// Asks for a file, and follows redirects. The metadata is in the last answer of the hub itself:
    /// a storage host knows neither the commit nor the checksum.
    fn follow(&self, name: &str, ask: Ask) -> Result<Response<Body>> {
        let endpoint = self.hub.endpoint.trim_end_matches('/');
        let mut url = format!("{endpoint}/{}/resolve/main/{name}", self.id);
        for _ in 0..MOST_REDIRECTS {
            let response = self.send(name, &url, ask)?;
            let location = header(&response, "location");
            let Some(location) = location.filter(|_| response.status().is_redirection()) else {
                return Ok(response);
            };
            url = address::join(&url, location);
            let is_described = header(&response, "x-linked-etag").is_some();
            if matches!(ask, Ask::Metadata) && (is_described || !address::is_hub(&url, endpoint)) {
                return Ok(response);
            }
        }
        Err(self.fail(name, "the server redirects too often"))
    }

    fn send(&self, name: &str, url: &str, ask: Ask) -> Result<Response<Body>> {
        let (hub, server) = (self.hub, address::origin(url));
        let call = || {
            let (mut request, patience) = match ask {
                Ask::Metadata => (self.agent.head(url), hub.etag_timeout),
                Ask::Contents(_) => (self.agent.get(url), hub.download_timeout),
            };
            if let Ask::Contents(start @ 1..) = ask {
                request = request.header("range", format!("bytes={start}-"));
            }
            if let Some(token) = &hub.token
                && server.eq_ignore_ascii_case(address::origin(&hub.endpoint))
            {
                request = request.header("authorization", format!("Bearer {token}"));
            }
            let config = request.config().timeout_connect(Some(patience));
            let response = config.timeout_per_read(Some(patience)).build().call();
            response.map_err(|error| self.fail(name, format!("cannot reach {server}: {error}")))
        };
        let mut response = call()?;
        for seconds in PAUSES {
            if TRANSIENT.contains(&response.status().as_u16()) {
                std::thread::sleep(Duration::from_secs(seconds));
                response = call()?;
            }
        }
        let status = response.status();
        let advice = match status.as_u16() {
            200..=399 => return Ok(response),
            401 | 403 => "; check the model's name, and set HF_TOKEN if it is private or gated",
            404 => "; check the model's name, and that it has this file",
            _ => "",
        };
        Err(self.fail(name, format!("{server} answered {status}{advice}")))
    }

    fn fail(&self, name: &str, problem: impl std::fmt::Display) -> Error {
        Error::Hub { model: self.id.to_owned(), problem: format!("{name}: {problem}") }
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

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// Appends `body` to `file`. The error is the file's, and the value is why the body broke off.
fn copy(mut body: impl Read, file: &mut File) -> io::Result<Option<io::Error>> {
    let mut chunk = vec![0; 1 << 20];
    loop {
        match body.read(&mut chunk) {
            Ok(0) => return Ok(None),
            Ok(count) => file.write_all(&chunk[..count])?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Ok(Some(error)),
        }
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
        // We follow redirects ourselves, to decide for each whether it gets the token.
        .max_redirects(0)
        // A compressed response has another length and another ETag.
        .accept_encoding("identity")
        .user_agent(concat!("cera/", env!("CARGO_PKG_VERSION")))
        .build()
        .new_agent()
}
