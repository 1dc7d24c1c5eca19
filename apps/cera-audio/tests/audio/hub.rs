//! Downloads, from a mock of the hub on the loopback interface.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use cera_audio::whisper::Hub;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

const ID: &str = "owner/model";
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const SMALL: &[u8] = b"{}";
/// From `git hash-object`.
const SMALL_ID: &str = "9e26dfeeb6e641a33dae4961196235bdb965b21b";
const LARGE: &[u8] = &[7; 5000];

/// What goes wrong with the large file.
#[derive(Clone, Copy, Default, PartialEq)]
enum Fault {
    #[default]
    None,
    Cut,
    Flipped,
    OddChecksum,
    /// As `Cut`, from a server that takes ranges.
    CutWithRanges,
    /// As `Cut`, from a server that offers ranges and then ignores them.
    CutDespiteRanges,
    BusyOnce,
    /// The hub describes it, and storage then answers with an error page.
    Denied,
}

#[derive(Default)]
struct Server {
    fault: Fault,
    /// The origin of the storage host, if that is another server.
    storage: Option<String>,
    /// The head of each request, in lower case.
    requests: Vec<String>,
}

struct Mock {
    server: Arc<Mutex<Server>>,
    hub: Hub,
    home: TempDir,
}

fn large_id() -> String {
    Sha256::digest(LARGE).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Server {
    /// As the hub does, it redirects a small file within itself, and a large one to storage.
    fn answer(&mut self, mut stream: TcpStream) {
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let request =
            Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n").to_lowercase();
        let mut large = LARGE.to_vec();
        large[0] ^= u8::from(self.fault == Fault::Flipped);
        let path = request.split(' ').nth(1).unwrap();
        let own = format!("http://{}", stream.local_addr().unwrap());
        let range = request.lines().find_map(|line| line.strip_prefix("range: bytes="));
        let start = range.map(|range| range.trim_end_matches('-').parse::<usize>().unwrap());
        let (head, body) = match path.strip_prefix("/owner/model/resolve/main/") {
            Some("model.safetensors") => {
                let etag =
                    if self.fault == Fault::OddChecksum { "../odd".into() } else { large_id() };
                let storage = format!("location: {}/moved", self.storage.as_ref().unwrap_or(&own));
                let linked = format!("x-linked-etag: \"{etag}\"\r\nx-linked-size: {}", LARGE.len());
                (format!("302 Found\r\n{storage}\r\n{linked}\r\nx-repo-commit: {COMMIT}"), &[][..])
            }
            Some(_) => ("307 Temporary Redirect\r\nlocation: /small".into(), &[][..]),
            None if path == "/small" => {
                (format!("200 OK\r\netag: W/\"{SMALL_ID}\"\r\nx-repo-commit: {COMMIT}"), SMALL)
            }
            None if path.starts_with("/owner/renamed/") => {
                let to = path.replace("renamed", "model");
                (format!("301 Moved Permanently\r\nlocation: {own}{to}"), &[][..])
            }
            None if path == "/moved" => ("302 Found\r\nlocation: storage".into(), &[][..]),
            None if path == "/storage" => match (self.fault, start) {
                (Fault::CutWithRanges, Some(start)) => {
                    ("206 Partial Content".into(), &large[start..])
                }
                (Fault::CutWithRanges | Fault::CutDespiteRanges, _) => {
                    ("200 OK\r\naccept-ranges: bytes".into(), &large[..])
                }
                (Fault::Denied, _) => ("403 Forbidden".into(), &b"Access denied"[..]),
                (Fault::BusyOnce, _) => {
                    self.fault = Fault::None;
                    ("503 Service Unavailable".into(), &[][..])
                }
                _ => ("200 OK".into(), &large[..]),
            },
            None => ("404 Not Found".into(), &[][..]),
        };
        let sent = match self.fault {
            _ if request.starts_with("head") => 0,
            Fault::Cut | Fault::CutWithRanges | Fault::CutDespiteRanges => body.len().min(1000),
            _ => body.len(),
        };
        let head = format!(
            "HTTP/1.1 {head}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
            body.len()
        );
        self.requests.push(request);
        stream.write_all(&[head.as_bytes(), &body[..sent]].concat()).unwrap();
    }
}

impl Mock {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let home = TempDir::new().unwrap();
        let hub =
            Hub::new(format!("http://{}", listener.local_addr().unwrap()), home.path().join("hub"));
        let server = Arc::new(Mutex::new(Server::default()));
        let shared = Arc::clone(&server);
        std::thread::spawn(move || {
            listener.incoming().for_each(|stream| shared.lock().unwrap().answer(stream.unwrap()));
        });
        Self { server, hub, home }
    }

    fn set(&self, fault: Fault) {
        self.server.lock().unwrap().fault = fault;
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.server.lock().unwrap().requests)
    }

    fn path(&self, inside: &str) -> PathBuf {
        self.hub.cache.join("models--owner--model").join(inside)
    }

    #[track_caller]
    fn refuses(&self, id: &str, reason: &str) {
        let message = self.hub.fetch(id).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }

    #[track_caller]
    fn fetches(&self) {
        let folder = self.hub.fetch(ID).unwrap();
        assert_eq!(folder, self.path("snapshots").join(COMMIT));
        assert_eq!(fs::read(folder.join("tokenizer.json")).unwrap(), SMALL);
        assert_eq!(fs::read(folder.join("model.safetensors")).unwrap(), LARGE);
    }
}

