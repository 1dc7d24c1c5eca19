//! The flags that choose a kernel and say how to compile it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cera_compiler::internal::config::Settings;
use cera_compiler::internal::overlay::Overlay;
use cera_compiler::internal::source::SourceFile;
use cera_compiler::internal::variant::{self, Variants};
use cera_compiler::internal::{Shader, front};
use cera_compiler::{Diagnostics, build};

/// Flags shared by every command that compiles shaders.
#[derive(Clone, Default, clap::Args)]
pub struct Compile {
    /// The entry point, in a file that has several.
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// One of the header's `Variant:` lines, or values of its axes, as in `T=f16,TILE=32`.
    #[arg(long, value_name = "NAME")]
    pub variant: Option<String>,
    #[command(flatten)]
    pub preprocess: Preprocess,
    #[arg(skip)]
    pub overlay: Overlay,
    /// The folders that were named. Each is a package, unless the settings say otherwise.
    #[arg(skip)]
    pub folders: Vec<PathBuf>,
}

/// The flags that hold for any shader.
#[derive(Clone, Default, clap::Args)]
pub struct Preprocess {
    /// Defines a preprocessor name, as 1 if no value is given. It wins over a `#define`.
    #[arg(short = 'D', value_name = "NAME[=VALUE]", value_parser = define)]
    pub defines: Vec<(String, String)>,
    /// Adds a folder to look for includes and imports in.
    #[arg(short = 'I', value_name = "DIR", allow_hyphen_values = true)]
    include_dirs: Vec<PathBuf>,
    /// Names the root of a package of imports. `package` is the shader's own.
    #[arg(long = "package", value_name = "NAME=DIR", value_parser = package)]
    packages: Vec<(String, PathBuf)>,
}

impl Preprocess {
    /// These flags, and behind them the `settings`. Of two flags with one name, the last counts.
    pub fn over(&self, settings: &Settings) -> front::FrontOptions {
        let Preprocess { defines, include_dirs, mut packages } = self.clone();
        packages.reverse();
        settings.behind(front::FrontOptions {
            defines,
            include_dirs,
            packages,
            ..Default::default()
        })
    }
}

impl Compile {
    /// These flags for the files in and below `paths`.
    pub fn within(&self, paths: &[PathBuf]) -> Self {
        Compile {
            folders: paths.iter().filter(|it| it.is_dir()).cloned().collect(),
            ..self.clone()
        }
    }

    /// How to compile the file at `path`.
    pub fn options(&self, path: &Path) -> Result<front::FrontOptions, Diagnostics> {
        let mut settings = Settings::of(path)?;
        let folder = self.folders.iter().find(|dir| path.starts_with(dir));
        settings.packages.extend(folder.map(|dir| (front::OWN_PACKAGE.to_owned(), dir.clone())));
        self.overlay.depend_on(&settings.files);
        Ok(front::FrontOptions { overlay: self.overlay.clone(), ..self.preprocess.over(&settings) })
    }

    /// The files among `paths`, and the shaders in and below the folders.
    pub fn files(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>, Diagnostics> {
        let mut files = Vec::new();
        for path in paths {
            if path.is_dir() {
                files.extend(build::sources(path)?.into_iter().filter(|it| !self.is_module(it)));
            } else {
                files.push(path.clone());
            }
        }
        Ok(files)
    }

    /// Whether a file found in a folder is only there to be included or imported.
    fn is_module(&self, path: &Path) -> bool {
        let opened = SourceFile::read(path).ok().zip(self.options(path).ok());
        opened.is_some_and(|(file, options)| !is_kernel(&file, &options))
    }

    /// The entry point that the flags name, or else all of them.
    pub fn entries<'a>(&self, shader: &'a Shader) -> Result<&'a [front::Entry], Diagnostics> {
        Ok(match (self.entry.as_deref(), &shader.unit().entries[..]) {
            (None, all @ [_, ..]) => all,
            (name, _) => std::slice::from_ref(shader.entry(name)?),
        })
    }

    /// Shows `visit` each entry point of a file that the flags leave, with its variant's name. If
    /// they name no variant, that is the file as it stands, or with `all_variants` all that a
    /// build takes.
    pub fn each_kernel(
        &self,
        path: &Path,
        all_variants: bool,
        mut visit: impl FnMut(&Shader, &front::Entry, Option<&str>),
    ) -> Result<(), Diagnostics> {
        let (file, options) = (self.overlay.read(path)?, self.options(path)?);
        let mut each_entry = |shader: Shader, variant: Option<&str>| {
            let entries = self.entries(&shader)?;
            entries.iter().for_each(|entry| visit(&shader, entry, variant));
            Ok(())
        };
        if self.variant.is_none() && all_variants {
            let variants = Variants::of(&file)?;
            let all = variants.all(&options)?;
            let failures = variants.each(&options, &all, |it| {
                each_entry(Shader::configured(&file, it)?, it.name.as_deref())
            });
            if !failures.is_empty() {
                return Err(variant::merged(failures));
            } else if !all.is_empty() {
                return Ok(());
            }
        }
        let variant = self.variant.as_deref();
        each_entry(Shader::compile(&file, variant, &options)?, variant)
    }
}

/// Whether `file` has a compute entry point under any variant, or is too broken to tell.
pub fn is_kernel(file: &Arc<SourceFile>, options: &front::FrontOptions) -> bool {
    let variants = Variants::of(file).unwrap_or_else(|_| Variants::none(file));
    !variants.all(options).is_ok_and(|all| all.is_empty())
}

/// The arguments of a command that works on one kernel.
#[derive(clap::Args)]
pub struct KernelArgs {
    /// The shader: `.wgsl`, `.wesl`, `.slang`, `.hlsl`, `.compute`, `.comp` or `.glsl`.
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
    #[cfg(feature = "gpu")]
    pub fn kernel(&self) -> Result<cera_compiler::internal::CheckedKernel, Diagnostics> {
        let shader = self.shader()?;
        shader.kernel(shader.entry(self.compile.entry.as_deref())?)
    }

    /// The same with the locals that slangc folds away. There is none in another language, or for
    /// a source that only slangc's WGSL target takes.
    #[cfg(feature = "gpu")]
    pub fn kernel_with_locals(&self) -> Option<cera_compiler::internal::CheckedKernel> {
        front::Language::of(&self.file).filter(|&it| it == front::Language::Slang)?;
        let options = self.compile.options(&self.file).ok()?;
        let options = front::FrontOptions { keeps_locals: true, ..options };
        let shader = Shader::open(&self.file, self.compile.variant.as_deref(), &options).ok()?;
        shader.kernel(shader.entry(self.compile.entry.as_deref()).ok()?).ok()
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

fn package(text: &str) -> Result<(String, PathBuf), String> {
    let (name, dir) = assignment::<PathBuf>(text)?;
    if !dir.is_dir() {
        return Err(format!("{} is no folder", dir.display()));
    }
    Ok((name, dir))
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
