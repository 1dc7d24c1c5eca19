//! Stores a kernel's schedule in `generated/`, for the shape that its settings give.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use cera_compiler::internal::variant::Variants;
use cera_compiler::internal::{CheckedKernel, driver};
use cera_compiler::{Diagnostic, build};
use cera_contract::{Emitted, Scope};

use crate::schedules::{PLAIN, ask};
use crate::select::KernelArgs;
use crate::set::Arguments;

/// A kernel at one shape.
pub struct Emitter<'a> {
    selection: &'a KernelArgs,
    settings: &'a [(String, String)],
    pub kernel: CheckedKernel,
    arguments: Arguments,
    shape: String,
}

/// Refuses a selection for which no schedule can be stored.
pub fn check(selection: &KernelArgs) -> Result<()> {
    ensure!(
        selection.compile.preprocess.defines.is_empty(),
        "`#[kernel]` would not find a schedule that was made with -D; put the defines in \
             the settings, or on a `Variant:` line and use --variant"
    );
    if let Some(name) = selection.compile.variant.as_ref().filter(|name| name.contains('=')) {
        let KernelArgs { file, compile, .. } = selection;
        let all = Variants::of(&compile.overlay.read(file)?)?.all(&compile.options(file)?)?;
        let names: Vec<_> = all.iter().filter_map(|it| it.name.as_deref()).collect();
        ensure!(
            names.contains(&name.as_str()),
            "`build` would not keep a schedule of `{name}`; give it a `Variant:` line, or use the \
             file as it stands or one of: {}",
            names.join(" ")
        );
    }
    Ok(())
}

impl<'a> Emitter<'a> {
    pub fn new(selection: &'a KernelArgs, settings: &'a [(String, String)]) -> Result<Self> {
        let kernel = selection.kernel()?;
        let (contract, arguments) =
            (kernel.contract(), Arguments::new(kernel.contract(), settings)?);
        let shape = ask(&kernel, &arguments, |it| it.shape(&arguments.bytes))
            .with_context(|| format!("cannot schedule {}", contract.name))?;
        let unset = arguments.unset();
        let scope = Scope::partial(contract, &arguments.bytes, &[], &unset);
        if let Some(error) = scope.unmet_requirement() {
            bail!(Diagnostic::error(error.to_string()));
        }
        Ok(Emitter { selection, settings, kernel, arguments, shape })
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.kernel.warnings().iter().chain(&self.arguments.unused).cloned().collect()
    }

    /// Stores the schedule `name`, and returns the file.
    pub fn emit(&self, name: &str) -> Result<PathBuf> {
        let schedule = (name != PLAIN).then(|| self.write(name)).transpose()?;
        let compile = &self.selection.compile;
        let set = self.settings.iter().map(|(name, value)| format!("{name}={value}")).collect();
        Ok(build::emit(&self.kernel, compile.variant.as_deref(), set, &self.shape, schedule)?)
    }

    fn write(&self, name: &str) -> Result<Emitted> {
        let Emitter { kernel, arguments, shape, .. } = self;
        let scheduled = ask(kernel, arguments, |it| it.scheduled(&arguments.bytes, name))
            .with_context(|| format!("cannot schedule {}", kernel.contract().name))?;
        let wgsl = driver::wgsl(kernel, &scheduled.module)?;
        ensure!(
            driver::is_uniform(kernel, &wgsl)?,
            "a browser would refuse a barrier of {name}; name another with --schedule"
        );
        Ok(Emitted { name: name.to_owned(), shape: shape.clone(), grid: scheduled.grid, wgsl })
    }
}
