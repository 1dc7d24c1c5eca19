//! What the preprocessor does for WGSL that has imports.
//!
//! It pastes an `#import` that is simply a file. All other syntax of modules it passes on to
//! [`imports`](crate::front::imports), for which it then reads each module.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::macros::Piece;
use super::{Lexed, Output, Preprocessor, condition};
use crate::Diagnostic;
use crate::front::lex::{Kind, Token};
use crate::front::line_map::Origin;
use crate::front::search::{Search, import_paths, module_name};
use crate::front::{FrontOptions, Language, limits};
use crate::source::{SourceFile, Span, is_wgsl};

/// Whether `words` start with something that WESL, naga_oil or a template has, and WGSL has not.
pub(in crate::front) fn is_module_syntax(words: &[&str]) -> bool {
    matches!(
        words,
        ["#" | "::" | "import", ..]
            | ["{", "{", _, "}", "}", ..]
            | ["@", "if" | "elif" | "else", ..]
            | ["virtual" | "override", "fn", ..]
            | ["public" | "private", "fn" | "const" | "struct" | "alias" | "var" | "override", ..]
    )
}

/// A directive's name and what follows it. naga_oil writes `#else ifdef` for `#elifdef`.
pub(super) fn directive<'a>(
    lexed: &'a Lexed,
    name: Token,
    rest: &'a [Token],
) -> (&'a str, &'a [Token]) {
    match (lexed.text(name), rest.first().map(|next| lexed.text(*next))) {
        ("else", Some("if")) => ("elif", &rest[1..]),
        ("else", Some("ifdef")) => ("elifdef", &rest[1..]),
        ("else", Some("ifndef")) => ("elifndef", &rest[1..]),
        (name, _) => (name, rest),
    }
}

/// The tokens of the path in `#import ../lib/maths.wgsl`, if `line` is such a one.
fn unquoted_path<'a>(lexed: &Lexed, line: &'a [Token]) -> &'a [Token] {
    let touches = |a: &Token, b: &Token| a.end == b.start && !matches!(lexed.text(*b), "::" | ";");
    let path = line[2..].chunk_by(touches).next().unwrap_or_default();
    let is_path = path.len() > 1 && is_wgsl(Path::new(lexed.span(path).text()));
    if is_path && lexed.text(line[1]) == "import" { path } else { &[] }
}

/// What a file says of modules.
pub(super) struct Dialect {
    pub has_module_syntax: bool,
    /// The starts of the words that no macro replaces in a module. There a define can share its
    /// name with a constant, as in `const N = #{N};` and `const N = constants::N;`.
    own_words: HashSet<usize>,
    /// The words and quoted paths that stand before a `::` in its code.
    qualifiers: HashSet<String>,
}

