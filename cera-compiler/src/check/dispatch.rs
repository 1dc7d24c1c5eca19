//! The workgroup size and count, against the header's dispatch.

use cera_contract::{Expr, Op};

use super::symbols::{Symbols, narrow};
use super::{Checker, constants, flow};
use crate::header::{Dispatch, Grid, Size};
use crate::{Diagnostic, Fix, Warning};

/// The most workgroups along one axis on every device.
pub(crate) const AXIS_LIMIT: u32 = 65535;

impl Checker<'_> {
    pub(super) fn workgroup_size(&mut self, symbols: &mut Symbols<'_>) -> [Expr; 3] {
        let (module, entry) = (self.code.module, self.code.entry);
        let point = &module.entry_points[entry.index];
        let span = entry
            .workgroup_size
            .clone()
            .or(entry.span.clone())
            .unwrap_or_else(|| self.code.unit.file.span(0..0));
        std::array::from_fn(|axis| {
            match point.workgroup_size_overrides.and_then(|sizes| sizes[axis]) {
                None => point.workgroup_size[axis].into(),
                Some(size) => match constants::expr(module, size) {
                    Some(size) => symbols.resolve(&size, &span),
                    None => {
                        let finding =
                            Diagnostic::error("the host cannot compute this workgroup size")
                                .label(span.clone(), "");
                        self.refuse(finding.help("derive it from overrides with `+`, `-`, `*`, `/`, `%`, `min` and `max` only"));
                        Expr::Int(1)
                    }
                },
            }
        })
    }

    /// The workgroup count. What the header assumes of an overridable size is added to `requires`.
    pub(super) fn dispatch(
        &mut self,
        size: &[Expr; 3],
        symbols: &mut Symbols<'_>,
        requires: &mut Vec<Expr>,
    ) -> Option<[Expr; 3]> {
        let Some(dispatch) = &self.header.dispatch else {
            if !self.header.is_empty()
                && !self.header.dispatch_is_unreadable
                && !self.header.is_unreadable
            {
                let (example, other) =
                    (super::draft::example_dispatch(size), "Dispatch: by the caller");
                let help = format!("add a line such as `{example}`, or `{other}`");
                let with_line = |line| self.header.with_line(&self.code.unit.file, line);
                let finding = Diagnostic::warning(
                    "the header has no dispatch, so the caller gives the workgroup count",
                )
                .named(Warning::NoDispatch)
                .fix(with_line(&example))
                .fix(with_line(other));
                self.report(finding.label(self.code.entry.span.clone(), "").help(help));
            }
            return None;
        };
        let ids = flow::of_grid(self.code);
        let (axes, last_factor) = self.axes(dispatch, size, ids.contains_key(&1), symbols)?;
        for stated in dispatch.sizes.iter().chain(&last_factor) {
            self.check_size(stated, size, symbols, requires);
        }
        let mut axes: Vec<Expr> =
            axes.iter().map(|axis| symbols.resolve(axis, &dispatch.span)).collect();
        while axes.len() > 1 && axes.last() == Some(&Expr::Int(1)) {
            axes.pop();
        }
        if dispatch.one_thread_each {
            self.check_divisors(dispatch, &axes, size, symbols, requires);
        }
        if let ([count], true) = (&axes[..], dispatch.folded) {
            axes = [Op::Min, Op::CeilDiv]
                .map(|op| Expr::binary(op, count.clone(), AXIS_LIMIT.into()))
                .into();
        }
        let axes = std::array::from_fn(|axis| axes.get(axis).cloned().unwrap_or(Expr::Int(1)));
        self.check_axes(dispatch, &axes, size, &ids, symbols);
        Some(axes)
    }

    /// Warns of each axis whose id the code reads, though that is always 0.
    fn check_axes(
        &mut self,
        dispatch: &Dispatch,
        counts: &[Expr; 3],
        size: &[Expr; 3],
        ids: &flow::Uses,
        symbols: &Symbols<'_>,
    ) {
        for (&axis, used) in ids {
            let (axis, name) = (axis as usize, ["x", "y", "z"][axis as usize]);
            if [&counts[axis], &size[axis]].iter().all(|it| symbols.constant(it) == Some(1)) {
                let message = format!(
                    "the code reads its id along {name}, where the dispatch has one invocation"
                );
                self.report(
                    Diagnostic::warning(message)
                        .named(Warning::FlatAxis)
                        .label(dispatch.span.clone(), "")
                        .label(self.code.locate(used.first), "read here")
                        .help("give each axis its count, as in `Dispatch: (x, y, z) workgroups`, or add `folded to 2-D` if the code folds one count"),
                );
            }
        }
    }

    /// Settles what the spelling leaves open: the count for each axis, and a size among them.
    fn axes(
        &mut self,
        dispatch: &Dispatch,
        size: &[Expr; 3],
        reads_y: bool,
        symbols: &Symbols<'_>,
    ) -> Option<(Vec<Expr>, Option<Size>)> {
        let mut stated_size = None;
        let is_grid =
            |factors: &[Expr]| (2..=3).contains(&factors.len()) && !dispatch.folded && reads_y;
        let factors = match &dispatch.grid {
            Grid::Caller => return None,
            Grid::Axes(axes) => return Some((axes.clone(), stated_size)),
            Grid::Threads(threads) | Grid::ThreadsTimes(threads) => {
                let product = [Expr::product(threads.iter().cloned())];
                let is_axes = matches!(dispatch.grid, Grid::Threads(_)) || is_grid(threads);
                let threads = if is_axes { &threads[..] } else { &product };
                let groups = threads.iter().zip(size).map(|(threads, size)| {
                    Expr::binary(Op::CeilDiv, threads.clone(), size.clone())
                });
                return Some((groups.collect(), stated_size));
            }
            Grid::Times(factors) => &factors[..],
            Grid::Bare(factors) => match factors.split_last()? {
                (Expr::Symbol(name), [])
                    if !symbols.is_known(name)
                        && name.len() > 1
                        && !self.header.in_shapes(name) =>
                {
                    let finding = Diagnostic::error(format!(
                        "expected the number of workgroups, found `{name}`"
                    ))
                    .label(dispatch.span.clone(), "")
                    .fix(Fix::replace(&dispatch.span, format!("{name} workgroups")))
                    .fix(Fix::replace(&dispatch.statement, "by the caller"));
                    self.report(finding.help(format!("write `Dispatch: {name} workgroups` if that is their number, or `Dispatch: by the caller`")));
                    return None;
                }
                (last, [_, ..])
                    if dispatch.sizes.is_empty()
                        && is_size(last, size, symbols, || is_grid(factors)) =>
                {
                    let (extents, span) = (vec![last.clone()], dispatch.span.clone());
                    stated_size = Some(Size { extents, could_count: false, span });
                    &factors[..factors.len() - 1]
                }
                _ => factors,
            },
        };
        Some((
            if is_grid(factors) { factors.to_vec() } else { vec![Expr::product(factors.to_vec())] },
            stated_size,
        ))
    }

    fn check_size(
        &mut self,
        Size { extents: stated, could_count, span }: &Size,
        size: &[Expr; 3],
        symbols: &mut Symbols<'_>,
        requires: &mut Vec<Expr>,
    ) {
        let actual = if stated.len() == 1 { vec![total(size)] } else { size.to_vec() };
        let (mut agrees, is_open) = (true, *could_count || stated.len() > 1);
        for (stated, actual) in stated.iter().chain(std::iter::repeat(&Expr::Int(1))).zip(&actual) {
            let is_known = stated.symbols().all(|name| symbols.is_known(name));
            let is_fixed = |symbols: &mut Symbols<'_>| {
                let value = symbols.resolve(stated, span);
                value == *actual || symbols.default_value(&value).is_some()
            };
            match stated {
                _ if if is_known { is_open && !is_fixed(symbols) } else { *could_count } => {
                    let size = super::draft::size_text(size);
                    return self.report(
                        Diagnostic::error(format!("`{stated}` may be a count of workgroups or their size"))
                            .label(span.clone(), "")
                            .help(format!("write `Dispatch: (x, y, z) workgroups of {size}`, with a count for each axis")),
                    );
                }
                Expr::Symbol(name) if !symbols.is_known(name) => {
                    let finding = Diagnostic::warning(format!(
                        "the header does not define `{name}`, so it is taken to be the workgroup size"
                    ))
                    .named(Warning::InferredSymbol);
                    self.report(
                        finding
                            .label(narrow(span, name), "")
                            .add_line(span, &format!("Where: {name} = {actual}")),
                    );
                    symbols.define(name, actual.clone());
                }
                _ => agrees &= equate(&symbols.resolve(stated, span), actual, symbols, requires),
            }
        }
        if !agrees {
            let (stated, actual) = (
                stated.iter().map(Expr::to_string).collect::<Vec<_>>().join(" × "),
                super::draft::size_text(size),
            );
            let is_numbers = !span.text().contains(|c: char| c.is_alphabetic() && c != 'x');
            self.report(
                Diagnostic::error(format!(
                    "the header says workgroups of {stated}, but the code's have {actual} threads"
                ))
                .label(span.clone(), "")
                .label(self.code.entry.workgroup_size.clone(), "set here")
                .help(format!("write `workgroups of {actual}`, and check the count's divisor"))
                .fix(is_numbers.then(|| Fix::replace(span, actual))),
            );
        }
    }

    /// With one thread for each element, `ceil(n / d)` covers them exactly if `d` is the size.
    fn check_divisors(
        &mut self,
        dispatch: &Dispatch,
        axes: &[Expr],
        size: &[Expr; 3],
        symbols: &Symbols<'_>,
        requires: &mut Vec<Expr>,
    ) {
        for (count, extent) in axes.iter().zip(size) {
            let Expr::Binary(Op::CeilDiv, elements, divisor) = count else { continue };
            let is_total = axes.len() == 1
                && symbols.default_value(divisor) == symbols.default_value(&total(size));
            if !equate(
                divisor,
                &if is_total { total(size) } else { extent.clone() },
                symbols,
                requires,
            ) {
                let meant = Expr::binary(Op::CeilDiv, (**elements).clone(), extent.clone());
                self.report(
                    Diagnostic::error(format!("the header says one thread for each element, but divides by {divisor} where a workgroup has {extent}"))
                        .label(dispatch.span.clone(), "")
                        .label(self.code.entry.workgroup_size.clone(), "set here")
                        .help(format!("write `{meant}`")),
                );
            }
        }
    }
}

