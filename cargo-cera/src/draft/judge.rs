//! Has an inferred header checked and proved, and changes it until nothing refutes it.
//!
//! A counterexample is answered, in this order, by a condition that inference held in reserve, by
//! `read-write` for `write`, by the prover's own suggestion, and by taking a shape back.

use cera_compiler::internal::front::Entry;
use cera_compiler::internal::naga::{Binding, BuiltIn};
use cera_compiler::internal::prove::{self, Counterexample, Finding, Report, Request, Suggestion};
use cera_compiler::internal::{CheckedKernel, Shader, check, driver};
use cera_compiler::{Diagnostic, Diagnostics, Severity};
use cera_contract::{Access, Contract, Expr, Op, Property};
use cera_infer::{Extent, Inferred, Setting};

use super::text;

/// The most headers that are tried for one inference.
const MOST_ROUNDS: usize = 8;
/// The prover's suggestions try all pairs of symbols. Among more than these that takes minutes.
const MOST_SYMBOLS: usize = 12;
/// The share of the prover's usual budget that a first look at a header gets.
const BUDGET: f64 = 0.1;
/// The most characters of the code that a note quotes.
const LONGEST_QUOTE: usize = 60;

/// A header that stands.
pub struct Settled {
    pub text: String,
    pub contract: Contract,
    pub warnings: Vec<Diagnostic>,
}

/// The header of one entry point.
pub fn settle(shader: &Shader, entry: &Entry, proves: bool) -> Result<Settled, Diagnostics> {
    let unit = shader.unit();
    let lines = check::binding_lines_of(unit, entry, &check::reflect(unit, entry)?);
    let lines = format!("{lines}//\n// Dispatch: by the caller\n");
    let (bare, _) = shader.kernel_under(entry, &lines)?;
    let reserved: Vec<String> = bare.constants().iter().map(|it| it.name.clone()).collect();
    let mut arguments = unit.module.entry_points[entry.index].function.arguments.iter();
    let group = arguments.find(|it| it.binding == Some(Binding::BuiltIn(BuiltIn::WorkGroupId)));
    let group_name = group.and_then(|it| it.name.as_deref());
    let infer = |guesses| {
        let setting = Setting { reserved: &reserved, group_name, guesses };
        driver::with_nest(&bare, |nest| cera_infer::infer(nest, bare.contract(), setting))
    };

    let judge = Judge { shader, entry, bare: &bare, proves };
    let bold = infer(true)?;
    judge.settle(bold.clone()).or_else(|errors| match infer(false)? {
        careful if careful.dispatch != bold.dispatch => judge.settle(careful).map_err(|_| errors),
        _ => Err(errors),
    })
}

struct Judge<'a> {
    shader: &'a Shader,
    entry: &'a Entry,
    /// The kernel under a header with no shapes and no dispatch.
    bare: &'a CheckedKernel,
    proves: bool,
}

