//! The C-like preprocessor.
//!
//! It makes the text that naga reads of a WGSL file. Slang and GLSL have preprocessors of their
//! own; there it only finds which lines are active, and passes over what it cannot follow.

mod condition;
mod files;
mod macros;
mod modules;

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use files::Files;
pub(super) use files::Lexed;
pub(crate) use files::find;
use macros::{Macro, Macros, Piece};
pub(super) use modules::{Reader, is_module_syntax};

use super::imports::Word;
use super::lex::{Kind, Token};
use super::line_map::Origin;
use super::search::Search;
use super::{FrontOptions, Language, LineMap, limits};
use crate::Diagnostic;
use crate::source::{SourceFile, Span};

/// The name of the made-up file that holds `-D` and a variant's defines.
const GIVEN: &str = "<defines>";

/// Part of the source that is active, as a range of its file's tokens.
pub(super) enum Active {
    Code(Rc<Lexed>, Range<usize>),
    /// The name and body of a `#define` with no parameters.
    Define(Rc<Lexed>, Range<usize>),
    /// The code of a shader and its modules, under the names that linking gave.
    Linked(Vec<Word>),
    /// The text of a branch that is passed over, whose comments do not count either.
    Skipped(Span),
}

#[derive(Default)]
pub(super) struct Output {
    /// The active code with its macros expanded. An [`outline`] leaves it empty.
    pub text: String,
    pub line_map: LineMap,
    pub active: Vec<Active>,
    pub includes: Vec<PathBuf>,
    /// Each `#define` of a name that is given, in whichever branch it stands.
    pub overruled: Vec<Span>,
}

/// Makes the code. For Slang and GLSL that is only near enough to hold it to the limits.
pub(super) fn expand(
    file: &Arc<SourceFile>,
    language: Language,
    options: &FrontOptions,
) -> Result<Output, Diagnostic> {
    Preprocessor::run(file, language, options, true)
}

/// Finds the active lines. Only a limit, a cycle or a file that cannot be read is an error.
pub(super) fn outline(
    file: &Arc<SourceFile>,
    language: Language,
    options: &FrontOptions,
) -> Result<Output, Diagnostic> {
    Preprocessor::run(file, language, options, false)
}

/// An `#if` whose `#endif` is still to come.
struct Branch {
    span: Span,
    active: bool,
    /// Whether no later branch can be active.
    settled: bool,
    seen_else: bool,
}

struct Preprocessor<'a> {
    language: Language,
    options: &'a FrontOptions,
    /// Whether it makes the text.
    expands: bool,
    /// Whether no other preprocessor will see the source.
    strict: bool,
    macros: Macros,
    /// The given names, which no `#define` changes until an `#undef` frees them.
    given: HashSet<String>,
    files: Files,
    search: Search<'a>,
    /// Whether the file being read came by an import.
    in_import: bool,
    once: HashSet<PathBuf>,
    entered: HashSet<PathBuf>,
    /// The files being read, outermost first.
    open: Vec<Rc<Lexed>>,
    includes: usize,
    output: Output,
}

impl<'a> Preprocessor<'a> {
    fn run(
        file: &Arc<SourceFile>,
        language: Language,
        options: &'a FrontOptions,
        expands: bool,
    ) -> Result<Output, Diagnostic> {
        let this = Self::read(file, language, options, expands)?;
        Ok(Output { includes: this.files.in_order, ..this.output })
    }

    fn read(
        file: &Arc<SourceFile>,
        language: Language,
        options: &'a FrontOptions,
        expands: bool,
    ) -> Result<Self, Diagnostic> {
        let strict = expands && language == Language::Wgsl;
        let mut this = Preprocessor {
            language,
            options,
            expands,
            strict,
            macros: Macros { lenient: !strict, ..Macros::default() },
            given: HashSet::new(),
            files: Files::default(),
            search: Search::new(file, options),
            in_import: false,
            once: HashSet::new(),
            entered: HashSet::new(),
            open: Vec::new(),
            includes: 0,
            output: Output::default(),
        };
        let defines = options.checked_defines()?;
        let given = defines.iter().map(|(name, value)| format!("#define {name} {value}\n"));
        let given = language.predefined(file.path()).to_owned() + &given.collect::<String>();
        if !given.is_empty() {
            this.file(Lexed::new(&SourceFile::new(GIVEN, &given), language)?)?;
        }
        this.given = defines.into_keys().collect();
        this.file(Lexed::new(file, language)?)?;
        Ok(this)
    }

