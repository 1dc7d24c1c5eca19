//! Random statements. Every loop has a counter that nothing else writes.

use super::program::Writer;
use super::types::{BOOL, Kind, Type, UINT};
use crate::Language::{Slang, Wgsl};

/// What encloses a statement.
#[derive(Clone, Copy, Default)]
pub struct Context {
    depth: u32,
    can_break: bool,
    can_continue: bool,
}

impl Writer {
    pub fn statements(&mut self, context: Context) {
        for _ in 0..self.rng.u32(1..4) {
            self.budget = self.budget.saturating_sub(1);
            let may_nest = self.budget > 0 && context.depth < 4;
            match self.rng.u32(..if may_nest { 13 } else { 7 }) {
                0 | 1 => self.local(),
                2 | 3 => self.assignment(),
                4 => self.call(),
                5 => self.exit(context),
                6 => {
                    let ty = self.any_type(0);
                    let (name, value) = (self.fresh("seen"), self.stored(&ty));
                    self.bind("let", &name, &ty, &value);
                    self.observe(&name, &ty);
                }
                7 | 8 => self.selection(context),
                9 | 10 => self.repetition(context),
                _ => self.switch(context),
            }
        }
    }

    /// Writes `head`, statements in a scope of their own, and `tail`.
    fn block(&mut self, head: &str, context: Context, tail: &str) {
        let (outer, mark) = (self.scope.len(), self.rng.u16(..));
        self.line(format_args!("{head}\nhash = hash * 31u + {mark}u;"));
        self.statements(Context { depth: context.depth + 1, ..context });
        self.scope.truncate(outer);
        self.line(tail);
    }

    pub fn bind(&mut self, keyword: &str, name: &str, ty: &Type, value: &str) {
        let ty = self.name_of(ty);
        self.line(match self.language {
            Wgsl => format!("{keyword} {name}: {ty} = {value};"),
            _ => format!("{ty} {name} = {value};"),
        });
    }

    /// Mixes a few scalars of `value` into the hash.
    pub fn observe(&mut self, value: &str, ty: &Type) {
        let (uint, int) = (self.name_of(&UINT), self.name_of(&Type::Num(Kind::Int, 1)));
        for _ in 0..ty.scalars().min(3) {
            let (text, part) = self.descend(value, ty, false);
            let text =
                if part == Type::Num(Kind::Float, 1) { format!("{int}({text})") } else { text };
            self.line(format_args!("hash = (hash ^ {uint}({text})) * 16777619u;"));
        }
    }

    /// A random part of `value`: a scalar, unless it `may_stop` earlier.
    fn descend(&mut self, value: &str, ty: &Type, may_stop: bool) -> (String, Type) {
        let parts = ty.parts();
        if parts.is_empty() || (may_stop && self.one_in(3)) {
            return (value.to_owned(), ty.clone());
        }
        let at = self.rng.usize(..parts.len());
        let step = self.step(ty, at, 1);
        self.descend(&format!("{value}{step}"), &parts[at], may_stop)
    }

    fn local(&mut self) {
        let (name, ty) = (self.fresh("v"), self.any_type(2));
        let (keyword, value) = match self.rng.u32(..8) {
            0 => ("let", self.constant(&ty)),
            1 => ("let", self.stored(&ty)),
            2 if self.language == Wgsl => ("var", format!("{}()", self.name_of(&ty))),
            _ => ("var", self.stored(&ty)),
        };
        self.bind(keyword, &name, &ty, &value);
        self.declare(&name, &ty, keyword == "var");
    }

    fn assignment(&mut self) {
        let writable: Vec<_> = self.scope.iter().filter(|it| it.is_writable).cloned().collect();
        if writable.is_empty() {
            return self.local();
        }
        let variable = self.pick(&writable);
        let (mut target, mut ty) = self.descend(&variable.text, &variable.ty, true);
        if let Type::Num(kind, 3..) = ty
            && self.language != Wgsl
            && self.one_in(3)
        {
            (target, ty) =
                (format!("{target}.{}", self.pick(&["zx", "yz", "xy"])), Type::Num(kind, 2));
        }
        let operator = match ty {
            Type::Num(Kind::Int | Kind::Uint, _) => self.pick(&["=", "=", "+=", "-=", "*=", "^="]),
            _ => "=",
        };
        let value = self.stored(&ty);
        self.line(format_args!("{target} {operator} {value};"));
    }

    fn call(&mut self) {
        if self.functions.is_empty() {
            return self.assignment();
        }
        let (function, mut arguments) = (self.pick(&self.functions.clone()), Vec::new());
        for (ty, is_updated) in &function.parameters {
            let (name, value) = (self.fresh("given"), self.stored(ty));
            self.bind("var", &name, ty, &value);
            arguments.push((
                if *is_updated && self.language == Wgsl {
                    format!("&{name}")
                } else {
                    name.clone()
                },
                name,
            ));
        }
        let (passed, names): (Vec<String>, Vec<String>) = arguments.into_iter().unzip();
        let (name, call) = (self.fresh("got"), format!("{}({})", function.name, passed.join(", ")));
        if let (Type::Num(Kind::Int | Kind::Uint, 1), true) = (&function.result, self.rng.bool()) {
            // The call runs only if the first operand leaves the result open.
            let (first, operator) = (self.expression(&BOOL, 1), self.pick(&["&&", "||"]));
            let result = self.name_of(&function.result);
            self.bind("let", &name, &BOOL, &format!("{first} {operator} ({call} > {result}(3))"));
            self.observe(&name, &BOOL);
        } else {
            self.bind("let", &name, &function.result, &call);
            self.declare(&name, &function.result, false);
        }
        names
            .iter()
            .zip(&function.parameters)
            .for_each(|(name, (ty, _))| self.declare(name, ty, true));
    }

