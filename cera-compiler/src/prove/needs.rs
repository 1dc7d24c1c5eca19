//! Finds the `cera: allow` comments that no kernel needs.
//!
//! A line may serve several entry points, variants and, in an include, shaders. So each kernel
//! only says what it needs, and the warnings come when all have spoken.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::allowance::Allowance;
use crate::source::SourceFile;
use crate::{CheckedKernel, Diagnostic, ir};

/// What one kernel says of one allowance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Need {
    file: PathBuf,
    /// The bytes of the property's name in the comment.
    name: Range<usize>,
    is_needed: bool,
}

/// What `kernel` says of its allowances, of which its proof can do without those at `spare`.
pub fn needs(kernel: &CheckedKernel, spare: &[usize]) -> Vec<Need> {
    // A function in an include may be there for another shader.
    let concerns = |allowance: &Allowance| {
        allowance.name.file().path() == kernel.unit().file.path() || has_code_at(kernel, allowance)
    };
    let own = kernel.allowances().iter().enumerate().filter(|(_, it)| concerns(it));
    let need = |(at, allowance): (usize, &Allowance)| Need {
        file: allowance.name.file().path().to_owned(),
        name: allowance.name.range(),
        is_needed: allowance.lifts_error || !spare.contains(&at),
    };
    own.map(need).collect()
}

fn has_code_at(kernel: &CheckedKernel, allowance: &Allowance) -> bool {
    let spans = ir::functions(&kernel.lowered.module).flat_map(|function| {
        let expressions = function.expressions.iter().map(|it| function.expressions.get_span(it.0));
        ir::statements(&function.body).map(|(_, span)| span).chain(expressions)
    });
    let mut places = spans.filter_map(|span| kernel.unit().line_map.locate(span));
    places.any(|place| allowance.covers(allowance.property, &place))
}

/// A warning for each allowance that is among `needs`, and is needed in none of them.
pub fn unneeded<'a>(needs: impl IntoIterator<Item = &'a Need>) -> Vec<Diagnostic> {
    let mut unused = BTreeMap::new();
    for need in needs {
        // Two shaders may reach one include by different paths.
        let file = need.file.canonicalize().unwrap_or_else(|_| need.file.clone());
        let entry = unused.entry((file, need.name.start)).or_insert(Some(need));
        entry.take_if(|_| need.is_needed);
    }
    let warning = |need: &Need| {
        let name = SourceFile::read(&need.file).ok()?.span(need.name.clone());
        let message = format!("`allow({})` is not needed here", name.text());
        Some(
            Diagnostic::warning(message)
                .label(name, "nothing on the line that it covers is in doubt")
                .help("remove it, or move it to the line that the finding names"),
        )
    };
    unused.into_values().flatten().filter_map(warning).collect()
}
