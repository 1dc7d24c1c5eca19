//! `cargo cera prove`.

mod show;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use cera_compiler::internal::CheckedKernel;
use cera_compiler::internal::prove::{self, Property, Report, Request, Verdict};
use cera_compiler::{Diagnostic, Diagnostics, Severity, build};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::report::{Reporter, output, progress};
use crate::select::{Compile, assignment};
use crate::set::Arguments;

#[derive(clap::Args)]
pub struct Args {
    /// Shaders, or folders of them. Each entry point and variant is judged, unless a flag picks one.
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    compile: Compile,
    /// Fixes an integer param, host field or override. The verdicts then cover only that value.
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment::<String>)]
    set: Vec<(String, String)>,
    /// Judges only these properties.
    #[arg(long, value_name = "NAME", value_delimiter = ',', ignore_case = true, value_parser = property())]
    property: Vec<Property>,
    /// Prints the verdicts as JSON.
    #[arg(long)]
    json: bool,
    /// Allows this many times the usual work.
    #[arg(long, value_name = "FACTOR", value_parser = factor)]
    budget: Option<f64>,
}

/// Reads the value of `--budget`.
pub fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|factor| *factor > 0.0).ok_or("it must be a number above 0")
}

fn property() -> impl TypedValueParser<Value = Property> {
    PossibleValuesParser::new(Property::ALL.map(Property::name))
        .try_map(|name| Property::named(&name.to_lowercase()).ok_or("it is no property"))
}

/// A kernel that is to be judged.
struct Case {
    kernel: CheckedKernel,
    variant: Option<String>,
    /// What `check` would refuse it for.
    hazards: Vec<(Property, Diagnostic)>,
    pinned: Vec<(String, i128)>,
}

pub fn run(args: &Args, reporter: &mut Reporter) -> Result<()> {
    let (cases, mut failures) = cases(args, reporter)?;
    let bar = match &cases[..] {
        [only] => progress::spinner(format!("proving {}", only.kernel.contract().name)),
        _ => progress::bar("proving", cases.len()),
    };
    let reports = progress::with_proofs(reporter, |sender| {
        let request = |case: &Case| Request {
            pinned: case.pinned.clone(),
            properties: args.property.clone(),
            suggest: true,
            budget: args.budget,
            progress: Some(sender.clone()),
        };
        build::in_parallel(&cases, |case| {
            let report = prove::prove(&case.kernel, &request(case));
            bar.inc(1);
            report
        })
    });
    drop(bar);

    let (mut findings, mut judged) = (Diagnostics::default(), Vec::new());
    for (case, report) in cases.iter().zip(reports) {
        match report {
            Ok(report) => {
                findings.extend(case.findings(&report));
                judged.push((case, report));
            }
            Err(error) => {
                findings.push(error);
                failures += 1;
            }
        }
    }
    // A kernel or a value that was passed over may be the one that needs an allowance.
    let Compile { entry, variant, .. } = &args.compile;
    if failures == 0 && entry.is_none() && variant.is_none() && args.set.is_empty() {
        let needs = judged.iter().flat_map(|(Case { kernel, .. }, report)| {
            prove::needs(kernel, &prove::spare_allowances(kernel, report))
        });
        findings.extend(prove::unneeded(&needs.collect::<Vec<_>>()));
    }
    reporter.findings(&findings);

    let is_one_file = matches!(&args.paths[..], [path] if !path.is_dir());
    let text = match (&judged[..], args.json) {
        ([], _) if is_one_file => return Ok(()),
        (_, true) => format!("{:#}", show::json(&judged, failures, is_one_file)),
        ([(case, report)], false) if is_one_file && failures == 0 => show::one(case, report),
        (_, false) => show::several(&judged, failures),
    };
    Ok(output(&text)?)
}

/// Compiles and checks what the arguments name. It also counts what could not be.
fn cases(args: &Args, reporter: &mut Reporter) -> Result<(Vec<Case>, usize)> {
    let compile = args.compile.within(&args.paths);
    let files = compile.files(&args.paths)?;
    ensure!(!files.is_empty(), "there is no compute shader in {}", args.paths[0].display());
    let (mut cases, mut failures) = (Vec::new(), 0);
    let bar = progress::bar("checking", files.len());
    for file in &files {
        let mut findings = Diagnostics::default();
        let all_variants = args.compile.entry.is_none();
        let compiled = compile.each_kernel(file, all_variants, |shader, entry, variant| {
            let mut case = || {
                let (kernel, hazards) = shader.kernel_with_hazards(entry)?;
                findings.extend(kernel.warnings().clone());
                let arguments = Arguments::new(kernel.contract(), &args.set);
                let arguments =
                    arguments.map_err(|error| Diagnostic::error(format!("{error:#}")))?;
                findings.extend(arguments.unused);
                let variant = variant.map(str::to_owned);
                Ok::<_, Diagnostics>(Case { kernel, variant, hazards, pinned: arguments.integers })
            };
            match case() {
                Ok(case) => cases.push(case),
                Err(errors) => {
                    findings.extend(errors);
                    failures += 1;
                }
            }
        });
        failures += usize::from(compiled.is_err());
        findings.extend(compiled.err().unwrap_or_default());
        reporter.findings(&findings);
        bar.inc(1);
    }
    Ok((cases, failures))
}

impl Case {
    /// An error for each reason why the kernel is not proved, and then the prover's warnings.
    fn findings(&self, report: &Report) -> Vec<Diagnostic> {
        let kernel = &self.kernel;
        let open = report.findings.iter().filter(|finding| !finding.is_allowed);
        let errors = open.map(|finding| Diagnostic {
            severity: Severity::Error,
            ..prove::diagnostic(kernel, report, finding)
        });
        // The check's error says more than "unknown" does, and no more than a refutation.
        let hazards = self.hazards.iter().filter(|&&(property, _)| {
            report.properties.contains(&property)
                && report.verdict_on(property) != Verdict::Refuted
                && self.pinned.is_empty()
        });
        let all = hazards
            .map(|(_, error)| error.clone())
            .chain(errors)
            .chain(prove::warnings(kernel, report));
        all.map(|finding| match &self.variant {
            Some(name) => finding.help(format!("this is in the variant `{name}`")),
            None => finding,
        })
        .collect()
    }
}
