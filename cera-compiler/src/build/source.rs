//! Compiles and checks one source, and says what its files in `generated/` must hold.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::proof::{self, Standing};
use super::{Options, schedules};
use crate::back::{self, Target};
use crate::driver::{self, Shader};
use crate::front::stored::{self, Miss};
use crate::front::{self, FrontOptions, Language, Unit};
use crate::prove::record;
use crate::source::SourceFile;
use crate::store;
use crate::{CheckedKernel, Diagnostic, Diagnostics, header, variant};

pub(super) struct Job<'a> {
    pub path: &'a Path,
    pub targets: &'a [Target],
    pub options: &'a Options,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub diagnostics: Diagnostics,
    /// One for each kernel that passed its check.
    pub kernels: Vec<Standing>,
    pub files: Vec<File>,
    pub inputs: Vec<PathBuf>,
}

/// A file of `generated/`, as it must be.
pub(super) struct File {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// Whether the folder's manifest lists it, as its own text cannot show that it is ours.
    pub listed: bool,
}

/// The file as it stands, or one of its `Variant:` lines.
struct Configuration {
    name: Option<String>,
    options: FrontOptions,
}

/// The variants of `file` that have an entry point.
fn variants(file: &Arc<SourceFile>, options: &Options) -> Result<Vec<Configuration>, Diagnostics> {
    let lines = header::variants(file)?;
    let mut all = Vec::new();
    for name in std::iter::once(None).chain(lines.iter().map(|it| Some(it.name.clone()))) {
        let options = variant::options(file, &lines, name.as_deref(), &options.front())?;
        all.extend(
            front::has_entry_point(file, &options).then_some(Configuration { name, options }),
        );
    }
    Ok(all)
}

pub(super) fn needs_compiler(path: &Path, options: &Options) -> bool {
    let Ok(file) = SourceFile::read(path) else { return false };
    let mut variants = variants(&file, options).into_iter().flatten();
    variants.any(|variant| options.force || stored::open(&file, &variant.options).is_err())
}

impl Job<'_> {
    pub fn run(&self) -> Outcome {
        let mut outcome = Outcome { inputs: vec![self.path.to_owned()], ..Outcome::default() };
        if let Err(errors) = self.all_variants(&mut outcome) {
            outcome.diagnostics.extend(errors);
        }
        outcome
    }

    fn all_variants(&self, outcome: &mut Outcome) -> Result<(), Diagnostics> {
        let file = store::source(self.path, self.options.out_dir.as_deref())?;
        let variants = variants(&file, self.options)?;
        if variants.is_empty() {
            // An entry point may yet appear in one of them.
            outcome.inputs.extend(front::includes(&file, &self.options.front()));
        }
        for variant in &variants {
            let mut findings = Diagnostics::default();
            if let Err(errors) = self.variant(&file, variant, outcome, &mut findings) {
                findings.extend(errors);
            }
            let is_new = |it: &Diagnostic| outcome.diagnostics.like(it).next().is_none();
            let new: Vec<Diagnostic> = findings.into_iter().filter(is_new).collect();
            outcome.diagnostics.extend(new.into_iter().map(|finding| match &variant.name {
                Some(name) => finding.help(format!("this is in the variant `{name}`")),
                None => finding,
            }));
        }
        Ok(())
    }

    fn variant(
        &self,
        file: &Arc<SourceFile>,
        variant: &Configuration,
        outcome: &mut Outcome,
        findings: &mut Diagnostics,
    ) -> Result<(), Diagnostics> {
        let options = &variant.options;
        let shader = Shader::load(file, variant.name.as_deref(), options, || {
            match Language::of(self.path) {
                Some(Language::Wgsl) => front::load(file, options),
                _ => self.compile(file, options, outcome),
            }
        })?;
        let generated = store::path(file, None, "");
        let read = shader.unit().dependencies.iter().filter(|it| it.parent() != generated.parent());
        outcome.inputs.extend(read.cloned());
        for entry in &shader.unit().entries {
            let kernel = match shader.kernel(entry) {
                Ok(kernel) => kernel,
                Err(errors) => {
                    findings.extend(errors);
                    continue;
                }
            };
            findings.extend(kernel.warnings().iter().cloned());
            // What builds here must not fail later, in the macro.
            driver::program(&kernel)?;
            let path = |kind: &str| {
                store::path(file, variant.name.as_deref(), &format!("{}.{kind}", entry.name))
            };
            let name = variant.name.as_deref();
            let (proof, standing) =
                proof::record(&path(record::KIND), &kernel, name, self.options, findings)?;
            outcome.kernels.push(standing);
            outcome.files.extend(schedules::file(&kernel, name, self.options, findings)?);
            let proof = proof.map(|bytes| (record::KIND, bytes));
            for (kind, bytes) in self.kernel_files(&kernel)?.into_iter().chain(proof) {
                outcome.files.push(File { path: path(kind), bytes, listed: true });
            }
        }
        Ok(())
    }

    /// One kernel in the targets, by the last part of its file's name.
    fn kernel_files(
        &self,
        kernel: &CheckedKernel,
    ) -> Result<Vec<(&'static str, Vec<u8>)>, Diagnostic> {
        let mut files = Vec::new();
        for &target in self.targets {
            files.push((target.extension(), back::write(kernel, target)?));
        }
        if !self.targets.is_empty() {
            files.push(("json", back::contract_json(kernel).into_bytes()));
        }
        Ok(files)
    }

    /// Takes the stored output if it is fresh and by the same tool, and otherwise compiles.
    fn compile(
        &self,
        file: &Arc<SourceFile>,
        options: &FrontOptions,
        outcome: &mut Outcome,
    ) -> Result<Unit, Diagnostics> {
        let stored = match stored::open(file, options) {
            Ok(stored) => Some(stored),
            Err(Miss::OutOfDate(_)) => None,
            Err(Miss::Newer(error)) => return Err(error.into()),
        };
        let is_current = |stored: &stored::Output| {
            Language::of(self.path) != Some(Language::Slang) || front::slang::is_current(stored)
        };
        let (mut output, replaced) = match stored {
            Some(stored) if !self.options.force && is_current(&stored) => (stored, None),
            stored => (front::compile(file, options)?, stored),
        };
        let unit = front::unit_of(&output, options)?;
        // Another version that writes the same code is no drift.
        if let Some(stored) = replaced.filter(|_| self.options.check) {
            output.compiled.record.tool = stored.compiled.record.tool;
            output.compiled.record.warnings = stored.compiled.record.warnings;
        }
        // Variants with the same defines share one file.
        let path = output.path(options);
        if outcome.files.iter().all(|file| file.path != path) {
            outcome.files.push(File {
                path,
                bytes: output.compiled.to_text().into_bytes(),
                listed: false,
            });
        }
        Ok(unit)
    }
}
