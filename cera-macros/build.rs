//! Gives the macro an empty folder for its cache.
//!
//! Cargo runs this again when any file of this crate changes, and when the compiler does, which is
//! a build dependency for that reason alone. So no entry outlives the code that made it.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("OUT_DIR is not set"))?;
    let cache = PathBuf::from(out).join("kernels");
    if cache.exists() {
        fs::remove_dir_all(&cache)?;
    }
    fs::create_dir(cache)
}
