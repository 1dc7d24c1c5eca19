//! What every front end returns.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use cera_contract::{Struct, Type};

use super::LineMap;
use crate::Diagnostic;
use crate::source::{SourceFile, Span};

/// One shader file as valid naga IR, with what compiling loses.
///
/// The module's types, members, globals, constants, overrides and entry points have the names that
/// the user wrote, whatever a compiler made of them. Every override has an `id`.
#[derive(Debug)]
pub struct Unit {
    /// The file that was asked for.
    pub file: Arc<SourceFile>,
    /// The IR of all its entry points.
    pub module: naga::Module,
    /// What naga's validator learnt of the IR.
    pub info: naga::valid::ModuleInfo,
    /// The bindings that the source declares, also those that a compiler drops as unused.
    pub declared: Vec<Declared>,
    /// The source's compute entry points.
    pub entries: Vec<Entry>,
    /// The source's constants, numeric `#define`s and initialised locals, in source order.
    pub locals: Vec<Local>,
    /// The text of the `#if` branches that are passed over, in the order of each file.
    pub inactive: Vec<Span>,
    /// Leads from the IR's spans to the user's source.
    pub line_map: LineMap,
    /// Every file that was read: the shader, its includes and imports, and its generated files.
    pub dependencies: Vec<PathBuf>,
    /// Where imports were looked for: missing files, folders, and files that might have been meant.
    /// While the [`stamp`](crate::source::stamp) of each stays, every import leads to the same file.
    pub sought: Vec<PathBuf>,
    /// The stored SPIR-V that the IR was made of, unless it was made of WGSL.
    pub spirv: Option<String>,
    /// What the source's own compiler warned of.
    pub warnings: Vec<Diagnostic>,
    /// The source's type for each buffer whose type in the IR may be another.
    pub(crate) contents: HashMap<naga::Handle<naga::GlobalVariable>, Contents>,
    /// What the source says of those buffers that no type of a contract holds.
    pub notes: HashMap<naga::Handle<naga::GlobalVariable>, BufferNotes>,
}

/// What the source says of a buffer, beyond the places of its scalars.
#[derive(Clone, Debug, Default)]
pub struct BufferNotes {
    /// The name of its last member.
    pub last_member: Option<String>,
    /// The offset of each matrix that is stored column by column, in the first element of any array.
    pub column_matrices: Vec<u32>,
}

/// The type of a whole buffer.
#[derive(Clone, Debug)]
pub(crate) enum Contents {
    Fixed(Type),
    Runtime {
        /// The fields before the array, if there are any.
        head: Option<Struct>,
        element: Type,
        stride: u32,
    },
}

/// A binding that the source declares.
#[derive(Clone, Debug)]
pub struct Declared {
    /// Its bind group.
    pub group: u32,
    /// Its index in that group.
    pub index: u32,
    /// The variable's name in the source.
    pub name: String,
    /// That name in its declaration.
    pub span: Option<Span>,
}

/// A compute entry point.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its name in the source.
    pub name: String,
    /// Its place in the module's `entry_points`.
    pub index: usize,
    /// That name in its declaration.
    pub span: Option<Span>,
    /// The attribute or layout line that sets its workgroup size.
    pub workgroup_size: Option<Span>,
}

impl Entry {
    /// Points `error` at this entry point, unless it has a place.
    pub(crate) fn blame(&self, error: Diagnostic) -> Diagnostic {
        match error.labels[..] {
            [] => error.label(self.span.clone(), "in this kernel"),
            _ => error,
        }
    }
}

/// What gives a [`Local`] its type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Typing {
    /// Its declaration names this type.
    Stated(String),
    /// It is a `let` or `var` with the type of its value.
    Inferred,
    /// It is a WGSL `const` with the type of its value, which may be abstract.
    Constant,
    /// It is a `#define`, whose text stands in for its name.
    Macro,
}

/// A `name = expression` of the source.
#[derive(Clone, Debug)]
pub struct Local {
    /// The name.
    pub name: String,
    /// The expression as written, without comments: `asfloat(par_buf[0].w)`.
    pub value: String,
    /// What gives it its type.
    pub typing: Typing,
    /// The function that holds it, or `None` for a module constant or a `#define`.
    pub function: Option<String>,
    /// Whether the source assigns to it again.
    pub reassigned: bool,
    /// From the name to the end of the expression.
    pub span: Span,
}
