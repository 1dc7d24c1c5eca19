//! A checked entry point, and the way there from a path.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cera_contract::{Contract, Expr, Program, Sanitized};

use crate::check::{self, Checked};
use crate::front::{self, Entry, Unit};
use crate::passes::{self, Lowered};
use crate::prove::record;
use crate::source::SourceFile;
use crate::stack::guarded;
use crate::{Diagnostic, Diagnostics, header};

/// Selects one kernel of a file.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Options {
    /// The entry point. It may be left out if the file has only one.
    pub entry: Option<String>,
    /// One of the header's `Variant:` lines.
    pub variant: Option<String>,
    /// How to compile the file. Its defines win over the variant's.
    pub front: front::Options,
}

/// A file that compiles, before any header is checked.
#[derive(Clone, Debug)]
pub struct Shader {
    unit: Arc<Unit>,
}

impl Shader {
    /// Compiles the file at `path`, with the defines of `variant` if one is named.
    pub fn open(
        path: &Path,
        variant: Option<&str>,
        options: &front::Options,
    ) -> Result<Self, Diagnostics> {
        Self::compile(&SourceFile::read(path)?, variant, options)
    }

    /// As [`open`](Self::open), for a file that has been read.
    pub fn compile(
        file: &Arc<SourceFile>,
        variant: Option<&str>,
        options: &front::Options,
    ) -> Result<Self, Diagnostics> {
        let mut options = options.clone();
        if let Some(name) = variant {
            let variants = header::variants(file)?;
            let Some(variant) = variants.iter().find(|variant| variant.name == name) else {
                let path = file.path().display();
                let help = match list(variants.iter().map(|variant| &variant.name)) {
                    Some(names) => format!("its variants are {names}"),
                    None => {
                        format!("add a line such as `// Variant: {name} = TILE=32` to its header")
                    }
                };
                return Err(Diagnostic::error(format!("{path} has no variant `{name}`"))
                    .help(help)
                    .into());
            };
            let mut defines = variant.defines.clone();
            defines.retain(|(name, _)| options.defines.iter().all(|(given, _)| given != name));
            options.defines.splice(0..0, defines);
        }
        Ok(front::load(file, &options)?.into())
    }

    /// The IR and what the front end kept of the source.
    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// The entry point called `name`, or the only one.
    pub fn entry(&self, name: Option<&str>) -> Result<&Entry, Diagnostic> {
        let entries = &self.unit.entries;
        let found = match (name, entries.as_slice()) {
            (Some(name), _) => entries.iter().find(|entry| entry.name == name),
            (None, [only]) => Some(only),
            (None, _) => None,
        };
        found.ok_or_else(|| {
            let path = self.unit.file.path().display();
            match (name, list(entries.iter().map(|entry| &entry.name))) {
                (_, None) => Diagnostic::error(format!("{path} has no compute entry point")),
                (Some(name), Some(names)) => Diagnostic::error(format!("{path} has no entry point `{name}`"))
                    .help(format!("it has {names}")),
                (None, Some(names)) => Diagnostic::error(format!("{path} has several entry points: {names}"))
                    .help("choose one with `entry = \"…\"` in the attribute, or `--entry` on the command line"),
            }
        })
    }

    /// Checks one entry point against its header. The kernel keeps the warnings.
    pub fn kernel(&self, entry: &Entry) -> Result<Kernel, Diagnostics> {
        match check::check(&self.unit, entry) {
            Checked { contract: Some(contract), prose, diagnostics }
                if !diagnostics.has_errors() =>
            {
                Ok(Kernel {
                    unit: Arc::clone(&self.unit),
                    entry: entry.clone(),
                    dependencies: [&self.unit.dependencies[..], &record::files(&self.unit, entry)]
                        .concat(),
                    contract,
                    prose,
                    warnings: diagnostics,
                    lowered: Arc::default(),
                })
            }
            Checked { diagnostics, .. } => Err(diagnostics),
        }
    }
}

impl From<Unit> for Shader {
    fn from(unit: Unit) -> Self {
        Shader { unit: Arc::new(unit) }
    }
}

fn list<'a>(names: impl Iterator<Item = &'a String>) -> Option<String> {
    let quoted: Vec<String> = names.map(|name| format!("`{name}`")).collect();
    (!quoted.is_empty()).then(|| quoted.join(", "))
}

/// An entry point whose code agrees with its header. There is no other way to make one.
#[derive(Clone, Debug)]
pub struct Kernel {
    unit: Arc<Unit>,
    entry: Entry,
    dependencies: Vec<PathBuf>,
    contract: Contract,
    prose: String,
    warnings: Diagnostics,
    lowered: Arc<OnceLock<Result<Lowered, Diagnostic>>>,
}

impl Kernel {
    /// Compiles and checks one kernel of the file at `path`.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let path = dir.path().join("idle.wgsl");
    /// std::fs::write(&path, "// Dispatch: 2 workgroups\n@compute @workgroup_size(1) fn main() {}")?;
    /// let kernel = cera_compiler::Kernel::open(&path, &Default::default())?;
    /// assert_eq!(kernel.contract().name, "idle");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn open(path: &Path, options: &Options) -> Result<Self, Diagnostics> {
        let shader = Shader::open(path, options.variant.as_deref(), &options.front)?;
        shader.kernel(shader.entry(options.entry.as_deref())?)
    }

    /// The contract.
    pub fn contract(&self) -> &Contract {
        &self.contract
    }

    /// The header's lines that are no directives.
    pub fn prose(&self) -> &str {
        &self.prose
    }

    /// What the check warned of.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// The whole file's IR and what the front end kept of the source.
    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// The entry point.
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// Every file whose change could change this kernel.
    pub fn dependencies(&self) -> &[PathBuf] {
        &self.dependencies
    }

    /// Runs the passes and writes the texts that the runtime launches.
    pub fn program(&self) -> Result<Program, Diagnostic> {
        self.stage(|| passes::program(self))
    }

    /// The kernel with the sanitizer's checks compiled in.
    pub fn sanitized(&self) -> Result<Sanitized, Diagnostic> {
        self.stage(|| passes::sanitize(self))
    }

    /// Lists of conditions. Every loop ends in a validated, direct launch that meets all of one list.
    ///
    /// There is no list if that cannot be shown, and an empty one if every launch will do.
    pub fn loops_end_if(&self) -> Vec<Vec<Expr>> {
        let recognise = || Ok(crate::loops::end_if(&self.lowered()?.module, &self.contract));
        let recognised = self.stage(recognise).ok().flatten();
        if recognised.as_ref().is_some_and(Vec::is_empty) {
            return vec![Vec::new()];
        }
        let proved = self.stored_proof().filter(|proof| proof.terminates());
        recognised.into_iter().chain(proved.map(|proof| proof.limits)).collect()
    }

    /// The IR that a launch runs. Call it within a [`stage`](Self::stage).
    pub(crate) fn lowered(&self) -> Result<&Lowered, Diagnostic> {
        self.lowered
            .get_or_init(|| Lowered::new(&self.unit.module, self))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// Runs a late stage. Its errors, if they know no source, point at the entry point.
    pub(crate) fn stage<T: Send>(
        &self,
        work: impl Fn() -> Result<T, Diagnostic> + Sync,
    ) -> Result<T, Diagnostic> {
        guarded(&self.unit.file, work).map_err(|error| match error.labels[..] {
            [] => error.label(self.entry.span.clone(), "in this kernel"),
            _ => error,
        })
    }
}
