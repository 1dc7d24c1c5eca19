//! A kernel as the interpreter runs it.

use std::sync::{Arc, OnceLock};

use cera_contract::{Located, Program, SourceLine, SourceMap};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{Module, TypeInner};

use super::Kernel;
use crate::device::Device;
use crate::error::{Error, Result};

/// What a kernel's code is made from, on first use.
#[derive(Default)]
pub(crate) struct Interpreted {
    /// The compiler's own IR, to be taken in the place of a text of the program.
    given: Option<(Module, SourceMap)>,
    code: OnceLock<Arc<Code>>,
}

pub(crate) struct Code {
    pub engine: cera_interp::Kernel,
    pub contract: cera_contract::Contract,
    pub map: SourceMap,
}

impl std::fmt::Debug for Interpreted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Interpreted").finish_non_exhaustive()
    }
}

impl Interpreted {
    /// `program` is that of its own kernel.
    pub fn code(&self, device: &Device, program: &Program) -> Result<Arc<Code>> {
        if let Some(code) = self.code.get() {
            return Ok(Arc::clone(code));
        }
        let subject = &program.contract.name;
        let code = device.compile(subject, |_| self.read(program))?;
        let code = code.map_err(|message| Error::Backend { subject: subject.clone(), message })?;
        Ok(Arc::clone(self.code.get_or_init(|| Arc::new(code))))
    }

    fn read(&self, program: &Program) -> Result<Code, String> {
        let parse = |wgsl| naga::front::wgsl::parse_str(wgsl).map_err(|it| it.emit_to_string(wgsl));
        let (module, map) = match (&self.given, program.located.as_deref()) {
            (Some(given), _) => given.clone(),
            (None, Some(Located { wgsl, map })) => (with_users_names(parse(wgsl)?), map.clone()),
            (None, None) => (parse(&program.plain)?, own_lines(&program.plain)),
        };
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
        let info = info.map_err(|error| format!("its code is not valid: {}", error.as_inner()))?;
        let contract = program.contract.clone();
        Ok(Code { engine: cera_interp::Kernel::new(module, info, contract.clone()), contract, map })
    }
}

impl Kernel {
    /// Has the interpreter run the compiler's own IR, which has kept every declaration for a trace.
    #[doc(hidden)]
    #[must_use]
    pub fn with_module(mut self, module: Module, map: SourceMap) -> Self {
        self.interpreted =
            Arc::new(Interpreted { given: Some((module, map)), code: OnceLock::new() });
        self
    }
}

impl Code {
    /// The user's line of a span of the IR.
    pub fn line(&self, span: naga::Span) -> Option<&SourceLine> {
        self.map.lines.get(self.map.place_of(span.to_range()?.start)? as usize)
    }
}

/// The map of a text that is its own source.
fn own_lines(wgsl: &str) -> SourceMap {
    let (mut map, mut start) =
        (SourceMap { zeroes_workgroup_memory: true, ..Default::default() }, 0);
    for (place, text) in (0..).zip(wgsl.split_inclusive('\n')) {
        let (file, source) = ("its compiled WGSL".into(), text.trim().into());
        map.lines.push(SourceLine { file, line: place + 1, source });
        map.pieces.push((start, Some(place)));
        start += text.len() as u32;
    }
    map
}

/// Cuts each name of a [`Located`] text back to the user's.
fn with_users_names(mut module: Module) -> Module {
    let cut =
        |name: &mut String| name.truncate(name.rfind(Located::NAME_END).unwrap_or(name.len()));
    module.global_variables.iter_mut().flat_map(|(_, it)| &mut it.name).for_each(cut);
    let entries = module.entry_points.iter_mut().map(|entry| &mut entry.function);
    for function in module.functions.iter_mut().map(|(_, function)| function).chain(entries) {
        (function.arguments.iter_mut().flat_map(|it| &mut it.name))
            .chain(function.local_variables.iter_mut().flat_map(|(_, it)| &mut it.name))
            .chain(function.named_expressions.values_mut())
            .for_each(cut);
    }
    let types: Vec<_> = module.types.iter().map(|(handle, ty)| (handle, ty.clone())).collect();
    for (handle, mut ty) in types {
        if let TypeInner::Struct { members, .. } = &mut ty.inner {
            members.iter_mut().flat_map(|it| &mut it.name).for_each(cut);
            if module.types.get(&ty).is_none() {
                module.types.replace(handle, ty);
            }
        }
    }
    module
}
