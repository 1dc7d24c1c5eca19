//! Limits far above real shaders, so that no input runs for long or overflows a stack.

use std::ops::Range;

use super::Language;
use super::lex::{Kind, lex};

/// Includes within includes.
pub(super) const INCLUDE_DEPTH: usize = 64;
/// `#include` lines carried out for one shader.
pub(super) const INCLUDES: usize = 4096;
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

/// Finds the place where WGSL nests too deeply for naga, which recurses on all of it.
pub(super) fn check_nesting(wgsl: &str) -> Result<(), (Range<usize>, String)> {
    let mut open: Vec<Level> = Vec::new();
    let mut level = Level::default();
    let mut declarations = 0;
    let mut previous = "";
    for token in lex(wgsl, Language::Wgsl) {
        let text = token.text(wgsl);
        let refuse = |what, limit| Err((token.range(), format!("{what}: the limit is {limit}")));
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
        previous = text;
    }
    Ok(())
}
