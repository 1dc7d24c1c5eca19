//! Finds an outside program, or downloads a pinned build of it into the user's cache.

use std::collections::HashMap;
use std::env::consts::{ARCH, OS};
use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::Diagnostic;
use crate::store::sha256;

/// Lists an unpacked download's files and their sizes.
const LISTING: &str = ".cera-files";
/// Their CRC-32s.
const CHECKSUMS: &str = ".cera-checksums";
const MAX_DOWNLOAD_BYTES: u64 = 1 << 30;
/// How long a program may take to give its version, or to end.
const PATIENCE: Duration = Duration::from_secs(10);

/// A program that comes in a zip archive, such as a Python wheel.
#[derive(Clone, Copy, Debug)]
pub struct Tool<'a> {
    /// The program's file name, without `.exe`.
    pub name: &'a str,
    /// The environment variable that names the user's own copy.
    pub variable: &'a str,
    /// The first that has an archive for this machine is downloaded.
    pub releases: &'a [Release<'a>],
    /// Where a person can get the program.
    pub homepage: &'a str,
    /// What else does it, by [`std::env::consts::OS`].
    pub hints: &'a [(&'a str, &'a str)],
}

/// One version of a [`Tool`].
#[derive(Clone, Copy, Debug)]
pub struct Release<'a> {
    /// As the program gives it.
    pub version: &'a str,
    /// The folder of the archives that holds the program. Only it is unpacked.
    pub folder: &'a str,
    /// The archive for each platform.
    pub downloads: &'a [Download<'a>],
}

/// One platform's archive of a [`Release`].
#[derive(Clone, Copy, Debug)]
pub struct Download<'a> {
    /// As [`std::env::consts::OS`].
    pub os: &'a str,
    /// As [`std::env::consts::ARCH`].
    pub arch: &'a str,
    /// Where it is.
    pub url: &'a str,
    /// Its SHA-256, in lower-case hex.
    pub sha256: &'a str,
}

/// How a download goes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// It starts. The text says what is fetched, from where and to where.
    Started(&'a str),
    /// So many bytes have come, of so many if that is known.
    Received(u64, Option<u64>),
    /// It has ended, well or not.
    Ended,
}

type Observer = Box<dyn Fn(Progress) + Send + Sync>;
static OBSERVER: OnceLock<Observer> = OnceLock::new();

/// Has `observer` told of this process's downloads, which otherwise are announced on stderr.
/// Only the first call counts.
pub fn observe(observer: impl Fn(Progress) + Send + Sync + 'static) {
    OBSERVER.get_or_init(|| Box::new(observer));
}

fn tell(progress: Progress) {
    match (OBSERVER.get(), progress) {
        (Some(observer), _) => observer(progress),
        // With stderr gone there is nobody to tell.
        (None, Progress::Started(text)) => drop(writeln!(io::stderr(), "{text}")),
        (None, _) => {}
    }
}

/// Where downloads and caches go: `CERA_CACHE_DIR`, or `cera` in the user's cache folder.
pub fn cache_dir() -> Option<PathBuf> {
    let named = std::env::var_os("CERA_CACHE_DIR").filter(|dir| !dir.is_empty());
    named.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("cera")))
}

impl Download<'_> {
    /// Its URL, or that of its copy on the user's mirror of PyPI.
    fn source(&self) -> String {
        let mirror = std::env::var("CERA_PYPI_MIRROR").ok().filter(|it| !it.is_empty());
        match mirror.zip(self.url.strip_prefix("https://files.pythonhosted.org/")) {
            Some((mirror, path)) => format!("{}/{path}", mirror.trim_end_matches('/')),
            None => self.url.to_owned(),
        }
    }

    /// Whether the machine's `glibc`, if that is known, is one that a wheel's name allows.
    fn suits(&self, glibc: Option<u32>) -> bool {
        let tag = self.url.rsplit_once("-manylinux_2_").and_then(|(_, tag)| tag.split_once('_'));
        tag.and_then(|(minor, _)| minor.parse().ok()).zip(glibc).is_none_or(|(it, has)| has >= it)
    }
}

