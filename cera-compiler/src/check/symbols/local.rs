//! The value of a local of the code, read from its text by the rules of its language.

use cera_contract::{Expr, Op, Scalar, Type};

use super::Symbols;
use crate::arithmetic::{self, Integer};
use crate::check::locals::split_word;
use crate::front::{Language, Local, Typing};

/// The most operands and macros that are looked through to define one symbol.
const MAX_STEPS: usize = 256;
/// The binary operators, from those that bind loosest.
const LEVELS: [&[&str]; 3] = [&["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

impl Symbols<'_> {
    fn reader(&self) -> Reader<'_> {
        let language = Language::of(self.code.unit.file.path()).unwrap_or_default();
        Reader { symbols: self, language, steps: 0 }
    }

    /// A local's value and type, if it is an integer.
    pub(super) fn local_integer(&self, local: &Local) -> Option<Integer> {
        self.reader().local(local)
    }

    /// A local's value in the header's symbols, if it is an integer that is made of those alone.
    pub(super) fn local_value(&self, local: &Local) -> Option<Expr> {
        let mut reader = self.reader();
        // A small number is the same in any type, so that need not be known.
        let small = |it: &Integer| it.constant().is_some_and(|value| value <= i16::MAX.into());
        let value = reader.local(local).or_else(|| reader.number(&local.value).filter(small));
        value.and_then(Integer::into_expr)
    }
}

struct Reader<'a> {
    symbols: &'a Symbols<'a>,
    language: Language,
    steps: usize,
}

/// What is left of a local's text, and the function that it stands in.
struct Text<'t> {
    rest: &'t str,
    function: Option<&'t str>,
}

impl Text<'_> {
    fn eat(&mut self, sign: &str) -> Option<()> {
        let rest = self.rest.trim_start();
        // These change a variable, and are not two signs.
        let is_step = rest.starts_with("++") || rest.starts_with("--");
        self.rest = rest.strip_prefix(sign).filter(|_| !is_step)?;
        Some(())
    }
}

