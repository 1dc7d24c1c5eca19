//! Slang, through slangc's WGSL where that keeps the meaning, and otherwise through its SPIR-V.

#[cfg(feature = "slang")]
mod formats;
#[cfg(feature = "slang")]
mod hlsl;
#[cfg(feature = "slang")]
mod library;
mod lines;
#[cfg(feature = "slang")]
mod messages;
#[cfg(feature = "slang")]
mod mirror;
mod names;
#[cfg(feature = "slang")]
mod registers;
#[cfg(feature = "slang")]
mod route;
#[cfg(feature = "slang")]
mod slangc;
#[cfg(feature = "slang")]
mod tidy;
#[cfg(feature = "slang")]
mod worker;

#[cfg(feature = "slang")]
pub(super) use mirror::named_files;
#[cfg(feature = "slang")]
pub(super) use route::compile;
#[cfg(feature = "slang")]
pub(crate) use route::is_current;
#[cfg(feature = "slang")]
pub use slangc::SLANGC;
#[cfg(feature = "slang")]
pub use worker::serve_if_worker;

pub(super) use self::names::bare_struct_name;
use super::compiled::source_lines;
use super::ir::{Parsed, parse_wgsl};
use super::line_map::{LineMap, Origin};
use crate::Diagnostic;
use crate::front::stored::Output;

#[cfg(not(feature = "slang"))]
pub(super) fn compile(
    file: &crate::source::SourceFile,
    _: &super::FrontOptions,
    _: impl Fn(super::compiled::Draft) -> Result<Output, Diagnostic>,
) -> Result<Output, Diagnostic> {
    let path = file.path().display();
    Err(Diagnostic::error(format!(
        "{path} has no fresh output, and this program cannot compile Slang"
    ))
    .help("run `cargo cera build`, or turn on cera-compiler's feature `slang`"))
}

/// The IR of slangc's WGSL, with the source's names.
pub(super) fn parse(output: &Output) -> Result<Parsed, Diagnostic> {
    let code = &output.compiled.code;
    let mut line_map = LineMap::default();
    let mut start = 0;
    let (lines, mut spans): (Vec<&str>, Vec<_>) =
        code.split_inclusive('\n').zip(source_lines(output)).unzip();
    lines::mend(&lines, &mut spans);
    for (line, span) in lines.into_iter().zip(spans) {
        line_map.push(start, Origin::Line(span));
        start += line.len();
    }
    let mut module = parse_wgsl(&output.files[0], code, &line_map)
        .map_err(|error| error.help("this is about the WGSL that slangc made of the source"))?;
    names::restore(&mut module, output);
    Ok(Parsed::new(module, line_map))
}
