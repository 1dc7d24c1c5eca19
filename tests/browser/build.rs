//! Compiles every kernel and variant of the repository's shaders, so that none can be left out.

use std::path::{Path, PathBuf};
use std::{env, fs};

use cera_compiler::Diagnostics;
use cera_compiler::internal::contract::Program;
use cera_compiler::internal::driver;
use cera_compiler::internal::front::{self, Language};
use cera_compiler::internal::source::SourceFile;
use cera_compiler::internal::{Shader, header};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_FAMILY").as_deref() != Ok("wasm") {
        return;
    }
    let mut all = Vec::new();
    collect(Path::new("../../shaders"), &mut all);
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap()).join("programs.json");
    fs::write(out, serde_json::to_vec(&all).unwrap()).unwrap();
}

fn collect(path: &Path, all: &mut Vec<(String, Program)>) {
    println!("cargo::rerun-if-changed={}", path.display());
    if path.is_dir() && !path.ends_with("generated") && !path.ends_with("include") {
        fs::read_dir(path).unwrap().for_each(|entry| collect(&entry.unwrap().path(), all));
    } else if Language::of(path).is_some() {
        compile(path, all).unwrap_or_else(|errors| panic!("{errors}"));
    }
}

fn compile(path: &Path, all: &mut Vec<(String, Program)>) -> Result<(), Diagnostics> {
    let file = SourceFile::read(path)?;
    let named = header::variants(&file)?.into_iter().map(|variant| Some(variant.name));
    for variant in [None].into_iter().chain(named) {
        let shader = Shader::compile(&file, variant.as_deref(), &front::FrontOptions::default())?;
        for entry in &shader.unit().entries {
            let name = format!("{} {}", path.display(), variant.as_deref().unwrap_or_default());
            all.push((name, driver::program(&shader.kernel(entry)?)?));
        }
    }
    Ok(())
}
