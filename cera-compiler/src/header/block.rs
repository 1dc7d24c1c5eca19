//! Sorts a comment's lines into directives and prose.

use super::binding::{self, Slot};
use super::comment::Comment;
use super::cursor::{Cursor, is_any, mentions, nesting};
use super::{Header, dispatch, limits, prose, symbols, tuple, twice};
use crate::Diagnostic;

/// What a directive's first words make it.
enum Kind {
    Binding(Slot),
    /// Params on a line of their own, as push constants are.
    Params,
    Dispatch,
    Where,
    Requires,
    Host,
    Variant,
    /// A line for another tool, or another target.
    Foreign,
}

/// The start of a directive.
struct Opening {
    kind: Kind,
    /// The offsets of its first word, and of what follows its keyword, from the line's first word.
    from: usize,
    body: usize,
    /// Whether it is prose if it cannot be read.
    tentative: bool,
}

struct Reader<'a> {
    comment: &'a Comment,
    entry: Option<&'a str>,
    header: Header,
    /// The group of the last `Bind group 1:` heading.
    group: u32,
    in_list: bool,
    under_metal: bool,
    /// The `buffer 0:` lines, which count only if there is no other list.
    metal: Vec<Result<binding::BindingLine, Diagnostic>>,
    has_bindings: bool,
    is_prose: Vec<bool>,
}

/// Reads one comment, for the entry point called `entry`.
pub(super) fn read(comment: &Comment, entry: Option<&str>) -> Header {
    let mut reader = Reader {
        comment,
        entry,
        header: Header::default(),
        group: 0,
        in_list: false,
        under_metal: false,
        metal: Vec::new(),
        has_bindings: false,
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
        let Some(opening) = reader.opening(line, line > 0 && reader.is_unfinished_prose(line - 1))
        else {
            reader.heading(line);
            line += 1;
            continue;
        };
        directives += 1;
        if directives > limits::DIRECTIVES {
            let span = comment.cursor(line, line).span();
            reader.header.refuse(limits::exceeded(
                "directives in a header",
                limits::DIRECTIVES,
                span,
            ));
            return reader.header;
        }
        line = reader.directive(line, opening) + 1;
    }
    if !reader.has_bindings {
        std::mem::take(&mut reader.metal).into_iter().for_each(|line| reader.add_binding(line));
    }
    reader.read_prose();
    reader.header
}

impl<'a> Reader<'a> {
    fn is_unfinished_prose(&self, line: usize) -> bool {
        let text = self.comment.line(line);
        self.is_prose[line]
            && !self.comment.is_blank(line)
            && !text.ends_with(['.', ':', ';', '!', '?', ')', ']'])
    }

