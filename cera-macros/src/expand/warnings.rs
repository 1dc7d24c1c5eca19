//! The shader's warnings, as rustc's.
//!
//! On stable Rust a macro cannot warn. So each is the note of a deprecated constant, which is used
//! at the place of the shader's name in the attribute.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::Context;

impl Context<'_> {
    pub(super) fn warnings(&self) -> TokenStream {
        let warning = |(name, text): &(String, String)| {
            let name = Ident::new(&format!("cera_{name}").to_uppercase(), self.options.file.span());
            quote! {
                const _: () = {
                    #[deprecated(note = #text)]
                    const #name: () = ();
                    #name
                };
            }
        };
        self.valid.compiled.warnings.iter().map(warning).collect()
    }
}
