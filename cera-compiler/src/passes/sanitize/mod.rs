//! Instruments a kernel: each access first calls a check of `checks.wgsl`.
//!
//! The checks keep their findings and their shadows of memory in one added storage buffer, so the
//! result needs no feature and no workgroup memory that the kernel did not.

mod instrument;
mod watched;

use std::fmt::Write;

use cera_contract::{
    Access, Binding, BufferLayout, BufferSpace, Contract, Resource, Scalar, Site, Type, state,
};
use naga::{Module, VectorSize};

use self::instrument::{Instrument, Shared};
use self::watched::Watched;
use crate::front::Unit;
use crate::{Diagnostic, ir};

/// A kernel with the checks compiled in.
pub(crate) struct Instrumented {
    pub module: Module,
    /// The kernel's, with a binding for the checks' state.
    pub contract: Contract,
    pub watched: Watched,
    pub sites: Vec<Site>,
}

pub(super) fn sanitize(
    lowered: &Module,
    unit: &Unit,
    contract: &Contract,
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
    let watched = Watched::new(&module, &ir::infer_types(&module)?, contract);
    let checks = checks(index, &watched)?;
    let functions = ir::link(&mut module, &checks);
    let uvec3 = ir::uvec(&mut module, VectorSize::Tri);
    let uint = ir::add_type(&mut module, naga::TypeInner::Scalar(naga::Scalar::U32));

    let info = ir::infer_types(&module)?;
    let mut shared = Shared {
        unit,
        contract,
        module: &module,
        watched: &watched,
        functions,
        sites: Default::default(),
    };
    let rewritten =
        ir::typed_functions(&module, &info).enumerate().map(|(position, (function, info))| {
            if position < checks.functions.len() {
                return function.clone();
            }
            let entry_types = (position == module.functions.len()).then_some((uvec3, uint));
            ir::rewrite(
                function,
                &mut Instrument { shared: &mut shared, function, info, entry_types },
            )
        });
    let rewritten = rewritten.collect();
    let sites = shared.sites.into_iter().collect();
    ir::replace_functions(&mut module, rewritten);
    let module = super::tiles::bound(&module, &unit.line_map)?.unwrap_or(module);

    let mut contract = contract.clone();
    contract.bindings.push(state_binding(index));
    Ok(Instrumented { module, contract, watched, sites })
}

fn checks(state_index: u32, watched: &Watched) -> Result<Module, Diagnostic> {
    let own = [
        ("STATE_INDEX", state_index),
        ("CELL_WORDS", watched.cell_words),
        ("BINDING_WORDS", 2 * watched.cell_sizes.len().max(1) as u32),
    ];
    let mut text = String::new();
    for (name, value) in state::ALL.iter().chain(&own) {
        let _ = writeln!(text, "const {name} = {value};");
    }
    text.push_str(include_str!("checks.wgsl"));
    naga::front::wgsl::parse_str(&text)
        .map_err(|error| ir::failure("cannot compile the sanitizer", &error))
}

fn state_binding(index: u32) -> Binding {
    let layout = BufferLayout {
        space: BufferSpace::Storage,
        element: Type::Scalar(Scalar::U32),
        stride: 4,
        head: None,
        code_stride: Some(4),
        min_size: 4,
        shape: None,
    };
    let name = "the sanitizer's state".to_owned();
    Binding { group: 0, index, name, access: Access::ReadWrite, resource: Resource::Buffer(layout) }
}
