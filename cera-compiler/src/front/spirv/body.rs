//! The text of one function, and the scope of each value in it.
//!
//! A value of SPIR-V can be used wherever its definition dominates, such as after the loop that
//! made it. A `let` ends with its block. So each use is checked against the open blocks, and a value
//! that is used outside its own becomes a `var` at the top of the function.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::flow::Construct;
use super::memory::Place;
use super::refusal::Result;
use super::text::Id;
use super::texture::Handle;
use super::values::Value;
use crate::source::Span;

/// What a result stands for.
#[derive(Clone)]
pub(super) enum Meaning {
    Value(Value),
    Place(Place),
    Handle(Handle),
}

/// A line of WGSL, and the line of the source that it was made of.
pub(super) type Line = (String, Option<Span>);

/// Where a result is evaluated.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Mode {
    #[default]
    Here,
    /// At the top of the function, as an expression of specialisation constants is.
    Prologue,
    /// Wherever it is used, as an array's length must be.
    Inline,
}

#[derive(Default)]
pub(super) struct Body {
    pub function: Id,
    pub is_entry: bool,
    pub mode: Mode,
    /// A result may be refused where it is used.
    pub results: HashMap<Id, Result<Meaning>>,
    /// The source of the instruction at hand.
    pub line: Option<Span>,
    /// The module's variables that it or its callees use.
    pub variables: BTreeSet<Id>,
    /// The built-in inputs that it reads, and those that its callees do.
    pub inputs: BTreeSet<&'static str>,
    pub callee_inputs: BTreeSet<&'static str>,
    /// The constructs around the instruction at hand, the outermost first.
    pub constructs: Vec<Construct>,
    pub written_blocks: BTreeSet<Id>,
    /// Whether some invocations may have returned by now.
    pub may_have_returned: bool,
    /// What comes before all other statements.
    pub prologue: Vec<Line>,
    pub lines: Vec<Line>,
    scopes: Vec<Scope>,
    scope_count: usize,
    lets: HashMap<Id, Let>,
    /// The `let`s that become `var`s.
    hoisted: BTreeMap<Id, String>,
    temporaries: usize,
}

struct Scope {
    number: usize,
    guard: Option<Guard>,
}

/// When a block is entered, for one that can be closed and opened again.
pub(super) enum Guard {
    /// When this result is false.
    Not(Id),
    /// When this `let` is true.
    Named(String),
}

#[derive(Default)]
struct Let {
    /// One for each time that its block is written, until it is hoisted.
    lines: Vec<usize>,
    scope: Option<usize>,
    ty: String,
}

impl Body {
    pub fn new(function: Id, is_entry: bool) -> Self {
        Body { function, is_entry, ..Body::default() }
    }

    pub fn inline() -> Self {
        Body { mode: Mode::Inline, ..Body::default() }
    }

    pub fn push(&mut self, text: impl Into<String>) {
        self.lines.push((text.into(), self.line.clone()));
    }

    /// Starts a block. `head` is what stands before its brace.
    pub fn open(&mut self, head: impl std::fmt::Display) {
        self.push(format!("{head} {{"));
        self.scope_count += 1;
        self.scopes.push(Scope { number: self.scope_count, guard: None });
    }

    /// Starts a block that runs exactly when `guard` holds.
    pub fn open_guarded(&mut self, head: impl std::fmt::Display, guard: Guard) {
        self.open(head);
        if let Some(scope) = self.scopes.last_mut() {
            scope.guard = Some(guard);
        }
    }

    /// Closes the innermost guarded blocks if there are at least so many, and gives their guards.
    pub fn close_guarded(&mut self, at_least: usize) -> Vec<Guard> {
        let count = self.scopes.iter().rev().take_while(|scope| scope.guard.is_some()).count();
        let closed =
            self.scopes.split_off(self.scopes.len() - if count < at_least { 0 } else { count });
        closed.iter().for_each(|_| self.push("}"));
        closed.into_iter().filter_map(|scope| scope.guard).collect()
    }

    pub fn close(&mut self) {
        self.push("}");
        self.scopes.pop();
    }

    /// Ends the scope of the innermost block's values, though the block goes on.
    pub fn forget_scope(&mut self) {
        self.scope_count += 1;
        self.scopes.last_mut().into_iter().for_each(|scope| scope.number = self.scope_count);
    }

    pub fn depth(&self) -> usize {
        self.scopes.len()
    }

    /// A name that nothing else has.
    pub fn temporary(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}", self.temporaries)
    }

    /// Evaluates `expression` here, and gives a name for it in this block.
    pub fn hold(&mut self, expression: impl std::fmt::Display) -> String {
        let name = self.temporary();
        self.push(format!("let {name} = {expression};"));
        name
    }

    /// Evaluates `expression` as the result `id`, and gives what stands for it in any block.
    pub fn bind(&mut self, id: Id, ty: String, expression: &str) -> String {
        let statement = format!("let v{id} = {expression};");
        match self.mode {
            Mode::Inline => return format!("({expression})"),
            Mode::Prologue => self.prologue.push((statement, self.line.clone())),
            Mode::Here if self.hoisted.contains_key(&id) => self.push(&statement["let ".len()..]),
            Mode::Here => {
                let known = self.lets.entry(id).or_default();
                known.lines.push(self.lines.len());
                (known.scope, known.ty) = (self.scopes.last().map(|scope| scope.number), ty);
                self.push(statement);
            }
        }
        format!("v{id}")
    }

    /// Notes that the result `id` is used here.
    pub fn mention(&mut self, id: Id) {
        if let Some(Let { lines, scope: Some(scope), ty }) = self.lets.get(&id)
            && self.scopes.iter().all(|open| open.number != *scope)
            && self.hoisted.insert(id, ty.clone()).is_none()
        {
            lines.iter().for_each(|&line| self.lines[line].0.replace_range(.."let ".len(), ""));
        }
    }

    /// All its statements.
    pub fn finish(&mut self) -> impl Iterator<Item = Line> {
        let hoisted = self.hoisted.iter().map(|(id, ty)| (format!("var v{id}: {ty};"), None));
        hoisted.chain(self.prologue.drain(..)).chain(self.lines.drain(..))
    }
}
