//! What stands in for a kernel that has an error, so that its uses add no errors of their own.

use std::collections::BTreeSet;
use std::path::Path;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

use super::names;
use crate::ast::Item;

/// The error is the launcher's type. rustc accepts any literal, field or method of such a type.
pub fn expand(item: &Item, error: &syn::Error, shader: Option<&Path>) -> TokenStream {
    let (Item { vis, name, .. }, message) = (item, error.to_string());
    let error = quote_spanned!(error.span()=> ::core::compile_error!(#message));
    // The shader may not parse, so the names of its structs are taken from its words.
    let source = shader.and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
    let words = source.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|w| !w.is_empty());
    let structs = words.clone().zip(words.skip(1)).filter(|(word, _)| *word == "struct");
    let structs: BTreeSet<&str> = structs.map(|(_, name)| name).collect();
    let (params, structs) = names::types(name, structs.into_iter());
    quote! {
        #[doc(hidden)]
        #vis type #name<'a> = #error;
        #[doc(hidden)]
        #vis type #params = #name<'static>;
        #(
            #[doc(hidden)]
            #vis type #structs = #params;
        )*
    }
}
