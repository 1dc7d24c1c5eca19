//! The headings that bindings stand under, and the numbered rows below them.

use std::ops::RangeInclusive;

use super::binding::BindingLine;
use super::cursor::{Cursor, is_any, is_word, mentions};
use super::{Header, slot};
use crate::Diagnostic;
use crate::front::Declared;

#[rustfmt::skip]
const TITLES: &[&str] = &[
    "bindings", "binding", "buffers", "buffer bindings", "resource bindings", "resources",
    "storage buffers", "uniform buffers", "bind groups", "bind group", "descriptors", "slots",
];
/// Titles that stand as often above a list of something else.
#[rustfmt::skip]
const LOOSE_TITLES: &[&str] = &[
    "buffer", "layout", "inputs", "input", "outputs", "output", "interface", "I / O", "arguments",
];
#[rustfmt::skip]
const COLUMNS: &[&str] = &[
    "binding", "bind", "index", "idx", "slot", "no", "group", "set", "name", "buffer", "resource",
    "type", "dtype", "element", "access", "mode", "usage", "shape", "size", "length", "len",
    "elements", "description", "purpose", "notes", "contents", "meaning", "role",
];

/// What the headings so far say of the lines below them.
#[derive(Clone, Copy, Default)]
pub(super) struct List {
    /// The group of the last `Bind group 1:`.
    pub group: u32,
    /// Whether a heading has been seen, so that `0: x f32` is a binding.
    pub has_heading: bool,
    /// Whether a table is open, so that any numbered line is a row of it.
    pub is_open: bool,
    /// Whether only the code can tell that the table lists bindings.
    pub is_loose: bool,
    /// Whether each row starts with its group.
    pub has_groups: bool,
    /// Whether `in` or `out` stands before each name.
    pub has_directions: bool,
    pub is_metal: bool,
    /// The indentation of the table's first row.
    pub indent: Option<usize>,
}

impl List {
    /// Notes a line of prose. It says whether the line is a heading and nothing more.
    pub fn prose(&mut self, start: Cursor<'_>, is_heading: bool) -> bool {
        let (mut cursor, text) = (start, start.rest());
        let is_title = is_heading || text.ends_with(':');
        let ends = |cursor: Cursor<'_>| cursor.is_done() || cursor.sees(&["(", ":", "—", "-"]);
        let group = slot::group(&mut cursor)
            .filter(|_| ends(cursor) || cursor.sees(&["bindings", "layout"]));
        let is_target =
            start.sees(&["metal", "msl", "wgsl", "wgpu", "vulkan"]) && text.contains(':');
        let mut words = text.split(|c| !is_word(c)).filter(|word| !word.is_empty());
        let is_columns = words.clone().count() > 2 && words.all(|word| is_any(word, COLUMNS));
        let is_named = (cursor.eat_any(TITLES) && (is_title || ends(cursor)))
            || (is_title && mentions(text, &["bindings"]));
        if group.is_some() || is_target || is_columns || is_named {
            let named_group = || {
                let mut ahead = start;
                while !ahead.is_done() {
                    match slot::group(&mut ahead) {
                        None => ahead.skip(),
                        found => return found,
                    }
                }
                None
            };
            let is_metal = if is_target {
                start.sees(&["metal", "msl"])
            } else {
                (is_columns && self.is_metal)
                    || mentions(text, &["metal", "msl"])
                        && !mentions(text, &["wgsl", "wgpu", "vulkan", "both"])
            };
            *self = List {
                group: group.or_else(named_group).unwrap_or(self.group),
                has_heading: true,
                is_open: true,
                is_loose: is_target,
                has_groups: is_columns
                    && mentions(text.split("inding").next().unwrap_or(text), &["group", "set"]),
                has_directions: false,
                is_metal,
                indent: None,
            };
            return is_columns || (!is_target && matches!(cursor.rest(), "" | ":"));
        }
        if is_title && start.sees(LOOSE_TITLES) {
            *self = List {
                is_open: true,
                is_loose: self.is_loose || !self.is_open,
                indent: None,
                ..*self
            };
        } else if is_title || self.indent.is_some() {
            self.is_open = false;
        }
        false
    }
}

/// A binding's line that has only its number to mark it.
pub(super) struct Row {
    pub line: Result<BindingLine, Diagnostic>,
    /// The comment's lines that it takes up.
    pub lines: RangeInclusive<usize>,
    pub is_loose: bool,
}

/// The bindings of a comment that count only if the rest of it bears them out.
#[derive(Default)]
pub(super) struct Tables {
    pub rows: Vec<Row>,
    /// The `buffer 0:` lines, which count only if there is no other list.
    pub metal: Vec<Result<BindingLine, Diagnostic>>,
}

impl Tables {
    /// Adds those that count to `header`, and returns the lines that are prose after all.
    pub fn settle(self, declared: &[Declared], header: &mut Header) -> Vec<RangeInclusive<usize>> {
        let at_slot = |line: &BindingLine| {
            let slot = (line.group, line.index);
            declared.iter().filter(move |it| (it.group, it.index) == slot)
        };
        let mut prose = Vec::new();
        for table in self.rows.chunk_by(|a, b| a.is_loose == b.is_loose) {
            let mut lines = table.iter().filter_map(|row| row.line.as_ref().ok());
            let says_more = lines.clone().any(BindingLine::says_more_than_a_name);
            let counts = match table[0].is_loose {
                true => says_more && lines.any(|line| at_slot(line).any(|it| it.name == line.name)),
                false => says_more || header.has_list,
            };
            for row in table {
                // Numbered steps may follow the table.
                let is_step = row.line.as_ref().is_ok_and(|line| {
                    let is_taken = header.binding((line.group, line.index)).is_some();
                    (is_taken || at_slot(line).next().is_none()) && !line.says_more_than_a_name()
                });
                match counts && !is_step {
                    true => header.add_binding(row.line.clone()),
                    false => prose.push(row.lines.clone()),
                }
            }
        }
        let is_label = |line: &BindingLine| line.is_informal && !line.says_more_than_a_name();
        if !header.has_list && !self.metal.iter().all(|line| line.as_ref().is_ok_and(is_label)) {
            self.metal.into_iter().for_each(|line| header.add_binding(line));
        }
        // A row may start with words that only describe it: "0: input A", "1: input B".
        let names: Vec<_> = header.bindings.iter().map(|line| line.name.clone()).collect();
        for line in header.bindings.iter_mut().filter(|line| line.is_informal) {
            if names.iter().filter(|name| **name == line.name).count() > 1 {
                line.name.clear();
            }
        }
        prose
    }
}