    /// An error that is left to the language's own compiler, if it has one.
    fn refuse(&self, error: Diagnostic) -> Result<(), Diagnostic> {
        if self.strict { Err(error) } else { Ok(()) }
    }

    fn file(&mut self, lexed: Rc<Lexed>) -> Result<(), Diagnostic> {
        self.open.push(Rc::clone(&lexed));
        let mut branches: Vec<Branch> = Vec::new();
        // A guard passes over all of a file that has been read before.
        let is_first_visit = self.entered.insert(lexed.identity.clone());
        let mut end = 0;
        for part in &lexed.parts {
            let tokens = &lexed.tokens[part.clone()];
            let span = lexed.span(tokens);
            let active = branches.last().is_none_or(|branch| branch.active);
            let start = std::mem::replace(&mut end, span.range().end);
            if !active && is_first_visit {
                self.output.active.push(Active::Skipped(lexed.file.span(start..end)));
            }
            let cost = if active { (tokens.len(), span.range().len()) } else { (1, 0) };
            let spent = self.macros.budget.spend(cost.0, cost.1);
            spent.map_err(|error| error.label(lexed.span(&tokens[..1]), ""))?;
            if !lexed.is_directive(part.start) {
                if active {
                    self.output.active.push(Active::Code(Rc::clone(&lexed), part.clone()));
                    if self.expands {
                        self.code(&lexed, tokens)?;
                    }
                }
                continue;
            }
            let [_, name, rest @ ..] = tokens else { continue };
            let error = |message: String| Diagnostic::error(message).label(span.clone(), "");
            let (name, rest) = modules::directive(&lexed, *name, rest);
            match name {
                name @ ("if" | "ifdef" | "ifndef") => {
                    let holds = active && self.condition(name, &lexed, rest, &span)?;
                    let settled = holds || !active;
                    branches.push(Branch { span, active: holds, settled, seen_else: false });
                }
                name @ ("elif" | "elifdef" | "elifndef" | "else") => match branches.last_mut() {
                    None => self.refuse(error(format!("`#{name}` has no `#if`")))?,
                    Some(branch) if branch.seen_else => {
                        self.refuse(error(format!("`#{name}` comes after `#else`")))?;
                    }
                    Some(_) if name == "else" && !rest.is_empty() => {
                        self.refuse(
                            error("`#else` takes no condition".into()).help("use `#elif`"),
                        )?;
                    }
                    Some(branch) => {
                        branch.seen_else = name == "else";
                        branch.active = !branch.settled
                            && (branch.seen_else
                                || self.condition(&name[2..], &lexed, rest, &span)?);
                        branch.settled |= branch.active;
                    }
                },
                "endif" => {
                    if branches.pop().is_none() {
                        self.refuse(error("`#endif` has no `#if`".into()))?;
                    }
                }
                "define" if rest.first().is_some_and(|it| self.given.contains(lexed.text(*it))) => {
                    self.output.overruled.push(span);
                }
                _ if !active => {}
                "include" => self.include(&lexed, rest, &span)?,
                "import" | "define_import_path" if self.language == Language::Wgsl => {
                    self.import(&lexed, tokens)?;
                }
                "define" => self
                    .define(&lexed, part.start + 2..part.end, &span)
                    .or_else(|error| self.refuse(error))?,
                "undef" => match rest {
                    [name] => {
                        self.given.remove(lexed.text(*name));
                        self.macros.defined.remove(lexed.text(*name));
                    }
                    _ => self.refuse(error("`#undef` takes one name".into()))?,
                },
                "pragma" => {
                    if rest.first().is_some_and(|word| lexed.text(*word) == "once") {
                        self.once.insert(lexed.identity.clone());
                    }
                }
                "error" => self.refuse(error(span.text().to_owned()))?,
                name => self.refuse(error(format!("unknown directive `#{name}`")).help(
                    "there are #include, #import, #define, #undef, #if, #ifdef, #ifndef, #elif, \
                     #else, #endif, #error and #pragma once",
                ))?,
            }
        }
        self.open.pop();
        branches.pop().map_or(Ok(()), |branch| {
            self.refuse(Diagnostic::error("this `#if` has no `#endif`").label(branch.span, ""))
        })
    }

