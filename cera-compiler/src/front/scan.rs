//! Reads from the source what no compiler keeps: where names are declared, and `name = expression`.
//!
//! It works on the active tokens as they were written, in any of the three languages. It is no
//! parser: what it cannot follow it leaves out.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Typing;
use super::lex::{Kind, Token};
use super::preprocess::{Active, Lexed};
use super::{Language, Local};
use crate::source::{SourceFile, Span};

#[derive(Default)]
pub(super) struct Scan {
    pub locals: Vec<Local>,
    pub functions: HashMap<String, Function>,
    /// Names declared outside functions, with the depth of the braces around each.
    names: HashMap<String, (usize, Span)>,
    /// GLSL's `layout(local_size_x = …)`.
    pub local_size: Option<Span>,
    /// The names of Slang's and GLSL's specialisation constants.
    pub specialised: HashSet<String>,
    pub has_entry: bool,
    pub inactive: Vec<Span>,
}

pub(super) struct Function {
    pub name: Span,
    pub workgroup_size: Option<Span>,
}

impl Scan {
    /// Where a global called `name` is declared.
    pub fn global(&self, name: &str) -> Option<Span> {
        self.names.get(name).map(|(_, span)| span.clone())
    }
}

#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    token: Token,
    file: &'a Arc<SourceFile>,
}

fn words<'a>(file: &'a Lexed, tokens: &'a [Token]) -> impl Iterator<Item = Word<'a>> {
    tokens.iter().map(move |&token| Word { text: file.text(token), token, file: &file.file })
}

/// The place of `words`, or of those that are in the first one's file.
fn span(words: &[Word]) -> Span {
    let first = words[0];
    let last = words.iter().rfind(|word| Arc::ptr_eq(word.file, first.file)).unwrap_or(&first);
    first.file.span(first.token.start..last.token.end)
}

/// `words` as written, with one space for any gap or comment.
fn written(words: &[Word]) -> String {
    let mut text = String::new();
    let mut end = words.first().map_or(0, |word| word.token.start);
    for word in words {
        text.extend((word.token.start != end).then_some(' '));
        text.push_str(word.text);
        end = word.token.end;
    }
    text
}

pub(super) fn scan(active: &[Active], language: Language) -> Scan {
    let mut scanner = Scanner { language, ..Scanner::default() };
    let mut defines = Vec::new();
    for part in active {
        match part {
            Active::Code(file, range) => {
                scanner.words.extend(words(file, &file.tokens[range.clone()]));
            }
            Active::Linked(words) => scanner.words.extend(words.iter().map(|word| {
                let std::ops::Range { start, end } = word.span.range();
                let token = Token { kind: word.kind, start, end, starts_line: word.starts_line };
                Word { text: &word.text, token, file: word.span.file() }
            })),
            Active::Skipped(span) => scanner.scan.inactive.push(span.clone()),
            Active::Define(file, range) => {
                let define: Vec<Word> = words(file, &file.tokens[range.clone()]).collect();
                defines.push((scanner.words.len(), define));
            }
        }
    }
    scanner.match_brackets();
    let mut defines = defines.into_iter().peekable();
    for at in 0..=scanner.words.len() {
        while let Some((_, define)) = defines.next_if(|(before, _)| *before == at) {
            scanner.define(&define);
        }
        if at < scanner.words.len() {
            scanner.step(at);
        }
    }
    scanner.scan
}

#[derive(Default)]
struct Scanner<'a> {
    language: Language,
    words: Vec<Word<'a>>,
    /// For an opening bracket, where it closes; for any other word, its own place.
    closes: Vec<usize>,
    scan: Scan,
    /// For each open brace, the names declared inside it.
    scopes: Vec<Vec<&'a str>>,
    /// The locals that each name stands for, innermost last.
    visible: HashMap<&'a str, Vec<usize>>,
    defines: HashMap<&'a str, usize>,
    /// The function being read, and how many braces are open around it.
    function: Option<(&'a str, usize)>,
    /// Outside functions: the name that a body would belong to, and its workgroup size.
    signature: Option<usize>,
    workgroup_size: Option<Span>,
    /// Outside functions, the first word after the open `(…)` or `[…]`.
    resume: usize,
    /// The names of declarations that have been read ahead.
    declared: HashSet<usize>,
    /// The end of the last declaration. None starts before it.
    declared_until: usize,
}