/// The `N` of this machine's glibc `2.N`.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn glibc() -> Option<u32> {
    unsafe extern "C" {
        fn gnu_get_libc_version() -> *const std::ffi::c_char;
    }
    // SAFETY: this is glibc's signature, and it returns a constant C string.
    let version = unsafe { std::ffi::CStr::from_ptr(gnu_get_libc_version()) };
    version.to_str().ok()?.split('.').nth(1)?.parse().ok()
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn glibc() -> Option<u32> {
    None
}

impl Tool<'_> {
    /// The program, without any download: from its variable, then `PATH`, then the cache.
    pub fn find(&self) -> Option<PathBuf> {
        if let Some(named) = std::env::var_os(self.variable).filter(|path| !path.is_empty()) {
            let named = PathBuf::from(named);
            let is_bare = named.components().count() == 1;
            return is_bare.then(|| on_path(&named)).flatten().or(Some(named));
        }
        on_path(&self.file_name()).or_else(|| self.installed(&cache_dir()?))
    }

    /// The program, downloaded if it is not [found](Self::find). A download is announced on stderr.
    pub fn get(&self) -> Result<PathBuf, Diagnostic> {
        self.find().map_or_else(|| self.fetch(), Ok)
    }

    /// As [`get`](Self::get), but passing over `PATH`: for a tool whose version decides results.
    pub fn get_pinned(&self) -> Result<PathBuf, Diagnostic> {
        self.find_pinned().map_or_else(|| self.fetch(), Ok)
    }

    /// As [`find`](Self::find), but passing over `PATH`.
    pub fn find_pinned(&self) -> Option<PathBuf> {
        let is_named = std::env::var_os(self.variable).is_some_and(|path| !path.is_empty());
        if is_named { self.find() } else { self.installed(&cache_dir()?) }
    }

    fn fetch(&self) -> Result<PathBuf, Diagnostic> {
        let get =
            || self.install(&cache_dir().ok_or("there is no cache folder; set CERA_CACHE_DIR")?);
        get().map_err(|error| {
            let name = self.name;
            Diagnostic::error(format!("{name} is not installed, and cannot be fetched: {error}"))
                .help(self.advice())
        })
    }

    /// What a person can do who has no copy that runs.
    pub fn advice(&self) -> String {
        let Tool { homepage, variable, .. } = self;
        let mut advice = format!("get it from {homepage}, and name it in {variable}");
        if std::env::var_os(variable).is_some_and(|it| !it.is_empty()) && self.version().is_some() {
            advice += ", or unset that to have one fetched";
        }
        let hint = self.hints.iter().find(|(os, _)| *os == OS);
        advice + &hint.map(|(_, hint)| format!("; {hint}")).unwrap_or_default()
    }

    /// The version that is downloaded on this machine, if any is.
    pub fn version(&self) -> Option<&str> {
        self.download().map(|(release, _)| release.version)
    }

    fn download(&self) -> Option<(&Release<'_>, &Download<'_>)> {
        self.download_for(OS, ARCH, glibc())
    }

    pub(crate) fn download_for(
        &self,
        os: &str,
        arch: &str,
        glibc: Option<u32>,
    ) -> Option<(&Release<'_>, &Download<'_>)> {
        let mut all = (self.releases.iter())
            .flat_map(|release| release.downloads.iter().map(move |it| (release, it)));
        all.find(|(_, it)| (it.os, it.arch) == (os, arch) && it.suits(glibc))
    }

    fn file_name(&self) -> PathBuf {
        format!("{}{}", self.name, std::env::consts::EXE_SUFFIX).into()
    }

    fn home(&self, cache: &Path) -> PathBuf {
        cache.join(format!("{}-{}-{ARCH}", self.name, self.version().unwrap_or_default()))
    }

    /// The cached program, if it can be run and all of its files are whole.
    fn installed(&self, cache: &Path) -> Option<PathBuf> {
        let home = self.home(cache);
        let files: Vec<(PathBuf, u64)> = read_json(&home.join(LISTING))?;
        let checksums: HashMap<PathBuf, u32> = read_json(&home.join(CHECKSUMS))?;
        let unpacked = fs::metadata(home.join(LISTING)).and_then(|it| it.modified()).ok();
        let is_whole = |(name, size): &(PathBuf, u64)| {
            let path = home.join(name);
            let Ok(file) = fs::metadata(&path) else { return false };
            // Reading them all would take longer than most builds.
            let checksum = checksums.get(name).filter(|_| file.modified().ok() > unpacked);
            file.len() == *size
                && checksum
                    .is_none_or(|&sum| fs::read(&path).is_ok_and(|it| crc32fast::hash(&it) == sum))
        };
        Some(home.join(self.file_name())).filter(|it| can_run(it) && files.iter().all(is_whole))
    }

    fn install(&self, cache: &Path) -> Result<PathBuf, Box<dyn Error>> {
        let none = || format!("there is no pinned build for this {ARCH} {OS}");
        let (release, download) = self.download().ok_or_else(none)?;
        let home = self.home(cache);
        let in_cache = |error: io::Error| format!("cannot write to {}: {error}", cache.display());
        fs::create_dir_all(cache).map_err(in_cache)?;
        let lock = File::create(home.with_added_extension("lock")).map_err(in_cache)?;
        lock.lock().map_err(in_cache)?;
        if let Some(program) = self.installed(cache) {
            return Ok(program);
        }

        let (name, version, url) = (self.name, release.version, download.source());
        let text = format!("fetching {name} {version} from {url} into {}", home.display());
        tell(Progress::Started(&text));
        let archive = get(&url);
        tell(Progress::Ended);
        let archive = archive.map_err(|error| format!("{url}: {error}"))?;
        let found = sha256(&archive);
        if found != download.sha256 {
            return Err(format!("{url} has the SHA-256 {found}, not {}", download.sha256).into());
        }

        // The lock makes both folders ours: whatever is there, an interrupted run left it.
        let staging = home.with_added_extension("partial");
        for dir in [&staging, &home].into_iter().filter(|dir| dir.exists()) {
            cera_files::patiently(|| fs::remove_dir_all(dir)).map_err(in_cache)?;
        }
        release.unpack(&archive, &staging).map_err(in_cache)?;
        cera_files::patiently(|| fs::rename(&staging, &home)).map_err(in_cache)?;
        Ok(self.installed(cache).ok_or(format!("{url} holds no {}/{name}", release.folder))?)
    }
}

