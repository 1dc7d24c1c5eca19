//! The lines of the user's source that a finding can name, and those that it may not.

use std::collections::{HashMap, HashSet};

use cera_contract::{Property, Site, state};

use crate::allowance::Allowance;
use crate::front::Unit;
use crate::source::Span;

pub(crate) struct Sites<'a> {
    pub(super) unit: &'a Unit,
    allowances: &'a [Allowance],
    pub accesses: naga::FastIndexSet<Site>,
    pub barriers: Vec<Site>,
    /// The [mark](state) of each access.
    marks: Vec<u32>,
    /// How many accesses there are to each variable, by whether they write.
    counts: HashMap<(String, bool), u32>,
    /// The variables that are written on a line which allows `coverage`.
    sparse: HashSet<String>,
}

impl<'a> Sites<'a> {
    pub fn new(unit: &'a Unit, allowances: &'a [Allowance]) -> Self {
        let (accesses, barriers, marks, counts, sparse) = Default::default();
        Sites { unit, allowances, accesses, barriers, marks, counts, sparse }
    }

    /// The line on which `span` starts, with no access on it.
    pub fn line(&self, span: Option<&Span>) -> Site {
        let file = span.map_or(&self.unit.file, Span::file);
        let line = span.map_or(0, Span::line);
        let folder = self.unit.file.path().parent();
        let relative = folder.and_then(|folder| file.path().strip_prefix(folder).ok());
        let path =
            relative.map_or(file.path().file_name().unwrap_or_default(), |path| path.as_os_str());
        Site {
            file: path.to_string_lossy().into_owned(),
            line: line as u32,
            source: file.line_span(line).map_or_else(String::new, |line| line.text().to_owned()),
            variable: String::new(),
            writes: false,
            signed: false,
            elements: (0, 0),
        }
    }

    /// Whether a comment excuses `property` of what starts at `span`.
    pub(super) fn allows(&self, property: Property, span: Option<&Span>) -> bool {
        span.is_some_and(|span| self.allowances.iter().any(|it| it.covers(property, span)))
    }

    /// Whether a comment lets the buffer `name` be written in part: one where it is `declared`, or
    /// on a line that writes it.
    pub(super) fn excuses_gaps(&self, name: &str, declared: naga::Span) -> bool {
        self.sparse.contains(name)
            || self.allows(Property::Coverage, self.unit.line_map.locate(declared).as_ref())
    }

    /// Adds the access at `span`, and returns how the checks know it: by its place, and its mark.
    pub(super) fn access(&mut self, site: Site, span: Option<&Span>) -> u32 {
        if site.writes && self.allows(Property::Coverage, span) {
            self.sparse.insert(site.variable.clone());
        }
        let kind = (site.variable.clone(), site.writes);
        let (place, is_new) = self.accesses.insert_full(site);
        if is_new {
            let count = self.counts.entry(kind).or_default();
            *count += 1;
            self.marks.push(if *count >> state::MARK_BITS == 0 { *count } else { 0 });
        }
        (place as u32) << state::MARK_BITS | self.marks[place]
    }

    /// Adds the barrier at `span`, and returns its place.
    pub(super) fn barrier(&mut self, span: Option<&Span>) -> u32 {
        self.barriers.push(self.line(span));
        self.barriers.len() as u32 - 1
    }
}