impl<'a> Scanner<'a> {
    fn text(&self, at: usize) -> &'a str {
        self.words.get(at).map_or("", |word| word.text)
    }

    fn is_name(&self, at: usize) -> bool {
        self.words.get(at).is_some_and(|word| word.token.kind == Kind::Word)
    }

    fn match_brackets(&mut self) {
        self.closes = (0..self.words.len()).collect();
        let mut open = Vec::new();
        for (at, word) in self.words.iter().enumerate() {
            match word.text.as_bytes() {
                [b'(' | b'[' | b'{'] => open.push(at),
                [b')' | b']' | b'}'] => open.pop().into_iter().for_each(|it| self.closes[it] = at),
                _ => {}
            }
        }
    }

    /// The first word after the one at `at`, or after the brackets that it opens.
    fn after(&self, at: usize) -> usize {
        self.closes.get(at).unwrap_or(&at) + 1
    }

    /// The first word after the `<…>` at `at`, if one is there.
    fn after_generics(&self, at: usize) -> usize {
        let close = || (at..at + 32).find(|&at| matches!(self.text(at), ">" | ">>"));
        (self.text(at) == "<").then(close).flatten().map_or(at, |close| close + 1)
    }

    fn define(&mut self, define: &[Word<'a>]) {
        let [name, body @ ..] = define else { return };
        let is_number =
            |word: &Word| word.token.kind == Kind::Number || self.defines.contains_key(word.text);
        let earlier = self.defines.get(name.text).map(|&at| &mut self.scan.locals[at]);
        if let Some(earlier) = earlier {
            earlier.reassigned |= earlier.value != written(body);
        } else if body.iter().any(is_number) && !name.text.starts_with("__") {
            self.defines.insert(name.text, self.scan.locals.len());
            self.scan.locals.push(Local {
                name: name.text.to_owned(),
                value: written(body),
                typing: Typing::Macro,
                function: None,
                reassigned: false,
                span: span(define),
            });
        }
    }

    fn step(&mut self, at: usize) {
        match self.text(at).as_bytes() {
            [b'{'] => {
                if let Some(name) = self.signature.take() {
                    let workgroup_size = self.workgroup_size.take();
                    let function =
                        Function { name: span(&self.words[name..=name]), workgroup_size };
                    self.scan.has_entry |=
                        self.language == Language::Glsl && self.text(name) == "main";
                    self.scan.functions.insert(self.text(name).to_owned(), function);
                    self.function = Some((self.text(name), self.scopes.len()));
                }
                self.scopes.push(Vec::new());
            }
            [b'}'] => {
                for name in self.scopes.pop().into_iter().flatten() {
                    self.visible.get_mut(name).and_then(Vec::pop);
                }
                self.function = self.function.filter(|(_, depth)| self.scopes.len() > *depth);
            }
            _ if self.function.is_some() => {
                self.declaration(at);
                self.assignment(at);
            }
            _ => self.outside_functions(at),
        }
    }

    fn outside_functions(&mut self, at: usize) {
        let (previous, text, next) =
            (self.text(at.wrapping_sub(1)), self.text(at), self.text(at + 1));
        let attribute = |from: usize| Some(span(&self.words[from..self.after(at + 1)]));
        match (previous, text, next) {
            ("@", "workgroup_size", "(") => self.workgroup_size = attribute(at - 1),
            ("[" | ",", "numthreads" | "NumThreads", "(") => {
                self.workgroup_size = attribute(at);
                self.scan.has_entry = true;
            }
            ("@", "compute", _) | ("(", "\"compute\"", ")") => self.scan.has_entry = true,
            (_, "layout", "(") if at >= self.resume => {
                let inside = &self.words[at..self.after(at + 1)];
                if inside.iter().any(|word| word.text.starts_with("local_size_")) {
                    self.scan.local_size = self.scan.local_size.take().or(Some(span(inside)));
                }
            }
            (_, "constant_id" | "SpecializationConstant", _) if at < self.resume => {
                let mut rest =
                    (self.resume..self.words.len()).take_while(|&it| self.text(it) != ";");
                let name = rest.find(|&it| matches!(self.text(it + 1), "=" | ";"));
                let name = name.map(|it| self.text(it).to_owned());
                self.scan.specialised.extend(name);
            }
            (_, "local_size_x_id" | "local_size_y_id" | "local_size_z_id", "=") => {
                self.scan.specialised.insert(text.trim_end_matches("_id").to_owned());
            }
            _ if at < self.resume => {}
            (_, "(" | "[", _) => self.resume = self.after(at),
            (_, ";", _) => (self.signature, self.workgroup_size) = (None, None),
            _ if self.is_name(at) => {
                if self.scopes.is_empty() {
                    self.declaration(at);
                }
                let called = self.text(self.after_generics(at + 1)) == "(";
                let is_signature = match self.language {
                    Language::Wgsl => previous == "fn",
                    _ => called && !matches!(previous, ":" | "=") && at >= self.declared_until,
                };
                if is_signature {
                    self.signature.get_or_insert(at);
                } else if matches!(next, ";" | ":" | "[" | "=" | "," | "{") {
                    let depth = self.scopes.len();
                    if self.scan.names.get(text).is_none_or(|(known, _)| depth < *known) {
                        self.scan
                            .names
                            .insert(text.to_owned(), (depth, span(&self.words[at..=at])));
                    }
                }
            }
            _ => {}
        }
    }

    /// Reads `let name: type = value` or `type name = value, other = value`, if one starts here.
    fn declaration(&mut self, at: usize) {
        if at < self.declared_until {
            return;
        }
        let wgsl = self.language == Language::Wgsl;
        let mut name = match self.text(at) {
            "let" | "var" => self.after_generics(at + 1),
            "const" if wgsl => at + 1,
            "else" | "return" | "do" => return,
            // The word is the end of a type.
            text if !wgsl
                && (self.is_name(at) || text == ">")
                && matches!(self.text(at + 2), "=" | ",")
                && (text != ">" || self.text(at + 2) == "=") =>
            {
                at + 1
            }
            _ => return,
        };
        while self.is_name(name) {
            let (mut end, mut equals) = (name + 1, None);
            loop {
                match self.text(end) {
                    "" | ";" | ")" | "}" => break,
                    "," if !wgsl
                        && self.is_name(end + 1)
                        && matches!(self.text(end + 2), "=" | "," | ";") =>
                    {
                        break;
                    }
                    "=" => equals = equals.or(Some(end)),
                    _ => {}
                }
                end = self.after(end);
            }
            self.declared_until = end;
            self.declared.insert(name);
            if let Some(equals) = equals {
                let text = self.text(name);
                self.visible.entry(text).or_default().push(self.scan.locals.len());
                self.scopes.last_mut().into_iter().for_each(|scope| scope.push(text));
                let typing = match self.text(at) {
                    _ if self.text(name + 1) == ":" && equals > name + 1 => {
                        Typing::Stated(written(&self.words[name + 2..equals]))
                    }
                    "let" | "var" => Typing::Inferred,
                    "const" if wgsl => Typing::Constant,
                    "int" if self.text(at.wrapping_sub(1)) == "unsigned" => {
                        Typing::Stated("uint".to_owned())
                    }
                    ty => Typing::Stated(ty.to_owned()),
                };
                self.scan.locals.push(Local {
                    name: text.to_owned(),
                    typing,
                    value: written(&self.words[equals + 1..end]),
                    function: self.function.map(|(name, _)| name.to_owned()),
                    reassigned: false,
                    span: span(&self.words[name..end]),
                });
            }
            if self.text(end) != "," {
                break;
            }
            name = end + 1;
        }
    }

    /// Marks the local named at `at`, if it or a part of it is written there.
    fn assignment(&mut self, at: usize) {
        let previous = self.text(at.wrapping_sub(1));
        if !self.is_name(at) || previous == "." || self.declared.contains(&at) {
            return;
        }
        let Some(&local) = self.visible.get(self.text(at)).and_then(|it| it.last()) else { return };
        let mut next = at + 1;
        while matches!(self.text(next), "." | "[") {
            next = if self.text(next) == "." { next + 2 } else { self.after(next) };
        }
        let next = self.text(next);
        let borrowed = previous == "&" && matches!(self.text(at.wrapping_sub(2)), "(" | "," | "=");
        self.scan.locals[local].reassigned |= borrowed
            || matches!(previous, "++" | "--")
            || matches!(next, "++" | "--")
            || next.ends_with('=') && !matches!(next, "==" | "!=" | "<=" | ">=");
    }
}