impl Release<'_> {
    fn unpack(&self, archive: &[u8], into: &Path) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(Cursor::new(archive))?;
        let (mut listing, mut checksums) = (Vec::new(), HashMap::new());
        fs::create_dir_all(into)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let Some(path) = entry.enclosed_name().filter(|_| !entry.is_dir()) else { continue };
            let Ok(path) = path.strip_prefix(self.folder) else { continue };
            fs::create_dir_all(into.join(path).parent().unwrap_or(into))?;
            let mut options = File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o755);
            let mut file = options.write(true).create_new(true).open(into.join(path))?;
            listing.push((path.to_owned(), io::copy(&mut entry, &mut file)?));
            checksums.insert(path.to_owned(), entry.crc32());
        }
        fs::write(into.join(CHECKSUMS), serde_json::to_vec(&checksums)?)?;
        fs::write(into.join(LISTING), serde_json::to_vec(&listing)?)
    }
}

/// The first line of a program's answer to `flag`. If it fails, the error holds what it printed.
pub fn version(program: &Path, flag: &str) -> io::Result<String> {
    let mut log = tempfile::tempfile()?;
    let mut command = Command::new(program);
    command.arg(flag).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    let (status, answer) = (wait(&mut command.spawn()?)?, printed(&mut log)?);
    if !status.success() {
        return Err(io::Error::other(format!("{answer} ({status})").trim_start()));
    }
    Ok(answer.lines().next().unwrap_or_default().to_owned())
}

