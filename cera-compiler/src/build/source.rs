//! Compiles and checks one source, and says what its files in `generated/` must hold.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Options;
use crate::back::{self, Target};
use crate::front::{self, Language, Unit};
use crate::prove::record;
use crate::source::SourceFile;
use crate::store::{self, Miss};
use crate::{Diagnostic, Diagnostics, Kernel, Shader, header};

pub(super) struct Job<'a> {
    pub path: &'a Path,
    pub targets: &'a [Target],
    pub options: &'a Options,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub diagnostics: Diagnostics,
    pub kernels: usize,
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
struct Variant {
    name: Option<String>,
    options: front::Options,
}

/// The variants of `file` that have an entry point.
fn variants(file: &Arc<SourceFile>, options: &Options) -> Result<Vec<Variant>, Diagnostics> {
    let variant = |name, defines| {
        let include_dirs = options.include_dirs.clone();
        Variant {
            name,
            options: front::Options { defines, include_dirs, ..front::Options::default() },
        }
    };
    let named = header::variants(file)?.into_iter().map(|it| variant(Some(it.name), it.defines));
    let all = std::iter::once(variant(None, Vec::new())).chain(named);
    Ok(all.filter(|variant| front::has_entry_point(file, &variant.options)).collect())
}

pub(super) fn needs_compiler(path: &Path, options: &Options) -> bool {
    let Ok(file) = SourceFile::read(path) else { return false };
    let mut variants = variants(&file, options).into_iter().flatten();
    variants.any(|variant| options.force || store::open(&file, &variant.options).is_err())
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
            outcome.inputs.extend(front::includes(&file, &self.options.include_dirs));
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
        variant: &Variant,
        outcome: &mut Outcome,
        findings: &mut Diagnostics,
    ) -> Result<(), Diagnostics> {
        let unit = match Language::of(self.path) {
            Some(Language::Wgsl) => front::load(file, &variant.options)?,
            _ => self.compile(file, &variant.options, outcome)?,
        };
        let generated = store::path(file, None, "");
        let read = unit.dependencies.iter().filter(|it| it.parent() != generated.parent());
        outcome.inputs.extend(read.cloned());
        let shader = Shader::from(unit);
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
            kernel.program()?;
            outcome.kernels += 1;
            let path = |kind: &str| {
                store::path(file, variant.name.as_deref(), &format!("{}.{kind}", entry.name))
            };
            let proof = super::proof::record(&path(record::KIND), &kernel, self.options, findings)?;
            let proof = proof.map(|bytes| (record::KIND, bytes));
            for (kind, bytes) in self.kernel_files(&kernel)?.into_iter().chain(proof) {
                outcome.files.push(File { path: path(kind), bytes, listed: true });
            }
        }
        Ok(())
    }

    /// One kernel in the targets, by the last part of its file's name.
    fn kernel_files(&self, kernel: &Kernel) -> Result<Vec<(&'static str, Vec<u8>)>, Diagnostic> {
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
        options: &front::Options,
        outcome: &mut Outcome,
    ) -> Result<Unit, Diagnostics> {
        let stored = match store::open(file, options) {
            Ok(stored) => Some(stored),
            Err(Miss::OutOfDate(_)) => None,
            Err(Miss::Newer(error)) => return Err(error.into()),
        };
        let is_current = |stored: &store::Output| {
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
        if let Some(path) = output.path()
            && outcome.files.iter().all(|file| file.path != path)
        {
            outcome.files.push(File {
                path,
                bytes: output.compiled.to_text().into_bytes(),
                listed: false,
            });
        }
        Ok(unit)
    }
}
