//! Gives each symbol of the header a meaning.

mod candidates;
mod exported;
mod floats;
mod local;
mod meaning;

use std::collections::{BTreeMap, BTreeSet};

use cera_contract::{Definition, Expr, Field, Op, Override, Scalar, Type};

pub use self::exported::Constant;
use super::code::Code;
use super::constants;
use super::locals::{Locals, split_word};
use super::params::Found;
use crate::Diagnostic;
use crate::header::{self, Header, Stated, limits};
use crate::source::Span;

/// The longest chain of definitions that use one another.
const MAX_DEPTH: usize = 64;

/// The symbols of one entry point, as they are met.
pub(super) struct Symbols<'a> {
    code: &'a Code<'a>,
    header: &'a Header,
    locals: &'a Locals<'a>,
    fields: &'a [Field],
    /// Other names by which the header may start a path into the params, each with its meaning.
    aliases: &'a [(String, String)],
    /// The `Where:` items, and those of the params' tuple.
    stated: BTreeMap<&'a str, &'a Stated<(String, Expr)>>,
    /// The definitions that are being resolved, outermost first.
    open: Vec<String>,
    settled: BTreeSet<String>,
    pub definitions: Vec<Definition>,
    pub host: Vec<String>,
    pub overrides: BTreeSet<naga::Handle<naga::Override>>,
    pub findings: Vec<Diagnostic>,
}

impl<'a> Symbols<'a> {
    pub fn new(
        code: &'a Code<'a>,
        header: &'a Header,
        locals: &'a Locals<'a>,
        params: &'a Found,
    ) -> Self {
        let fields = params.params.as_ref().map_or(&[][..], |params| &params.fields);
        let mut symbols = Symbols {
            code,
            header,
            locals,
            fields,
            aliases: &params.aliases,
            stated: BTreeMap::new(),
            open: Vec::new(),
            settled: BTreeSet::new(),
            definitions: Vec::new(),
            host: Vec::new(),
            overrides: constants::used_overrides(code),
            findings: Vec::new(),
        };
        let mut inputs: BTreeMap<&str, Option<Span>> = BTreeMap::new();
        for (handle, item) in code.module.overrides.iter() {
            inputs.extend(
                item.name
                    .as_deref()
                    .map(|name| (name, code.locate(code.module.overrides.get_span(handle)))),
            );
        }
        let named = fields
            .iter()
            .zip(&params.spans)
            .map(|(field, span)| (field.name.as_str(), span.clone()));
        for (name, span) in named
            .chain(header.host.iter().map(|item| (item.value.as_str(), Some(item.span.clone()))))
        {
            if let Some(first) = inputs.insert(name, span.clone()) {
                symbols.findings.push(header::twice(&format!("the name `{name}`"), span, first));
            }
        }
        symbols.host = header.host.iter().map(|item| item.value.clone()).collect();
        for item in params.definitions.iter().chain(&header.definitions) {
            let name = item.value.0.as_str();
            let first = symbols.stated.insert(name, item).map(|first| Some(first.span.clone()));
            let is_param = fields.iter().any(|field| field.name == name);
            if let Some(first) = first.or_else(|| inputs.get(name).filter(|_| !is_param).cloned()) {
                symbols.findings.push(header::twice(
                    &format!("`{name}`"),
                    item.span.clone(),
                    first,
                ));
            }
        }
        symbols
    }

    /// Resolves every definition that the header states, used or not.
    pub fn define_stated(&mut self, params: &Found) {
        for item in params.definitions.iter().chain(&self.header.definitions) {
            self.symbol(&item.value.0, &item.span);
        }
    }

    /// Defines a symbol that nothing else gives a meaning.
    pub fn define(&mut self, name: &str, value: Expr) {
        self.settled.insert(name.to_owned());
        self.definitions.push(Definition { name: name.to_owned(), value });
    }

    fn param(&self, name: &str) -> Option<Scalar> {
        self.fields.iter().find_map(|field| field.locate(name)).map(|(scalar, _)| scalar)
    }

