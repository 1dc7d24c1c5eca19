//! `cargo cera prove`.

use anyhow::Result;
use cera_compiler::internal::CheckedKernel;
use cera_compiler::internal::prove::{self, Property, Report, Request};
use cera_compiler::{Diagnostic, Severity};
use serde_json::{Map, Value, json};

use crate::report::{Reporter, output, progress};
use crate::select::KernelArgs;
use crate::set::Arguments;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: KernelArgs,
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

pub fn run(args: &Args, reporter: &mut Reporter) -> Result<()> {
    let kernel = args.selection.kernel()?;
    let name = &kernel.contract().name;
    reporter.findings(kernel.warnings());
    let arguments = Arguments::new(kernel.contract(), &args.selection.set)?;
    reporter.findings(&arguments.unused);

    let spinner = progress::spinner(format!("proving {name}"));
    let kernel = &kernel;
    let report = progress::with_proofs(reporter, move |sender| {
        let (pinned, budget) = (arguments.integers, args.budget);
        prove::prove(
            kernel,
            &Request {
                pinned,
                suggest: true,
                budget,
                progress: Some(sender),
                ..Request::default()
            },
        )
    })?;
    drop(spinner);
    for finding in &report.findings {
        reporter.finding(&Diagnostic {
            severity: Severity::Error,
            ..prove::diagnostic(kernel, &report, finding)
        });
    }
    let text = if args.json {
        serde_json::to_string_pretty(&to_json(kernel, &report))?
    } else {
        to_text(name, &report)
    };
    Ok(output(&text)?)
}

fn to_text(name: &str, report: &Report) -> String {
    let mut lines = vec![format!("{name}: {}", report.verdict())];
    lines.extend(Property::ALL.map(|it| format!("  {it:<12} {}", report.verdict_on(it))));
    let limits: Vec<String> = report.limits.iter().map(ToString::to_string).collect();
    lines.extend((!limits.is_empty()).then(|| format!("  {:<12} {}", "limits", limits.join(", "))));
    lines.join("\n")
}

fn to_json(kernel: &CheckedKernel, report: &Report) -> Value {
    fn object<T: Copy + Into<i128>>(pairs: &[(String, T)]) -> Map<String, Value> {
        let number =
            |value: i128| serde_json::Number::from_i128(value).map_or(Value::Null, Value::Number);
        pairs.iter().map(|(name, value)| (name.clone(), number((*value).into()))).collect()
    }
    let findings = report.findings.iter().map(|finding| {
        let (span, example) = (prove::locate(kernel, finding), finding.counterexample.as_ref());
        json!({
            "property": finding.property.to_string(),
            "reason": finding.reason,
            "file": span.as_ref().map(|span| span.file().path().display().to_string()),
            "line": span.map(|span| span.line()),
            "counterexample": example.map(|example| object(&example.values)),
            "lens": example.map(|example| object(&example.lens)),
            "invocation": example.map(|example| example.invocation),
        })
    });
    let properties = Property::ALL.map(|it| (it.to_string(), json!(report.verdict_on(it))));
    json!({
        "kernel": kernel.contract().name,
        "verdict": report.verdict(),
        "properties": Map::from_iter(properties),
        "counterexample": report.counterexample().map(|example| object(&example.values)),
        "findings": findings.collect::<Vec<_>>(),
        "suggestion": report.suggestion.as_ref().map(|line| match line {
            prove::Suggestion::Requires(condition) => condition.to_string(),
            other => other.to_string(),
        }),
        "limits": report.limits,
    })
}
