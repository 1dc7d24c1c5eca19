//! The way back from what naga read to what the user wrote.

use std::ops::Range;
use std::sync::Arc;

use crate::source::{SourceFile, Span};

/// Leads from places in the text that naga read to places in the user's source.
#[derive(Debug, Default)]
pub struct LineMap {
    /// Each piece of naga's text by its first byte, in order.
    pieces: Vec<(usize, Origin)>,
}

/// Where a piece of naga's text came from.
#[derive(Clone, Debug)]
pub(super) enum Origin {
    /// It matches this source byte for byte.
    Copied(Span),
    /// It is what this use of a macro stands for.
    Expanded(Span),
    /// A compiler made it of this line, or of nothing that the user wrote.
    Line(Option<Span>),
}

impl LineMap {
    /// Records that the text from `start` on comes from `origin`.
    pub(super) fn push(&mut self, start: usize, origin: Origin) {
        self.pieces.push((start, origin));
    }

    /// Records that `len` other bytes now stand for those in `range`, or have come before its start.
    pub(super) fn replace(&mut self, range: Range<usize>, len: usize) {
        let own = self.locate((range.start..range.end.max(range.start + 1)).into());
        let rest = match self.piece(range.end) {
            Some((start, Origin::Copied(span))) => {
                let Range { start: from, end } = span.range();
                Origin::Copied(span.file().span((from + range.end - start).min(end)..end))
            }
            Some((_, origin)) => origin.clone(),
            None => Origin::Line(None),
        };
        let later = self.pieces.partition_point(|(start, _)| *start <= range.end);
        for (start, _) in &mut self.pieces[later..] {
            *start = *start - range.len() + len;
        }
        let first = self.pieces[..later].partition_point(|(start, _)| *start < range.start);
        let own = own.map_or(Origin::Line(None), Origin::Expanded);
        self.pieces.splice(first..later, [(range.start, own), (range.start + len, rest)]);
    }

    /// The user's source of a span of the IR: exact for WGSL, its line for Slang and GLSL.
    pub fn locate(&self, span: naga::Span) -> Option<Span> {
        let range = span.to_range()?;
        let first = self.byte(range.start)?;
        if matches!(self.piece(range.start)?.1, Origin::Line(_)) {
            return Some(first);
        }
        let last = self.byte(range.end.saturating_sub(1).max(range.start));
        Some(match last.filter(|last| last.file().path() == first.file().path()) {
            Some(last) => {
                first.file().span(first.range().start..last.range().end.max(first.range().end))
            }
            None => first,
        })
    }

    /// The file of each piece, with repeats.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Arc<SourceFile>> {
        self.pieces.iter().filter_map(|(_, origin)| match origin {
            Origin::Copied(span) | Origin::Expanded(span) => Some(span.file()),
            Origin::Line(span) => span.as_ref().map(Span::file),
        })
    }

    fn piece(&self, at: usize) -> Option<&(usize, Origin)> {
        self.pieces[..self.pieces.partition_point(|(start, _)| *start <= at)].last()
    }

    fn byte(&self, at: usize) -> Option<Span> {
        match self.piece(at)? {
            (start, Origin::Copied(span)) => {
                let range = span.range();
                let at = (range.start + at - start).min(range.end.saturating_sub(1));
                Some(span.file().span(at..at + 1))
            }
            (_, Origin::Expanded(span)) => Some(span.clone()),
            (_, Origin::Line(span)) => span.clone(),
        }
    }
}
