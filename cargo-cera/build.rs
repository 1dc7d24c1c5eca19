//! Records where this crate's source came from, so that `cargo cera new` can depend on the same.

#[path = "src/commands/new/trace.rs"]
mod trace;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let dir = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    let origin = trace::origin(dir.as_ref()).filter(|origin| !origin.contains(['\n', '\r']));
    println!("cargo::rustc-env=CERA_ORIGIN={}", origin.unwrap_or_default());
}
