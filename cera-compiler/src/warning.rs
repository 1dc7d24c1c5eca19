//! The names of the warnings that a shader can silence. `docs/header.md` lists them.

use std::fmt;

/// A kind of warning about a shader. Its name keeps its meaning from one release to the next.
///
/// ```
/// use cera_compiler::Warning;
///
/// assert_eq!(Warning::named("unchecked_length"), Some(Warning::UncheckedLength));
/// assert_eq!(Warning::UncheckedLength.to_string(), "unchecked_length");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// The shader has no header.
    NoHeader,
    /// The header has no dispatch.
    NoDispatch,
    /// A buffer has no shape.
    UncheckedLength,
    /// A `read-write` binding is never written.
    NeverWritten,
    /// A `write` binding is read first.
    ReadFirst,
    /// The header does not list the params' words.
    UnlistedParams,
    /// The header uses a symbol that it does not define.
    InferredSymbol,
    /// The code reads an axis on which the dispatch has one invocation.
    FlatAxis,
    /// A comment states a condition that no launch checks.
    UncheckedCondition,
    /// WGSL's rules of uniformity refuse a barrier, and so does a browser.
    NonUniformBarrier,
    /// An import that no kernel uses leads to no file.
    MissingModule,
    /// The Slang or GLSL compiler warns.
    Compiler,
}

impl Warning {
    /// Every kind, with its name.
    pub const ALL: &[(Warning, &str)] = &[
        (Warning::NoHeader, "no_header"),
        (Warning::NoDispatch, "no_dispatch"),
        (Warning::UncheckedLength, "unchecked_length"),
        (Warning::NeverWritten, "never_written"),
        (Warning::ReadFirst, "read_first"),
        (Warning::UnlistedParams, "unlisted_params"),
        (Warning::InferredSymbol, "inferred_symbol"),
        (Warning::FlatAxis, "flat_axis"),
        (Warning::UncheckedCondition, "unchecked_condition"),
        (Warning::NonUniformBarrier, "non_uniform_barrier"),
        (Warning::MissingModule, "missing_module"),
        (Warning::Compiler, "compiler"),
    ];

    /// The kind that is called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, known)| *known == name).map(|&(warning, _)| warning)
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = Self::ALL.iter().filter(|(warning, _)| warning == self);
        names.try_for_each(|(_, name)| f.write_str(name))
    }
}