    fn condition(
        &mut self,
        directive: &str,
        lexed: &Lexed,
        tokens: &[Token],
        span: &Span,
    ) -> Result<bool, Diagnostic> {
        let pieces = Piece::all(tokens, lexed.file.text());
        let is_defined = |name: &Piece| self.macros.defined.contains_key(&*name.text);
        let holds = match (directive, &pieces[..]) {
            ("if", mut rest) => {
                let mut resolved = Vec::new();
                while let Some(piece) = rest.split_off_first() {
                    let (name, after) = match (&*piece.text, rest) {
                        ("defined", [open, name, close, after @ ..])
                            if &*open.text == "(" && &*close.text == ")" =>
                        {
                            (name, after)
                        }
                        ("defined", [name, after @ ..]) if name.kind == Kind::Word => (name, after),
                        _ => {
                            resolved.push(piece.clone());
                            continue;
                        }
                    };
                    let text = if is_defined(name) { "1" } else { "0" }.into();
                    resolved.push(Piece { text, kind: Kind::Number, spaced: true });
                    rest = after;
                }
                match self.macros.expand(&resolved, span) {
                    Ok(pieces) => condition::holds(&pieces),
                    Err(error) => return self.refuse(error).map(|()| false),
                }
            }
            // naga_oil's way to switch code off.
            ("ifdef", [zero]) if &*zero.text == "0" => Ok(false),
            (_, [name]) if name.kind == Kind::Word => {
                Ok(is_defined(name) == (directive == "ifdef"))
            }
            _ => Err("expected one name".to_owned()),
        };
        holds.or_else(|why| {
            let error = Diagnostic::error(format!("cannot read this condition: {why}"));
            self.refuse(error.label(span.clone(), "")).map(|()| false)
        })
    }

    fn include(&mut self, from: &Lexed, tokens: &[Token], span: &Span) -> Result<(), Diagnostic> {
        let error = |message: String| Diagnostic::error(message).label(span.clone(), "");
        let written = (!tokens.is_empty()).then(|| from.span(tokens));
        let written = written.as_ref().map_or("", Span::text).trim_end_matches(';');
        let quoted = |open, close| written.strip_prefix(open)?.strip_suffix(close);
        let Some(name) = quoted('"', '"').or_else(|| quoted('<', '>')) else {
            return self.refuse(error("expected `#include \"file\"`".into()));
        };
        self.includes += 1;
        if self.includes > limits::INCLUDES {
            return Err(error(format!("too many includes: the limit is {}", limits::INCLUDES)));
        }
        let path = match find(name, from.file.path(), &self.options.include_dirs) {
            Ok(path) => path,
            Err(missing) => return self.refuse(missing.label(span.clone(), "")),
        };
        let lexed = self
            .files
            .open(path, self.language, &self.options.overlay)
            .map_err(|it| it.label(span.clone(), ""))?;
        let read = std::mem::take(&mut self.files.bytes);
        self.macros.budget.spend(0, read).map_err(|it| it.label(span.clone(), ""))?;
        if self.once.contains(&lexed.identity) {
            return Ok(());
        }
        // A guarded file may be entered once more from within itself: its guard then ends it.
        let mut visits =
            (0..self.open.len()).filter(|&at| self.open[at].identity == lexed.identity);
        if let (Some(first), Some(second)) = (visits.next(), visits.next()) {
            let cycle = self.open[first..=second].iter();
            let cycle: Vec<_> = cycle.map(|it| it.file.path().display().to_string()).collect();
            return Err(error(format!("the includes form a cycle: {}", cycle.join(" → ")))
                .help("start the included file with `#pragma once`"));
        }
        if self.open.len() > limits::INCLUDE_DEPTH {
            let limit = limits::INCLUDE_DEPTH;
            return Err(error(format!("includes nest too deeply: the limit is {limit}")));
        }
        self.file(lexed)
    }

