//! Turns a wasm module and a folder of static files into a site, and serves it on loopback.
//!
//! `cargo xtask web` runs it as `xtask-web MODULE PAGE SITE [PORT]`.

use std::collections::HashMap;
use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use tiny_http::{Header, Response, Server};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let args: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    let [module, page, site, port @ ..] = &args[..] else {
        bail!("usage: xtask-web MODULE PAGE SITE [PORT]");
    };
    assemble(module, page, site).with_context(|| format!("cannot write {}", site.display()))?;
    println!("Wrote {}", site.display());
    match port.first() {
        Some(port) => serve(site, port.to_string_lossy().parse()?),
        None => Ok(()),
    }
}

fn assemble(module: &Path, page: &Path, site: &Path) -> Result<()> {
    fs::create_dir_all(site)?;
    for file in files(page)? {
        fs::copy(&file, site.join(file.strip_prefix(page)?))?;
    }
    Bindgen::new().input_path(module).web(true)?.omit_default_module_path(false).generate(site)
}

fn serve(site: &Path, port: u16) -> Result<()> {
    // A request picks among these, and never becomes a path.
    let mut routes = HashMap::from([("/".to_owned(), site.join("index.html"))]);
    for file in files(site)? {
        routes.insert(format!("/{}", file.strip_prefix(site)?.display()), file);
    }
    let server = Server::http((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
        anyhow!("cannot listen on port {port}: {error}; choose one with --port")
    })?;
    println!("Serving http://{}/ until Ctrl-C", server.server_addr());
    for request in server.incoming_requests() {
        let path = request.url().split('?').next().and_then(|route| routes.get(route));
        let response = match path.and_then(|path| Some((path, fs::read(path).ok()?))) {
            Some((path, bytes)) => Response::from_data(bytes)
                .with_header(header("Content-Type", media_type(path)))
                .with_header(header("Cache-Control", "no-cache")),
            None => Response::from_string("not found").with_status_code(404),
        };
        // A browser may hang up at any time.
        let _ = request.respond(response);
    }
    Ok(())
}

fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    Ok(paths.into_iter().filter(|path| path.is_file()).collect())
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).expect("our headers are ASCII")
}

fn media_type(path: &Path) -> &'static str {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css",
        Some("js") => "text/javascript",
        Some("wasm") => "application/wasm",
        _ => "application/octet-stream",
    }
}
