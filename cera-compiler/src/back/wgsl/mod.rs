//! Writes WGSL with naga's writer, mends its faults, and reads the text back to be sure.

mod declare;
mod rearrange;
mod repair;
mod tables;
#[cfg(test)]
mod tests;
mod verify;

use naga::Module;
use naga::back::wgsl::{WriterFlags, write_string};

use super::mend::mended;
use super::portable::{literals, portable};
use crate::{Diagnostic, ir};

/// The WGSL of `module`, which parses back to the same interface.
pub(crate) fn write(module: &Module) -> Result<String, Diagnostic> {
    let _span = tracing::debug_span!("write WGSL").entered();
    let mended = mended(module)?;
    let module = mended.as_ref().unwrap_or(module);
    let text = write_unmended(portable(module)?.as_ref().unwrap_or(module))?;
    Ok(if literals::has_largest(module) { literals::respell(&text) } else { text })
}

/// As [`write`], for naga alone to read. The interpreter must see each access as the source has it.
pub(crate) fn write_for_naga(module: &Module) -> Result<String, Diagnostic> {
    write_unmended(mended(module)?.as_ref().unwrap_or(module))
}

/// As [`write`], for generated code whose long sums must stay within what a source may nest.
pub(crate) fn write_shallow(module: &Module) -> Result<String, Diagnostic> {
    let mut shallow = module.clone();
    rearrange::name_deep_expressions(&mut shallow);
    write(&shallow)
}

/// The text by which a proof knows `module`, if that is not what [`write`] gives.
///
/// A mend changes nothing that a proof is about, so a new one must not void those that are stored.
pub(crate) fn fingerprint(module: &Module) -> Option<String> {
    match mended(module).ok()? {
        Some(mended) => write_unmended(module).or_else(|_| write_unmended(&mended)).ok(),
        None if literals::has_largest(module) || portable(module).ok()?.is_some() => {
            write_unmended(module).ok()
        }
        None => None,
    }
}

fn write_unmended(module: &Module) -> Result<String, Diagnostic> {
    write_copy(module, module.clone()).or_else(|error| {
        // Only now, as a proof's digest is of the text: what could be written must stay the same.
        let mut shallow = module.clone();
        if rearrange::name_deep_expressions(&mut shallow) {
            write_copy(module, shallow)
        } else {
            Err(error)
        }
    })
}

/// Writes `writable`, which means what `module` does.
fn write_copy(module: &Module, mut writable: Module) -> Result<String, Diagnostic> {
    declare::result_structs(&mut writable)?;
    declare::extensions(&mut writable);
    tables::split(&mut writable)?;
    rearrange::initialise_in_entry_points(&mut writable);
    rearrange::pin_named_constants(&mut writable);
    let repairs = repair::Repairs::prepare(&mut writable)?;
    let text = write_string(&writable, &ir::infer_types(&writable)?, WriterFlags::empty())
        .map_err(|error| ir::failure("the shader cannot be written as WGSL", &error))?;
    let text = repairs.apply(&text);
    verify::same_interface(module, &text)?;
    Ok(text)
}
