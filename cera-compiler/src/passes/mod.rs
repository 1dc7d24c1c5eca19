//! Changes to the IR between the check and the back ends. A pass never sees text.

mod fold;
mod isolate;
mod lifted;
pub(crate) mod locate;
mod memory;
mod narrow;
mod print;
mod sanitize;
mod specialise;
mod tiles;
mod views;

use cera_contract::{Contract, Expr, MatrixUse, Steering, Views, Word};
use naga::Module;
use tracing::debug_span;

use self::print::Recording;
use self::sanitize::Instrumented;
pub(crate) use self::sanitize::Sites;
use crate::front::{Entry, Unit};
use crate::{Diagnostic, ir};

/// What every later stage starts from.
#[derive(Debug)]
pub(crate) struct Lowered {
    /// The IR that is analysed: the kernel's entry point alone, with the contract's access. Its
    /// spans are still those of the front end.
    pub module: Module,
    /// The same with its cooperative loads and stores bounded, if it has any. A proof or the
    /// sanitizer would find no fault in this one.
    pub bounded: Option<Module>,
    /// The kernel with its prints and asserts, if it has any. The two modules above have none.
    pub printing: Option<WithPrints>,
    lifted: lifted::Lifted,
}

/// A kernel whose prints and asserts are still in it.
#[derive(Debug)]
pub(crate) struct WithPrints {
    pub module: Module,
    bounded: Option<Module>,
    /// The kernel's, with any feature that only they need.
    pub contract: Contract,
}

impl Lowered {
    /// The IR with all that the source says, for the sanitizer and the interpreter.
    pub fn debugged(&self) -> &Module {
        self.printing.as_ref().map_or(&self.module, |printing| &printing.module)
    }

    /// The IR that runs, on every target.
    pub fn runnable(&self) -> &Module {
        self.bounded.as_ref().unwrap_or(&self.module)
    }
}

/// What a launch needs beside the plain module.
pub(crate) struct Forms {
    /// With the index of its added binding.
    pub folded: Option<(Module, u32)>,
    pub views: Views,
    /// With the words of the params that a pipeline may fix.
    pub specialisable: Option<(Module, Vec<Word>)>,
    pub steering: Steering,
    pub matrices: Vec<MatrixUse>,
    pub workgroup_memory: Expr,
    /// The kernel that records its prints and asserts, and the forms of that.
    pub printing: Option<Box<(Recording, Forms)>>,
}

/// Cuts `whole`, which is a reading of `unit`, down to one kernel.
pub(crate) fn lower(
    whole: &Module,
    unit: &Unit,
    entry: &Entry,
    contract: &Contract,
) -> Result<Lowered, Diagnostic> {
    let mut module =
        debug_span!("isolate").in_scope(|| isolate::isolate(whole, entry, contract))?;
    trace("isolate", Some(&module));
    debug_span!("narrow").in_scope(|| narrow::narrow(&mut module, contract));
    trace("narrow", Some(&module));
    debug_span!("mend tiles").in_scope(|| tiles::mend(&mut module))?;
    let mut printing = None;
    if let Some(module) = silence(&mut module, unit.spirv.is_some())? {
        let bounded = tiles::bound(&module, &unit.line_map)?;
        printing = Some(WithPrints { module, bounded, contract: contract.clone() });
    }
    let bounded = debug_span!("tiles").in_scope(|| tiles::bound(&module, &unit.line_map))?;
    trace("tiles", bounded.as_ref());
    Ok(Lowered { module, bounded, printing, lifted: Default::default() })
}

/// Takes the prints and asserts out of `module`. If it had any, the result is what it was.
fn silence(module: &mut Module, inputs_by_use: bool) -> Result<Option<Module>, Diagnostic> {
    if !ir::prints(module) {
        return Ok(None);
    }
    let silent = debug_span!("strip").in_scope(|| print::strip(module, inputs_by_use))?;
    trace("strip", Some(&silent));
    Ok(Some(std::mem::replace(module, silent)))
}

/// The kernel that records the prints and asserts of `printing`, and its forms. It is never specialised.
fn record(printing: &Module, contract: &Contract) -> Result<Box<(Recording, Forms)>, Diagnostic> {
    let recording = debug_span!("record").in_scope(|| print::record(printing, contract))?;
    trace("record", Some(&recording.module));
    let forms = general_forms(&recording.module, &recording.contract)?;
    Ok(Box::new((recording, forms)))
}

/// Every form in which a launch may run `lowered`.
pub(crate) fn forms(lowered: &Lowered, contract: &Contract) -> Result<Forms, Diagnostic> {
    let general = general_forms(lowered.runnable(), contract)?;
    let specialisable =
        debug_span!("specialise").in_scope(|| specialise::specialise(lowered.runnable(), contract));
    trace("specialise", specialisable.as_ref().map(|it| &it.0));
    let steering = debug_span!("steering").in_scope(|| lowered.steering(contract));
    let printing = (lowered.printing.as_ref())
        .map(|it| record(it.bounded.as_ref().unwrap_or(&it.module), &it.contract));
    let forms = Forms { specialisable, steering, printing: printing.transpose()?, ..general };
    Ok(with_in_place(forms, lowered, contract))
}

/// The kernel with the sanitizer's checks, and its forms. It is never specialised.
pub(crate) fn sanitize(
    lowered: &Lowered,
    contract: &Contract,
    sites: &mut Sites<'_>,
) -> Result<(Instrumented, Forms), Diagnostic> {
    let contract = lowered.printing.as_ref().map_or(contract, |printing| &printing.contract);
    let mut checked = debug_span!("instrument")
        .in_scope(|| sanitize::sanitize(lowered.debugged(), contract, sites))?;
    trace("instrument", Some(&checked.module));
    let printing = silence(&mut checked.module, false)?.map(|it| record(&it, &checked.contract));
    let forms = general_forms(&checked.module, &checked.contract)?;
    let forms = Forms { printing: printing.transpose()?, ..forms };
    Ok((checked, with_in_place(forms, lowered, contract)))
}

/// Notes what can run in place. Checks and prints add bindings of their own, and change none of that.
fn with_in_place(mut forms: Forms, lowered: &Lowered, contract: &Contract) -> Forms {
    let shown = debug_span!("in place").in_scope(|| lowered.in_place(contract, &forms.views));
    if let Some(printing) = &mut forms.printing {
        printing.1.views.in_place.clone_from(&shown);
    }
    forms.views.in_place = shown;
    forms
}

fn general_forms(module: &Module, contract: &Contract) -> Result<Forms, Diagnostic> {
    let folded = debug_span!("fold").in_scope(|| fold::fold(module, contract));
    trace("fold", folded.as_ref().map(|it| &it.0));
    let (folded, views) = folded.map(|(module, index, views)| ((module, index), views)).unzip();
    Ok(Forms {
        folded,
        views: views.unwrap_or_default(),
        specialisable: None,
        printing: None,
        steering: Steering::default(),
        matrices: tiles::uses(module)?,
        workgroup_memory: memory::workgroup_memory(module, contract),
    })
}

/// Prints what a pass made, if it applied, for `CERA_LOG=trace`.
fn trace(pass: &str, module: Option<&Module>) {
    use naga::back::wgsl::{WriterFlags, write_string};
    let text =
        |module| write_string(module, &ir::infer_types(module).ok()?, WriterFlags::empty()).ok();
    if let Some(module) = module {
        tracing::trace!(
            "after {pass}:\n{}",
            text(module).unwrap_or_else(|| format!("{module:#?}"))
        );
    }
}