    /// The symbol for the word at `offset`.
    fn name_at(&self, offset: u32) -> Option<String> {
        let mut fields = self.fields;
        let (mut name, mut offset) = (String::new(), offset);
        loop {
            let field = fields.iter().rfind(|field| field.offset <= offset)?;
            name.push_str(&field.name);
            offset -= field.offset;
            match &field.ty {
                Type::Scalar(_) => return (offset == 0).then_some(name),
                Type::Vector { scalar, len } => {
                    return Some(
                        name + [".x", ".y", ".z", ".w"][..*len as usize]
                            .get((offset / scalar.size()) as usize)?,
                    );
                }
                Type::Struct(inner) => fields = &inner.fields,
                _ => return None,
            }
            name.push('.');
        }
    }

    /// The param that a path such as `params.x` leads to.
    fn by_path(&self, name: &str) -> Option<String> {
        let (root, rest) = split_word(name);
        let meant = self.aliases.iter().find(|(alias, _)| alias == root);
        let name = &format!("{}{rest}", meant.map_or(root, |(_, meant)| meant));
        if meant.is_some() && self.param(name).is_some() {
            return Some(name.clone());
        }
        let (offset, _, _) = self
            .locals
            .path(name, None)
            .filter(|(_, ty, rest)| rest.is_empty() && matches!(ty, Type::Scalar(_)))?;
        self.name_at(offset)
    }

    /// Whether `name` is a path into a field or a uniform, even one that leads nowhere.
    fn is_in_uniform(&self, name: &str) -> bool {
        name.split_once('.').is_some_and(|(root, _)| {
            self.fields.iter().any(|field| field.name == root)
                || self.aliases.iter().any(|(alias, _)| alias == root)
                || self.locals.path(root, None).is_some()
        })
    }

    /// Whether the header lists a word of this name, even if this entry point takes no params.
    fn is_listed(&self, name: &str) -> bool {
        let lines =
            self.header.bindings.iter().filter(|line| line.name.eq_ignore_ascii_case("params"));
        let mut tuples =
            lines.filter_map(|line| line.tuple.as_ref()?.as_ref().ok()).chain(&self.header.params);
        tuples.any(|tuple| tuple.words.iter().any(|word| word.name.as_deref() == Some(name)))
    }

    /// Whether `name` means something without any inference.
    pub fn is_known(&self, name: &str) -> bool {
        let module = self.code.module;
        self.param(name).is_some()
            || self.stated.contains_key(name)
            || self.settled.contains(name)
            || self.host.iter().any(|host| host == name)
            || self.is_listed(name)
            || self.by_path(name).is_some()
            || module.overrides.iter().any(|(_, item)| item.name.as_deref() == Some(name))
            || self.code_constant(name).is_some()
    }

    fn code_constant(&self, name: &str) -> Option<Option<Expr>> {
        let module = self.code.module;
        match module.constants.iter().find(|(_, constant)| constant.name.as_deref() == Some(name)) {
            Some((_, constant)) => Some(constants::expr(module, constant.init)),
            None => {
                let local = self.locals.named(name).filter(|local| local.function.is_none())?;
                Some(self.local_value(local).map(|value| value.constant().map_or(value, Expr::Int)))
            }
        }
    }

    /// The value of the code's integer constant `name`.
    pub fn constant_named(&self, name: &str) -> Option<i128> {
        self.code_constant(name)??.constant()
    }

    /// Reads `MxK` as `M × K`.
    fn as_product(&self, name: &str) -> Option<Expr> {
        let is_known = |part: &str| {
            self.param(part).is_some()
                || self.stated.contains_key(part)
                || part.parse::<u32>().is_ok()
        };
        let part = |text: &str| text.parse::<u32>().map_or_else(|_| Expr::symbol(text), Expr::from);
        let mut splits =
            name.match_indices('x').take(8).map(|(at, _)| (&name[..at], &name[at + 1..]));
        let (left, right) = splits.find(|(left, right)| {
            is_known(left) && (is_known(right) || right.split('x').all(is_known))
        })?;
        let rest = if is_known(right) {
            vec![part(right)]
        } else {
            right.split('x').take(8).map(part).collect()
        };
        Some(
            rest.into_iter()
                .fold(part(left), |product, factor| Expr::binary(Op::Mul, product, factor)),
        )
    }

