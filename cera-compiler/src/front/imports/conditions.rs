//! WESL's `@if`, `@elif` and `@else`.
//!
//! Each stands among the attributes of a *node*: an import, a directive, a declaration, a member,
//! a parameter, a statement or a clause. On a block, it is about what the block holds, which gets
//! no scope of its own.

use std::collections::HashMap;
use std::ops::Range;

use super::module::DECLARES;
use super::words::Code;
use crate::Diagnostic;
use crate::front::lex::Kind;
use crate::front::preprocess::Reader;
use crate::source::Span;

/// `code` without its conditions, and without the nodes whose condition fails. The text of both is
/// added to `inactive`.
pub(super) fn apply(
    code: Code,
    reader: &mut Reader,
    inactive: &mut Vec<Span>,
) -> Result<Code, Diagnostic> {
    let mut is_kept = vec![true; code.words.len()];
    // The comments above the first declaration are the file's, whatever becomes of that.
    let first = code.words.iter().position(|word| DECLARES.contains(&&*word.text));
    let mut remove = |range: Range<usize>, with_comments: bool| {
        is_kept[range.clone()].fill(false);
        let above = first.is_some_and(|first| range.start > first);
        inactive.push(if with_comments {
            code.passed_over(range, above)
        } else {
            code.span(range)
        });
    };
    // By the end of each node with an `@if` or `@elif`: whether it or one before it was taken.
    let mut chains: HashMap<usize, bool> = HashMap::new();
    let mut at = 0;
    while at < code.words.len() {
        let (attributes, node) = code.attributes(at);
        let is_condition =
            |it: &Range<usize>| ["if", "elif", "else"].contains(&code.text(it.start + 1));
        let mut conditions = attributes.into_iter().filter(is_condition);
        let Some(condition) = conditions.next() else {
            at = node.max(at + 1);
            continue;
        };
        if let Some(second) = conditions.next() {
            return Err(code
                .error(second, "this already has a condition")
                .help("join both with `&&`"));
        }
        let (name, end) = (code.text(condition.start + 1), node_end(&code, node));
        if end == node {
            return Err(code.error(condition, format!("nothing follows this `@{name}`")));
        }
        let is_settled = match chains.get(&at) {
            _ if name == "if" => false,
            Some(&is_settled) => is_settled,
            None => return Err(code.error(condition, format!("`@{name}` has no `@if`"))),
        };
        let holds = name == "else" || holds(&code, condition.clone(), reader)?;
        if name != "else" {
            chains.insert(end, is_settled || holds);
        }
        if is_settled || !holds {
            remove(at..end, true);
            at = end;
            continue;
        }
        remove(condition, false);
        if code.text(node) == "{" {
            remove(node..node + 1, false);
            remove(end - 1..end, false);
        }
        at = node;
    }
    let words = code.words.into_iter().zip(is_kept);
    Code::new(words.filter_map(|(word, is_kept)| is_kept.then_some(word)).collect())
}

/// A flag is set if it is defined as anything but `0` or `false`.
fn holds(code: &Code, attribute: Range<usize>, reader: &mut Reader) -> Result<bool, Diagnostic> {
    let mut words = Vec::new();
    for at in attribute.start + 2..attribute.end {
        words.push(match code.text(at) {
            "," if at + 2 == attribute.end => continue,
            sign @ ("(" | ")" | "!" | "&&" | "||") => sign,
            "true" => "1",
            "false" => "0",
            flag if code.is(at, Kind::Word) => {
                let value = reader.value(flag, &code.words[at].span)?;
                if matches!(value.as_deref(), None | Some("0" | "false")) { "0" } else { "1" }
            }
            other => {
                let error =
                    code.error(at..at + 1, format!("`{other}` cannot stand in a condition"));
                return Err(error.help("it is made of flags, `!`, `&&`, `||` and brackets"));
            }
        });
    }
    Reader::holds(&words)
        .map_err(|why| code.error(attribute, format!("cannot read this condition: {why}")))
}

/// The end of the node that starts at `at`, after its attributes.
fn node_end(code: &Code, at: usize) -> usize {
    let through =
        |end: usize, last: &str| if code.text(end) == last { code.after(end) } else { end };
    let through_block = |at| through(code.find(at, |it| code.text(it) == "{"), "{");
    let is_member = |at: usize| code.is(at, Kind::Word) && code.text(at + 1) == ":";
    let has_prefix = matches!(code.text(at), "public" | "private" | "virtual" | "override");
    let keyword = if has_prefix && !is_member(at) { at + 1 } else { at };
    match code.text(keyword) {
        "{" | "fn" | "struct" | "for" | "while" | "loop" | "continuing" | "switch" | "case"
        | "default" => through_block(at),
        "if" => {
            let mut end = through_block(at);
            while code.text(end) == "else" {
                end = through_block(end);
            }
            end
        }
        // A comma between a type's arguments has neither a member nor the end behind it.
        _ if is_member(at) => {
            let is_next = |at: usize| is_member(at) || matches!(code.text(at), "@" | ")" | "}");
            through(code.find(at, |it| code.text(it) == "," && is_next(it + 1)), ",")
        }
        _ => through(code.find(at, |it| code.text(it) == ";"), ";"),
    }
}