impl Judge<'_> {
    fn settle(&self, mut inferred: Inferred) -> Result<Settled, Diagnostics> {
        for round in 1.. {
            let (notes, warnings): (Vec<_>, Vec<_>) = self.gaps(&inferred).into_iter().unzip();
            let text = text::header(
                self.shader.unit(),
                self.entry,
                self.bare.contract(),
                &inferred,
                &notes,
            );
            tracing::debug!(target: "cera_infer", "round {round} tries\n{text}");
            let (kernel, hazards) = self.shader.kernel_under(self.entry, &text)?;
            let report = self.try_to_refute(&kernel)?;
            let refuted: Vec<&Finding> = report
                .findings
                .iter()
                .filter(|it| it.counterexample.is_some() && !it.is_allowed)
                .collect();
            if refuted.is_empty() && hazards.is_empty() {
                return Ok(Settled { text, contract: kernel.contract().clone(), warnings });
            }
            refuted.iter().for_each(|it| tracing::debug!(target: "cera_infer", "{} refuted: {}", it.property, it.reason));
            if round < MOST_ROUNDS && self.mend(&mut inferred, &kernel, &refuted)? {
                continue;
            }
            let proofs = refuted.iter().map(|finding| prove::diagnostic(&kernel, &report, finding));
            let is_new = |it: &(Property, _)| refuted.iter().all(|other| other.property != it.0);
            let faults = proofs.chain(hazards.into_iter().filter(is_new).map(|it| it.1));
            let mut errors: Vec<Diagnostic> =
                faults.map(|it| Diagnostic { severity: Severity::Error, ..it }).collect();
            let last = errors.pop().expect("something stands in the way");
            errors.push(last.help(format!("no header was found that rules this out; the best was\n{}", text.trim_end())).help(
                "correct that header by hand, or mend the code, or end its line with `// cera: allow(PROPERTY) REASON`",
            ));
            return Err(errors.into_iter().collect());
        }
        unreachable!("the last round returns")
    }

    /// Proving races and coverage can take minutes, but their counterexamples come from a search that
    /// needs no solver. That search only starts once the indices are proved.
    fn try_to_refute(&self, kernel: &CheckedKernel) -> Result<Report, Diagnostic> {
        let report = self.prove(kernel, &Request { budget: Some(BUDGET), ..Request::default() })?;
        let is_cut_short = |it: &Finding| {
            [Property::Bounds, Property::Division, Property::Termination].contains(&it.property)
                && it.reason == prove::SPENT
        };
        if report.counterexample().is_none() && report.findings.iter().any(is_cut_short) {
            return self.prove(kernel, &Request::default());
        }
        Ok(report)
    }

    fn prove(&self, kernel: &CheckedKernel, request: &Request) -> Result<Report, Diagnostic> {
        if !self.proves {
            return Ok(Report::default());
        }
        prove::prove(kernel, request)
            .map_err(|it| it.help("`--no-prove` drafts without the solver"))
    }

    /// Changes `inferred` so that some of the counterexamples no longer apply, if it can.
    fn mend(
        &self,
        inferred: &mut Inferred,
        kernel: &CheckedKernel,
        refuted: &[&Finding],
    ) -> Result<bool, Diagnostic> {
        let examples =
            || refuted.iter().filter_map(|it| Some((it.property, it.counterexample.as_ref()?)));
        let mut is_changed = false;
        for (property, example) in examples() {
            is_changed |= add_remedies(inferred, property, example);
        }
        if is_changed {
            return Ok(true);
        }
        for (_, example) in examples().filter(|it| it.0 == Property::Coverage) {
            if let Some(line) = self.binding_of(example).map(|place| &mut inferred.bindings[place])
                && line.access == Access::Write
                && example.invocation.is_none()
            {
                (line.access, is_changed) = (Access::ReadWrite, true);
            }
        }
        if is_changed {
            return Ok(true);
        }
        let properties: Vec<Property> = refuted.iter().map(|it| it.property).collect();
        // A kernel that is too small to race, or to be cut short, is of no use.
        let may_cap = properties.contains(&Property::Bounds);
        let is_cap =
            |it: &Expr| matches!(it, Expr::Binary(Op::Le, _, most) if most.constant().is_some());
        let request =
            Request { properties, suggest: true, budget: Some(3.0 * BUDGET), ..Request::default() };
        if examples().next().is_some_and(|it| it.1.values.len() <= MOST_SYMBOLS)
            && let Some(Suggestion::Requires(condition)) = self.prove(kernel, &request)?.suggestion
            && (may_cap || !is_cap(&condition))
        {
            inferred.requires.push(condition);
            return Ok(true);
        }
        for finding in refuted.iter().filter(|it| it.property == Property::Bounds) {
            let place = kernel.locate(finding.span);
            for line in &mut inferred.bindings {
                let fault = line.uses.iter().find(|&&span| self.bare.locate(span) == place);
                if let (Some(&span), Extent::Shape(_)) = (fault, &line.extent) {
                    (line.extent, is_changed) = (Extent::Unbounded(span), true);
                }
            }
        }
        Ok(is_changed)
    }

    /// The place among the bindings of the one whose element a counterexample names.
    fn binding_of(&self, example: &Counterexample) -> Option<usize> {
        let name = example.element.as_ref()?.split(['[', '.']).next()?;
        self.bare.contract().binding(name).map(|it| it.0)
    }

    /// What the author has to finish, as a note for the header and as a warning.
    fn gaps(&self, inferred: &Inferred) -> Vec<(String, Diagnostic)> {
        let mut gaps = Vec::new();
        for (binding, line) in self.bare.contract().bindings.iter().zip(&inferred.bindings) {
            let (Extent::Unbounded(span), name) = (&line.extent, &binding.name) else { continue };
            let place = self.bare.locate(*span);
            let code =
                place.as_ref().map(|it| it.text().split_whitespace().collect::<Vec<_>>().join(" "));
            let mut code = code.unwrap_or_default().replace('`', "'");
            if let Some((end, _)) = code.char_indices().nth(LONGEST_QUOTE) {
                code.replace_range(end.., "…");
            }
            let note = format!("give {name} its shape, as no bound was found for `{code}`");
            let warning = Diagnostic::warning(format!("the shape of `{name}` is left to you"));
            gaps.push((note, warning.label(place, "no bound was found for this index")));
        }
        for name in &inferred.guessed {
            let note = format!(
                "confirm that the workgroups follow `{name}`, which only its name suggests"
            );
            let warning = Diagnostic::warning(format!(
                "the code does not fix the dispatch, and `{name}` is a guess from its name"
            ));
            gaps.push((note, warning.label(self.entry.span.clone(), "")));
        }
        gaps
    }
}

/// Requires each group of conditions for `property` that `example` breaks.
fn add_remedies(inferred: &mut Inferred, property: Property, example: &Counterexample) -> bool {
    let Inferred { remedies, requires, definitions, .. } = inferred;
    let value = |condition: &Expr| {
        let whole = definitions.iter().rev().fold(condition.clone(), |so_far, it| {
            so_far.substitute(&|leaf| (*leaf == Expr::symbol(&it.name)).then(|| it.value.clone()))
        });
        let known = |leaf: &Expr| example.values.iter().find(|it| *leaf == Expr::symbol(&it.0));
        whole.substitute(&|leaf| known(leaf).map(|it| Expr::Int(it.1))).constant()
    };
    let is_broken = |it: &mut (Property, Vec<Expr>)| {
        it.0 == property && it.1.iter().any(|condition| value(condition) == Some(0))
    };
    let before = requires.len();
    for condition in remedies.extract_if(.., is_broken).flat_map(|it| it.1) {
        requires.extend((!requires.contains(&condition)).then_some(condition));
    }
    requires.len() > before
}
