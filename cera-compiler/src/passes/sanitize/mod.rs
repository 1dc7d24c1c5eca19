//! Instruments a kernel: each access first calls a check of `checks.wgsl`.
//!
//! The checks keep their findings and their shadows of memory in one added storage buffer, so the
//! result needs no feature and no workgroup memory that the kernel did not.

mod atomics;
mod instrument;
mod shadows;
mod sites;
mod watched;

use std::fmt::Write;

use cera_contract::{Binding, Contract, Override, Scalar, state};
use naga::{Handle, Module, Span, VectorSize};

use self::atomics::Atomics;
use self::instrument::{Instrument, Shared};
pub(crate) use self::sites::Sites;
use self::watched::Watched;
use crate::{Diagnostic, ir};

/// A kernel with the checks compiled in.
pub(crate) struct Instrumented {
    pub module: Module,
    /// The kernel's, with a binding for the checks' state and an override.
    pub contract: Contract,
    pub watched: Watched,
}

/// `sites` gains the lines that a finding can name.
pub(super) fn sanitize(
    lowered: &Module,
    contract: &Contract,
    sites: &mut Sites<'_>,
) -> Result<Instrumented, Diagnostic> {
    let mut module = lowered.clone();
    if let Some(array) = super::memory::uncounted(&module, contract) {
        let name = array.name.as_deref().unwrap_or_default();
        let error =
            Diagnostic::error(format!("the sanitizer cannot compute the length of `{name}`"));
        return Err(error.help("derive it from overrides with arithmetic, shifts, `min` and `max`"));
    }
    naga::proc::ensure_block_returns(&mut module.entry_points[0].function.body);
    let index = ir::free_index(&module, contract);
    let mut watched = Watched::new(&module, &ir::infer_types(&module)?, contract);
    let checks = checks(index, &watched)?;
    let functions = ir::link(&mut module, &checks);
    let uvec3 = ir::uvec(&mut module, VectorSize::Tri);
    let uint = ir::add_type(&mut module, naga::TypeInner::Scalar(naga::Scalar::U32));
    let (has_unwritten, switch) = add_switch(&mut module, contract, uint)?;

    let info = ir::infer_types(&module)?;
    let mut shared = Shared {
        contract,
        module: &module,
        watched: &watched,
        atomics: Atomics::new(&module),
        functions,
        inputs: (uvec3, uint, has_unwritten),
        sites,
    };
    let rewritten =
        ir::typed_functions(&module, &info).enumerate().map(|(position, (function, info))| {
            if position < checks.functions.len() {
                return function.clone();
            }
            let is_entry = position == module.functions.len();
            ir::rewrite(function, &mut Instrument::new(&mut shared, function, info, is_entry))
        });
    let rewritten = rewritten.collect();
    for (&global, &place) in &watched.bindings {
        let declared = module.global_variables.get_span(global);
        if let Some(shadow) = &mut watched.shadows[place] {
            shadow.is_covered &= !sites.excuses_gaps(&contract.bindings[place].name, declared);
        }
    }
    ir::replace_functions(&mut module, rewritten);
    let module = super::tiles::bound(&module, &sites.unit.line_map)?.unwrap_or(module);

    let mut contract = contract.clone();
    contract.bindings.push(Binding::words(index, "the sanitizer's state"));
    contract.overrides.push(switch);
    Ok(Instrumented { module, contract, watched })
}

fn checks(state_index: u32, watched: &Watched) -> Result<Module, Diagnostic> {
    let own = [
        ("STATE_INDEX", state_index),
        ("CELL_WORDS", watched.cell_words),
        ("SHARED_CELL_WORDS", watched.shared_cell_words),
        ("BINDING_COUNT", watched.shadows.len().max(1) as u32),
        ("BARRIER_COUNT", watched.barriers),
    ];
    let mut text = String::new();
    for (name, value) in state::ALL.iter().chain(&own) {
        let _ = writeln!(text, "const {name} = {value};");
    }
    // A word that is not loaded is a zero that the driver can see, so it drops the checks behind it.
    text.push_str("fn cera_load_bindings() {\n");
    for (first, shadow) in (0..).step_by(state::BINDING_WORDS as usize).zip(&watched.shadows) {
        let words = [
            (state::LEN, "true", true),
            (state::WRITERS, "true", shadow.is_some_and(|it| it.has_writers)),
            (state::READERS, "true", shadow.is_some_and(|it| it.has_readers)),
            (state::UNWRITTEN, "cera_has_unwritten", shadow.is_some_and(|it| it.reads_contents)),
        ];
        for (word, when, _) in words.into_iter().filter(|(_, _, is_used)| *is_used) {
            let at = first + word;
            let _ =
                writeln!(text, "if {when} {{ cera_bindings[{at}] = cera_word(BINDINGS + {at}); }}");
        }
    }
    text.push_str("}\n");
    text.push_str(include_str!("checks.wgsl"));
    naga::front::wgsl::parse_str(&text)
        .map_err(|error| ir::failure("cannot compile the sanitizer", &error))
}

/// Adds the override that turns on the checks for unwritten contents. They come with every read of
/// a buffer, and few launches need them.
fn add_switch(
    module: &mut Module,
    contract: &Contract,
    uint: Handle<naga::Type>,
) -> Result<(Handle<naga::Override>, Override), Diagnostic> {
    let is_free = |&id: &u16| {
        module.overrides.iter().all(|(_, item)| item.id != Some(id))
            && contract.overrides.iter().all(|item| item.id != id)
    };
    let id = (0..=u16::MAX).find(is_free);
    let id = id.ok_or_else(|| Diagnostic::error("the sanitizer needs one more override"))?;
    let name = Some("cera_switch".to_owned());
    let item = naga::Override { name, id: Some(id), ty: uint, init: None };
    let name = "the sanitizer's switch".to_owned();
    let listed = Override { name, id, ty: Scalar::U32, default: None };
    Ok((module.overrides.append(item, Span::UNDEFINED), listed))
}
