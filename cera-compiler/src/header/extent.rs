//! Where a directive that wraps ends.

use super::comment::Comment;
use super::cursor::{Cursor, nesting};
use super::keyword::Keyword;
use super::{dispatch, limits, slot, symbols, tuple};

/// What starts a line that can only go on with the one above.
const OPERATORS: &[&str] = &["&&", "||", "×", "·", "%", "==", "!=", "<=", ">=", "<<", ">>", "^"];

/// A directive whose end is looked for.
pub(super) struct Extent<'a> {
    pub comment: &'a Comment,
    pub first: usize,
    /// A binding and the params have none.
    pub keyword: Option<Keyword>,
    /// Whether nothing follows the keyword on its line.
    pub is_bare: bool,
}

impl Extent<'_> {
    /// Its last line. `opens` says whether a line starts another directive.
    pub fn last_line(&self, opens: impl Fn(usize) -> bool) -> usize {
        let (comment, first) = (self.comment, self.first);
        let (mut last, mut depth, mut has_bullets) = (first, 0, false);
        while last + 1 < comment.len() && last - first < limits::DIRECTIVE_LINES {
            let (text, is_waiting) = (comment.line(last), self.is_bare && last == first);
            let mut below = (last + 1..comment.len()).take(3);
            let Some(line) = below.find(|&line| !comment.cursor(line, line).is_done()) else {
                break;
            };
            let is_spaced = line > last + 1;
            let next = comment.cursor(line, line);
            if comment.is_blank(line) || opens(line) || slot::group(&mut { next }).is_some() {
                break;
            }
            depth += text.chars().map(nesting).sum::<i32>();
            let is_bullet = { next }.bullet();
            let is_deeper = comment.indent(line) > comment.indent(first);
            let is_open = depth > 0
                || text.ends_with("||")
                || (text.ends_with([',', ':', '=', '+', '*', '/', '·', '×', '&'])
                    && !text.ends_with("**"));
            let is_sign = next.sees(OPERATORS) || (next.sees(&["+", "*", "/"]) && !is_bullet);
            let goes_on = match self.keyword {
                // A list may stand off from its keyword, and its items from one another.
                Some(Keyword::Dispatch) if is_waiting => true,
                _ if is_spaced => {
                    self.is_item(next) && (is_waiting || is_open || is_bullet || is_deeper)
                }
                _ if is_open || is_sign || is_deeper => true,
                None => tuple::row_label(&mut { next }).is_some() || next.sees(&["(", "["]),
                Some(Keyword::Dispatch) => dispatch::continues(text, next),
                Some(Keyword::Size) => false,
                Some(_) => {
                    (is_bullet && (is_waiting || has_bullets)) || self.adds_to_list(text, next)
                }
            };
            if !goes_on {
                break;
            }
            has_bullets |= is_bullet;
            last = line;
        }
        last
    }

    fn is_item(&self, line: Cursor<'_>) -> bool {
        match self.keyword {
            Some(Keyword::Requires | Keyword::Assumes) => {
                symbols::starts_item(line, symbols::requirement)
            }
            Some(Keyword::Where) => symbols::starts_item(line, symbols::definition),
            _ => false,
        }
    }

    /// Whether `next` is another item of the list on the line `text`, or more of its last one.
    fn adds_to_list(&self, text: &str, next: Cursor<'_>) -> bool {
        let (mut item, mut term) = (next, next);
        item.eat_any(&["and also", "also :", "also ,", "also", "and"]);
        let is_term = term.bullet() && term.expr().is_ok() && term.is_done();
        let is_tied = next.rest().starts_with(char::is_lowercase)
            && next.sees(&["and", "or", "unless", "if", "when", "except", "but"]);
        self.is_item(item) || ((is_term || is_tied) && !text.ends_with('.'))
    }
}
