//! Runs the stages in order, each under a `tracing` span. No stage knows of this module.
//!
//! [`compile`] is the whole way. A command that stops early, or that checks all the entry points
//! of a file, takes the same steps one by one.

use std::path::Path;
use std::sync::Arc;

use cera_contract::{Emitted, Expr, Located, Program, Property, Sanitized, SourceMap};
use tracing::{debug_span, info_span};

use crate::check::{self, CheckResult};
use crate::front::{self, Entry, FrontOptions, Unit, Variant};
use crate::kernel::CheckedKernel;
use crate::prove::record;
use crate::source::SourceFile;
use crate::stack::guarded;
use crate::variant::{Configuration, Variants, list};
use crate::{Diagnostic, Diagnostics, back, emitted, hazards, passes};

/// Selects one kernel of a file.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Selection {
    /// The entry point. It may be left out if the file has only one.
    pub entry: Option<String>,
    /// One of the header's `Variant:` lines, or values of its axes, as in `T=f16,TILE=32`.
    pub variant: Option<String>,
    /// How to compile the file. Its defines win over the variant's.
    pub front: FrontOptions,
}

/// All that the runtime needs of a kernel.
#[derive(Debug)]
pub struct Launchable {
    /// What the rest was made of.
    pub kernel: CheckedKernel,
    /// Its contract and texts.
    pub program: Program,
    /// See [`loops_end_if`].
    pub loops_end_if: Vec<Vec<Expr>>,
}

/// Every stage, from a source to what the runtime launches.
pub fn compile(file: &Arc<SourceFile>, selection: &Selection) -> Result<Launchable, Diagnostics> {
    // front: the file's language becomes naga's IR.
    let shader = Shader::compile(file, selection.variant.as_deref(), &selection.front)?;
    // check: the header and the IR give the contract. lower: one entry point is left.
    // hazards: it has no barrier and no dispatch that is plainly wrong.
    let kernel = shader.kernel(shader.entry(selection.entry.as_deref())?)?;
    // emit: the passes make each form, and the back end writes it.
    let program = Program { schedules: emitted::schedules(&kernel), ..program(&kernel)? };
    // termination: when the driver's guards on loops can be left out.
    let loops_end_if = loops_end_if(&kernel);
    Ok(Launchable { kernel, program, loops_end_if })
}

/// The stages up to `hazards`, for the file at `path`.
pub fn open(path: &Path, selection: &Selection) -> Result<CheckedKernel, Diagnostics> {
    let shader = Shader::open(path, selection.variant.as_deref(), &selection.front)?;
    shader.kernel(shader.entry(selection.entry.as_deref())?)
}

/// A file that compiles, before any header is checked.
#[derive(Clone, Debug)]
pub struct Shader {
    unit: Arc<Unit>,
    variants: Vec<Variant>,
}

impl Shader {
    /// Compiles the file at `path`, with the defines of `variant` if one is named.
    pub fn open(
        path: &Path,
        variant: Option<&str>,
        options: &FrontOptions,
    ) -> Result<Self, Diagnostics> {
        Self::compile(&SourceFile::read(path)?, variant, options)
    }

    /// As [`open`](Self::open), for a file that has been read.
    pub fn compile(
        file: &Arc<SourceFile>,
        variant: Option<&str>,
        options: &FrontOptions,
    ) -> Result<Self, Diagnostics> {
        // Unless a variant is asked for, a faulty line is one more finding of the check.
        let variants = Variants::of(file)
            .or_else(|errors| variant.map_or(Ok(Variants::none(file)), |_| Err(errors)))?;
        let options = variants.options(variant, options)?;
        let shader = Self::load(file, variant, &options, || front::load(file, &options));
        shader.map_err(|errors| variants.explain(variant, &options, errors))
    }

    /// Compiles `file` in one of [its configurations](Variants::all).
    pub fn configured(file: &Arc<SourceFile>, how: &Configuration) -> Result<Self, Diagnostics> {
        Self::load(file, how.name.as_deref(), &how.options, || front::load(file, &how.options))
    }

