//! The header's prose, and the shapes and the dispatch that its sentences state.

use super::comment::Comment;
use super::cursor::{Cursor, is_any};
use super::shape::{Candidate, Certainty, MAX_AXES, brackets};
use super::{Header, dispatch, limits};

/// Keeps the lines that are prose, and what they state.
pub(super) fn read(comment: &Comment, is_prose: &[bool], header: &mut Header) {
    let lines: Vec<usize> = (0..comment.len()).collect();
    let is_text = |line: usize| is_prose[line] && !comment.is_blank(line);
    let mut paragraphs: Vec<&[usize]> = lines
        .chunk_by(|&a, &b| is_text(a) && is_text(b))
        .filter(|lines| is_text(lines[0]))
        .collect();
    paragraphs.retain(|lines| !lines.iter().any(|&line| is_licence(comment.line(line))));
    let all = paragraphs.iter().flat_map(|lines| lines.iter());
    let margin = all.map(|&line| comment.indent(line)).min().unwrap_or(0);
    let mut texts = Vec::new();
    for lines in paragraphs {
        let text = |&line: &usize| {
            " ".repeat(comment.indent(line) - margin) + comment.line(line).trim_start()
        };
        texts.push(lines.iter().map(text).collect::<Vec<_>>().join("\n"));
        for &line in
            lines.iter().filter(|&&line| comment.line(line).len() < limits::DIRECTIVE_BYTES)
        {
            header.prose_shapes.push(shapes(comment.cursor(line, line)));
        }
        let mut cursor = comment.cursor(lines[0], lines[lines.len() - 1]);
        while !cursor.is_done() && header.implied_dispatch.is_none() {
            let length = dispatch::sentence_length(cursor.rest());
            if length < limits::DIRECTIVE_BYTES {
                header.implied_dispatch = dispatch::in_prose(cursor);
            }
            cursor.advance((length + 1).min(cursor.rest().len()));
        }
    }
    header.prose_shapes.retain(|shapes| !shapes.is_empty());
    header.prose = texts.join("\n\n");
}

fn is_licence(line: &str) -> bool {
    let first = line.split_whitespace().next().unwrap_or_default();
    let phrases = [
        "Licensed under",
        "Permission is hereby",
        "PROVIDED \"AS IS\"",
        "apache.org/licenses",
        "under the License",
        "above copyright notice",
    ];
    is_any(first, &["copyright", "©", "SPDX-License-Identifier:"])
        || phrases.iter().any(|phrase| line.contains(phrase))
}

/// Finds shapes that a sentence gives to named buffers: "q/k are each [t, d]", `y[m] = A[m, k] × x[k]`.
fn shapes(mut cursor: Cursor<'_>) -> Vec<(String, Candidate)> {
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
                && !cursor.sees(&["+", "×", "*", "x", "bytes", "bits", "blocks", "if", "when"])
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
    said.retain(|(_, found)| found.shape.strided.is_none());
    said.iter_mut().for_each(|(_, found)| found.certainty = Certainty::Possible);
    said
}
