//! `Requires:` and `Assumes:`: which conditions concern an entry point, and what they are about.

use cera_contract::{Access, Assumption, Binding, Contract, Expr, Scalar, Type};

use super::symbols::{self, Symbols};
use super::{Checker, Element};
use crate::Diagnostic;
use crate::header::{Assumed, BufferDoubt, Stated};
use crate::source::Span;

impl Checker<'_> {
    /// The conditions on a launch that concern this entry point.
    pub(super) fn requires(
        &mut self,
        bindings: &[Binding],
        symbols: &mut Symbols<'_>,
    ) -> Vec<Expr> {
        let mut requires = Vec::new();
        // Those in other comments count only if they are about this kernel's symbols.
        let possible = self.header.possible_requires.iter();
        let possible: Vec<_> =
            possible.filter(|it| is_of_symbols(&it.value, None, bindings, symbols)).collect();
        for condition in self.header.requires.iter().chain(possible) {
            if self.has_lengths(condition, bindings) {
                let resolved = symbols.resolve_requirement(&condition.value, &condition.span);
                if symbols.constant(&resolved) == Some(0) {
                    self.report(never_true(&resolved, &condition.span));
                }
                requires.push(resolved);
            }
        }
        requires
    }

    /// Checks the `len(…)` terms of the `stated` definitions. One of another entry point's buffer
    /// does no harm while nothing here uses it.
    pub(super) fn defined_lengths<'s>(
        &mut self,
        stated: impl Iterator<Item = &'s Stated<(String, Expr)>>,
        contract: &Contract,
    ) {
        for Stated { value: (name, value), span } in stated {
            let (before, value) = (self.findings.len(), value.clone());
            let applies =
                self.has_lengths(&Stated { value, span: span.clone() }, &contract.bindings);
            let is_used = contract.locate(name).is_some()
                || contract.expressions().flat_map(Expr::symbols).any(|used| used == name);
            if !applies && is_used && self.findings.len() == before && !self.header.is_unreadable {
                let entry = &contract.entry;
                let message =
                    format!("`{name}` is the length of a buffer that `{entry}` does not use");
                let help = "move the definition to the comment above the entry points that use it";
                self.report(Diagnostic::error(message).label(span.clone(), "").help(help));
            }
        }
    }

    /// What this entry point takes for granted of its buffers, and where the header says so.
    pub(super) fn assumes(
        &mut self,
        bindings: &[Binding],
        symbols: &mut Symbols<'_>,
    ) -> Vec<(Assumption, Span)> {
        if self.header.is_unreadable {
            return Vec::new();
        }
        for BufferDoubt { names, doubt } in &self.header.buffer_doubts {
            let is_buffer = |name: &String| {
                let binding = bindings.iter().find(|binding| binding.name == *name);
                binding.and_then(integer).is_some() && !symbols.is_known(name)
            };
            if names.iter().any(is_buffer) && symbols.confirm(doubt) {
                self.report(doubt.finding.clone());
            }
        }
        let mut assumes: Vec<(Assumption, Span)> = Vec::new();
        for Assumed { condition, is_sure } in &self.header.assumes {
            let (binding, scalar) = match self.subject_of(condition, bindings, symbols) {
                Ok(Some(subject)) => subject,
                Err(error) if *is_sure => {
                    self.report(error);
                    continue;
                }
                _ => continue,
            };
            let (buffer, span) = (binding.name.clone(), condition.span.clone());
            let counts =
                *is_sure || is_of_symbols(&condition.value, Some(&buffer), bindings, symbols);
            if !counts || !self.has_lengths(condition, bindings) {
                continue;
            }
            let condition = symbols.resolve_assumption(&condition.value, &buffer, &span);
            let assumption = Assumption { buffer, condition };
            if assumes.iter().any(|(earlier, _)| *earlier == assumption) {
                continue;
            }
            // From an assumption that nothing meets, anything could be proved.
            let earlier = assumes.iter().map(|(earlier, _)| earlier);
            let all = earlier.filter(|it| it.buffer == assumption.buffer).chain([&assumption]);
            if admit_nothing(&all.collect::<Vec<_>>(), scalar, symbols) {
                let message =
                    format!("no `{scalar}` meets all that is assumed of `{}`", binding.name);
                let help = "change the condition, or the constants in it";
                self.report(Diagnostic::error(message).label(span, "").help(help));
                continue;
            }
            assumes.push((assumption, span));
        }
        assumes
    }

    /// The buffer that an assumption is about, and the type of its integers. There is none if it is
    /// another entry point's, or if the condition is one on the launch.
    fn subject_of<'b>(
        &self,
        Stated { value, span }: &Stated<Expr>,
        bindings: &'b [Binding],
        symbols: &Symbols<'_>,
    ) -> Result<Option<(&'b Binding, Scalar)>, Diagnostic> {
        let binding = |name: &str| bindings.iter().find(|binding| binding.name == name);
        let error = |name: &str, message: String| {
            Diagnostic::error(message).label(symbols::narrow(span, name), "")
        };
        let mut named: Vec<&Binding> = Vec::new();
        for symbol in value.symbols().filter(|symbol| !symbols.is_known(symbol)) {
            let root = symbol.split('.').next().unwrap_or(symbol);
            match binding(root) {
                Some(_) if root != symbol => {
                    let message = format!("an assumption cannot name a part of `{root}`");
                    let help = format!("`{root}` alone stands for each integer in that buffer");
                    return Err(error(symbol, message).help(help));
                }
                Some(found) if !named.contains(&found) => named.push(found),
                None if self.is_foreign(root) => return Ok(None),
                _ => {}
            }
        }
        let found = match named[..] {
            [only] => only,
            [] if is_of_symbols(value, None, bindings, symbols) => {
                let both = value.symbols().find(|name| binding(name).and_then(integer).is_some());
                let Some(name) = both else { return Ok(None) };
                return Err(error(name, format!("`{name}` names both a buffer and a symbol"))
                    .help("rename the buffer in the header, or for the symbol use `Requires:`"));
            }
            [] => {
                let buffers = bindings.iter().filter(|it| integer(it).is_some());
                let buffers = names(buffers.filter(|it| it.access != Access::Write));
                let finding = Diagnostic::error(format!("`{value}` names no buffer"));
                return Err(finding
                    .label(span.clone(), "")
                    .help(match buffers.is_empty() {
                        true => "this kernel reads no buffer of integers".to_owned(),
                        false => format!("the buffers of integers that it reads are {buffers}"),
                    })
                    .help(format!("for a condition on the launch, write `Requires: {value}`")));
            }
            [first, second, ..] => {
                let (first, second) = (&first.name, &second.name);
                let message = format!("an assumption names both `{first}` and `{second}`");
                return Err(error(second, message).help(
                    "each condition is about the elements of one buffer; for a length, write `len(…)`",
                ));
            }
        };
        let name = &found.name;
        let line = self.header.binding((found.group, found.index));
        let stated = line.and_then(|line| line.ty.as_ref());
        let is_packed = stated.is_some_and(|ty| matches!(ty.elements[0], Element::Packed(_)));
        let what = match (found.buffer(), integer(found)) {
            (None, _) => "is no buffer".to_owned(),
            (Some(layout), _) if layout.head.is_some() => "has fields before its array".to_owned(),
            (Some(layout), None) => format!("holds `{}`", layout.element),
            (_, Some(scalar)) if is_packed || scalar.size() == 1 => {
                "holds packed values".to_owned()
            }
            _ if found.access == Access::Write => {
                let message = format!("`{name}` is only written, so nothing can be assumed of it");
                return Err(error(name, message)
                    .label(line.map(|line| line.span.clone()), "")
                    .help("an assumption is about what a buffer holds when the launch starts"));
            }
            (_, Some(scalar)) => return Ok(Some((found, scalar))),
        };
        let message = format!("an assumption is about a buffer of integers, but `{name}` {what}");
        Err(error(name, message)
            .label(line.map(|line| line.span.clone()), "")
            .help("for a remark to the reader, leave out the colon"))
    }

    /// Whether the header lists `name`, which this entry point does not bind.
    fn is_foreign(&self, name: &str) -> bool {
        name != "params" && self.header.bindings.iter().any(|line| line.name == name)
    }

    /// Whether each `len(…)` is of one of `bindings`. It is an error if one is of no buffer at all.
    fn has_lengths(&mut self, condition: &Stated<Expr>, bindings: &[Binding]) -> bool {
        let mut applies = true;
        for leaf in condition.value.leaves() {
            let Expr::Len(name) = leaf else { continue };
            match bindings.iter().find(|binding| binding.name == *name) {
                Some(binding) if binding.buffer().is_some() => continue,
                None if self.is_foreign(name) => {}
                _ if self.header.is_unreadable => {}
                _ => {
                    let buffers = names(bindings.iter().filter(|it| it.buffer().is_some()));
                    let finding = Diagnostic::error(format!("there is no buffer `{name}`"))
                        .label(symbols::narrow(&condition.span, name), "");
                    self.report(finding.help(format!("the buffers are {buffers}")));
                }
            }
            applies = false;
        }
        applies
    }
}

