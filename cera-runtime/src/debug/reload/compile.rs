//! Compiles a kernel again from its files, as the macro did.

use std::path::PathBuf;

use cera_compiler::internal::driver::{self, Launchable};
use cera_compiler::internal::front::Language;
use cera_compiler::internal::overlay::Overlay;
use cera_compiler::internal::source::SourceFile;
use cera_compiler::{Diagnostic, Diagnostics, Severity};
use cera_contract::{Contract, Program};

use crate::launch::{Kernel, Origin};

impl Origin {
    /// The kernel as its files are now, if it still has the contract of `running`. The files that
    /// were read, or looked for, are added to `files`.
    pub(super) fn compile(
        &self,
        running: &Kernel,
        files: &mut Vec<PathBuf>,
    ) -> Result<Kernel, String> {
        self.try_compile(running, files).map_err(|findings| {
            let labels = findings.iter().flat_map(|finding| &finding.labels);
            files.extend(labels.map(|label| label.span.file().path().to_owned()));
            // The cure may be a file that does not exist yet.
            let folders = files.iter().filter(|file| file.is_file()).filter_map(|it| it.parent());
            let folders: Vec<_> = folders.map(PathBuf::from).collect();
            let front = &self.options.front;
            files.extend(folders.into_iter().chain(front.include_dirs.clone()));
            files.extend(front.packages.iter().map(|(_, dir)| dir.clone()));
            let errors = findings.into_iter().filter(|it| it.severity == Severity::Error);
            errors.collect::<Diagnostics>().to_string()
        })
    }

    fn try_compile(
        &self,
        running: &Kernel,
        files: &mut Vec<PathBuf>,
    ) -> Result<Kernel, Diagnostics> {
        let mut options = self.options.clone();
        // slangc runs when `generated/` is behind. shaderc is a C++ library, which we do not link.
        options.front.use_generated = Language::of(&self.path) != Some(Language::Slang);
        let file = match &self.config {
            Some(config) => config.source(&self.path)?,
            None => SourceFile::read(&self.path)?,
        };
        if Language::of(&self.path) == Some(Language::Wgsl) {
            // It remembers where imports are looked for, also if the compile fails.
            options.front.overlay = Overlay::new([]);
        }
        let launchable = driver::compile(&file, &options);
        files.extend(options.front.overlay.paths());
        let Launchable { kernel: compiled, program, loops_end_if } = launchable?;
        files.extend(compiled.dependencies().iter().chain(compiled.proof_paths()).cloned());
        if let Some(part) = difference(running.contract(), compiled.contract()) {
            let error = Diagnostic::error(format!("the contract has changed in {part}"))
                .label(compiled.entry().span.clone(), "in this kernel")
                .help("the launcher was generated from the old one: build the program again");
            return Err(error.into());
        }
        let located = running.program().located.as_ref().map(|_| driver::located(&compiled));
        let program = Program { located: located.transpose()?, ..program };
        // SAFETY: the compiler derived both from one kernel. No claim about the old code is kept.
        let kernel = unsafe { Kernel::with_ending_loops(program, loops_end_if) };
        #[cfg(feature = "sanitize")]
        let kernel =
            kernel.with_sanitized(driver::sanitized(&compiled).map_err(|error| error.message));
        Ok(kernel)
    }
}

/// The first part in which two contracts differ.
fn difference(old: &Contract, new: &Contract) -> Option<String> {
    let bindings = || old.bindings.iter().chain(&new.bindings);
    if let Some(binding) =
        bindings().find(|it| !old.bindings.contains(it) || !new.bindings.contains(it))
    {
        return Some(format!("the binding `{}`", binding.name));
    }
    let parts = [
        (old.params != new.params, "the params"),
        (old.overrides != new.overrides, "the overrides"),
        (old.workgroup_size != new.workgroup_size, "the workgroup size"),
        (old.dispatch != new.dispatch, "`Dispatch:`"),
        (old.requires != new.requires, "`Requires:`"),
        (old.assumes != new.assumes, "`Assumes:`"),
        (old.definitions != new.definitions, "`Where:`, or a constant that the header uses"),
        (old.host != new.host, "`Host:`"),
        (old.features != new.features, "the features that it needs"),
        (old != new, "the entry point's name"),
    ];
    parts.into_iter().find(|(differs, _)| *differs).map(|(_, part)| part.to_owned())
}