impl Dialect {
    pub fn of(lexed: &Lexed) -> Self {
        let words: Vec<&str> = lexed.tokens.iter().map(|token| lexed.text(*token)).collect();
        let word = |at: usize| words.get(at).copied().unwrap_or_default();
        let mut has_module_syntax =
            lexed.file.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("wesl"));
        let (mut names, mut defaults) = (HashSet::new(), HashSet::new());
        let (mut own_words, mut qualifiers, mut code) = (HashSet::new(), HashSet::new(), vec![]);
        for part in &lexed.parts {
            match &words[part.clone()] {
                _ if !lexed.is_directive(part.start) => code.extend(part.clone()),
                [_, "import" | "define_import_path", path @ ..] => {
                    has_module_syntax = true;
                    names.extend(path);
                }
                // `#ifndef N`, `const N = 1;`, `#endif` wants the define if there is one.
                [_, "ifndef", name] => drop(defaults.insert(*name)),
                _ => {}
            }
        }
        let (mut in_import, mut in_var, mut flags) = (false, false, 0);
        for &at in &code {
            let (before, text, next) = (word(at.wrapping_sub(1)), word(at), word(at + 1));
            has_module_syntax |= is_module_syntax(&words[at..]);
            in_import = (in_import || text == "import") && text != ";";
            match text {
                "(" if flags > 0 || word(at.wrapping_sub(2)) == "@" && before.ends_with("if") => {
                    flags += 1;
                }
                ")" if flags > 0 => flags -= 1,
                _ => {}
            }
            let is_declared = std::mem::take(&mut in_var) && before == ">"
                || matches!(before, "let" | "var" | "const" | "override")
                || matches!(before, "fn" | "struct" | "alias")
                || next == ":" && matches!(before, "{" | "(" | "," | ")");
            in_var = text == ">" && words[at.saturating_sub(5)..at].contains(&"var");
            if (is_declared || in_import) && !defaults.contains(text) {
                names.insert(text);
            }
            if next == "::" {
                qualifiers.insert(text.to_owned());
            }
            let is_substituted = before == "#"
                || before == "{" && matches!(word(at.wrapping_sub(2)), "#" | "{") && next == "}";
            if flags > 0 || is_substituted || next == "::" || matches!(before, "::" | "." | "@") {
                own_words.insert(lexed.tokens[at].start);
            }
        }
        let named = code.into_iter().filter(|&at| names.contains(words[at]));
        own_words.extend(named.map(|at| lexed.tokens[at].start));
        Dialect { has_module_syntax, own_words, qualifiers }
    }
}

impl Preprocessor<'_> {
    /// Whether `word` stays as it is, though a macro has its name.
    pub(super) fn is_own_word(&self, lexed: &Lexed, word: Token) -> bool {
        self.language == Language::Wgsl
            && (self.in_import || lexed.dialect().has_module_syntax)
            && lexed.dialect().own_words.contains(&word.start)
    }

    /// Carries out `#import` or `#define_import_path`, all of whose tokens are `line`.
    pub(super) fn import(&mut self, from: &Lexed, line: &[Token]) -> Result<(), Diagnostic> {
        let span = from.span(line);
        let unquoted = unquoted_path(from, line);
        match self.pasted(from, line, unquoted) {
            Ok(Some(file)) => self.paste(&file, &span),
            Ok(None) if !self.expands => Ok(()),
            Ok(None) if unquoted.is_empty() => {
                self.copy(from, line);
                Ok(())
            }
            Ok(None) => {
                let (path, rest) = (from.span(unquoted), &line[2 + unquoted.len()..]);
                let quoted = format!(" \"{}\" ", path.text());
                self.copy(from, &line[..2]);
                let Output { text, line_map, .. } = &mut self.output;
                // It stays one line.
                text.pop();
                line_map.push(text.len(), Origin::Expanded(path));
                text.push_str(&quoted);
                text.extend(rest.is_empty().then_some('\n'));
                self.copy(from, rest);
                Ok(())
            }
            Err(error) => self.refuse(error.label(span, "")),
        }
    }

    /// The file that `line` pastes: it has one name, which the code never puts before a `::`.
    fn pasted(
        &mut self,
        from: &Lexed,
        line: &[Token],
        unquoted: &[Token],
    ) -> Result<Option<Arc<SourceFile>>, Diagnostic> {
        let mut words: Vec<&str> = line.iter().map(|token| from.text(*token)).collect();
        let quoted = (!unquoted.is_empty()).then(|| format!("\"{}\"", from.span(unquoted).text()));
        if let Some(quoted) = &quoted {
            words.splice(2..2 + unquoted.len(), [quoted.as_str()]);
        }
        let ([_, "import", name] | [_, "import", name, ";"]) = words[..] else { return Ok(None) };
        let is_sign = quoted.is_none() && line[2].kind == Kind::Sign;
        let qualifiers = &from.dialect().qualifiers;
        if is_sign || qualifiers.contains(name) || qualifiers.contains(module_name(name)) {
            return Ok(None);
        }
        let file = match self.search.file(from.file.path(), name)? {
            Some(file) => file,
            None => self.search.module(from.file.path(), &[name], true)?,
        };
        Ok(import_paths(file.text()).is_empty().then_some(file))
    }

    /// Reads `file` here, unless it has been read.
    fn paste(&mut self, file: &Arc<SourceFile>, at: &Span) -> Result<(), Diagnostic> {
        let error = |message: String| Diagnostic::error(message).label(at.clone(), "");
        let lexed = self.open_module(file).map_err(|it| it.label(at.clone(), ""))?;
        if let Some(first) = self.open.iter().position(|it| it.identity == lexed.identity) {
            let cycle = self.open[first..].iter().chain([&lexed]);
            let cycle: Vec<_> = cycle.map(|it| it.file.path().display().to_string()).collect();
            return Err(error(format!("the imports form a cycle: {}", cycle.join(" → "))));
        }
        if self.entered.contains(&lexed.identity) {
            return Ok(());
        }
        if self.open.len() > limits::INCLUDE_DEPTH {
            let limit = limits::INCLUDE_DEPTH;
            return Err(error(format!("imports nest too deeply: the limit is {limit}")));
        }
        let outer = std::mem::replace(&mut self.in_import, true);
        self.file(lexed)?;
        self.in_import = outer;
        Ok(())
    }

    fn open_module(&mut self, file: &Arc<SourceFile>) -> Result<Rc<Lexed>, Diagnostic> {
        let lexed =
            self.files.open(file.path().to_owned(), self.language, &self.options.overlay)?;
        self.macros.budget.spend(0, std::mem::take(&mut self.files.bytes))?;
        Ok(lexed)
    }
}

