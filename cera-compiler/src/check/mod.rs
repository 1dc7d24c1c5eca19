//! Checks the header against the code, and makes the contract.
//!
//! `code`, `flow`, `layout`, `constants`, `features` and `locals` only learn facts of the code. The
//! other modules each compare one part of the header with those facts.

mod bindings;
mod buffer;
mod code;
mod conditions;
mod constants;
mod dispatch;
mod draft;
mod features;
mod flow;
mod layout;
mod locals;
mod params;
mod shape;
mod symbols;
mod uniforms;
mod words;

use cera_contract::{Binding, Contract};
use code::Code;
pub(crate) use dispatch::AXIS_LIMIT;
pub use draft::{binding_lines_of, print, reflect, size_text};
pub(crate) use features::features_of;
use locals::Locals;
pub use symbols::Constant;
use symbols::Symbols;

use crate::allowance::Allowance;
use crate::front::{Entry, Unit};
use crate::header::{Allowed, Dispatch, Doubt, Element, Header};
use crate::source::Span;
use crate::stack::guarded;
use crate::{Diagnostic, Diagnostics, Warning};

/// The most findings that are reported for one entry point.
const MAX_FINDINGS: usize = 512;

/// What checking one entry point found.
#[derive(Debug, Default)]
pub struct CheckResult {
    /// The contract as understood, also when the code disagrees with it. It is absent only when
    /// the header cannot be read, and then there is an error.
    pub contract: Option<Contract>,
    /// The header's lines that are no directives.
    pub prose: String,
    /// The code's constants.
    pub constants: Vec<Constant>,
    /// The place of each of the contract's assumptions.
    pub assumption_spans: Vec<Span>,
    /// The places of the header's directives.
    pub directives: Vec<Span>,
    /// The properties that the shader's `cera: allow` comments excuse.
    pub allowances: Vec<Allowance>,
    /// All findings.
    pub diagnostics: Diagnostics,
    /// The warnings that the shader silences.
    pub(crate) silenced: Allowed,
    /// The header's dispatch.
    pub(crate) dispatch: Option<Dispatch>,
}

/// Checks one entry point of `unit` against its header.
pub fn check(unit: &Unit, entry: &Entry) -> CheckResult {
    check_under(unit, entry, || Header::read(unit, entry))
}

/// The same against any header.
pub(crate) fn check_under(
    unit: &Unit,
    entry: &Entry,
    header: impl Fn() -> Header + Sync,
) -> CheckResult {
    let check = || Ok(check_header(unit, entry, &header()));
    guarded(&unit.file, check)
        .unwrap_or_else(|diagnostics| CheckResult { diagnostics, ..CheckResult::default() })
}

fn check_header(unit: &Unit, entry: &Entry, header: &Header) -> CheckResult {
    let code = Code::new(unit, entry);
    let mut checker = Checker {
        code: &code,
        header,
        findings: [&header.errors[..], &unit.warnings].concat(),
        has_contract: !header.is_unreadable,
        constants: Vec::new(),
    };
    let (contract, assumption_spans) = checker.contract();
    let mut findings = checker.findings;
    let mut allowed = Allowed::read(unit);
    findings.retain(|finding| !allowed.covers(finding));
    findings.append(&mut allowed.errors);
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    findings.truncate(MAX_FINDINGS);
    CheckResult {
        contract: checker.has_contract.then_some(contract),
        prose: header.prose.clone(),
        constants: checker.constants,
        assumption_spans,
        directives: header.places().cloned().collect(),
        allowances: std::mem::take(&mut allowed.properties),
        silenced: allowed,
        dispatch: header.dispatch.clone(),
        diagnostics: findings.into_iter().collect(),
    }
}

/// One entry point's code and header, and what has been found so far.
struct Checker<'a> {
    code: &'a Code<'a>,
    header: &'a Header,
    findings: Vec<Diagnostic>,
    has_contract: bool,
    constants: Vec<Constant>,
}