fn names<'a>(bindings: impl Iterator<Item = &'a Binding>) -> String {
    bindings.map(|binding| format!("`{}`", binding.name)).collect::<Vec<_>>().join(", ")
}

fn never_true(condition: &Expr, span: &Span) -> Diagnostic {
    Diagnostic::error(format!("`{condition}` is never true"))
        .label(span.clone(), "")
        .help("no launch could meet it: change the condition, or the constants in it")
}

/// Whether all that `condition` names is the kernel's own, or is `buffer`.
fn is_of_symbols(
    condition: &Expr,
    buffer: Option<&str>,
    bindings: &[Binding],
    symbols: &Symbols<'_>,
) -> bool {
    condition.leaves().all(|leaf| match leaf {
        Expr::Symbol(name) => buffer == Some(name) || symbols.is_integer(name),
        Expr::Len(name) => bindings.iter().any(|binding| binding.name == *name),
        _ => true,
    })
}

/// The type of a buffer's integers, if its elements are integers or vectors of them.
fn integer(binding: &Binding) -> Option<Scalar> {
    let (Type::Scalar(scalar) | Type::Vector { scalar, .. }) = binding.buffer()?.element else {
        return None;
    };
    scalar.integer_range().map(|_| scalar)
}

/// Whether no `scalar` meets those of one buffer's assumptions that only compare it with constants.
/// Their truth changes only at one of these constants, so it is enough to try those.
fn admit_nothing(assumptions: &[&Assumption], scalar: Scalar, symbols: &Symbols<'_>) -> bool {
    let Some(range) = scalar.integer_range() else { return false };
    let (mut tried, mut plain) = (vec![*range.start()], Vec::new());
    for &Assumption { buffer, condition } in assumptions {
        let is_element = move |side: &Expr| matches!(side, Expr::Symbol(name) if name == buffer);
        let sides = condition.parts().flat_map(|part| match part {
            Expr::Binary(op, left, right) if op.is_comparison() => vec![&**left, &**right],
            _ => Vec::new(),
        });
        let bounds = sides.filter(|side| !is_element(side)).map(|side| symbols.constant(side));
        if let Some(bounds) = bounds.collect::<Option<Vec<_>>>() {
            tried.extend(bounds.into_iter().flat_map(|bound| [bound, bound.saturating_add(1)]));
            plain.push((condition, is_element));
        }
    }
    !tried.into_iter().filter(|value| range.contains(value)).any(|value| {
        plain.iter().all(|(condition, is_element)| {
            let at = condition.substitute(&|leaf| is_element(leaf).then_some(Expr::Int(value)));
            symbols.constant(&at) != Some(0)
        })
    })
}
