//! The statements that one invocation ran, as the lines and the names that the user wrote.

use std::collections::HashSet;

use cera_contract::SourceLine;
use cera_interp::Step;

use crate::launch::Code;

/// What slangc puts before the name of a local, for a variable that follows it line by line.
const FOLLOWER: &str = "_dbgvar_";

/// One run of one line.
#[derive(Debug)]
pub struct TracedLine {
    /// The line.
    pub line: SourceLine,
    /// What it set, and to what.
    pub sets: Vec<(String, String)>,
}

/// Joins the steps that follow each other on one line, until a loop comes back to one of them.
pub(super) fn by_line(code: &Code, steps: Vec<Step>) -> Vec<TracedLine> {
    let (names, mut lines, mut seen) = (users_names(code), Vec::<TracedLine>::new(), Vec::new());
    for Step { span, sets } in steps {
        let Some(line) = code.line(span) else { continue };
        let sets =
            sets.into_iter().filter_map(|(place, value)| match place.strip_prefix(FOLLOWER) {
                Some(local) => Some((local.to_owned(), value)),
                None if words(&place).next().is_some_and(|root| names.contains(root)) => {
                    Some((place, value))
                }
                None => None,
            });
        let sets: Vec<_> = sets.collect();
        // A loop's test and its `break` have one span.
        let is_new = !seen.contains(&span) || (sets.is_empty() && seen.last() == Some(&span));
        match lines.last_mut() {
            Some(last) if last.line == *line && is_new => last.sets.extend(sets),
            _ => {
                seen.clear();
                lines.push(TracedLine { line: line.clone(), sets });
            }
        }
        seen.push(span);
    }
    lines
}

/// The variables to show. A compiler's own are no words of the source, and a local that has a
/// follower is left to that.
fn users_names(code: &Code) -> HashSet<&str> {
    let module = code.engine.module();
    let functions = module.functions.iter().map(|(_, function)| function);
    let locals = (functions.chain(module.entry_points.iter().map(|entry| &entry.function)))
        .flat_map(|function| function.local_variables.iter());
    let followed: HashSet<_> =
        locals.filter_map(|(_, local)| local.name.as_ref()?.strip_prefix(FOLLOWER)).collect();
    let written = code.map.lines.iter().flat_map(|line| words(&line.source));
    // A macro may hide the name of a variable that is no local.
    let globals =
        module.global_variables.iter().filter(|(_, it)| it.space != naga::AddressSpace::Private);
    (written.filter(|word| !followed.contains(word)))
        .chain(globals.filter_map(|(_, global)| global.name.as_deref()))
        .chain(code.contract.bindings.iter().map(|binding| binding.name.as_str()))
        .collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}
