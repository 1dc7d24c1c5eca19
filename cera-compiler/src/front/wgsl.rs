//! WGSL, through our preprocessor. It needs no build step.

use std::sync::Arc;

use super::ir::{Parsed, parse_wgsl};
use super::scan::scan;
use super::{Language, Options, Unit, preprocess};
use crate::Diagnostic;
use crate::source::SourceFile;

pub(super) fn load(file: &Arc<SourceFile>, options: &Options) -> Result<Unit, Diagnostic> {
    let preprocess::Output { text, line_map, active, includes } =
        preprocess::expand(file, Language::Wgsl, options)?;
    let module = parse_wgsl(file, &text, &line_map)?;
    let dependencies = std::iter::once(file.path().to_owned()).chain(includes).collect();
    Parsed { module, line_map, bindings: Vec::new(), dependencies }
        .finish(file, scan(&active, Language::Wgsl))
}