    /// The line's first word, after any bullet.
    fn start(&self, first: usize, last: usize) -> Cursor<'a> {
        let mut cursor = self.comment.cursor(first, last);
        if ["- ", "* ", "• ", "-\t", "*\t"].iter().any(|bullet| cursor.rest().starts_with(bullet))
        {
            cursor.skip();
        }
        cursor
    }

    fn opening(&self, line: usize, mid_sentence: bool) -> Option<Opening> {
        let start = self.start(line, line);
        let opening = |kind, from: Cursor<'_>, body: Cursor<'_>, tentative| {
            let from = from.position() - start.position();
            Some(Opening { kind, from, body: body.since(start).len(), tentative })
        };
        let mut cursor = start;
        let wraps = mid_sentence && self.comment.indent(line) <= self.comment.indent(line - 1);
        if let Some(slot) = binding::slot(&mut cursor, self.in_list, wraps) {
            return opening(Kind::Binding(slot), start, cursor, false);
        }
        if cursor.eat_any(&[
            "params",
            "parameters",
            "push constants",
            "push_constants",
            "push - constants",
            "immediates",
            "uniforms",
        ]) {
            let mut ahead = cursor;
            let is_row = tuple::row_label(&mut ahead).is_some();
            let announced = ahead.eat_any(&[":", "="]) || (ahead.sees(&["("]) && !mid_sentence);
            return opening(Kind::Params, start, if is_row { cursor } else { ahead }, true)
                .filter(|_| announced || is_row);
        }
        if cursor.eat_any(&["slang - entries :"]) {
            return opening(Kind::Foreign, start, cursor, false);
        }
        if let Some((kind, is_synonym)) = self.keyword(&mut cursor) {
            let is_lower = start.rest().starts_with(char::is_lowercase);
            return opening(
                kind,
                start,
                cursor,
                is_synonym || (is_lower && (mid_sentence || cursor.is_done())),
            );
        }
        // A dispatch may also follow a sentence on its line.
        let mut from = start;
        while !from.is_done() {
            from.advance((dispatch::sentence_length(from.rest()) + 1).min(from.rest().len()));
            let mut cursor = from;
            if let Some((Kind::Dispatch, false)) = self.keyword(&mut cursor) {
                return opening(Kind::Dispatch, from, cursor, true);
            }
        }
        None
    }

    /// Reads a keyword and its colon, and says whether it is only a loose synonym of ours.
    fn keyword(&self, cursor: &mut Cursor<'_>) -> Option<(Kind, bool)> {
        cursor.attempt(|cursor| {
            let word = cursor.name()?.to_ascii_lowercase();
            let (mut kind, is_synonym) = match word.as_str() {
                "dispatch" => (Kind::Dispatch, false),
                "grid" | "workgroups" | "threadgroups" => (Kind::Dispatch, true),
                "where" => (Kind::Where, false),
                "requires" => (Kind::Requires, false),
                "host" => (Kind::Host, false),
                "variant" => (Kind::Variant, false),
                _ => return None,
            };
            if matches!(kind, Kind::Dispatch) {
                cursor.eat_any(&["grid", "size"]);
                // `Dispatch (metal):` and `Dispatch (other_entry):` are not about this kernel.
                if let Some(inside) = cursor.group() {
                    let ours = [
                        "wgsl",
                        "wgpu",
                        "vulkan",
                        "webgpu",
                        "both",
                        "all",
                        "1D",
                        "2D",
                        "3D",
                        "D",
                        self.entry.unwrap_or("all"),
                    ];
                    if !mentions(inside.rest(), &ours) {
                        kind = Kind::Foreign;
                    }
                }
            }
            cursor.eat(":").then_some((kind, is_synonym))
        })
    }

    /// Notes what a line of prose says of the list below it.
    fn heading(&mut self, line: usize) {
        let start = self.start(line, line);
        let (mut cursor, text) = (start, start.rest());
        let group = binding::group(&mut cursor)
            .filter(|_| cursor.is_done() || cursor.sees(&["(", ":", "—", "-"]));
        let is_target =
            start.sees(&["metal", "msl", "wgsl", "wgpu", "vulkan"]) && (text.contains(':'));
        if group.is_some()
            || (start.sees(&["bindings", "buffers"]) && text.ends_with(':'))
            || is_target
        {
            self.group = group.unwrap_or(self.group);
            self.in_list = true;
            self.under_metal = if is_target {
                start.sees(&["metal", "msl"])
            } else {
                mentions(text, &["metal", "msl"])
                    && !mentions(text, &["wgsl", "wgpu", "vulkan", "both"])
            };
            cursor = start;
            let is_bare = binding::group(&mut cursor).is_some() || cursor.eat("bindings");
            self.is_prose[line] = !(is_bare && matches!(cursor.rest(), "" | ":"));
        }
    }

    /// The last line of the directive that starts at `first`.
    fn extent(&self, first: usize, kind: &Kind) -> usize {
        let comment = self.comment;
        let (mut last, mut depth) = (first, 0);
        while last + 1 < comment.len() && last - first < limits::DIRECTIVE_LINES {
            let (text, next) = (comment.line(last), comment.cursor(last + 1, last + 1));
            let is_row = tuple::row_label(&mut { next }).is_some();
            if comment.is_blank(last + 1)
                || binding::group(&mut { next }).is_some()
                || (!is_row
                    && self.opening(last + 1, false).is_some_and(|opening| opening.from == 0))
            {
                break;
            }
            depth += text.chars().map(nesting).sum::<i32>();
            let is_open =
                depth > 0 || text.ends_with([',', ':', '=', '+', '*', '/', '·', '×', '&', '|']);
            let wraps = match kind {
                Kind::Binding(_) | Kind::Params => is_row || next.sees(&["("]),
                Kind::Dispatch => !text.ends_with('.') && dispatch::continues(text, next),
                _ => false,
            };
            if !(is_open || wraps || comment.indent(last + 1) > comment.indent(first)) {
                break;
            }
            last += 1;
        }
        last
    }

    /// Reads the directive that starts at `first`, and returns its last line.
    fn directive(&mut self, first: usize, opening: Opening) -> usize {
        let (comment, last) = (self.comment, self.extent(first, &opening.kind));
        let mut start = comment.cursor(first, last);
        start.advance(self.start(first, last).position() - start.position());
        let mut body = start;
        body.advance(opening.body);
        if start.rest().split_whitespace().map(str::len).sum::<usize>() > limits::DIRECTIVE_BYTES {
            if !opening.tentative {
                let span = body.span_since(start);
                self.header.refuse(limits::exceeded(
                    "bytes in a directive",
                    limits::DIRECTIVE_BYTES,
                    span,
                ));
            }
            return last;
        }
        let header = &mut self.header;
        let mut stays_prose = opening.from > 0;
        let read = match &opening.kind {
            Kind::Binding(slot) => {
                let line = binding::read(start, body, slot, self.group)
                    .map_err(|error| error.help(binding::FORM));
                if slot.is_metal || self.under_metal {
                    self.metal.push(line);
                } else {
                    self.has_bindings = true;
                    self.add_binding(line);
                }
                Ok(())
            }
            Kind::Params => {
                let typed = binding::stated_type(&mut body).is_some();
                match tuple::read(body, typed) {
                    Some(Ok(tuple)) if header.params.is_none() => header.params = Some(tuple),
                    _ => return first,
                }
                Ok(())
            }
            Kind::Dispatch => dispatch::read(body).map(|dispatch| {
                stays_prose |= dispatch::sentence_length(body.rest()) + 1 < body.rest().len();
                match &header.dispatch {
                    _ if opening.tentative => {
                        header.implied_dispatch = header.implied_dispatch.take().or(Some(dispatch))
                    }
                    Some(first) => header.errors.push(twice(
                        "the dispatch",
                        dispatch.span.clone(),
                        first.span.clone(),
                    )),
                    None => header.dispatch = Some(dispatch),
                }
            }),
            Kind::Where => symbols::definitions(body).map(|items| header.definitions.extend(items)),
            Kind::Requires => symbols::conditions(body).map(|items| header.requires.extend(items)),
            Kind::Host => symbols::names(body).map(|items| header.host.extend(items)),
            Kind::Variant => symbols::variant(body).map(|variant| header.variants.push(variant)),
            Kind::Foreign => Ok(()),
        };
        match (read, &opening.kind) {
            (Ok(()), _) => {}
            (Err(_), _) if opening.tentative => return first,
            (Err(error), Kind::Dispatch) => {
                self.header.dispatch_is_unreadable = true;
                self.header.errors.push(error);
            }
            (Err(error), Kind::Variant) => self.header.variant_errors.push(error),
            (Err(error), _) => self.header.refuse(error),
        }
        self.is_prose[first..=last].fill(stays_prose);
        last
    }

    fn add_binding(&mut self, line: Result<binding::BindingLine, Diagnostic>) {
        let bindings = &mut self.header.bindings;
        let error = match line {
            Ok(line) => match bindings
                .iter()
                .find(|first| (first.group, first.index) == (line.group, line.index))
            {
                Some(first) => {
                    twice(&format!("binding {}", line.index), line.span.clone(), first.span.clone())
                }
                None => return bindings.push(line),
            },
            Err(error) => error,
        };
        self.header.refuse(error);
    }

    /// Keeps the prose, and what its sentences state of shapes and the dispatch.
    fn read_prose(&mut self) {
        let comment = self.comment;
        let lines: Vec<usize> = (0..comment.len()).collect();
        let is_text = |line: usize| self.is_prose[line] && !comment.is_blank(line);
        let mut paragraphs: Vec<&[usize]> = lines
            .chunk_by(|&a, &b| is_text(a) && is_text(b))
            .filter(|lines| is_text(lines[0]))
            .collect();
        paragraphs.retain(|lines| !lines.iter().any(|&line| is_licence(comment.line(line))));
        let margin = paragraphs
            .iter()
            .flat_map(|lines| lines.iter())
            .map(|&line| comment.indent(line))
            .min()
            .unwrap_or(0);
        let mut texts = Vec::new();
        for lines in paragraphs {
            let text = |&line: &usize| {
                " ".repeat(comment.indent(line) - margin) + comment.line(line).trim_start()
            };
            texts.push(lines.iter().map(text).collect::<Vec<_>>().join("\n"));
            for &line in
                lines.iter().filter(|&&line| comment.line(line).len() < limits::DIRECTIVE_BYTES)
            {
                self.header.prose_shapes.push(prose::shapes(comment.cursor(line, line)));
            }
            let mut cursor = comment.cursor(lines[0], lines[lines.len() - 1]);
            while !cursor.is_done() && self.header.implied_dispatch.is_none() {
                let length = dispatch::sentence_length(cursor.rest());
                if length < limits::DIRECTIVE_BYTES {
                    self.header.implied_dispatch = dispatch::in_prose(cursor);
                }
                cursor.advance((length + 1).min(cursor.rest().len()));
            }
        }
        self.header.prose_shapes.retain(|shapes| !shapes.is_empty());
        self.header.prose = texts.join("\n\n");
    }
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
