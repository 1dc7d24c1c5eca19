//! The `#[kernel]` attribute. Use it through `cera-runtime`, which re-exports it.
//!
//! `ast` reads the attribute, `valid` compiles and checks the shader, `family` does so for the
//! variants of a generic launcher, and `expand` writes the code.

#![forbid(unsafe_code)]

mod ast;
mod compiled;
mod expand;
mod family;
mod valid;

use std::path::PathBuf;

use proc_macro::TokenStream;

/// Turns a unit struct into the typed launcher of a compute shader.
///
/// ```text
/// #[kernel("mel_project.slang")]
/// pub struct MelProject;
/// ```
///
/// | option | meaning |
/// |---|---|
/// | `"file"` | the shader, in the crate's shader folder |
/// | `entry = "name"` | the entry point, if the file has several |
/// | `variant = "name"` | one of the header's `Variant:` lines, or values of its axes: `"T=f16"` |
/// | `variants("name", …)` | for a generic struct, the variants beside the kernel itself |
/// | `defines(NAME = value, …)` | macros or WESL flags, which win over a `#define` and a variant |
/// | `params = path` | another launcher's params type, which has the same fields |
/// | `types(Name = path, …)` | your own type for a shader struct; its layout is asserted |
/// | `call = Name` | another name for `<Name>Call`, with `NameOutputs` to go with it |
/// | `crate = path` | where `cera_runtime` is, if you renamed it |
///
/// The struct gets a field for each binding, and a `params` field of type `<Name>Params` if there
/// is anything to set. Each shader struct becomes `<Name><Struct>`.
///
/// The shader's constants become associated constants. With `struct Name<T>;`, `T` picks among the
/// variants that differ in an element type.
///
/// If the header has shapes, `<Name>Call` is the kernel as a function of tensors, for `Gpu::call`.
/// Several `write` buffers come back as `<Name>Outputs`.
///
/// The shader's warnings show as `deprecated` ones. `// cera: allow(name) reason` in the shader
/// silences one.
///
/// The shader folder is `CERA_SHADERS`, else `shaders` under `[package.metadata.cera]`, else the
/// nearest `shaders/` from the crate up to its workspace root. Slang and GLSL are read from its
/// `generated/` folder, which `cargo cera build` writes, or from what `cera_compiler::build::script`
/// has made in the crate's build script.
#[proc_macro_attribute]
pub fn kernel(attribute: TokenStream, item: TokenStream) -> TokenStream {
    let manifest_dir = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let extras = valid::Extras {
        cpu: cfg!(feature = "cpu"),
        sanitize: cfg!(feature = "sanitize"),
        reload: cfg!(feature = "reload"),
    };
    expand::kernel(attribute.into(), item.into(), manifest_dir.as_deref(), extras).into()
}