    /// `expr` as the contract holds it. Each of its symbols gains a meaning, or an error.
    pub fn resolve(&mut self, expr: &Expr, span: &Span) -> Expr {
        if expr.leaves().any(|leaf| matches!(leaf, Expr::Len(_))) {
            let finding = Diagnostic::error(
                "`len(…)` may stand only in `Where:`, `Requires:` and `Assumes:`",
            )
            .label(span.clone(), "");
            self.findings.push(finding.help("name the length, as in `Where: count = len(x)`"));
        }
        self.resolve_condition(expr, span)
    }

    /// As [`resolve`](Self::resolve), where `len(…)` is allowed.
    pub fn resolve_condition(&mut self, expr: &Expr, span: &Span) -> Expr {
        self.resolve_assumption(expr, "", span)
    }

    /// As [`resolve_condition`](Self::resolve_condition), where `buffer` stands for an element.
    pub fn resolve_assumption(&mut self, expr: &Expr, buffer: &str, span: &Span) -> Expr {
        let expr = self.respell(expr, buffer);
        expr.symbols().filter(|&name| name != buffer).for_each(|name| self.symbol(name, span));
        expr
    }

    /// `expr` with each symbol but `buffer` as the contract spells it.
    fn respell(&self, expr: &Expr, buffer: &str) -> Expr {
        expr.substitute(&|leaf| match leaf {
            Expr::Symbol(name) if name == buffer => None,
            Expr::Symbol(name)
                if self.param(name).is_none() && !self.stated.contains_key(name.as_str()) =>
            {
                self.by_path(name)
                    .map(Expr::Symbol)
                    .or_else(|| self.as_product(name).filter(|_| !self.is_known(name)))
            }
            _ => None,
        })
    }

    /// The value of a resolved expression that uses no argument.
    pub fn constant(&self, expr: &Expr) -> Option<i128> {
        self.value(expr, Vec::new())
    }

    /// The value of a resolved expression while the overrides have their defaults.
    pub fn default_value(&self, expr: &Expr) -> Option<i128> {
        let overrides = self.settable();
        self.value(
            expr,
            overrides
                .iter()
                .filter_map(|item| Some((item.name.as_str(), item.default? as i128)))
                .collect(),
        )
    }

    fn value<'s>(&'s self, expr: &Expr, mut values: Vec<(&'s str, i128)>) -> Option<i128> {
        for definition in &self.definitions {
            values.extend(
                definition
                    .value
                    .eval_with(&values)
                    .ok()
                    .map(|value| (definition.name.as_str(), value)),
            );
        }
        expr.eval_with(&values).ok()
    }

    /// The overrides that the caller can set.
    pub fn settable(&self) -> Vec<Override> {
        let module = self.code.module;
        self.overrides
            .iter()
            .filter_map(|&handle| constants::settable(module, &module.overrides[handle]))
            .collect()
    }

    fn symbol(&mut self, name: &str, within: &Span) {
        if self.settled.contains(name) {
            return;
        }
        let span = narrow(within, name);
        if self.open.iter().any(|open| open == name) {
            let cycle =
                self.open.iter().skip_while(|open| *open != name).map(String::as_str).chain([name]);
            let message =
                format!("`{name}` is defined by itself: {}", cycle.collect::<Vec<_>>().join(" → "));
            return self.findings.push(
                Diagnostic::error(message)
                    .label(span, "")
                    .help("remove one of these definitions, so that the caller gives that value"),
            );
        }
        if self.open.len() >= MAX_DEPTH {
            return self.findings.push(limits::exceeded(
                "definitions that each use the next",
                MAX_DEPTH,
                span,
            ));
        }
        if self.settled.len() > 4 * limits::SYMBOLS {
            return self.findings.push(limits::exceeded("symbols", 4 * limits::SYMBOLS, None));
        }
        self.open.push(name.to_owned());
        let value = self.meaning(name, &span);
        self.open.pop();
        self.settled.insert(name.to_owned());
        self.definitions.extend(value.map(|value| Definition { name: name.to_owned(), value }));
    }
}

/// The place of the word `name` in `span`, or else all of `span`.
pub(super) fn narrow(span: &Span, name: &str) -> Span {
    let (text, start) = (span.text(), span.range().start);
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut found = text.rmatch_indices(name).map(|(at, _)| at);
    match found
        .find(|&at| !text[..at].ends_with(is_word) && !text[at + name.len()..].starts_with(is_word))
    {
        Some(at) => span.file().span(start + at..start + at + name.len()),
        None => span.clone(),
    }
}
