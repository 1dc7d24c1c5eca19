//! The words that open a directive, and their near misses.

use super::cursor::{Cursor, is_any, is_word};

/// A directive that a keyword opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keyword {
    Dispatch,
    /// The workgroup size on a line of its own.
    Size,
    Where,
    Requires,
    Assumes,
    Host,
    Variant,
}

/// How a keyword is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spelling {
    /// As documented.
    Exact,
    /// By a word that prose uses too: `Grid:`, `Constraints:`, or a heading with no colon.
    Synonym,
    /// With a letter wrong, or with no colon.
    NearMiss,
}

const EXACT: [(&str, Keyword); 6] = [
    ("Dispatch", Keyword::Dispatch),
    ("Where", Keyword::Where),
    ("Requires", Keyword::Requires),
    ("Assumes", Keyword::Assumes),
    ("Host", Keyword::Host),
    ("Variant", Keyword::Variant),
];

#[rustfmt::skip]
const CONDITIONS: &[&str] = &[
    "requirements", "requirement", "preconditions", "precondition", "pre - conditions",
    "pre - condition", "prerequisites", "constraints", "constraint", "restrictions", "restriction",
    "expects", "needs", "asserts", "assert", "ensure", "invariants", "invariant", "limits",
    "must have", "must", "pre", "reqs", "req",
];
const ASSUMPTIONS: &[&str] = &["assumptions", "assumption", "assume"];
#[rustfmt::skip]
const SYNONYMS: [(&[&str], Keyword); 4] = [
    (&["workgroup count", "workgroup counts", "workgroup grid", "num workgroups", "workgroups",
       "threadgroups", "grid size", "grid", "launch grid", "launch"], Keyword::Dispatch),
    (&["workgroup size", "workgroup_size", "workgroup", "threadgroup size", "threadgroup",
       "thread group", "local size", "local_size", "threads per workgroup"], Keyword::Size),
    (CONDITIONS, Keyword::Requires),
    (ASSUMPTIONS, Keyword::Assumes),
];
/// What may stand before "requires" on a line that is about the whole kernel.
const SUBJECTS: &[&str] = &["it", "this kernel", "this shader", "the kernel", "also", "note :"];

impl Keyword {
    /// Its documented spelling.
    pub fn text(self) -> &'static str {
        EXACT.iter().find(|(_, keyword)| *keyword == self).map_or("Dispatch", |(text, _)| text)
    }
}

/// A keyword as it was found.
pub(super) struct Found<'a> {
    pub keyword: Keyword,
    pub spelling: Spelling,
    /// What stands in parentheses before the colon: `Dispatch (metal):`.
    pub qualifier: Option<Cursor<'a>>,
}

/// Reads a keyword and its colon. `mid_sentence` says that prose wraps onto its line.
pub(super) fn read<'a>(cursor: &mut Cursor<'a>, mid_sentence: bool) -> Option<Found<'a>> {
    cursor.attempt(|cursor| {
        // Any marks and numbers may stand before it, short of quoting it or commenting it out.
        let start = *cursor;
        while cursor.rest().starts_with(|c: char| !c.is_alphabetic() && !"_\"'/".contains(c)) {
            let is_number = cursor.number().is_some();
            match is_number {
                true => cursor.eat_any(&[".", ")"]).then_some(())?,
                false => cursor.skip(),
            }
        }
        let is_starred = cursor.since(start).ends_with('*');
        let has_subject = cursor.eat_any(SUBJECTS);
        let is_lower = cursor.rest().starts_with(char::is_lowercase) && !has_subject;
        let (keyword, mut spelling) = word(cursor)?;
        (!has_subject || (keyword, spelling) == (Keyword::Requires, Spelling::Exact))
            .then_some(())?;
        cursor.eat("*");
        if keyword == Keyword::Dispatch {
            cursor.eat_any(&["grid", "size", "shape", "count", "dimensions", "dims", "geometry"]);
        }
        let qualifier = cursor.attempt(|cursor| {
            let inside = cursor.sees(&["("]).then(|| cursor.group())??;
            (cursor.sees(&[":"]) || (cursor.is_done() && !inside.rest().contains(['<', '>', '='])))
                .then_some(inside)
        });
        if cursor.eat_any(&[":", "："]) {
            let closers: &[&str] = if is_starred { &[":", "_", "*"] } else { &[":", "_"] };
            while cursor.touches() && cursor.eat_any(closers) {}
        } else if cursor.is_done() && spelling != Spelling::NearMiss {
            // Alone on its line it is a heading, unless it only ends a sentence.
            (!is_lower).then_some(())?;
            spelling = Spelling::Synonym;
        } else {
            // `Dispatch n workgroups` is a sentence, which `prose` judges. So is one that wraps here.
            let is_list = match keyword {
                Keyword::Requires => !(is_lower && mid_sentence),
                Keyword::Assumes => {
                    !(is_lower && mid_sentence) && { *cursor }
                        .expr()
                        .is_ok_and(|first| first.is_condition())
                }
                _ => keyword == Keyword::Where && !is_lower,
            };
            (is_list && spelling != Spelling::Synonym).then_some(())?;
            cursor.eat_any(&[";", ",", "=", "--", "-", "—", "–", "|", "that"]);
            spelling = Spelling::NearMiss;
        }
        Some(Found { keyword, spelling, qualifier })
    })
}

