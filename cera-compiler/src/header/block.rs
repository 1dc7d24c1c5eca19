//! Sorts a comment's lines into directives and prose.

use std::ops::RangeInclusive;

use super::binding::{self, BindingLine};
use super::comment::Comment;
use super::cursor::{Cursor, mentions};
use super::directive::{self, Context};
use super::extent::Extent;
use super::keyword::{self, Keyword, Spelling};
use super::slot::{self, Evidence, Mark, Slot};
use super::table::{List, Row, Tables};
use super::{Header, limits, prose, tuple, undecoded};

#[rustfmt::skip]
const PARAMS: &[&str] = &[
    "params", "parameters", "push constants", "push_constants", "push - constants", "immediates",
    "uniforms",
];

/// What a directive's first words make it.
enum Kind<'a> {
    Binding(Slot),
    /// Params on a line of their own, as push constants are.
    Params,
    Keyword(keyword::Found<'a>),
    /// A line for another tool.
    Foreign,
}

/// The start of a directive.
struct Opening<'a> {
    kind: Kind<'a>,
    /// The offset of what follows its keyword, from the line's first word.
    body: usize,
}

struct Reader<'a> {
    comment: &'a Comment,
    context: Context<'a>,
    header: Header,
    list: List,
    tables: Tables,
    is_prose: Vec<bool>,
}

/// Reads one comment.
pub(super) fn read(comment: &Comment, context: Context<'_>) -> Header {
    let mut reader = Reader {
        comment,
        context,
        header: Header::default(),
        list: List::default(),
        tables: Tables::default(),
        is_prose: vec![true; comment.len()],
    };
    let span = comment.span();
    if span.range().len() > limits::HEADER_BYTES {
        let start = span.file().span(span.range().start..span.range().start);
        reader.header.refuse(limits::exceeded("bytes in a header", limits::HEADER_BYTES, start));
        return reader.header;
    }
    let (mut line, mut directives) = (0, 0);
    while line < comment.len() {
        let Some(opening) = reader.opening(line, reader.is_mid_sentence(line)) else {
            if !comment.is_blank(line) {
                let (start, is_heading) = reader.start(line, line);
                reader.is_prose[line] = !reader.list.prose(start, is_heading);
            }
            line += 1;
            continue;
        };
        directives += 1;
        if directives > limits::DIRECTIVES {
            let span = comment.cursor(line, line).span();
            let error = limits::exceeded("directives in a header", limits::DIRECTIVES, span);
            reader.header.refuse(error);
            return reader.header;
        }
        line = reader.directive(line, opening) + 1;
    }
    for lines in std::mem::take(&mut reader.tables).settle(context.declared, &mut reader.header) {
        reader.is_prose[lines].fill(true);
    }
    let sizes = std::mem::take(&mut reader.header.sizes);
    if let Some(dispatch) =
        reader.header.dispatch.as_mut().or(reader.header.implied_dispatch.as_mut())
    {
        dispatch.sizes.extend(sizes);
    }
    if context.is_header() {
        prose::read(comment, &reader.is_prose, &mut reader.header);
    }
    undecoded::doubt(comment, &reader.is_prose, &mut reader.header);
    reader.header
}

impl<'a> Reader<'a> {
    /// Whether a sentence of prose wraps onto `line`.
    fn is_mid_sentence(&self, line: usize) -> bool {
        line.checked_sub(1).is_some_and(|above| {
            self.is_prose[above]
                && !self.comment.is_blank(above)
                && !self.comment.line(above).ends_with(['.', ':', ';', '!', '?', ')', ']'])
                && !self.start(above, above).1
        })
    }

    /// The line's first word, after any of Markdown's marks, and whether those make it a heading.
    fn start(&self, first: usize, last: usize) -> (Cursor<'a>, bool) {
        let mut cursor = self.comment.cursor(first, last);
        let rest = cursor.rest();
        let is_heading = ["##", "# ", "─", "==", "--"].iter().any(|mark| rest.starts_with(mark));
        if is_heading {
            cursor.advance(rest.len() - rest.trim_start_matches(['#', '─', '=', '-']).len());
        }
        cursor.eat_any(&["|", "│", ">"]);
        if !cursor.rest().starts_with(|c: char| c.is_ascii_digit()) {
            cursor.bullet();
        }
        (cursor, is_heading)
    }

