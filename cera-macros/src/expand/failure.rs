//! What an attribute becomes when it fails: one error, and names that keep their uses quiet.
//!
//! The fields of a launcher could only be guessed. But rustc says nothing of an import from a module
//! that holds a `compile_error!`, and then nothing of any use of the imported name:
//!
//! ```text
//! mod see_the_error_above_1f3a { compile_error!("…"); }
//! pub use see_the_error_above_1f3a::{Failed as Scale, Failed as ScaleParams, …};
//! ```
//!
//! The other variants and entry points of the shader have the same error, and import from that same
//! module. From another scope of the file they cannot, and rustc's error then shows its name.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use cera_compiler::FrontOptions;
use cera_compiler::internal::front::{self, Language};
use cera_compiler::internal::overlay::Overlay;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::names;
use crate::ast::{Item, KernelAttribute};
use crate::valid;

/// For each error, the struct on which it was shown. An editor expands that one again and again.
static SHOWN: Mutex<BTreeMap<u64, String>> = Mutex::new(BTreeMap::new());

pub(super) fn expand(
    error: syn::Error,
    item: &Item,
    options: Option<&KernelAttribute>,
    manifest_dir: Option<&Path>,
) -> TokenStream {
    let Item { attrs: _, vis, name, generics } = item;
    let rust_file = proc_macro::is_available().then(|| proc_macro::Span::call_site().file());
    let subject = options.map_or(name.to_string(), |options| options.file.value());
    let key = (rust_file, subject, error.to_string());
    let key = BuildHasherDefault::<DefaultHasher>::default().hash_one(key);
    let mut shown = SHOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let is_first = name == shown.entry(key).or_insert_with(|| name.to_string());

    let (module, error) =
        (format_ident!("see_the_error_above_{key:x}"), error.into_compile_error());
    let definition = is_first.then(|| quote!(mod #module { #error }));
    let structs = options.zip(manifest_dir).and_then(|(it, dir)| structs(it, dir));
    let call = options.and_then(|options| options.call.as_ref());
    let names::Types { params, structs, call, outputs, element } =
        names::Types::new(name, call, structs.iter().flatten().map(String::as_str));
    let names = [name, &params, &call, &outputs].into_iter().chain(&structs);
    let names = names.chain((!generics.is_empty()).then_some(&element));
    quote! {
        #definition
        #vis use #module::{#(Failed as #names),*};
    }
}

/// The words that may name a struct in a shader that does not compile, or in its includes.
fn structs(attribute: &KernelAttribute, manifest_dir: &Path) -> Option<BTreeSet<String>> {
    let config = valid::config(attribute, Some(manifest_dir)).ok()?;
    let shader = config.shaders.join(attribute.file.value());
    let options = FrontOptions { overlay: Overlay::new([]), ..valid::front(attribute, &config) };
    // This reads the includes and imports, and the overlay remembers them.
    let file = options.overlay.read(&shader).ok()?;
    if front::has_entry_point(&file, &options) && Language::of(&shader) == Some(Language::Wgsl) {
        let _ = front::load(&file, &options);
    }
    let mut names = BTreeSet::new();
    for file in options.overlay.files() {
        let words = file.text().split(|c: char| !c.is_alphanumeric() && c != '_');
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        let named = words.windows(2).filter(|it| matches!(it[0], "struct" | "buffer" | "uniform"));
        names.extend(named.map(|it| it[1].to_owned()));
    }
    Some(names)
}
