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

    /// Takes the stored output if it is fresh, and otherwise compiles. Outside a check, so does
    /// another version of slangc.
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
        let Options { check, force, .. } = *self.options;
        let stored = stored.filter(|stored| {
            Language::of(self.path) != Some(Language::Slang)
                || front::slang::is_current(stored, check)
        });
        let output = match stored {
            Some(stored) if !force => stored,
            Some(stored) if check => checked(stored, front::compile(file, options)?),
            _ => front::compile(file, options)?,
        };
        let unit = front::unit_of(&output, options)?;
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

/// What a check goes on with, once it has compiled the sources of `stored` again, to `new`.
fn checked(stored: stored::Output, mut new: stored::Output) -> stored::Output {
    let (old, record) = (&stored.compiled.record, &mut new.compiled.record);
    // Another version writes other code for the same sources. The crate runs what is stored, so
    // the proofs and the targets must be of that.
    if old.tool != record.tool && old.inputs == record.inputs {
        return stored;
    }
    // An earlier cera stored no warnings.
    record.warnings.clone_from(&old.warnings);
    new
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::build::build;

    const HEADER: &str = "// binding 0: x  u32, write  [1]\n// Dispatch: 1 workgroup of 1\n\n";

    /// `code` stores 41. `kept` is the name of its stored output.
    fn only_another_version_may_differ(name: &str, code: &str, kept: &str) {
        let dir = tempfile::tempdir().unwrap();
        let (source, kept) = (dir.path().join(name), dir.path().join(store::FOLDER).join(kept));
        let run = |check, force| {
            let targets = vec![Target::Wgsl];
            let options = Options { check, force, targets, no_prove: true, ..Options::default() };
            !build(dir.path(), &options).diagnostics.has_errors()
        };
        fs::write(&source, format!("{HEADER}{code}")).unwrap();
        assert!(run(false, false) && run(true, true));
        let own = store::read(&kept).unwrap().unwrap();

        // Other code with the same meaning, under a checksum that fits.
        let mut other = own.clone();
        other.code = other.code.replacen('\n', " \n", 1);
        fs::write(&kept, other.to_text()).unwrap();
        assert!(!run(true, true));
        other.record.tool += " of last year";
        fs::write(&kept, other.to_text()).unwrap();
        assert!(run(true, true) && run(true, false));

        fs::write(&kept, other.to_text().replace("41", "42")).unwrap();
        assert!(!run(true, true) && !run(true, false));
        fs::write(&kept, other.to_text()).unwrap();
        fs::write(&source, format!("{HEADER}{}", code.replace("41", "42"))).unwrap();
        assert!(!run(true, true) && !run(true, false));
    }

    #[test]
    fn another_slangc_is_no_drift() {
        let code = "[[vk::binding(0)]] RWStructuredBuffer<uint> x;\n\
                    [shader(\"compute\")] [numthreads(1, 1, 1)] void fill() { x[0] = 41; }\n";
        only_another_version_may_differ("a.slang", code, "a.slang.wgsl");
    }

    #[test]
    #[cfg(feature = "glsl")]
    fn another_shaderc_is_no_drift() {
        let code = "#version 450\nlayout(binding = 0) buffer X { uint x[]; };\n\
                    layout(local_size_x = 1) in;\nvoid main() { x[0] = 41; }\n";
        only_another_version_may_differ("a.comp", code, "a.comp.spvtxt");
    }
}
