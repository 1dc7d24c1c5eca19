//! Shapes that the header's prose gives.

use super::cursor::Cursor;
use super::shape::{Candidate, Certainty, MAX_AXES, brackets};

/// Finds shapes that a sentence gives to named buffers: "q/k are each [t, d]", `y[m] = A[m, k] × x[k]`.
pub(super) fn shapes(mut cursor: Cursor<'_>) -> Vec<(String, Candidate)> {
    let mut said = Vec::new();
    let mut formula = Vec::new();
    let is_formula = cursor.rest().contains("] =");
    let mut names: Vec<&str> = Vec::new();
    while !cursor.is_done() {
        let Some(name) = cursor.name() else {
            names.clear();
            cursor.skip();
            continue;
        };
        names.push(name);
        if cursor.touches() && cursor.sees(&["["]) {
            formula.push(
                brackets(&mut cursor.take(cursor.rest().find(']').map_or(1, |end| end + 1)), false)
                    .ok()
                    .flatten()
                    .map(|found| (name.to_owned(), found)),
            );
        } else if cursor.eat_any(&["are", "is"]) {
            cursor.eat_any(&["each", "both", "all"]);
            if cursor.sees(&["["])
                && let Ok(Some(found)) = brackets(&mut cursor, false)
            {
                said.extend(
                    names.iter().take(MAX_AXES).map(|name| ((*name).to_owned(), found.clone())),
                );
            }
        } else if cursor.eat_any(&["/", ", and", ",", "and"]) {
            continue;
        }
        names.clear();
    }
    // Only a contraction such as `A[m, k] × x[k]` is written with extents. Others hold indices.
    let formula: Vec<_> = formula.into_iter().collect::<Option<_>>().unwrap_or_default();
    if is_formula && formula.iter().any(|(_, found)| found.shape.axes.len() > 1) {
        said.extend(formula);
    }
    said.retain(|(_, found)| found.shape.axes.iter().any(|axis| axis.constant().is_none()));
    said.iter_mut().for_each(|(_, found)| found.certainty = Certainty::Possible);
    said
}
