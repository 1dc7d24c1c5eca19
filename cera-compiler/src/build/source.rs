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
use crate::variant::{self, Configuration, Variants};
use crate::{CheckedKernel, Diagnostic, Diagnostics};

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
    /// See [`Unit::sought`].
    pub sought: Vec<PathBuf>,
}

/// A file of `generated/`, as it must be.
pub(super) struct File {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// Whether the folder's manifest lists it, as its own text cannot show that it is ours.
    pub listed: bool,
}

pub(super) fn needs_compiler(path: &Path, options: &Options) -> bool {
    let Ok(file) = SourceFile::read(path) else { return false };
    let all = Variants::of(&file).ok().and_then(|variants| variants.all(&options.front()).ok());
    all.iter().flatten().any(|it| options.force || stored::open(&file, &it.options).is_err())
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
        let (variants, given) = (Variants::of(&file)?, self.options.front());
        let all = variants.all(&given)?;
        let mut found = Vec::new();
        let failures = variants.each(&given, &all, |variant| {
            let mut findings = Diagnostics::default();
            let built = self.variant(&file, variant, outcome, &mut findings);
            found.push(findings);
            // It may yet compile after a change to one of them.
            built.inspect_err(|_| outcome.inputs.extend(front::includes(&file, &variant.options)))
        });
        if all.is_empty() {
            // An entry point may yet appear in one of them.
            outcome.inputs.extend(front::includes(&file, &given));
        }
        let found = all.iter().map(|variant| variant.name.as_deref()).zip(found);
        outcome.diagnostics.extend(variant::merged(found.chain(failures)));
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
        outcome.sought.extend_from_slice(&shader.unit().sought);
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
