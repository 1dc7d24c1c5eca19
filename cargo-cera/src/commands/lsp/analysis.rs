//! The check and the proof of one shader.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use cera_compiler::internal::front::Entry;
use cera_compiler::internal::overlay::Overlay;
use cera_compiler::internal::prove::{self, Report, Request, Verdict};
use cera_compiler::internal::source::SourceFile;
use cera_compiler::internal::{CheckedKernel, Shader};
use cera_compiler::{Diagnostic, Diagnostics, Fix, Severity, Warning};

use crate::commands::check::check_entry;
use crate::select::{self, Compile};

/// What `check` finds in a shader.
#[derive(Default)]
pub struct Analysis {
    /// It knows the files that were read.
    pub overlay: Overlay,
    /// The shader, if it is a kernel.
    pub file: Option<Arc<SourceFile>>,
    pub findings: Diagnostics,
    pub kernels: Vec<Kernel>,
    pub proof: OnceLock<Proof>,
    /// Set once nobody waits for its proof.
    pub is_abandoned: AtomicBool,
}

/// An entry point that compiles, under one variant.
pub struct Kernel {
    pub shader: Shader,
    pub entry: Entry,
    pub variant: Option<String>,
    /// It is absent if the check has found an error.
    pub checked: Option<CheckedKernel>,
}

#[derive(Default)]
pub struct Proof {
    pub findings: Diagnostics,
    /// One for each of the analysis's kernels, unless that was not judged.
    pub reports: Vec<Option<Report>>,
}

impl Analysis {
    /// Checks the file at `path`. One that is no compute shader has no findings.
    pub fn new(path: &Path, compile: &Compile) -> Self {
        let overlay = &compile.overlay;
        let mut analysis = Analysis { overlay: overlay.clone(), ..Analysis::default() };
        let Some(file) = overlay.read(path).ok().filter(|file| is_kernel(file, compile)) else {
            return analysis;
        };
        let (findings, kernels) = (&mut analysis.findings, &mut analysis.kernels);
        let compiled = compile.each_kernel(path, true, |shader, entry, variant| {
            let mut found = Diagnostics::default();
            let checked = check_entry(shader, entry, &mut found);
            findings.extend(found.into_iter().map(|finding| with_draft(finding, shader)));
            let variant = variant.map(str::to_owned);
            kernels.push(Kernel { shader: shader.clone(), entry: entry.clone(), variant, checked });
        });
        findings.extend(compiled.err().unwrap_or_default());
        Analysis { file: Some(file), ..analysis }
    }

    /// What stands for a check that has panicked.
    pub fn crashed(path: &Path, overlay: Overlay) -> Self {
        let (file, findings) = (overlay.read(path).ok(), crash().into());
        Analysis { overlay, file, findings, ..Analysis::default() }
    }

    /// Proves each kernel that has passed its check. With no header there is nothing to prove from.
    pub fn prove(&self) -> Proof {
        let (mut proof, mut needs) = (Proof::default(), Vec::new());
        for Kernel { checked, variant, .. } in &self.kernels {
            let is_wanted = |kernel: &&CheckedKernel| {
                !self.is_abandoned.load(Ordering::Relaxed)
                    && kernel.warnings().iter().all(|it| it.name != Some(Warning::NoHeader))
            };
            let report = checked.as_ref().filter(is_wanted).and_then(|kernel| {
                let request = Request { suggest: true, ..Request::default() };
                let report = prove::prove(kernel, &request);
                let report = report.map_err(|error| proof.findings.push(warning(error))).ok()?;
                needs.extend(prove::needs(kernel, &prove::spare_allowances(kernel, &report)));
                proof.add(kernel, &report, variant.as_deref());
                Some(report)
            });
            proof.reports.push(report);
        }
        // A kernel that was passed over may need an allowance, and so may another user of an include.
        if proof.reports.iter().all(Option::is_some) && !self.findings.has_errors() {
            let is_own = |it: &Diagnostic| Some(it.labels[0].span.file()) == self.file.as_ref();
            proof.findings.extend(prove::unneeded(&needs).into_iter().filter(is_own));
        }
        proof
    }

    /// The check's findings, and the proof's once it is there.
    pub fn all_findings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.findings.iter().chain(self.proof.get().into_iter().flat_map(|it| it.findings.iter()))
    }
}

impl Proof {
    /// What stands for a proof that has panicked.
    pub fn crashed() -> Self {
        Proof { findings: warning(crash()).into(), reports: Vec::new() }
    }

    /// A refutation is an error, and an unknown verdict a warning.
    fn add(&mut self, kernel: &CheckedKernel, report: &Report, variant: Option<&str>) {
        let open = report.findings.iter().filter(|finding| !finding.is_allowed).map(|finding| {
            let is_refuted = finding.verdict() == Verdict::Refuted;
            let severity = if is_refuted { Severity::Error } else { Severity::Warning };
            Diagnostic { severity, ..prove::diagnostic(kernel, report, finding) }
        });
        for finding in open.chain(prove::warnings(kernel, report)) {
            match variant {
                Some(name) if !self.findings.contains(&finding) => {
                    self.findings.push(finding.help(format!("this is in the variant `{name}`")));
                }
                _ => self.findings.push(finding),
            }
        }
    }
}

fn crash() -> Diagnostic {
    Diagnostic::error("cera crashed on this shader").help("the server's log says where")
}

fn warning(finding: Diagnostic) -> Diagnostic {
    Diagnostic { severity: Severity::Warning, ..finding }
}

/// `has_entry_point` says yes to what it cannot read, such as a fragment shader that is written for
/// another preprocessor. So some word must also speak of compute.
fn is_kernel(file: &Arc<SourceFile>, compile: &Compile) -> bool {
    let options = compile.options(file.path()).unwrap_or_default();
    let speaks_of_compute = |file: &Arc<SourceFile>| {
        let words = ["@compute", "\"compute\"", "numthreads", "NumThreads", "local_size_"];
        words.iter().any(|word| file.text().contains(word))
    };
    select::is_kernel(file, &options)
        && (file.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("comp"))
            || compile.overlay.files().iter().any(speaks_of_compute))
}

/// Offers the header that `draft` prints, where one is missing.
fn with_draft(finding: Diagnostic, shader: &Shader) -> Diagnostic {
    let unit = shader.unit();
    if finding.name != Some(Warning::NoHeader) || unit.entries.len() > 1 {
        return finding;
    }
    let settled = crate::draft::settle(shader, &unit.entries[0], false);
    finding.fix(settled.ok().map(|draft| Fix {
        title: "Add the header that the code suggests".to_owned(),
        span: unit.file.span(0..0),
        text: format!("{}\n", draft.text),
    }))
}