fn word(cursor: &mut Cursor<'_>) -> Option<(Keyword, Spelling)> {
    if let Some((_, keyword)) = SYNONYMS.iter().find(|(words, _)| cursor.eat_any(words)) {
        return Some((*keyword, Spelling::Synonym));
    }
    resemblance(cursor.name()?)
}

/// The keyword that `word` is, or nearly is.
fn resemblance(word: &str) -> Option<(Keyword, Spelling)> {
    let word = word.trim_matches('_');
    EXACT.iter().find_map(|&(text, keyword)| match is_near(word, text) {
        _ if word.eq_ignore_ascii_case(text) => Some((keyword, Spelling::Exact)),
        is_near => is_near.then_some((keyword, Spelling::NearMiss)),
    })
}

/// Whether `word` is `keyword` but for a slip or two, by the optimal string alignment distance.
pub(super) fn is_near(word: &str, keyword: &str) -> bool {
    fn within(a: &[u8], b: &[u8], slips: usize) -> bool {
        let same = a.iter().zip(b).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
        match (&a[same..], &b[same..], slips.checked_sub(1)) {
            ([], rest, _) | (rest, [], _) => rest.len() <= slips,
            (_, _, None) => false,
            (a, b, Some(slips)) => {
                let is_swap = matches!((a, b), ([p, q, ..], [r, s, ..]) if [*q, *p].eq_ignore_ascii_case(&[*r, *s]));
                within(&a[1..], &b[1..], slips)
                    || within(&a[1..], b, slips)
                    || within(a, &b[1..], slips)
                    || (is_swap && within(&a[2..], &b[2..], slips))
            }
        }
    }
    let (word, keyword) = (word.as_bytes(), keyword.as_bytes());
    match keyword.len() {
        // "There" and "Most" are words of their own.
        ..6 => {
            word.first().is_some_and(|it| it.eq_ignore_ascii_case(&keyword[0]))
                && within(word, keyword, 1)
        }
        _ => within(word, keyword, 2),
    }
}

/// The offsets at which a keyword follows other text on `line`, as in `Fills y. Requires: k > 0`.
pub(super) fn within(line: &str) -> impl Iterator<Item = usize> {
    line.match_indices(':').filter_map(|(colon, _)| {
        let head = line[..colon].trim_end_matches(['*', ' ']);
        let before = head.trim_end_matches(is_word);
        let word = &head[before.len()..];
        let is_condition = (is_any(word, CONDITIONS) || is_any(word, ASSUMPTIONS))
            && word.starts_with(char::is_uppercase);
        (is_condition || resemblance(word).is_some()).then_some(())?;
        let spaced = before.trim_end_matches('*');
        let text = spaced.trim_end();
        let is_capital = word.starts_with(char::is_uppercase);
        let starts_clause = text.ends_with(['.', ';', '|', '—', '–', '!'])
            || (is_capital
                && (text.ends_with([',', '-', '(', ')', ']']) || spaced.ends_with("  ")));
        let is_quoted = spaced.ends_with(['"', '`', '\'']) || text.ends_with("//");
        let is_ours = starts_clause
            || (is_any(word, &["requires"]) && !text.ends_with(" no") && !text.ends_with(" not"));
        (is_ours && !is_quoted && text.contains(char::is_alphabetic)).then_some(spaced.len())
    })
}