    /// A statement that leaves a loop, a `switch` or the function.
    fn jump(&mut self, context: Context) -> String {
        match (self.rng.u32(..5), self.result.clone()) {
            (0 | 1, _) if context.can_break => "break;".to_owned(),
            (0..4, _) if context.can_continue => "continue;".to_owned(),
            (_, Some(result)) => format!("return {};", self.stored(&result)),
            (_, None) => "y[id.x] = ~hash; return;".to_owned(),
        }
    }

    fn exit(&mut self, context: Context) {
        // Few invocations should leave the entry point early.
        let rarely = if self.result.is_none() && !context.can_continue {
            " && (hash >> 29u) == 0u"
        } else {
            ""
        };
        let (condition, jump) = (self.expression(&BOOL, 2), self.jump(context));
        self.line(format_args!("if ({condition}{rarely}) {{ {jump} }}"));
    }

    fn selection(&mut self, context: Context) {
        for link in 0..self.rng.u32(1..4) {
            let condition = self.expression(&BOOL, 2);
            self.block(
                &format!("{}if ({condition}) {{", if link == 0 { "" } else { "else " }),
                context,
                "}",
            );
        }
        if self.rng.bool() {
            self.block("else {", context, "}");
        }
    }

    fn repetition(&mut self, context: Context) {
        let (i, end) = (self.fresh("round"), format!("({} & 3u)", self.expression(&UINT, 1)));
        let declaration = if self.language == Wgsl {
            format!("var {i} = 0u;")
        } else {
            format!("uint {i} = 0u;")
        };
        let (head, tail) = match (self.rng.u32(..4), self.language) {
            (0, _) => (format!("{{ {declaration} while ({i} < {end}) {{ {i}++;"), "} }".to_owned()),
            (1, Wgsl) => (
                format!("{{ {declaration} loop {{"),
                format!("continuing {{ {i}++; break if {i} >= {end}; }} }} }}"),
            ),
            (1, _) => {
                (format!("{{ {declaration} do {{ {i}++;"), format!("}} while ({i} < {end}); }}"))
            }
            (2, _) => (
                format!("for ({declaration} ; {i}++) {{ if ({i} >= {end}) {{ break; }}"),
                "}".to_owned(),
            ),
            _ => {
                (format!("for ({declaration} {i} < {end} && hash != 5u; {i}++) {{"), "}".to_owned())
            }
        };
        self.declare(&i, &UINT, false);
        self.block(&head, Context { can_break: true, can_continue: true, ..context }, &tail);
        self.scope.pop();
    }

    fn switch(&mut self, context: Context) {
        let (kind, suffix) = self.pick(&[(Kind::Int, ""), (Kind::Uint, "u")]);
        let (selector, first) =
            (self.expression(&Type::Num(kind, 1), 1), if kind == Kind::Int { 2 } else { 0 });
        self.line(format_args!("switch (({selector} & 7{suffix}) - {first}{suffix}) {{"));
        let mut labels: Vec<String> =
            (0..8).map(|value| format!("{}{suffix}", value - first)).collect();
        self.rng.shuffle(&mut labels);
        labels.truncate(self.rng.usize(1..6));
        if self.language == Wgsl || !self.one_in(4) {
            labels.insert(self.rng.usize(..=labels.len()), "default".to_owned());
        }
        // slangc's SPIR-V is not valid for every case that falls through, so its cases stay simple.
        let may_fall = self.language != Slang || self.one_in(3);
        let is_simple = self.language == Slang && may_fall;
        let depth = if is_simple { 4 } else { context.depth };
        let context = Context { can_break: true, depth, ..context };
        while !labels.is_empty() {
            let most = if is_simple { 1 } else { labels.len().min(2) };
            let shared = labels.split_off(labels.len() - self.rng.usize(1..=most));
            let head = match self.language {
                Wgsl => format!("case {}:", shared.join(", ")),
                _ => shared
                    .iter()
                    .map(|it| {
                        if it == "default" {
                            "default: ".to_owned()
                        } else {
                            format!("case {it}: ")
                        }
                    })
                    .collect(),
            };
            let end = match self.rng.u32(..6) {
                0 if context.can_continue || self.result.is_some() => self.jump(context),
                1 | 2 if may_fall => String::new(),
                _ => "break;".to_owned(),
            };
            self.block(&format!("{head} {{"), context, &format!("{end} }}"));
        }
        self.line("}");
    }
}