/// Waits for a program that should end at once, and ends it if it does not.
pub(crate) fn wait(child: &mut Child) -> io::Result<ExitStatus> {
    let started = Instant::now();
    while child.try_wait()?.is_none() {
        if started.elapsed() > PATIENCE {
            child.kill()?;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    child.wait()
}

/// The start of what a program has written to `log`.
pub(crate) fn printed(log: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    log.rewind()?;
    log.take(1024).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn can_run(path: &Path) -> bool {
    let Ok(file) = fs::metadata(path) else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&file) & 0o111 == 0 {
        return false;
    }
    file.is_file()
}

fn on_path(name: &Path) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|dir| dir.join(name)).find(|program| can_run(program))
}

fn get(url: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    // The provider that rustls prefers is a long C build, for a key exchange that keeps secrets
    // longer. A public file whose digest is pinned has none.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ureq::tls::TlsConfig::builder()
        .root_certs(ureq::tls::RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider)
        .build();
    let config = ureq::Agent::config_builder()
        .tls_config(tls)
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_response(Some(Duration::from_secs(120)))
        .timeout_recv_body(Some(Duration::from_secs(30 * 60)));
    let body = config.build().new_agent().get(url).call()?.into_body();
    let total = body.content_length();
    let (mut reader, mut bytes) = (body.into_reader().take(MAX_DOWNLOAD_BYTES), Vec::new());
    while reader.by_ref().take(1 << 16).read_to_end(&mut bytes)? > 0 {
        tell(Progress::Received(bytes.len() as u64, total));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::io::BufRead;
    use std::net::TcpListener;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    /// Runs `test` on a tool whose archive a local server hands out, counting the requests.
    fn with_tool(sha: Option<&str>, test: impl FnOnce(Tool, &Path, &AtomicUsize)) {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let name = format!("pkg/bin/tool{}", std::env::consts::EXE_SUFFIX);
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(b"program").unwrap();
        let archive = zip.finish().unwrap().into_inner();
        let sha256 = sha.map_or_else(|| sha256(&archive), str::to_owned);

        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/tool.whl", server.local_addr().unwrap());
        let requests = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&requests);
        std::thread::spawn(move || {
            for mut stream in server.incoming().flatten() {
                counter.fetch_add(1, Ordering::SeqCst);
                io::BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
                let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", archive.len());
                stream.write_all(&[head.as_bytes(), &archive].concat()).unwrap();
            }
        });
        let downloads = &[Download { os: OS, arch: ARCH, url: &url, sha256: &sha256 }];
        let releases = &[Release { version: "1.2", folder: "pkg/bin", downloads }];
        let tool = Tool { name: "tool", variable: "", releases, homepage: "", hints: &[] };
        test(tool, tempfile::tempdir().unwrap().path(), &requests);
    }

    #[test]
    fn runs_at_once_download_once_and_a_damaged_copy_is_replaced() {
        with_tool(None, |tool, cache, requests| {
            fs::create_dir(tool.home(cache).with_added_extension("partial")).unwrap();
            std::thread::scope(|scope| {
                for _ in 0..4 {
                    scope.spawn(|| assert!(tool.install(cache).unwrap().is_file()));
                }
            });
            assert_eq!(requests.load(Ordering::SeqCst), 1);
            for damaged in ["cut", "PROGRAM"] {
                let mut file = File::create(tool.installed(cache).unwrap()).unwrap();
                file.write_all(damaged.as_bytes()).unwrap();
                file.set_modified(std::time::SystemTime::now() + Duration::from_secs(5)).unwrap();
                assert_eq!(fs::read(tool.install(cache).unwrap()).unwrap(), b"program");
            }
            fs::write(tool.home(cache).join(LISTING), "[[").unwrap();
            tool.install(cache).unwrap();
            assert_eq!(requests.load(Ordering::SeqCst), 4);
        });
    }

    #[test]
    fn a_wrong_digest_installs_nothing() {
        with_tool(Some("00"), |tool, cache, _| {
            assert!(tool.install(cache).unwrap_err().to_string().contains("SHA-256"));
            assert!(!tool.home(cache).exists());
        });
    }
}