/// Whether the last factor of `ceil(n / 4) × 32` is the workgroup size.
fn is_size(
    last: &Expr,
    size: &[Expr; 3],
    symbols: &Symbols<'_>,
    is_grid: impl FnOnce() -> bool,
) -> bool {
    match last.constant() {
        Some(value) => symbols.default_value(&total(size)) == Some(value) || !is_grid(),
        None => {
            *last == total(size)
                || matches!(last, Expr::Symbol(name) if symbols.constant_named(name).is_some_and(|value| Some(value) == symbols.default_value(&total(size))))
        }
    }
}

fn total(size: &[Expr; 3]) -> Expr {
    let total = Expr::product(size.iter().filter(|extent| **extent != Expr::Int(1)).cloned());
    total.constant().map_or(total, Expr::Int)
}

/// Whether two values can be equal. If that depends on the launch, it becomes a requirement.
fn equate(stated: &Expr, actual: &Expr, symbols: &Symbols<'_>, requires: &mut Vec<Expr>) -> bool {
    if let Some((stated, actual)) = symbols.default_value(stated).zip(symbols.default_value(actual))
        && stated != actual
    {
        return false;
    }
    let condition = Expr::binary(Op::Eq, actual.clone(), stated.clone());
    if stated != actual && symbols.constant(&condition).is_none() && !requires.contains(&condition)
    {
        requires.push(condition);
    }
    true
}
