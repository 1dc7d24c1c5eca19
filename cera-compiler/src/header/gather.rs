//! Collects one entry point's header from all the comments of its shader.
//!
//! | a comment that stands | speaks of |
//! |---|---|
//! | above or in an entry point | that one |
//! | before the first entry point, after the last, or at a function or a binding | all |
//! | elsewhere, or with a dispatch | the next entry point |

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::comment::Comment;
use super::directive::{Context, Standing};
use super::outline::{self, Declaration};
use super::{Header, block, twice};
use crate::Diagnostic;
use crate::front::{Entry, Unit};
use crate::source::{SourceFile, Span};

/// The shader, and then the included files that declare its bindings and entry points.
pub(super) fn files(unit: &Unit) -> Vec<Arc<SourceFile>> {
    let entries = unit.entries.iter().filter_map(|entry| entry.span.as_ref());
    let mut files = vec![Arc::clone(&unit.file)];
    for span in entries.chain(unit.declared.iter().filter_map(|it| it.span.as_ref())) {
        if files.iter().all(|file| file.path() != span.file().path()) {
            files.push(Arc::clone(span.file()));
        }
    }
    files
}

/// The number of the shader's lines before the place for a header that speaks of `entry` alone.
pub fn line_above(unit: &Unit, entry: &Entry) -> usize {
    let name = entry.span.as_ref().filter(|span| span.file().path() == unit.file.path());
    let mut declarations = outline::declarations(&unit.file, &unit.inactive).into_iter();
    let own = name.and_then(|name| declarations.find(|it| it.head.contains(&name.range().start)));
    own.map_or(0, |it| unit.file.span(it.head).line() - 1)
}

/// Reads the comments above the first declaration of `file`.
pub(super) fn top(file: &Arc<SourceFile>, inactive: &[Span]) -> Header {
    read_top(file, &outline::declarations(file, inactive)[0].above, Context::default())
}

fn read_top(file: &Arc<SourceFile>, comments: &[Range<usize>], context: Context<'_>) -> Header {
    let mut header = block::read(&Comment::new(file, comments), context);
    let mut seen = BTreeMap::new();
    let variants = header.variants.iter().map(|it| ("variant", &it.value.name, &it.span));
    for (kind, name, span) in
        variants.chain(header.axes.iter().map(|it| ("axis", &it.name, &it.span)))
    {
        let first = *seen.entry((kind, name)).or_insert(span);
        if !std::ptr::eq(first, span) {
            let what = format!("the {kind} `{name}`");
            header.variant_errors.push(twice(&what, span.clone(), first.clone()));
        }
    }
    header
}

impl Header {
    /// Reads all that the comments of `unit` say of `entry`.
    pub fn read(unit: &Unit, entry: &Entry) -> Self {
        let context = Context {
            standing: Standing::Header,
            entry: Some(&entry.name),
            entries: &unit.entries,
            declared: &unit.declared,
        };
        let (mut header, mut own) = (Header::default(), Header::default());
        // An included file speaks first, so that the shader's own lines win.
        for file in files(unit).iter().rev() {
            let is_shader = file.path() == unit.file.path();
            let mut shared = Header::default();
            read_file(file, is_shader, &unit.inactive, context, [&mut shared, &mut own]);
            header.overlay(shared);
        }
        header.overlay(own);
        header.finish()
    }

    /// Reads a header that stands in a file of its own.
    pub fn alone(file: &Arc<SourceFile>) -> Self {
        top(file, &[]).finish()
    }

    /// Adds a header that is nearer to the entry point. Where both speak, it wins.
    fn overlay(&mut self, near: Header) {
        self.bindings.retain(|line| near.binding((line.group, line.index)).is_none());
        if near.definitions.len().max(near.host.len()) <= super::limits::SYMBOLS {
            self.definitions
                .retain(|it| near.definitions.iter().all(|item| item.value.0 != it.value.0));
            self.host.retain(|it| near.host.iter().all(|item| item.value != it.value));
        }
        self.params.take_if(|_| near.params.is_some());
        self.dispatch.take_if(|_| near.dispatch.is_some() || near.dispatch_is_unreadable);
        self.implied_dispatch.take_if(|_| near.implied_dispatch.is_some());
        self.add(near);
    }