impl Reader<'_> {
    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        (self.steps <= MAX_STEPS).then_some(())
    }

    fn local(&mut self, local: &Local) -> Option<Integer> {
        let expanded = self.expand(&local.value)?;
        let mut text = Text { rest: &expanded, function: local.function.as_deref() };
        let value = self.binary(&mut text, 0).filter(|_| text.rest.trim().is_empty())?;
        match &local.typing {
            Typing::Stated(name) => value.convert(self.integer_type(name)?),
            Typing::Inferred if value.ty().is_none() => value.convert(Scalar::I32),
            _ => Some(value),
        }
    }

    /// `text` with the text of each macro in the place of its name, brackets or none.
    fn expand(&mut self, mut text: &str) -> Option<String> {
        let mut expanded = String::new();
        while let Some(c) = text.chars().next() {
            let (word, rest) = text.split_at(split_word(text).0.len().max(c.len_utf8()));
            match self.symbols.locals.named(word).filter(|local| local.typing == Typing::Macro) {
                Some(local) => {
                    self.step()?;
                    expanded += &format!(" {} ", self.expand(&local.value)?);
                }
                None => expanded += word,
            }
            text = rest;
        }
        Some(expanded)
    }

    fn binary(&mut self, text: &mut Text, level: usize) -> Option<Integer> {
        let Some(signs) = LEVELS.get(level) else { return self.operand(text) };
        let mut left = self.binary(text, level + 1)?;
        while let Some(&sign) = signs.iter().find(|sign| text.eat(sign).is_some()) {
            let right = self.binary(text, level + 1)?;
            let is_constant = left.constant().and(right.constant()).is_some();
            left = match sign {
                "<<" | ">>" if right.constant().is_none() => None,
                "<<" => left.shifted_left(&right),
                ">>" => left.shifted_right(&right),
                "+" => left.apply(Op::Add, right),
                "-" => left.apply(Op::Sub, right),
                "*" => left.apply(Op::Mul, right),
                "/" => left.apply(Op::TruncDiv, right),
                // glslang evaluates constants as C does, and compiles the rest to `OpSMod`.
                _ if self.language == Language::Glsl && !is_constant => left.apply(Op::Rem, right),
                _ => left.apply(Op::TruncRem, right),
            }?;
        }
        Some(left)
    }

    fn operand(&mut self, text: &mut Text) -> Option<Integer> {
        self.step()?;
        if text.eat("-").is_some() {
            return self.operand(text)?.negated();
        }
        if text.eat("(").is_some() {
            if let Some((name, rest)) = text.rest.split_once(')')
                && let Some(ty) = self.integer_type(name.trim())
            {
                text.rest = rest;
                return self.operand(text)?.convert(ty);
            }
            return self.until(text, ")");
        }
        let start = text.rest.trim_start();
        if let Some((offset, Type::Scalar(ty), rest)) =
            self.symbols.locals.path(start, text.function)
        {
            text.rest = rest;
            // The header's tuple may give a word another type than the code's.
            let name = self.symbols.name_at(offset)?;
            return Integer::symbol(&name, self.symbols.param(&name)?)?.convert(ty);
        }
        let word;
        (word, text.rest) = split_word(start);
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            return self.number(word);
        }
        if text.eat("(").is_none() {
            return self.named(word);
        }
        match word {
            "min" => self.until(text, ",")?.apply(Op::Min, self.until(text, ")")?),
            "max" => self.until(text, ",")?.apply(Op::Max, self.until(text, ")")?),
            _ => self.until(text, ")")?.convert(self.integer_type(word)?),
        }
    }

    fn until(&mut self, text: &mut Text, end: &str) -> Option<Integer> {
        let value = self.binary(text, 0)?;
        text.eat(end).map(|()| value)
    }

    fn named(&mut self, name: &str) -> Option<Integer> {
        let (locals, module) = (self.symbols.locals, self.symbols.code.module);
        let local = locals.named(name);
        if locals.has(name) && local?.function.is_some() {
            return self.local(local?);
        }
        // A specialisation constant reads as a local too, but that is only its default.
        let symbol = |item: &naga::Override| item.name.clone();
        let is_named = |own: &Option<String>| own.as_deref() == Some(name);
        if let Some((handle, _)) = module.overrides.iter().find(|(_, it)| is_named(&it.name)) {
            return arithmetic::of_override(module, handle, &symbol);
        }
        local.and_then(|local| self.local(local)).or_else(|| {
            let (_, constant) = module.constants.iter().find(|(_, it)| is_named(&it.name))?;
            arithmetic::global(module, constant.init, &symbol)
        })
    }

    fn number(&self, word: &str) -> Option<Integer> {
        let word = word.to_ascii_lowercase();
        let (digits, suffix) = word.split_at(word.find(['u', 'i', 'l']).unwrap_or(word.len()));
        let (digits, radix) = match digits.strip_prefix("0x") {
            Some(digits) => (digits, 16),
            None => (digits, if digits.starts_with('0') { 8 } else { 10 }),
        };
        let value = i128::from(u64::from_str_radix(digits, radix).ok()?);
        let ty = match (suffix, self.language) {
            ("", Language::Wgsl) => None,
            ("u", _) if u32::try_from(value).is_ok() => Some(Scalar::U32),
            ("", Language::Glsl) => Some(Scalar::I32),
            ("" | "i", _) if i32::try_from(value).is_ok() => Some(Scalar::I32),
            ("", _) if radix != 10 && u32::try_from(value).is_ok() => Some(Scalar::U32),
            ("" | "l" | "ll" | "li", _) => Some(Scalar::I64),
            ("u" | "ul" | "ull" | "lu", _) => Some(Scalar::U64),
            _ => return None,
        };
        Some(Integer::literal(value, ty))
    }

    fn integer_type(&self, name: &str) -> Option<Scalar> {
        Some(match name {
            "u16" | "uint16_t" => Scalar::U16,
            "i16" | "int16_t" => Scalar::I16,
            "u32" | "uint" | "uint32_t" => Scalar::U32,
            "i32" | "int" | "int32_t" => Scalar::I32,
            "u64" | "uint64_t" => Scalar::U64,
            "i64" | "int64_t" => Scalar::I64,
            // naga keeps the name of a WGSL alias.
            _ => {
                let mut types = self.symbols.code.module.types.iter();
                let (_, ty) = types.find(|(_, ty)| ty.name.as_deref() == Some(name))?;
                let naga::TypeInner::Scalar(scalar) = ty.inner else { return None };
                crate::check::layout::scalar(scalar).filter(|it| it.integer_range().is_some())?
            }
        })
    }
}
