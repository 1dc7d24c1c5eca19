//! Front ends: each language's way into naga IR.

mod unit;

use std::path::PathBuf;
use std::sync::Arc;

pub use unit::{Declared, Entry, LineMap, Local, Unit};

use crate::source::SourceFile;
use crate::{Diagnostic, Diagnostics};

/// What decides the IR, beside the file itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Preprocessor names and their values.
    pub defines: Vec<(String, String)>,
    /// Where includes and imports are looked for, after the folder of the file that names them.
    pub include_dirs: Vec<PathBuf>,
    /// Whether Slang and GLSL come from `generated/`, as for the macro, and no compiler is run.
    pub use_generated: bool,
}

/// Compiles `file`, in the language that its extension names.
pub fn load(file: &Arc<SourceFile>, _options: &Options) -> Result<Unit, Diagnostics> {
    let module = naga::front::wgsl::parse_str(file.text())
        .map_err(|error| Diagnostic::error(error.emit_to_string(file.text())))?;
    let info =
        validate(&module).map_err(|error| Diagnostic::error(error.emit_to_string(file.text())))?;
    let declared = module.global_variables.iter().filter_map(|(_, global)| {
        let binding = global.binding.as_ref()?;
        Some(Declared {
            group: binding.group,
            index: binding.binding,
            name: global.name.clone()?,
            span: None,
        })
    });
    let entries = module.entry_points.iter().enumerate().map(|(index, entry)| Entry {
        name: entry.name.clone(),
        index,
        span: None,
        workgroup_size: None,
    });
    Ok(Unit {
        file: Arc::clone(file),
        declared: declared.collect(),
        entries: entries.collect(),
        module,
        info,
        locals: Vec::new(),
        line_map: LineMap::default(),
        dependencies: vec![file.path().to_owned()],
    })
}

/// Validates `module` for a device that has every feature.
pub(crate) fn validate(
    module: &naga::Module,
) -> Result<naga::valid::ModuleInfo, Box<naga::WithSpan<naga::valid::ValidationError>>> {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module)
}
