//! Mends the source lines that slangc gives its output.
//!
//! It folds the last expression of a branch or a loop into the copy that leaves it, and gives that
//! copy the line of the `if` or the `for`. A finding would then show the wrong line, and an `allow`
//! would miss. So such a copy moves to the next line that indexes the same arrays, and that no other
//! statement stands for.
//!
//! ```text
//! 7  if (l > 0) {
//! 8      v += tile[l - 1];          v_0 = v_0 + tile_0[l_0 - u32(1)];       from line 7 to 8
//! ```

use std::collections::BTreeSet;

use super::names::squeezed;
use crate::front::Language;
use crate::front::lex::{Kind, lex};
use crate::source::Span;

/// How far below its `if` or its `for` a statement is looked for.
const MOST_LINES: usize = 200;

/// The words of a line, each with whether a `[` follows it.
fn words(line: &str) -> Vec<(&str, bool)> {
    let words = lex(line, Language::Slang).filter(|token| token.kind == Kind::Word);
    let words = words.map(|token| token.text(line));
    words.map(|word| (word, line.contains(&format!("{word}[")))).collect()
}

fn indexed_in_source(line: &Span) -> BTreeSet<String> {
    words(line.text()).into_iter().filter(|it| it.1).map(|it| squeezed(it.0)).collect()
}

fn indexed_in_output(line: &str) -> BTreeSet<String> {
    let indexed = words(line).into_iter().filter(|it| it.1);
    indexed.filter_map(|(word, _)| Some(word.rsplit_once('_')?.0.to_owned())).collect()
}

/// `spans` has the source line of each of `lines`.
pub(super) fn mend(lines: &[&str], spans: &mut [Option<Span>]) {
    for (position, line) in lines.iter().enumerate().filter(|it| it.1.contains('[')) {
        let Some(span) = spans[position].clone() else { continue };
        let is_keyword =
            |word: &str| matches!(word, "if" | "else" | "for" | "while" | "do" | "switch");
        if !words(span.text()).first().is_some_and(|it| is_keyword(it.0)) {
            continue;
        }
        let arrays = indexed_in_output(line);
        if arrays.is_empty() || !arrays.is_disjoint(&indexed_in_source(&span)) {
            continue;
        }
        let is_taken = |candidate: &Span| {
            let mut others =
                lines.iter().zip(&*spans).filter(|it| it.1.as_ref() == Some(candidate));
            others.any(|(other, _)| !indexed_in_output(other).is_disjoint(&arrays))
        };
        let mut below =
            (1..=MOST_LINES).map_while(|down| span.file().line_span(span.line() + down));
        let found = below.find(|it| !arrays.is_disjoint(&indexed_in_source(it)) && !is_taken(it));
        spans[position] = found.or(Some(span));
    }
}