    fn opening(&self, line: usize, mid_sentence: bool) -> Option<Opening<'a>> {
        let (start, _) = self.start(line, line);
        let opening =
            |kind, body: Cursor<'_>| Some(Opening { kind, body: body.since(start).len() });
        let indent = self.comment.indent(line);
        // A number that stands deeper than the rows do starts a wrapped line.
        let is_level = self.list.indent.is_none_or(|rows| indent <= rows + 2);
        let list = List { is_open: self.list.is_open && is_level, ..self.list };
        let (mut keyword, mut cursor) = (start, start);
        let found = keyword::read(&mut keyword, mid_sentence);
        // In a table, `1: grid: …` is a row.
        let is_sure = found.as_ref().is_some_and(|it| {
            matches!(it.keyword, Keyword::Requires | Keyword::Assumes)
                && it.spelling == Spelling::Exact
        });
        let wraps = mid_sentence && indent <= self.comment.indent(line - 1);
        if let Some(slot) = slot::read(&mut cursor, list, wraps).filter(|_| !is_sure) {
            return opening(Kind::Binding(slot), cursor);
        }
        if let Some(found) = found {
            return opening(Kind::Keyword(found), keyword);
        }
        if cursor.eat_any(PARAMS) {
            let mut ahead = cursor;
            let is_row = tuple::row_label(&mut ahead).is_some();
            let announced = ahead.eat_any(&[":", "="]) || (ahead.sees(&["("]) && !mid_sentence);
            return opening(Kind::Params, if is_row { cursor } else { ahead })
                .filter(|_| announced || is_row);
        }
        cursor.eat_any(&["slang - entries :"]).then(|| opening(Kind::Foreign, cursor))?
    }

    /// Whether `line` starts a directive, rather than going on with the one at `first`.
    fn interrupts(&self, first: usize, line: usize) -> bool {
        let (comment, next) = (self.comment, self.comment.cursor(line, line));
        let is_params_row = tuple::row_label(&mut { next }).is_some();
        self.opening(line, false).is_some_and(|opening| match opening.kind {
            // `[1] = …` is a table's row only where the rows are numbered so.
            Kind::Binding(_) if is_params_row => {
                comment.cursor(first, first).sees(&["["])
                    && comment.indent(line) <= comment.indent(first)
            }
            // The params' words may be numbered too, in a list that stands deeper.
            Kind::Binding(slot)
                if slot.mark == Mark::None && comment.indent(line) > comment.indent(first) + 1 =>
            {
                !mentions(comment.line(first), &["params", "parameters"])
            }
            Kind::Keyword(found) if found.spelling == Spelling::NearMiss => {
                !next.rest().starts_with(char::is_lowercase)
            }
            _ => !is_params_row,
        })
    }

    /// Reads the directive that starts at `first`, and returns its last line.
    fn directive(&mut self, first: usize, opening: Opening<'a>) -> usize {
        let (keyword, is_sure) = match &opening.kind {
            Kind::Binding(slot) => (None, slot.evidence != Evidence::Table),
            Kind::Keyword(found) => (Some(found.keyword), found.spelling == Spelling::Exact),
            Kind::Params | Kind::Foreign => (None, false),
        };
        match opening.kind {
            Kind::Binding(_) => _ = self.list.indent.get_or_insert(self.comment.indent(first)),
            _ => self.list.is_open = false,
        }
        let is_bare = self.start(first, first).0.rest().len() == opening.body;
        let extent = Extent { comment: self.comment, first, keyword, is_bare };
        let last = extent.last_line(|line| self.interrupts(first, line));
        let (start, _) = self.start(first, last);
        let mut body = start;
        body.advance(opening.body);
        if start.rest().split_whitespace().map(str::len).sum::<usize>() > limits::DIRECTIVE_BYTES {
            if is_sure {
                let (what, span) = ("bytes in a directive", body.span_since(start));
                self.header.refuse(limits::exceeded(what, limits::DIRECTIVE_BYTES, span));
            }
            return last;
        }
        // Each gives whether prose follows the directive, or nothing if it is prose itself.
        let has_prose = match opening.kind {
            Kind::Binding(slot) => self.binding(start, body, slot, first..=last),
            Kind::Params => self.params(body),
            Kind::Keyword(_) if body.is_done() && self.heads_keywords(last) => Some(false),
            Kind::Keyword(found) => {
                let is_lower = start.rest().starts_with(char::is_lowercase);
                let may_be_prose = self.comment.follows_text(first)
                    || (is_lower && (self.is_mid_sentence(first) || body.is_done()));
                let line = directive::Line { found, start, body, may_be_prose };
                directive::read(line, self.context, &mut self.header)
            }
            Kind::Foreign => Some(false),
        };
        let Some(has_prose) = has_prose else { return first };
        self.is_prose[first..=last].fill(has_prose);
        last
    }

    /// Whether `line` is only a heading, as `Dispatch:` is of `workgroups:` and `workgroup size:`.
    fn heads_keywords(&self, line: usize) -> bool {
        let below = (line + 1..self.comment.len()).find(|&line| !self.comment.is_blank(line));
        below.and_then(|line| self.opening(line, false)).is_some_and(
            |opening| matches!(opening.kind, Kind::Keyword(it) if it.spelling == Spelling::Synonym),
        )
    }

    fn params(&mut self, mut body: Cursor<'_>) -> Option<bool> {
        let is_typed = binding::stated_type(&mut body).is_some();
        let tuple = tuple::read(body, is_typed, self.context.is_header())?.ok();
        self.header.params = Some(tuple.filter(|_| self.header.params.is_none())?);
        Some(false)
    }

    fn binding(
        &mut self,
        start: Cursor<'a>,
        mut body: Cursor<'a>,
        slot: Slot,
        lines: RangeInclusive<usize>,
    ) -> Option<bool> {
        self.list.has_directions |=
            slot.evidence == Evidence::Table && binding::has_direction(body);
        if self.list.has_directions {
            body.eat_any(&["in |", "in", "out |", "out"]);
        }
        let line = binding::read(start, body, &slot, self.list.group)
            .map_err(|error| error.help(binding::FORM));
        (self.context.is_header() || line.as_ref().is_ok_and(BindingLine::is_whole))
            .then_some(())?;
        if slot.mark == Mark::Buffer || self.list.is_metal {
            self.tables.metal.push(line);
        } else if slot.evidence == Evidence::Table {
            self.tables.rows.push(Row { line, lines, is_loose: self.list.is_loose });
        } else {
            self.header.add_binding(line);
        }
        Some(false)
    }
}
