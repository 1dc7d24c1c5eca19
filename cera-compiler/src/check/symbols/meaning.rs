//! What a symbol is: stated by the header, found in the code, or inferred.

use cera_contract::{Expr, Scalar, Type};

use super::Symbols;
use crate::check::constants;
use crate::check::locals::split_word;
use crate::header::limits;
use crate::source::Span;
use crate::{Diagnostic, Fix, Warning};

impl Symbols<'_> {
    /// Finds what `name` is, and returns its definition if it has one.
    pub(super) fn meaning(&mut self, name: &str, span: &Span) -> Option<Expr> {
        let module = self.code.module;
        let not_integer = |what: &str| {
            Diagnostic::error(format!(
                "`{name}` is {what}, but the header's expressions hold integers only"
            ))
            .label(span.clone(), "")
        };
        let field = self
            .fields
            .iter()
            .find(|field| field.name == name || name.strip_suffix("_bits") == Some(&field.name));
        match (self.param(name), field) {
            (Some(scalar), _) if scalar.integer_range().is_some() => {}
            (Some(scalar), _) => {
                let help = "`Requires:` may compare it with a number, or with another float param";
                self.findings.push(not_integer(&format!("an `{scalar}`")).help(help));
            }
            (None, Some(field)) if field.name == name || field.ty == Type::Scalar(Scalar::F32) => {
                let finding = not_integer(&format!("a `{}`", field.ty));
                self.findings.push(if let Type::Vector { .. } = field.ty {
                    finding.help(format!("name one component, as in `{name}.x`"))
                } else {
                    finding
                });
                return None;
            }
            _ => {}
        }
        if let Some(item) = self.stated.get(name).copied() {
            let value = self.resolve_condition(&item.value.1, &item.span);
            if let (Some(stated), Some(Some(Expr::Int(actual)))) =
                (self.constant(&value), self.code_constant(name))
                && stated != actual
            {
                let place = self.locals.named(name).map(|local| local.span.clone());
                let finding = Diagnostic::error(format!(
                    "the header says that `{name}` is {stated}, but in the code it is {actual}"
                ));
                self.findings.push(
                    finding
                        .label(item.span.clone(), "")
                        .label(place, "")
                        .help("remove the definition: the header can use the code's constants"),
                );
            }
            return Some(value);
        }
        if self.param(name).is_some() || self.host.iter().any(|host| host == name) {
            return None;
        }
        if let Some((handle, item)) =
            module.overrides.iter().find(|(_, item)| item.name.as_deref() == Some(name))
        {
            self.overrides.insert(handle);
            let value = match constants::settable(module, item) {
                Some(item) if item.ty.integer_range().is_some() => return None,
                Some(_) => None,
                None => item.init.and_then(|init| constants::expr(module, init)),
            };
            self.findings.extend(value.is_none().then(|| {
                not_integer("a float, or an override that is derived by more than arithmetic")
            }));
            return value.map(|value| self.resolve(&value, span));
        }
        if let Some(value) = self.code_constant(name) {
            self.findings
                .extend(value.is_none().then(|| not_integer("a constant that is no whole number")));
            return value.map(|value| self.resolve(&value, span));
        }
        self.infer(name, span)
    }

    /// The error for a path that names no integer of the params.
    fn leads_nowhere(&self, path: &str) -> Diagnostic {
        let root = split_word(path).0;
        let Some(field) = self.fields.iter().find(|field| field.name == root) else {
            let error = Diagnostic::error(format!("`{path}` is no part of the params"));
            let is_buffer = self.header.bindings.iter().any(|line| line.name == root);
            return match is_buffer && !self.is_in_uniform(path) {
                true => error.help("of the other bindings, only a uniform's members are symbols"),
                false => error,
            };
        };
        let leaves = field.ty.scalars().take(limits::WORDS).map(|leaf| leaf.name(root));
        let integers = leaves.filter(|name| self.param(name).is_some() && self.is_integer(name));
        let integers: Vec<String> = integers.map(|name| format!("`{name}`")).take(16).collect();
        let error = Diagnostic::error(format!("`{path}` is no integer of `{root}`"));
        match integers.is_empty() {
            true => error,
            false => error.help(format!("it has {}", integers.join(", "))),
        }
    }

    /// Defines a symbol by the code's local of that name, or else makes it a host field.
    fn infer(&mut self, name: &str, span: &Span) -> Option<Expr> {
        if self.is_listed(name) || self.header.is_unreadable {
            self.host.push(name.to_owned());
            return None;
        }
        if let Some(local) = self.locals.named(name)
            && let Some(value) = self.local_value(local)
            && !value.symbols().any(|used| self.open.iter().any(|open| open == used))
        {
            self.findings.push(
                Diagnostic::warning(format!(
                    "the header does not define `{name}`, so it is taken from the code"
                ))
                .named(Warning::InferredSymbol)
                .label(span.clone(), "")
                .label(local.span.clone(), "")
                .add_line(span, &format!("Where: {name} = {value}")),
            );
            return Some(self.resolve(&value, span));
        }
        let mut finding = if name.contains('.') {
            self.leads_nowhere(name)
        } else if self.header.host.is_empty() {
            Diagnostic::warning(format!(
                "the header does not define `{name}`, so it is a field that only the host uses"
            ))
            .named(Warning::InferredSymbol)
            .add_line(span, &format!("Host: {name}"))
        } else {
            Diagnostic::error(format!("unknown symbol `{name}`"))
                .help(format!("add it to `Host:`, or define it with `Where: {name} = …`"))
                .fix(Fix::add_line(span, &format!("Host: {name}")))
        };
        if let Some(alike) = self.fields.iter().find(|field| field.name.eq_ignore_ascii_case(name))
        {
            finding = finding
                .help(format!("letter case matters: this is not the param `{}`", alike.name));
        }
        if self.header.bindings.iter().any(|line| line.name == name) {
            finding = finding.help(format!(
                "for the buffer, write `len({name})`, or state what it holds after `Assumes:`"
            ));
        }
        self.findings.push(finding.label(span.clone(), ""));
        self.host.push(name.to_owned());
        None
    }
}
