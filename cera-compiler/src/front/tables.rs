//! Reads array constructors that have more elements than WGSL allows.
//!
//! Each becomes a private variable at the end of the text, beside its elements in rows that naga
//! takes. The rows are joined in the IR. It cannot stay a constant: naga would evaluate `TABLE[5]` before
//! the elements are in place.
//!
//! ```text
//! const TABLE = array<f32, 3000>(…);    var<private> TABLE = array<f32, 3000>();
//!                                       var<private> cera_rows_0 = array(array(…), array(…), array(…));
//! ```

use std::fmt::Write;
use std::ops::Range;

use naga::{ArraySize, Expression, Module, TypeInner};

use super::Language;
use super::lex::{Kind, Token, lex};
use crate::ir::{self, MAX_ELEMENTS, ROW};

/// One such constructor: the variable that stands for it, and its number of elements.
pub(super) struct Table(String, usize);

/// `text` without such constructors, and each one. The bytes that stay keep their places.
pub(super) fn take_out(text: &str) -> (String, Vec<Table>) {
    let (mut kept, mut added, mut tables) = (text.to_owned(), String::new(), Vec::new());
    if text.matches(',').count() < MAX_ELEMENTS {
        return (kept, tables);
    }
    let tokens: Vec<Token> = lex(text, Language::Wgsl).collect();
    let code = Code { text, tokens: &tokens };
    for call in code.long_calls() {
        let Some(declaration) = code.declaration(&call) else { continue };
        let (open, close) = (call.separators[0], call.separators[call.separators.len() - 1]);
        let constructor = code.between(declaration.equals, open);
        let stated = code.between(declaration.name + 1, declaration.equals);
        let ty = [constructor, stated].into_iter().find(|&ty| !["", "array"].contains(&ty));

        let mut elements: Vec<&str> =
            call.separators.windows(2).map(|it| code.between(it[0], it[1])).collect();
        elements.pop_if(|last| last.is_empty());
        let len = elements.len();
        elements.resize(len.next_multiple_of(ROW), elements[0]);
        // The first element is there to give the rows their type.
        let first = ty.map_or(elements[0].to_owned(), |ty| format!("{ty}()[0]"));
        let rows: Vec<String> =
            elements.chunks(ROW).map(|row| format!("array({first}, {})", row.join(", "))).collect();
        let zeros = ty.map_or_else(|| rows[0].clone(), |ty| format!("{ty}()"));

        let (name, replaced) = match call.is_in_function {
            true => (format!("cera_table_{}", tables.len()), declaration.equals + 1..close + 1),
            false => (code.word(declaration.name).to_owned(), declaration.keyword..close + 2),
        };
        let _ = write!(
            added,
            "\nvar<private> {name} = {zeros};\nvar<private> cera_rows_{} = array({});",
            tables.len(),
            rows.join(", ")
        );
        code.overwrite(&mut kept, replaced, if call.is_in_function { &name } else { "" });
        if call.is_in_function && code.word(declaration.keyword) == "const" {
            code.overwrite(&mut kept, declaration.keyword..declaration.keyword + 1, "let");
        }
        tables.push(Table(name, len));
    }
    (kept + &added, tables)
}

/// Gives each variable its elements. The error says which table does not have as many as its type.
pub(super) fn put_back(module: &mut Module, tables: &[Table]) -> Result<(), String> {
    for (place, Table(name, len)) in tables.iter().enumerate() {
        let find =
            |name: &str| module.global_variables.fetch_if(|it| it.name.as_deref() == Some(name));
        let parts = |whole| match &module.global_expressions[whole] {
            Expression::Compose { components, .. } => &components[..],
            _ => &[],
        };
        let rows =
            find(&format!("cera_rows_{place}")).and_then(|rows| module.global_variables[rows].init);
        let elements = rows.into_iter().flat_map(parts).flat_map(|&row| parts(row).iter().skip(1));
        let components: Vec<_> = elements.copied().take(*len).collect();
        let wrong =
            || format!("the array `{name}` has {len} elements, which is not what its type says");
        let table = find(name).filter(|_| components.len() == *len).ok_or_else(wrong)?;
        let variable = &module.global_variables[table];
        let TypeInner::Array { base, size, stride } = module.types[variable.ty].inner else {
            return Err(wrong());
        };
        let whole = ArraySize::Constant(
            u32::try_from(*len).ok().and_then(std::num::NonZero::new).ok_or_else(wrong)?,
        );
        let is_stated = variable.init.is_some_and(|init| parts(init).is_empty());
        if is_stated && size != whole {
            return Err(wrong());
        }
        let ty = ir::add_type(module, TypeInner::Array { base, size: whole, stride });
        let init = module
            .global_expressions
            .append(Expression::Compose { ty, components }, naga::Span::UNDEFINED);
        (module.global_variables[table].ty, module.global_variables[table].init) = (ty, Some(init));
    }
    Ok(())
}

