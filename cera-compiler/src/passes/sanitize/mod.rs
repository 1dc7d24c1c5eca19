//! Instruments a kernel: each access first calls a check of `checks.wgsl`.
//!
//! The checks keep their findings and their shadows of memory in one added storage buffer, so the
//! result needs no feature and no workgroup memory that the kernel did not.

mod instrument;
mod watched;

use std::fmt::Write;

use cera_contract::{
    Access, Binding, BufferLayout, BufferSpace, Resource, Sanitized, Scalar, Type, state,
};
use naga::{Module, VectorSize};

use self::instrument::{Instrument, Shared};
use self::watched::Watched;
use crate::{Diagnostic, Kernel, ir};

pub(crate) fn sanitize(kernel: &Kernel) -> Result<Sanitized, Diagnostic> {
    let mut module = kernel.lowered()?.module.clone();
    let mut contract = kernel.contract().clone();
    if let Some(array) = super::memory::uncounted(&module, &contract) {
        let name = array.name.as_deref().unwrap_or_default();
        let error =
            Diagnostic::error(format!("the sanitizer cannot compute the length of `{name}`"));
        return Err(error.help("derive it from overrides with arithmetic, shifts, `min` and `max`"));
    }
    naga::proc::ensure_block_returns(&mut module.entry_points[0].function.body);
    let index = ir::free_index(&module, &contract);
    let watched = Watched::new(&module, &ir::infer_types(&module)?, &contract);
    let checks = checks(index, &watched)?;
    let functions = ir::link(&mut module, &checks);
    let uvec3 = ir::uvec(&mut module, VectorSize::Tri);
    let uint = ir::add_type(&mut module, naga::TypeInner::Scalar(naga::Scalar::U32));

    let info = ir::infer_types(&module)?;
    let mut shared =
        Shared { kernel, module: &module, watched: &watched, functions, sites: Default::default() };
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
    let module = super::tiles::bound(&module, kernel)?.unwrap_or(module);

    contract.bindings.push(state_binding(index));
    Ok(Sanitized {
        program: super::with_folded(&module, crate::back::wgsl::write(&module)?, &contract)?,
        cell_sizes: watched.cell_sizes,
        cell_words: watched.cell_words,
        shared_cell_size: watched.shared_cell_size,
        sites,
    })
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