impl Checker<'_> {
    fn report(&mut self, finding: Diagnostic) {
        self.findings.push(finding);
    }

    /// Reports an error that leaves no contract to speak of.
    fn refuse(&mut self, error: Diagnostic) {
        self.has_contract = false;
        self.report(error);
    }

    /// Reports the first of `doubts` that is made of symbols, and says whether there is one.
    fn settle(&mut self, doubts: &[Doubt], symbols: &Symbols<'_>) -> bool {
        let found = doubts.iter().find(|doubt| symbols.confirm(doubt));
        self.findings.extend(found.map(|doubt| doubt.finding.clone()));
        found.is_some()
    }

    /// The contract, and the place of each of its assumptions.
    fn contract(&mut self) -> (Contract, Vec<Span>) {
        let (code, header) = (self.code, self.header);
        let mut uniforms = uniforms::named(code, header);
        let source = params::choose(code, header);
        let locals = Locals::new(
            code,
            source.as_ref().map(|source| (source.name.as_str(), &source.contents)),
        );
        let mut params = source.as_ref().map(|it| self.params(it, &locals)).unwrap_or_default();
        let source = source.map(|source| source.global);
        uniforms.retain(|uniform| Some(uniform.global) != source && !uniform.is_hidden_by(&params));
        self.add_uniforms(&uniforms, &mut params);
        let mut symbols = Symbols::new(code, header, &locals, &params);
        let workgroup_size = self.workgroup_size(&mut symbols);
        let mut implied = Vec::new();
        let dispatch = self.dispatch(&workgroup_size, &mut symbols, &mut implied);
        symbols.define_stated(&params);
        let mut bindings = self.bindings(source, &mut symbols);
        bindings
            .retain(|binding| uniforms.iter().all(|it| it.slot != (binding.group, binding.index)));
        let mut requires = self.requires(&bindings, &mut symbols);
        let (assumes, assumption_spans) = self.assumes(&bindings, &mut symbols).into_iter().unzip();
        header.doubts.chunks(1).for_each(|doubt| _ = self.settle(doubt, &symbols));
        implied.retain(|condition| !requires.contains(condition));
        requires.append(&mut implied);

        if header.is_empty() && header.errors.is_empty() {
            let is_sized = |binding: &Binding| {
                binding.buffer().is_some_and(|it| it.code_stride.is_some() && it.shape.is_some())
            };
            let lengths = match bindings.iter().any(is_sized) {
                true => "only lengths that its comments give are checked,",
                false => "lengths are not checked",
            };
            let finding = Diagnostic::warning(format!(
                "`{}` has no header, so {lengths} and the caller gives the workgroup count",
                code.entry.name
            ))
            .named(Warning::NoHeader);
            self.report(
                finding
                    .label(code.entry.span.clone(), "")
                    .help("`cargo cera draft` prints a header to start from"),
            );
        }
        // What follows from a header that cannot be read would only hide the cause.
        if self.has_contract {
            self.findings.append(&mut symbols.findings);
        }
        self.constants = symbols.constants();
        let stem = code.unit.file.path().file_stem().filter(|_| code.entry.name == "main");
        let contract = Contract {
            name: stem.map_or(code.entry.name.clone(), |stem| stem.to_string_lossy().into_owned()),
            entry: code.entry.name.clone(),
            workgroup_size,
            bindings,
            overrides: symbols.settable(),
            host: symbols.host,
            definitions: symbols.definitions,
            params: params.params,
            requires,
            assumes,
            dispatch,
            features: features::needed(code),
        };
        self.defined_lengths(params.definitions.iter().chain(&header.definitions), &contract);
        if contract.dispatch.is_none()
            && contract
                .arguments()
                .iter()
                .filter(|argument| argument.field.name == "workgroups")
                .count()
                > 1
        {
            let finding =
                Diagnostic::error("`workgroups` names both a param and the workgroup count")
                    .label(code.entry.span.clone(), "");
            self.report(
                finding.help(
                    "rename the param, or add a line such as `Dispatch: workgroups workgroups`",
                ),
            );
        }
        (contract, assumption_spans)
    }
}
