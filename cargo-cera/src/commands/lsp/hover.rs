//! A kernel's contract, proof and schedules, shown on its header and on its name.

use anyhow::Result;
use cera_compiler::Span;
use cera_compiler::internal::prove::{self, Property, Report};
use cera_compiler::internal::{CheckedKernel, check, driver};
use cera_contract::Contract;

use super::analysis::{Analysis, Kernel};
use crate::commands::explain::{describe, list};

/// The text for `cursor`. There is none in the code, which is for the language's own server.
pub fn text(analysis: &Analysis, cursor: &Span) -> Result<Option<String>> {
    let (mut texts, mut entries) = (Vec::new(), Vec::new());
    for (at, Kernel { shader, entry, checked, .. }) in analysis.kernels.iter().enumerate() {
        if entries.contains(&&entry.name) {
            continue;
        }
        entries.push(&entry.name);
        let header = check::check(shader.unit(), entry);
        let is_here = |span: &&Span| span.file().path() == cursor.file().path();
        let is_on = |name: &Span| name.range().contains(&cursor.range().start);
        let is_meant = entry.span.iter().filter(is_here).any(is_on)
            || header.directives.iter().filter(is_here).any(|it| shares_comment(it, cursor));
        let contract = checked.as_ref().map(CheckedKernel::contract).or(header.contract.as_ref());
        if let Some(contract) = contract.filter(|_| is_meant) {
            let report = analysis.proof.get().and_then(|proof| proof.reports.get(at)?.as_ref());
            texts.push(of_kernel(contract, &analysis.kernels[at], report)?);
        }
    }
    Ok((!texts.is_empty()).then(|| texts.join("\n")))
}

/// Whether `cursor` is on a line of `directive`, and not in code before the comment there.
fn shares_comment(directive: &Span, cursor: &Span) -> bool {
    let (file, end) = (directive.file(), directive.range().end);
    let line = file.line_span(cursor.line());
    let comment = line.and_then(|line| {
        Some(line.range().start + line.text().find("//").or_else(|| line.text().find("/*"))?)
    });
    (directive.line()..=file.span(end..end).line()).contains(&cursor.line())
        && comment.is_none_or(|start| start <= cursor.range().start)
}

fn of_kernel(contract: &Contract, kernel: &Kernel, report: Option<&Report>) -> Result<String> {
    let mut text = describe(contract, kernel.checked.as_ref())?;
    let Some(checked) = &kernel.checked else { return Ok(text) };
    list(&mut text, "proof", verdicts(checked, report))?;
    let stored = driver::stored_schedules(checked).into_iter();
    list(&mut text, "stored schedules", stored.map(|it| format!("{} at {}", it.name, it.shape)))?;
    #[cfg(feature = "gpu")]
    schedules(&mut text, kernel, checked)?;
    Ok(text)
}

/// Of the proof since the last save, or else of one that `build` has stored for this very code.
fn verdicts(kernel: &CheckedKernel, report: Option<&Report>) -> Vec<String> {
    let verdicts = match (report, prove::stored_proof(kernel)) {
        (Some(report), _) => Property::ALL.map(|it| Some(report.verdict_on(it))),
        (None, Some(stored)) => stored.verdicts(),
        (None, None) => {
            return vec!["none yet: a kernel with a header is proved on save".to_owned()];
        }
    };
    let judged = Property::ALL.into_iter().zip(verdicts);
    judged.filter_map(|(property, verdict)| Some(format!("{property:<12} {}", verdict?))).collect()
}

/// The best guesses at a shape that we choose, and the command that gives all at any other.
#[cfg(feature = "gpu")]
fn schedules(text: &mut String, kernel: &Kernel, checked: &CheckedKernel) -> std::fmt::Result {
    const SHOWN: usize = 3;
    let Some((settings, arguments)) = super::shape::plausible(checked.contract()) else {
        return list(text, "schedules", ["give a shape to `cargo cera explain --set`".to_owned()]);
    };
    let mut lines = match crate::schedules::names(checked, &arguments) {
        Ok(mut names) if names.len() > SHOWN => {
            let more = names.drain(SHOWN..).count();
            [names, vec![format!("and {more} more")]].concat()
        }
        Ok(names) => names,
        Err(reason) => vec![format!("none: {reason}")],
    };
    let (path, here) = (checked.unit().file.path(), std::env::current_dir().unwrap_or_default());
    let path = path.strip_prefix(here).unwrap_or(path).to_string_lossy();
    let mut words = vec![shlex::try_quote(&path).unwrap_or_default().into_owned()];
    words.extend(
        (checked.unit().entries.len() > 1).then(|| format!("--entry {}", kernel.entry.name)),
    );
    words.extend(kernel.variant.iter().map(|name| format!("--variant {name}")));
    let shape: Vec<String> =
        settings.iter().map(|(name, value)| format!("{name}={value}")).collect();
    words.extend(shape.iter().map(|setting| format!("--set {setting}")));
    lines.push(format!("$ cargo cera explain {}", words.join(" ")));
    match shape[..] {
        [] => list(text, "schedules", lines),
        _ => list(text, &format!("schedules, if {}", shape.join(", ")), lines),
    }
}

/// `text` as a block of Markdown that nothing in it can end.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}\n{fence}", text.trim_end())
}
