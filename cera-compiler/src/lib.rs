//! Compiles WGSL, Slang and GLSL compute shaders and checks each against its header.
//!
//! Most programs need only `#[kernel]` and `cargo cera`. This crate is for a build script, which
//! calls `build::script`, and for a host that finds its shaders at run time, which calls [`program`].
//!
//! What these pages show keeps working from one release to the next. All else is the inside of the
//! compiler, which the other cera crates share, and it may change in any release.
//!
//! Each stage is a `tracing` span, which a program sees by installing a subscriber.

mod allowance;
mod arithmetic;
mod back;
#[cfg(feature = "slang")]
pub mod build;
mod check;
mod config;
mod diagnostic;
mod driver;
mod emitted;
#[cfg(feature = "fetch")]
mod fetch;
mod fix;
mod front;
mod hazards;
mod header;
mod ir;
mod kernel;
mod overlay;
mod overwrites;
mod passes;
mod prove;
mod source;
mod stack;
mod store;
mod variant;
mod warning;

pub use diagnostic::{Diagnostic, Diagnostics, Label, Severity};
pub use driver::Selection;
pub use fix::Fix;
pub use front::FrontOptions;
use kernel::CheckedKernel;
pub use source::Span;
pub use warning::Warning;

/// Compiles and checks one kernel of the file at `path`, for `cera_runtime::Kernel::new`.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let path = dir.path().join("idle.wgsl");
/// std::fs::write(&path, "// Dispatch: 2 workgroups\n@compute @workgroup_size(1) fn main() {}")?;
/// let program = cera_compiler::program(&path, &Default::default())?;
/// assert_eq!(program.contract.name, "idle");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn program(
    path: &std::path::Path,
    selection: &Selection,
) -> Result<cera_contract::Program, Diagnostics> {
    let kernel = driver::open(path, selection)?;
    let (located, schedules) = (Some(driver::located(&kernel)?), emitted::schedules(&kernel));
    Ok(cera_contract::Program { located, schedules, ..driver::program(&kernel)? })
}

/// What the macro, the command line, the runtime's `reload` and the tests share. It is no promise.
#[doc(hidden)]
pub mod internal {
    pub use {cera_contract as contract, naga};

    pub use crate::allowance::Allowance;
    pub use crate::driver::Shader;
    pub use crate::kernel::CheckedKernel;

    macro_rules! share {
        ($($module:ident),*) => { $(pub mod $module { pub use crate::$module::*; })* };
    }
    share!(source, overlay, config, front, header, check, back, prove, driver, variant);
    #[cfg(feature = "fetch")]
    share!(fetch);
}