#[test]
fn fills_the_usual_cache_once() {
    let mut mock = Mock::start();
    mock.hub.offline = true;
    mock.refuses(ID, "HF_HUB_OFFLINE is set");
    assert!(mock.take_requests().is_empty());

    mock.hub.offline = false;
    mock.fetches();
    assert_eq!(fs::read_to_string(mock.path("refs/main")).unwrap(), COMMIT);
    #[cfg(unix)]
    assert_eq!(fs::read(mock.path("blobs").join(large_id())).unwrap(), LARGE);
    mock.take_requests();
    for offline in [false, true] {
        mock.hub.offline = offline;
        mock.fetches();
    }
    assert!(mock.take_requests().is_empty());
}

#[test]
fn a_bad_download_leaves_nothing_and_is_fetched_again() {
    for (fault, reason) in [
        (Fault::Cut, "model.safetensors: the download was interrupted after 1000 of 5000 bytes"),
        (Fault::CutDespiteRanges, "the download was interrupted after 1000 of 5000 bytes"),
        (Fault::Flipped, "model.safetensors: the download is damaged"),
        (Fault::Denied, "answered 403 Forbidden"),
        (Fault::OddChecksum, "model.safetensors: the server gave no commit or no checksum"),
    ] {
        let mock = Mock::start();
        mock.set(fault);
        mock.refuses(ID, reason);
        let mut blobs = fs::read_dir(mock.path("blobs")).into_iter().flatten();
        assert!(blobs.all(|blob| blob.unwrap().file_name() == SMALL_ID));
        mock.set(Fault::None);
        mock.fetches();
    }
}

#[test]
fn a_download_resumes_and_outlasts_a_busy_server() {
    for (fault, ranges) in [(Fault::CutWithRanges, 4), (Fault::BusyOnce, 0)] {
        let mock = Mock::start();
        mock.set(fault);
        mock.fetches();
        let is_resumed = |it: &&String| it.starts_with("get /storage") && it.contains("range:");
        assert_eq!(mock.take_requests().iter().filter(is_resumed).count(), ranges);
    }
}

#[test]
fn a_renamed_model_is_followed() {
    let mock = Mock::start();
    let folder = mock.hub.fetch("owner/renamed").unwrap();
    assert_eq!(fs::read(folder.join("model.safetensors")).unwrap(), LARGE);
}

#[test]
fn the_token_goes_to_the_endpoint_alone() {
    let (mut mock, storage) = (Mock::start(), Mock::start());
    mock.hub.token = Some("made-up".into());
    mock.server.lock().unwrap().storage = Some(storage.hub.endpoint.clone());
    mock.fetches();
    assert!(mock.take_requests().iter().all(|request| request.contains("bearer made-up")));
    let elsewhere = storage.take_requests();
    assert_eq!(elsewhere.len(), 2);
    assert!(elsewhere.iter().all(|request| !request.contains("made-up")));
}

#[test]
#[cfg(unix)]
fn a_file_damaged_in_the_cache_is_fetched_again() {
    let mock = Mock::start();
    mock.fetches();
    for (blob, name) in [(large_id(), "model.safetensors"), (SMALL_ID.into(), "config.json")] {
        let blob = mock.path("blobs").join(blob);
        fs::write(&blob, vec![0; fs::read(&blob).unwrap().len()]).unwrap();
        mock.refuses(ID, &format!("{name}: it is damaged"));
        mock.fetches();
    }
}

#[test]
fn a_wrong_name_is_refused() {
    let mock = Mock::start();
    for id in ["", "./model", "a/b/c", "/model", "../model", "a b", "a--b", "a..b", "a."] {
        mock.refuses(id, "neither a folder nor an id");
    }
    assert!(mock.take_requests().is_empty());
    mock.refuses("owner/other", "404 Not Found; check the model's name");
}

#[test]
fn the_command_follows_the_variables() {
    let mock = Mock::start();
    let transcribe = |name: &str, value: &std::ffi::OsStr| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cera-audio"));
        command.args(["transcribe", "--model", ID, crate::transcribe::CLIP]);
        command
            .env_remove("HF_HUB_CACHE")
            .env_remove("HF_HUB_OFFLINE")
            .env("HF_HOME", mock.home.path());
        command.env("HF_ENDPOINT", &mock.hub.endpoint).env("HF_TOKEN", "made-up").env(name, value);
        let output = command.output().unwrap();
        assert_eq!((output.status.code(), &*output.stdout), (Some(1), &[][..]));
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(transcribe("HF_HUB_OFFLINE", "1".as_ref()).contains("HF_HUB_OFFLINE is set"));

    // The mock's files are no model, so the command gets as far as reading them.
    assert!(transcribe("HF_HUB_OFFLINE", "0".as_ref()).contains("config.json: missing field"));
    assert!(mock.path("refs/main").is_file());
    assert!(mock.take_requests()[0].contains("authorization: bearer made-up"));

    let elsewhere = mock.home.path().join("elsewhere");
    transcribe("HF_HUB_CACHE", elsewhere.as_ref());
    assert!(elsewhere.join("models--owner--model/refs/main").is_file());

    // Without links the blobs are copied, as other snapshots may still link to them.
    fs::remove_dir_all(mock.path("snapshots")).unwrap();
    transcribe("HF_HUB_DISABLE_SYMLINKS", "1".as_ref());
    let weights = mock.path("snapshots").join(COMMIT).join("model.safetensors");
    assert!(weights.is_file() && !weights.is_symlink());
    #[cfg(unix)]
    assert!(mock.path("blobs").join(large_id()).is_file());
}

#[test]
fn a_server_without_tls_is_an_error_for_an_https_endpoint() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let cache = TempDir::new().unwrap();
    let hub = Hub::new(format!("https://{}", listener.local_addr().unwrap()), cache.path());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let message = hub.fetch(ID).unwrap_err().to_string();
    assert!(message.contains("config.json: cannot reach https://127.0.0.1"), "{message}");
}
