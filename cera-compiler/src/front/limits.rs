//! Limits far above real shaders, so that no input runs for long or overflows a stack.

use std::collections::HashMap;
use std::ops::Range;

use super::Language;
use super::lex::{Kind, Token, lex};

/// Includes within includes.
pub(super) const INCLUDE_DEPTH: usize = 64;
/// `#include` lines carried out for one shader.
pub(super) const INCLUDES: usize = 4096;
/// Folders and shaders that are searched for a module.
pub(super) const SEARCHED: usize = 50_000;
/// Macros within macros, and brackets within brackets.
pub(super) const NESTING: usize = 64;
/// Tokens read from files and made by macros, for one shader.
pub(super) const TOKENS: usize = 300_000;
/// Bytes of those tokens and the files that hold them.
pub(super) const BYTES: usize = 16 << 20;
/// Operators on one path through an expression, or branches of one `else if` chain.
const CHAIN: usize = 512;
/// Declarations at module scope, which naga sorts by recursion.
const DECLARATIONS: usize = 20_000;
/// Tokens of one declaration. naga's time for a function grows with the square of its length.
const DECLARATION_TOKENS: usize = 100_000;
/// Entry points of one file. Each is checked and lowered against the whole of it.
const ENTRY_POINTS: usize = 1024;
/// Bindings of one file. An entry point may use fewer.
const BINDINGS: usize = 1024;
/// Structs within a struct, counted at each use, as naga walks them.
const INNER_STRUCTS: usize = 65_536;

/// Where a limit is passed, and which.
type Refusal = (Range<usize>, String);

/// Finds the place where preprocessed code is too deep or too long for the compilers, which recurse
/// on all of it.
pub(super) fn check(code: &str, language: Language) -> Result<(), Refusal> {
    let tokens: Vec<Token> = lex(code, language).collect();
    check_nesting(code, &tokens)?;
    if language == Language::Wgsl { check_types(code, &tokens) } else { Ok(()) }
}

fn refusal(token: Token, what: &str, limit: usize) -> Refusal {
    (token.range(), format!("{what}: the limit is {limit}"))
}

/// One open bracket.
#[derive(Default)]
struct Level {
    /// Operators since the last comma, or `else`s since the last statement.
    chain: usize,
    /// The depth of the deepest bracket closed in that time.
    inner: usize,
    /// The greatest depth before that time.
    deepest: usize,
}

impl Level {
    fn restart(&mut self) {
        *self = Level { deepest: self.deepest.max(self.chain + self.inner), ..Level::default() };
    }
}

fn check_nesting(code: &str, tokens: &[Token]) -> Result<(), Refusal> {
    let mut open: Vec<Level> = Vec::new();
    let mut level = Level::default();
    let (mut declarations, mut entry_points, mut bindings, mut length) = (0, 0, 0, 0);
    let mut previous = "";
    for &token in tokens {
        let text = token.text(code);
        let refuse = |what, limit| Err(refusal(token, what, limit));
        length = if open.is_empty() { 0 } else { length + 1 };
        if previous == "}" && text != "else" {
            level.restart();
        }
        match text.as_bytes() {
            [b'(' | b'[' | b'{'] => {
                level.chain += usize::from(text == "[");
                open.push(std::mem::take(&mut level));
            }
            [b')' | b']' | b'}'] => {
                level.restart();
                let depth = level.deepest;
                level = open.pop().unwrap_or_default();
                level.inner = level.inner.max(depth);
            }
            [b',' | b';'] => level.restart(),
            b"else" => level.chain += 1,
            b"fn" | b"const" | b"override" | b"struct" | b"alias" | b"var" if open.is_empty() => {
                declarations += 1;
            }
            b"binding" if previous == "@" => bindings += 1,
            b"compute" if previous == "@" => entry_points += 1,
            _ if token.kind == Kind::Sign => level.chain += 1,
            _ => {}
        }
        if open.len() > NESTING {
            return refuse("brackets nest too deeply", NESTING);
        }
        if level.chain + level.inner > CHAIN {
            return refuse("too many operators or `else if`s in a row", CHAIN);
        }
        if declarations > DECLARATIONS {
            return refuse("too many declarations", DECLARATIONS);
        }
        if length > DECLARATION_TOKENS {
            return refuse("too many tokens in one function or constant", DECLARATION_TOKENS);
        }
        if bindings > BINDINGS {
            return refuse("too many bindings in one file", BINDINGS);
        }
        if entry_points > ENTRY_POINTS {
            return refuse("too many entry points", ENTRY_POINTS);
        }
        previous = text;
    }
    Ok(())
}

/// Measures WGSL's structs and aliases. A few lines can double a type again and again.
fn check_types(code: &str, tokens: &[Token]) -> Result<(), Refusal> {
    let mut types = Types::default();
    let mut names = Vec::new();
    let mut rest = tokens.iter().copied().peekable();
    while let Some(keyword) = rest.next() {
        let end = match keyword.text(code) {
            "struct" => "}",
            "alias" => ";",
            _ => continue,
        };
        let Some(name) = rest.next() else { break };
        let mut used = Vec::new();
        while let Some(word) = rest.next_if(|word| word.text(code) != end) {
            let is_member = rest.peek().is_some_and(|next| next.text(code) == ":");
            used.extend((word.kind == Kind::Word && !is_member).then(|| word.text(code)));
        }
        types.unmeasured.insert(name.text(code), used);
        names.push(name);
    }
    for name in names {
        let (depth, count) = types.measure(name.text(code), 0);
        if depth > NESTING {
            return Err(refusal(name, "types nest too deeply", NESTING));
        }
        if count > INNER_STRUCTS {
            return Err(refusal(name, "too many structs within one", INNER_STRUCTS));
        }
    }
    Ok(())
}

#[derive(Default)]
struct Types<'a> {
    /// The words in each declaration.
    unmeasured: HashMap<&'a str, Vec<&'a str>>,
    measured: HashMap<&'a str, (usize, usize)>,
}

impl<'a> Types<'a> {
    /// How deeply declared types nest in `name`, and how many it holds. A cycle is left to naga.
    fn measure(&mut self, name: &'a str, within: usize) -> (usize, usize) {
        if within <= NESTING
            && let Some(words) = self.unmeasured.remove(name)
        {
            let parts = words.into_iter().map(|word| self.measure(word, within + 1));
            let size = parts.fold((1, 1usize), |(depth, count), part| {
                (depth.max(part.0 + 1), count.saturating_add(part.1))
            });
            self.measured.insert(name, size);
        }
        self.measured.get(name).copied().unwrap_or_default()
    }
}
