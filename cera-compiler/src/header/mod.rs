//! Reads the header comment.

use std::sync::Arc;

use crate::Diagnostics;
use crate::source::SourceFile;

/// A named set of defines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// Its name.
    pub name: String,
    /// Its names and their values. A name given alone has the value `1`.
    pub defines: Vec<(String, String)>,
}

/// The `Variant:` lines of `file`, which are needed before it can be compiled.
pub fn variants(_file: &Arc<SourceFile>) -> Result<Vec<Variant>, Diagnostics> {
    Ok(Vec::new())
}