struct Code<'a> {
    text: &'a str,
    tokens: &'a [Token],
}

/// A list in brackets, by the places of its tokens.
struct Call {
    /// The opening bracket, each comma, and the closing bracket.
    separators: Vec<usize>,
    is_in_function: bool,
}

/// `KEYWORD NAME: TYPE = …`, by the places of its tokens.
struct Declaration {
    keyword: usize,
    name: usize,
    equals: usize,
}

impl Code<'_> {
    fn word(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| token.text(self.text))
    }

    /// The text of the tokens between two others.
    fn between(&self, before: usize, after: usize) -> &str {
        if before + 1 < after {
            &self.text[self.tokens[before + 1].start..self.tokens[after - 1].end]
        } else {
            ""
        }
    }

    fn overwrite(&self, text: &mut String, tokens: Range<usize>, with: &str) {
        let bytes = self.tokens[tokens.start].start..self.tokens[tokens.end - 1].end;
        text.replace_range(
            bytes.clone(),
            &(with.to_owned() + &" ".repeat(bytes.len() - with.len())),
        );
    }

    /// The outermost lists that are too long.
    fn long_calls(&self) -> Vec<Call> {
        let (mut calls, mut separators) = (Vec::new(), Vec::new());
        let (mut braces, mut brackets, mut angles) = (0, 0, 0);
        for at in 0..self.tokens.len() {
            let word = self.word(at);
            brackets += i32::from(word == "(") - i32::from(word == ")");
            braces += i32::from(word == "{") - i32::from(word == "}");
            match (word, brackets) {
                ("(", 1) => (separators, angles) = (vec![at], 0),
                // The comma of `array<f32, 2>(…)` separates no elements.
                ("<", 1) if angles > 0 || self.word(at - 1) == "array" => angles += 1,
                (">" | ">>", 1) => angles = (angles - word.len() as i32).max(0),
                (",", 1) if angles == 0 => separators.push(at),
                (")", 0) if separators.len() > MAX_ELEMENTS => {
                    separators.push(at);
                    calls.push(Call {
                        separators: std::mem::take(&mut separators),
                        is_in_function: braces > 0,
                    });
                }
                _ => {}
            }
        }
        calls
    }

    /// The declaration whose whole value is `call`, if the call means the same at the end of the text.
    fn declaration(&self, call: &Call) -> Option<Declaration> {
        let (&open, &close) = call.separators.first().zip(call.separators.last())?;
        let keyword = (0..open)
            .rev()
            .find(|&at| matches!(self.word(at), ";" | "{" | "}"))
            .map_or(0, |at| at + 1);
        let equals = (keyword..open).find(|&at| self.word(at) == "=")?;
        let name =
            (keyword..equals).find(|&at| self.word(at) == ":").unwrap_or(equals).checked_sub(1)?;
        // A function's own constants may hide those of the module.
        let names_value = |at: usize| {
            let is_type =
                matches!(self.word(at + 1), "(" | "<" | ">" | ">>") || self.word(at - 1) == "<";
            self.tokens[at].kind == Kind::Word
                && !is_type
                && !matches!(self.word(at), "true" | "false")
        };
        let is_constructor = self.word(equals + 1) == "array" || equals + 2 == open;
        (matches!(self.word(keyword), "const" | "let" | "var")
            && is_constructor
            && self.word(close + 1) == ";"
            && !(call.is_in_function && (equals + 1..close).any(names_value)))
        .then_some(Declaration { keyword, name, equals })
    }
}