    fn define(
        &mut self,
        lexed: &Rc<Lexed>,
        part: Range<usize>,
        at: &Span,
    ) -> Result<(), Diagnostic> {
        let error = |message: &str| Diagnostic::error(message).label(at.clone(), "");
        let tokens = &lexed.tokens[part.clone()];
        let mut body = Piece::all(tokens, lexed.file.text());
        if body.first().is_none_or(|name| name.kind != Kind::Word) {
            return Err(error("expected `#define NAME value`"));
        }
        let name = body.remove(0).text.to_string();
        let mut params = None;
        if body.first().is_some_and(|open| &*open.text == "(" && !open.spaced) {
            let close = body.iter().position(|piece| &*piece.text == ")");
            let list: Vec<Piece> = body.drain(..close.map_or(0, |close| close + 1)).collect();
            let names = list.get(1..list.len().saturating_sub(1)).filter(|names| {
                let is_name = |name: &[Piece]| matches!(name, [name] if name.kind == Kind::Word);
                names.len() < 2 * limits::NESTING
                    && (names.is_empty() || names.split(|piece| &*piece.text == ",").all(is_name))
            });
            let names = names.ok_or_else(|| error("expected `#define NAME(a, b) value`"))?;
            params = Some(names.iter().step_by(2).map(|name| Rc::clone(&name.text)).collect());
        }
        if params.is_none() {
            self.output.active.push(Active::Define(Rc::clone(lexed), part));
        }
        let span = lexed.span(&tokens[..1]);
        self.macros.defined.insert(name, Rc::new(Macro { params, body, span }));
        Ok(())
    }

    /// Writes a run of code, expanding its macros.
    fn code(&mut self, lexed: &Lexed, tokens: &[Token]) -> Result<(), Diagnostic> {
        let (mut copied, mut at) = (0, 0);
        while at < tokens.len() && !self.macros.defined.is_empty() {
            let Some(length) = self.macro_use(lexed, &tokens[at..]) else {
                at += 1;
                continue;
            };
            self.copy(lexed, &tokens[copied..at]);
            let used = &tokens[at..at + length];
            let span = lexed.span(used);
            let pieces = self.macros.expand(&Piece::all(used, lexed.file.text()), &span)?;
            self.output.line_map.push(self.output.text.len(), Origin::Expanded(span));
            for piece in pieces {
                self.output.text.extend(piece.spaced.then_some(' '));
                self.output.text.push_str(&piece.text);
            }
            self.output.text.push(' ');
            at += length;
            copied = at;
        }
        self.copy(lexed, &tokens[copied..]);
        Ok(())
    }

    /// How many of `tokens` are one use of a macro, if they start with one.
    fn macro_use(&self, lexed: &Lexed, tokens: &[Token]) -> Option<usize> {
        let word = tokens.first().filter(|token| token.kind == Kind::Word)?;
        let found = self.macros.defined.get(lexed.text(*word));
        if found.filter(|_| !self.is_own_word(lexed, *word))?.params.is_none() {
            return Some(1);
        }
        tokens.get(1).filter(|open| lexed.text(**open) == "(")?;
        let mut depth = 0;
        let close = tokens[1..].iter().position(|token| {
            depth += i32::from(lexed.text(*token) == "(") - i32::from(lexed.text(*token) == ")");
            depth == 0
        });
        // Lenient, the rest is taken at once, so that it is not searched again for each use.
        Some(close.map_or(if self.strict { 2 } else { tokens.len() }, |close| close + 2))
    }

    /// Writes `tokens` at their own distances, with spaces for what lies between them.
    fn copy(&mut self, lexed: &Lexed, tokens: &[Token]) {
        let Some(first) = tokens.first() else { return };
        let Output { text, line_map, .. } = &mut self.output;
        line_map.push(text.len(), Origin::Copied(lexed.span(tokens)));
        let mut end = first.start;
        for token in tokens {
            text.push_str(&" ".repeat(token.start - end));
            text.push_str(lexed.text(*token));
            end = token.end;
        }
        text.push('\n');
    }
}