/// Preprocesses a shader, and then each of its modules under the defines that the shader ends with.
pub(in crate::front) struct Reader<'a>(Preprocessor<'a>);

impl<'a> Reader<'a> {
    pub fn start(
        shader: &Arc<SourceFile>,
        options: &'a FrontOptions,
    ) -> Result<(Self, Output), Diagnostic> {
        let mut preprocessor = Preprocessor::read(shader, Language::Wgsl, options, true)?;
        let output = std::mem::take(&mut preprocessor.output);
        Ok((Reader(preprocessor), output))
    }

    pub fn module(&mut self, file: &Arc<SourceFile>) -> Result<Output, Diagnostic> {
        let this = &mut self.0;
        let before = (this.macros.defined.clone(), this.given.clone());
        (this.once, this.entered, this.open) = Default::default();
        this.in_import = true;
        let read = this.open_module(file).and_then(|lexed| this.file(lexed));
        (this.macros.defined, this.given) = before;
        let output = std::mem::take(&mut this.output);
        read.map(|()| output)
    }

    pub fn search(&mut self) -> &mut Search<'a> {
        &mut self.0.search
    }

    /// The text of the define `name`, which is used at `at`. With no value it is `true`.
    pub fn value(&mut self, name: &str, at: &Span) -> Result<Option<String>, Diagnostic> {
        Ok(self.text(name, at)?.map(|text| if text.is_empty() { "true".to_owned() } else { text }))
    }

    /// The same, but it may be empty.
    pub fn text(&mut self, name: &str, at: &Span) -> Result<Option<String>, Diagnostic> {
        if self.0.macros.defined.get(name).is_none_or(|it| it.params.is_some()) {
            return Ok(None);
        }
        let name = Piece { text: name.into(), kind: Kind::Word, spaced: false };
        let pieces = self.0.macros.expand(&[name], at)?;
        let spaced = pieces.iter().flat_map(|it| [if it.spaced { " " } else { "" }, &it.text]);
        Ok(Some(spaced.collect::<String>().trim().to_owned()))
    }

    /// Whether a condition of signs, `0` and `1` holds.
    pub fn holds(words: &[&str]) -> Result<bool, String> {
        let piece = |&text: &&str| Piece { text: text.into(), kind: Kind::Sign, spaced: true };
        condition::holds(&words.iter().map(piece).collect::<Vec<_>>())
    }

    /// The files that were read beside the shader, and the places that were searched.
    pub fn finish(self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        (self.0.files.in_order, self.0.search.sought.into_iter().collect())
    }
}