    /// Adds a header of the same standing. Where both speak, they must agree.
    fn add(&mut self, mut other: Header) {
        let has_list = self.has_list || other.has_list;
        for line in other.bindings {
            let shapes = |line: &super::BindingLine| {
                line.description.shapes.iter().map(|it| it.shape.count()).collect::<Vec<_>>()
            };
            let first = self.binding((line.group, line.index));
            if first.is_none_or(|first| !shapes(&line).is_empty() && shapes(first) != shapes(&line))
            {
                self.add_binding(Ok(line));
            }
        }
        self.has_list = has_list;
        other.dispatch.into_iter().for_each(|dispatch| self.add_dispatch(dispatch));
        self.implied_dispatch = self.implied_dispatch.take().or(other.implied_dispatch);
        self.params = self.params.take().or(other.params);
        self.definitions.append(&mut other.definitions);
        self.host.append(&mut other.host);
        self.possible_host.append(&mut other.possible_host);
        self.requires.append(&mut other.requires);
        self.possible_requires.append(&mut other.possible_requires);
        self.assumes.append(&mut other.assumes);
        self.buffer_doubts.append(&mut other.buffer_doubts);
        self.doubts.append(&mut other.doubts);
        self.prose_shapes.append(&mut other.prose_shapes);
        self.dispatch_is_unreadable |= other.dispatch_is_unreadable;
        self.is_unreadable |= other.is_unreadable;
        self.errors.append(&mut other.errors);
        self.errors.append(&mut other.variant_errors);
        let variants = other.variants.into_iter().map(|it| it.span);
        self.errors.extend(variants.chain(other.axes.into_iter().map(|it| it.span)).map(|span| {
            Diagnostic::error("a variant belongs to the whole file")
                .label(span, "")
                .help("move this line to the comment at the top")
        }));
        self.prose = [self.prose.as_str(), &other.prose].join("\n\n").trim_matches('\n').to_owned();
    }
}

/// Reads the comments of one file into what they say of all entry points, and of this one.
fn read_file(
    file: &Arc<SourceFile>,
    is_shader: bool,
    inactive: &[Span],
    context: Context<'_>,
    [shared, own]: [&mut Header; 2],
) {
    let mut declarations = outline::declarations(file, inactive);
    // For each entry point of this file, by the place of its declaration: whether it is ours.
    let entries: BTreeMap<usize, bool> = (context.entries.iter())
        .filter_map(|entry| {
            let name = entry.span.as_ref().filter(|name| name.file().path() == file.path())?;
            let at = declarations.partition_point(|item| item.end <= name.range().start);
            Some((at, Some(entry.name.as_str()) == context.entry))
        })
        .collect();
    if is_shader {
        // Where an entry point comes first, the comment above it is its own, unless that is the only one.
        let above = &mut declarations[0].above;
        let last = outline::runs(file, above).next_back().map_or(0, <[_]>::len);
        let is_own = entries.contains_key(&0) && last < above.len();
        let top: Vec<_> = above.drain(..above.len() - if is_own { last } else { 0 }).collect();
        *shared = read_top(file, &top, context);
        shared.variants.clear();
        shared.axes.clear();
    }
    for (at, item) in declarations.iter().enumerate() {
        let Declaration { above, among, within, .. } = item;
        let next = entries.range(at..).next().map(|(_, &is_ours)| is_ours);
        let standing = item.signature(file).map_or(Standing::Aside, Standing::Function);
        let context = Context { standing, ..context };
        match entries.get(&at) {
            Some(false) => {}
            Some(true) => {
                let comment = Comment::new(file, &[&above[..], among].concat());
                let mut header =
                    block::read(&comment, Context { standing: Standing::Header, ..context });
                header.add(std::mem::take(own));
                *own = header;
                asides(file, within, context).for_each(|aside| own.add(aside));
            }
            None => {
                let follows_entry = entries.range(..at).next().is_some();
                // Only the last comment above a function is about it.
                let near = outline::runs(file, above).next_back().map_or(0, <[_]>::len);
                let (far, near) = above.split_at(above.len() - near);
                let far = asides(file, far, Context { standing: Standing::Aside, ..context });
                let rest =
                    [near, among, within].into_iter().flat_map(|it| asides(file, it, context));
                for aside in far.chain(rest) {
                    let is_for_all = standing != Standing::Aside || item.is_binding(file);
                    match next
                        .filter(|_| follows_entry && (aside.dispatch.is_some() || !is_for_all))
                    {
                        None => shared.add(aside),
                        Some(true) => own.add(aside),
                        Some(false) => {}
                    }
                }
            }
        }
    }
}

/// Reads comments that are no part of the header proper.
fn asides<'a>(
    file: &'a Arc<SourceFile>,
    comments: &'a [Range<usize>],
    context: Context<'a>,
) -> impl Iterator<Item = Header> {
    // Nearly all of them are prose, and show it by having no sign that a directive needs.
    let may_direct = |run: &&[Range<usize>]| {
        run.iter().any(|piece| file.text()[piece.clone()].contains([':', '<', '>', '=', '[']))
    };
    outline::runs(file, comments).filter(may_direct).map(move |run| {
        let aside = block::read(&Comment::new(file, run), context);
        let is_listed = aside.bindings.len() > 1 || aside.dispatch.is_some();
        Header { has_list: false, params: aside.params.filter(|_| is_listed), ..aside }
    })
}
