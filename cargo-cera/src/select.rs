//! The flags that choose a kernel and say how to compile it.

use std::path::{Path, PathBuf};

use cera_compiler::Diagnostics;
use cera_compiler::internal::{Shader, config, front};

/// Flags shared by every command that compiles shaders.
#[derive(clap::Args)]
pub struct Compile {
    /// The entry point, in a file that has several.
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// One of the header's `Variant:` lines.
    #[arg(long, value_name = "NAME")]
    pub variant: Option<String>,
    /// Defines a preprocessor name, as 1 if no value is given.
    #[arg(short = 'D', value_name = "NAME[=VALUE]", value_parser = define)]
    defines: Vec<(String, String)>,
    /// Adds a folder to look for includes and imports in.
    #[arg(short = 'I', value_name = "DIR", allow_hyphen_values = true)]
    include_dirs: Vec<PathBuf>,
}

impl Compile {
    /// How to compile the file at `path`.
    pub fn options(&self, path: &Path) -> Result<front::FrontOptions, Diagnostics> {
        let mut include_dirs = self.include_dirs.clone();
        include_dirs.extend(config::include_dirs_for(path)?);
        Ok(front::FrontOptions {
            defines: self.defines.clone(),
            include_dirs,
            ..front::FrontOptions::default()
        })
    }
}

/// The arguments of a command that works on one kernel.
#[derive(clap::Args)]
pub struct KernelArgs {
    /// The shader: `.wgsl`, `.slang`, `.comp` or `.glsl`.
    pub file: PathBuf,
    #[command(flatten)]
    pub compile: Compile,
    /// Gives a param, host field or override its value. Vectors are written `v=1,2,3`.
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment::<String>)]
    pub set: Vec<(String, String)>,
}

impl KernelArgs {
    /// Compiles the file.
    pub fn shader(&self) -> Result<Shader, Diagnostics> {
        Shader::open(
            &self.file,
            self.compile.variant.as_deref(),
            &self.compile.options(&self.file)?,
        )
    }

    /// Compiles the file and checks the chosen entry point.
    pub fn kernel(&self) -> Result<cera_compiler::internal::CheckedKernel, Diagnostics> {
        let shader = self.shader()?;
        shader.kernel(shader.entry(self.compile.entry.as_deref())?)
    }
}

/// Reads `name=value`.
pub fn assignment<T: std::str::FromStr<Err: std::fmt::Display>>(
    text: &str,
) -> Result<(String, T), String> {
    match text.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() && !value.is_empty() => {
            Ok((name.trim().to_owned(), value.parse().map_err(|error| format!("{error}"))?))
        }
        _ => Err("expected a name, `=` and a value".to_owned()),
    }
}

fn define(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c == '_' || c.is_alphanumeric());
    if !is_name {
        return Err(format!("`{name}` is not a name"));
    }
    if value.contains(['\n', '\r']) {
        return Err("the value must be one line".to_owned());
    }
    Ok((name.to_owned(), value.to_owned()))
}
