//! The verdicts as text and as JSON.

use cera_compiler::internal::prove::{self, Finding, Report, Suggestion, Tally, Verdict};
use serde_json::{Map, Value, json};

use super::Case;
use crate::report::count;

/// Each property of one kernel.
pub(super) fn one(case: &Case, report: &Report) -> String {
    let mut lines = vec![format!("{}: {}", case.kernel.contract().name, report.verdict())];
    lines.extend(
        report.properties.iter().map(|&it| format!("  {it:<12} {}", report.verdict_on(it))),
    );
    let assumes = case.kernel.contract().assumes.iter().filter(|_| !report.assumed.is_empty());
    let assumes: Vec<String> = assumes.map(ToString::to_string).collect();
    let limits: Vec<String> = report.limits.iter().map(ToString::to_string).collect();
    for (title, conditions) in [("assumes", assumes), ("limits", limits)] {
        lines.extend(
            (!conditions.is_empty()).then(|| format!("  {title:<12} {}", conditions.join(", "))),
        );
    }
    lines.join("\n")
}

/// A line for each kernel, and a summary. `failures` did not get as far as a verdict.
pub(super) fn several(judged: &[(&Case, Report)], failures: usize) -> String {
    let line = |(Case { kernel, variant, .. }, report): &(&Case, Report)| {
        let (file, name) = (kernel.unit().file.path().display(), &kernel.contract().name);
        let variant = variant.as_ref().map(|name| format!("@{name}")).unwrap_or_default();
        let verdict = report.verdict();
        let open = report.properties.iter().filter(|&&it| report.verdict_on(it) == verdict);
        let open: Vec<&str> = open.map(|property| property.name()).collect();
        let which = if verdict == Verdict::Proved {
            String::new()
        } else {
            format!(" ({})", open.join(", "))
        };
        format!("{file}{variant}: {name}: {verdict}{which}")
    };
    let summary =
        format!("{}: {}", count(judged.len() + failures, "kernel"), tally(judged, failures));
    judged.iter().map(line).chain([summary]).collect::<Vec<_>>().join("\n")
}

fn tally(judged: &[(&Case, Report)], failures: usize) -> Tally {
    let verdicts = judged.iter().map(|(_, report)| Some(report.verdict()));
    verdicts.chain(std::iter::repeat_n(None, failures)).collect()
}

/// One file with one entry point gives that kernel's object, and anything else a list of them.
pub(super) fn json(judged: &[(&Case, Report)], failures: usize, is_one_file: bool) -> Value {
    let mut kernels = judged.iter().map(|(case, report)| kernel(case, report));
    let has_one_entry =
        judged.iter().all(|(case, _)| case.kernel.entry().name == judged[0].0.kernel.entry().name);
    if is_one_file
        && has_one_entry
        && failures == 0
        && let Some(mut first) = kernels.next()
    {
        if kernels.len() > 0 {
            first["variants"] = kernels.collect();
        }
        return first;
    }
    let worst = judged.iter().map(|(_, report)| report.verdict());
    let Tally { proved, allowed, unknown, refuted, not_judged, .. } = tally(judged, failures);
    let verdict = worst.chain((failures > 0).then_some(Verdict::Unknown)).max();
    let mut all = json!({ "verdict": verdict, "kernels": kernels.collect::<Vec<_>>() });
    let names = ["proved", "allowed", "unknown", "refuted", "not_judged"];
    // A script that looks for a verdict's word must find it only where some kernel has it.
    let counts = names.into_iter().zip([proved, allowed, unknown, refuted, not_judged]);
    counts.filter(|it| it.1 > 0).for_each(|(name, count)| all[name] = count.into());
    all
}

fn object<T: Copy + Into<i128>>(pairs: &[(String, T)]) -> Map<String, Value> {
    let number =
        |value: i128| serde_json::Number::from_i128(value).map_or(Value::Null, Value::Number);
    pairs.iter().map(|(name, value)| (name.clone(), number((*value).into()))).collect()
}

fn kernel(case: &Case, report: &Report) -> Value {
    let properties =
        report.properties.iter().map(|&it| (it.to_string(), json!(report.verdict_on(it))));
    let findings = report.findings.iter().map(|it| finding(case, it, Some(it.verdict())));
    let warnings = report.warnings.iter().map(|it| finding(case, it, None));
    let mut refutations = report.findings.iter().filter(|it| it.verdict() == Verdict::Refuted);
    let example = refutations.find_map(|it| it.counterexample.as_ref());
    json!({
        "kernel": case.kernel.contract().name,
        "file": case.kernel.unit().file.path().to_string_lossy(),
        "entry": case.kernel.entry().name,
        "variant": case.variant,
        "verdict": report.verdict(),
        "properties": Map::from_iter(properties),
        "counterexample": example.map(|example| object(&example.values)),
        "findings": findings.collect::<Vec<_>>(),
        "warnings": warnings.collect::<Vec<_>>(),
        "suggestion": report.suggestion.as_ref().map(|line| match line {
            Suggestion::Requires(condition) => condition.to_string(),
            other => other.to_string(),
        }),
        "assumed": report.assumed,
        "limits": report.limits,
    })
}

fn finding(case: &Case, finding: &Finding, verdict: Option<Verdict>) -> Value {
    let places = prove::locate(&case.kernel, finding);
    let [file, other_file] =
        places.each_ref().map(|it| Some(it.as_ref()?.file().path().to_string_lossy()));
    let [line, other_line] = places.each_ref().map(|it| Some(it.as_ref()?.line()));
    let example = finding.counterexample.as_ref();
    json!({
        "property": finding.property,
        "verdict": verdict,
        "reason": finding.reason,
        "file": file,
        "line": line,
        "other_file": other_file,
        "other_line": other_line,
        "counterexample": example.map(|example| object(&example.values)),
        "lens": example.map(|example| object(&example.lens)),
        "invocation": example.map(|example| example.invocation),
        "other_invocation": example.map(|example| example.other_invocation),
        "element": example.map(|example| &example.element),
    })
}
