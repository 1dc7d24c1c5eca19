//! `#define`d names, and their expansion.

use std::collections::HashMap;
use std::rc::Rc;

use crate::Diagnostic;
use crate::front::lex::{Kind, Token};
use crate::front::limits;
use crate::source::Span;

/// A token that a macro holds or makes.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub text: Rc<str>,
    pub kind: Kind,
    /// Whether a space must stand before it.
    pub spaced: bool,
}

impl Piece {
    pub fn all(tokens: &[Token], source: &str) -> Vec<Piece> {
        let mut end = 0;
        let piece = |token: &Token| Piece {
            text: token.text(source).into(),
            kind: token.kind,
            spaced: std::mem::replace(&mut end, token.end) != token.start,
        };
        tokens.iter().map(piece).collect()
    }
}

pub(super) struct Macro {
    /// Absent if it is used without brackets.
    pub params: Option<Vec<Rc<str>>>,
    pub body: Vec<Piece>,
    /// Its name in its `#define`.
    pub span: Span,
}

/// What one shader has used of [`limits::TOKENS`] and [`limits::BYTES`].
#[derive(Default)]
pub(super) struct Budget {
    tokens: usize,
    bytes: usize,
}

impl Budget {
    pub fn spend(&mut self, tokens: usize, bytes: usize) -> Result<(), Diagnostic> {
        self.tokens += tokens;
        self.bytes += bytes;
        if self.tokens > limits::TOKENS || self.bytes > limits::BYTES {
            return Err(Self::exceeded());
        }
        Ok(())
    }

    pub fn exceeded() -> Diagnostic {
        Diagnostic::error(format!(
            "the shader, with its includes and macros, is past the limit of {} tokens or {} MiB",
            limits::TOKENS,
            limits::BYTES >> 20
        ))
    }
}

#[derive(Default)]
pub(super) struct Macros {
    pub defined: HashMap<String, Rc<Macro>>,
    pub budget: Budget,
    /// Whether a use that cannot be expanded stays as it is, for another compiler to judge.
    pub lenient: bool,
}

impl Macros {
    /// Replaces every macro in `input`, which stands at `at`.
    pub fn expand(&mut self, input: &[Piece], at: &Span) -> Result<Vec<Piece>, Diagnostic> {
        let mut output = Vec::new();
        match self.expand_into(input, &mut Vec::new(), 0, &mut output) {
            Ok(()) => Ok(output),
            Err(mut error) => {
                let others = std::mem::take(&mut error.labels);
                error = error.label(at.clone(), "");
                error.labels.extend(others);
                Err(error)
            }
        }
    }

    fn expand_into(
        &mut self,
        mut input: &[Piece],
        open: &mut Vec<Rc<str>>,
        depth: usize,
        output: &mut Vec<Piece>,
    ) -> Result<(), Diagnostic> {
        if depth > limits::NESTING {
            let limit = limits::NESTING;
            return Err(Diagnostic::error(format!("macros nest too deeply: the limit is {limit}")));
        }
        let mut spaced = true;
        while let [piece, rest @ ..] = input {
            input = rest;
            self.budget.spend(1, piece.text.len())?;
            let called = rest.first().is_some_and(|next| &*next.text == "(");
            let found =
                (piece.kind == Kind::Word).then(|| self.defined.get(&*piece.text)).flatten();
            let found = found.filter(|it| called || it.params.is_none()).cloned();
            let name = &piece.text;
            let used = match found.map(|found| (self.arguments(&found, name, rest, open), found)) {
                Some((Ok(arguments), found)) => Some((arguments, found)),
                Some((Err(error), _)) if !self.lenient => return Err(error),
                _ => None,
            };
            let Some(((arguments, after), found)) = used else {
                output.push(Piece { spaced: piece.spaced || spaced, ..piece.clone() });
                spaced = false;
                continue;
            };
            input = after;
            let body = self.substitute(&found, &arguments, open, depth)?;
            open.push(Rc::clone(name));
            self.expand_into(&body, open, depth + 1, output)?;
            open.pop();
            spaced = true;
        }
        Ok(())
    }

    /// The arguments that start `input`, for a use of `found`, and what follows them.
    fn arguments<'a>(
        &mut self,
        found: &Macro,
        name: &Rc<str>,
        input: &'a [Piece],
        open: &[Rc<str>],
    ) -> Result<(Vec<&'a [Piece]>, &'a [Piece]), Diagnostic> {
        let refuse = |message| Diagnostic::error(message).label(found.span.clone(), "defined here");
        if open.contains(name) {
            return Err(refuse(format!("the macro `{name}` refers to itself")));
        }
        let Some(params) = &found.params else { return Ok((Vec::new(), input)) };
        let split = split_arguments(input);
        self.budget.spend(input.len() - split.as_ref().map_or(0, |(_, after)| after.len()), 0)?;
        let (mut arguments, after) =
            split.ok_or_else(|| refuse(format!("this use of `{name}` has no closing `)`")))?;
        if params.is_empty() && matches!(arguments[..], [[]]) {
            arguments.clear();
        }
        let (wanted, given) = (params.len(), arguments.len());
        if wanted != given {
            return Err(refuse(format!("`{name}` takes {wanted} argument(s), not {given}")));
        }
        Ok((arguments, after))
    }

    /// The body of `found`, with its arguments in place and each `a ## b` joined.
    fn substitute(
        &mut self,
        found: &Macro,
        arguments: &[&[Piece]],
        open: &mut Vec<Rc<str>>,
        depth: usize,
    ) -> Result<Vec<Piece>, Diagnostic> {
        let is_paste = |at: usize| found.body.get(at).is_some_and(|piece| &*piece.text == "##");
        let mut body: Vec<Piece> = Vec::new();
        let (mut spaced, mut operand_start) = (false, 0);
        for (at, piece) in found.body.iter().enumerate().filter(|(at, _)| !is_paste(*at)) {
            let pasted = at > 0 && is_paste(at - 1);
            let start = body.len();
            match found.params.iter().flatten().position(|param| *param == piece.text) {
                Some(param) if pasted || is_paste(at + 1) => {
                    self.budget.spend(arguments[param].len(), 0)?;
                    body.extend_from_slice(arguments[param]);
                    spaced = true;
                }
                Some(param) => {
                    self.expand_into(arguments[param], open, depth + 1, &mut body)?;
                    spaced = true;
                }
                None => body.push(Piece {
                    spaced: std::mem::take(&mut spaced) || piece.spaced,
                    ..piece.clone()
                }),
            }
            if !pasted {
                operand_start = start;
                if let Some(first) = body.get_mut(start) {
                    first.spaced |= spaced;
                }
            } else if operand_start < start && start < body.len() {
                let right = body.remove(start);
                let left = &mut body[start - 1];
                self.budget.spend(1, left.text.len() + right.text.len())?;
                left.text = format!("{}{}", left.text, right.text).into();
            }
        }
        Ok(body)
    }
}

/// The arguments in the `(a, b)` that starts `pieces`, and what follows it.
fn split_arguments(pieces: &[Piece]) -> Option<(Vec<&[Piece]>, &[Piece])> {
    let mut arguments = Vec::new();
    let (mut depth, mut start) = (0, 1);
    for (at, piece) in pieces.iter().enumerate() {
        match (&*piece.text, depth) {
            (",", 1) => arguments.push(&pieces[std::mem::replace(&mut start, at + 1)..at]),
            (")", 1) => {
                arguments.push(&pieces[start..at]);
                return Some((arguments, &pieces[at + 1..]));
            }
            ("(", _) => depth += 1,
            (")", _) => depth -= 1,
            _ => {}
        }
    }
    None
}