    /// Runs `front` as the front end.
    pub(crate) fn load(
        file: &SourceFile,
        variant: Option<&str>,
        options: &FrontOptions,
        front: impl FnOnce() -> Result<Unit, Diagnostics>,
    ) -> Result<Self, Diagnostics> {
        let unit = info_span!("front", file = %file.path().display(), variant).in_scope(front)?;
        Ok(Shader { unit: Arc::new(unit), variants: options.variants.clone() })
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

    /// Checks one entry point against its header, and lowers it. The kernel keeps the warnings.
    pub fn kernel(&self, entry: &Entry) -> Result<CheckedKernel, Diagnostics> {
        let (kernel, errors) = self.kernel_with_hazards(entry)?;
        if errors.is_empty() {
            return Ok(kernel);
        }
        Err(errors.into_iter().map(|(_, error)| error).chain(kernel.warnings).collect())
    }

    /// As [`kernel`](Self::kernel), but also if it has a divergent barrier or a short dispatch, so
    /// that it can be looked into. Each such error comes with the property that it is about.
    pub fn kernel_with_hazards(
        &self,
        entry: &Entry,
    ) -> Result<(CheckedKernel, Vec<(Property, Diagnostic)>), Diagnostics> {
        self.lower(entry, || check::check(&self.unit, entry))
    }

    /// The same as if `header` were all that the shader's comments say.
    pub fn kernel_under(
        &self,
        entry: &Entry,
        header: &str,
    ) -> Result<(CheckedKernel, Vec<(Property, Diagnostic)>), Diagnostics> {
        let header = || crate::header::Header::alone(&SourceFile::new("draft", header));
        self.lower(entry, || check::check_under(&self.unit, entry, header))
    }

    fn lower(
        &self,
        entry: &Entry,
        check: impl FnOnce() -> CheckResult,
    ) -> Result<(CheckedKernel, Vec<(Property, Diagnostic)>), Diagnostics> {
        let unit = &self.unit;
        let CheckResult {
            contract,
            prose,
            constants,
            assumption_spans,
            mut allowances,
            mut diagnostics,
            silenced,
            dispatch,
            ..
        } = info_span!("check", entry = entry.name).in_scope(check);
        let Some(mut contract) = contract.filter(|_| !diagnostics.has_errors()) else {
            return Err(diagnostics);
        };
        let lower = || passes::lower(&unit.module, unit, entry, &contract);
        let lowered = match info_span!("lower", kernel = contract.name)
            .in_scope(|| guarded(&unit.file, lower))
        {
            Ok(lowered) => lowered,
            Err(error) => {
                diagnostics.push(entry.blame(error));
                return Err(diagnostics);
            }
        };
        if lowered.printing.is_some() {
            contract.features = check::features_of(&lowered.module)?;
        }
        let subject = hazards::Subject {
            unit,
            entry,
            contract: &contract,
            lowered: &lowered,
            allowances: &allowances,
            dispatch: dispatch.as_ref(),
        };
        let find = || Ok::<_, Diagnostic>(hazards::find(subject));
        let found =
            info_span!("hazards", kernel = contract.name).in_scope(|| guarded(&unit.file, find));
        let found = found.map_err(|error| entry.blame(error))?;
        diagnostics.extend(found.warnings.into_iter().filter(|it| !silenced.covers(it)));
        found.needed.into_iter().for_each(|at| allowances[at].lifts_error = true);
        let proof_paths = record::paths(&unit.file, &self.variants, entry);
        let schedule_paths = emitted::paths(&unit.file, &self.variants, entry);
        let stored = proof_paths.iter().chain(&schedule_paths).filter(|path| record::exists(path));
        let kernel = CheckedKernel {
            unit: Arc::clone(unit),
            entry: entry.clone(),
            contract,
            prose,
            constants,
            assumption_spans,
            allowances,
            warnings: diagnostics,
            lowered,
            wgsl: Default::default(),
            dependencies: unit.dependencies.iter().chain(stored).cloned().collect(),
            proof_paths,
            schedule_paths,
        };
        Ok((kernel, found.errors))
    }
}

/// Runs the passes and writes the texts that the runtime launches.
pub fn program(kernel: &CheckedKernel) -> Result<Program, Diagnostic> {
    let _span = info_span!("emit", kernel = kernel.contract.name).entered();
    kernel.guarded(|| {
        let plain = back::plain(kernel)?;
        back::program(plain, passes::forms(&kernel.lowered, &kernel.contract)?, &kernel.contract)
    })
}

/// The schedules that `tune --emit` has stored for exactly this code and contract.
pub fn stored_schedules(kernel: &CheckedKernel) -> Vec<Emitted> {
    emitted::schedules(kernel)
}

/// The kernel with the sanitizer's checks compiled in.
pub fn sanitized(kernel: &CheckedKernel) -> Result<Sanitized, Diagnostic> {
    let _span = info_span!("sanitize", kernel = kernel.contract.name).entered();
    kernel.guarded(|| {
        let mut sites = passes::Sites::new(&kernel.unit, &kernel.allowances);
        let (checked, forms) = passes::sanitize(&kernel.lowered, &kernel.contract, &mut sites)?;
        let assumptions = kernel.assumption_spans.iter().map(|span| sites.line(Some(span)));
        Ok(Sanitized {
            program: back::program(back::wgsl::write(&checked.module)?, forms, &checked.contract)?,
            shadows: checked.watched.shadows,
            cell_words: checked.watched.cell_words,
            shared_cell_size: checked.watched.shared_cell_size,
            shared_cell_words: checked.watched.shared_cell_words,
            assumptions: assumptions.collect(),
            sites: sites.accesses.into_iter().collect(),
            barriers: sites.barriers,
        })
    })
}

/// The IR that the interpreter runs, and the way from its spans to the source.
pub fn interpretable(kernel: &CheckedKernel) -> (naga::Module, SourceMap) {
    let CheckedKernel { unit, contract, allowances, assumption_spans, .. } = kernel;
    let mut module = kernel.lowered.debugged().clone();
    if front::Language::of(unit.file.path()) == Some(front::Language::Glsl) {
        passes::locate::name_arguments(&mut module);
    }
    let map = passes::locate::source_map(&module, unit, contract, allowances, assumption_spans);
    (module, map)
}

/// The same as a text, which a program can embed.
pub fn located(kernel: &CheckedKernel) -> Result<Box<Located>, Diagnostic> {
    let _span = info_span!("locate", kernel = kernel.contract.name).entered();
    kernel.guarded(|| {
        let (module, map) = interpretable(kernel);
        let text = back::wgsl::write_for_naga(&passes::locate::marked(module, &map))?;
        Ok(Box::new(passes::locate::located(&text, map)))
    })
}

/// Lists of conditions. Every loop ends in a validated, direct launch that meets all of one list.
///
/// There is no list if that cannot be shown, and an empty one if every launch will do.
pub fn loops_end_if(kernel: &CheckedKernel) -> Vec<Vec<Expr>> {
    let _span = info_span!("termination", kernel = kernel.contract.name).entered();
    let recognise = || Ok(kernel.lowered.loops_end_if(&kernel.contract));
    let recognised = kernel.guarded(recognise).ok().flatten();
    if recognised.as_ref().is_some_and(Vec::is_empty) {
        return vec![Vec::new()];
    }
    let proved = debug_span!("stored proof").in_scope(|| record::stored_proof(kernel));
    let proved = proved.filter(|proof| proof.terminates());
    recognised.into_iter().chain(proved.map(|proof| proof.limits)).collect()
}

/// The outputs that a call need not clear: positions among the contract's bindings, each with
/// conditions on the launch.
pub fn overwrites(kernel: &CheckedKernel) -> Vec<(usize, Vec<Expr>)> {
    let _span = info_span!("overwrites", kernel = kernel.contract.name).entered();
    kernel.guarded(|| Ok(crate::overwrites::find(kernel))).unwrap_or_default()
}

/// The kernel's middle IR and its table of accesses, as text.
pub fn middle_ir(kernel: &CheckedKernel) -> Result<String, Diagnostic> {
    kernel.guarded(|| Ok(cera_ir::report(kernel.lowered.nest()?, Some(&kernel.contract))))
}

/// Runs `work` on the kernel's middle IR, as a stage is run.
pub fn with_nest<T: Send>(
    kernel: &CheckedKernel,
    work: impl Fn(&cera_ir::Nest) -> T + Sync,
) -> Result<T, Diagnostic> {
    kernel.guarded(|| Ok(work(kernel.lowered.nest()?)))
}

/// The kernel's plain WGSL, once it has been lifted to the middle IR and lowered again.
pub fn relowered(kernel: &CheckedKernel) -> Result<String, Diagnostic> {
    kernel.guarded(|| back::wgsl::write(&kernel.lowered.relowered()?))
}

/// The WGSL of a `module` that was made from the kernel.
pub fn wgsl(kernel: &CheckedKernel, module: &naga::Module) -> Result<String, Diagnostic> {
    kernel.guarded(|| back::wgsl::write_shallow(module))
}

/// Whether the standard's rules let a browser accept each barrier of `wgsl`, a text of the kernel.
pub fn is_uniform(kernel: &CheckedKernel, wgsl: &str) -> Result<bool, Diagnostic> {
    kernel.guarded(|| {
        let module = naga::front::wgsl::parse_str(wgsl);
        Ok(hazards::is_uniform(&module.map_err(|error| Diagnostic::error(error.to_string()))?))
    })
}

/// Runs `work` as a stage is run: with room to recurse through the kernel, and with a panic as an error.
pub fn on_its_stack<T: Send>(
    kernel: &CheckedKernel,
    work: impl Fn() -> T + Sync,
) -> Result<T, Diagnostic> {
    kernel.guarded(|| Ok(work()))
}
