//! Writes the launcher, its params, its call and its structs.
//!
//! The code names everything by its full path and declares no module, so it works in any scope.
//! Whatever does not depend on types is a call into the runtime, which keeps it small.

mod call;
mod docs;
mod embed;
mod launcher;
mod names;
mod params;
mod structs;
#[cfg(test)]
mod tests;
mod types;
mod warnings;

use std::path::Path;

use cera_contract::{Argument, Contract};
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use crate::ast::{Item, KernelAttribute};
use crate::valid::{self, Extras, Valid};

/// The whole expansion, or one error.
///
/// An error comes with no stub of the launcher, whose fields could only be guessed. rustc does not
/// report names that a failed macro might have defined, so the launcher's uses add no errors.
pub fn kernel(
    attribute: TokenStream,
    item: TokenStream,
    manifest_dir: Option<&Path>,
    extras: Extras,
) -> TokenStream {
    let expansion = Item::parse(item).and_then(|item| {
        let options = syn::parse2::<KernelAttribute>(attribute)?;
        let valid = valid::check(&options, &valid::config(&options, manifest_dir)?, extras)?;
        Ok(Context::new(&item, &options, &valid).expand())
    });
    expansion.unwrap_or_else(syn::Error::into_compile_error)
}

/// What every part of the expansion draws on.
struct Context<'a> {
    item: &'a Item,
    options: &'a KernelAttribute,
    valid: &'a Valid,
    contract: &'a Contract,
    /// The path of the runtime crate.
    rt: TokenStream,
    /// What the caller sets.
    arguments: Vec<Argument>,
    names: names::Types,
}

impl<'a> Context<'a> {
    fn new(item: &'a Item, options: &'a KernelAttribute, valid: &'a Valid) -> Self {
        let contract = &valid.compiled.program.contract;
        let structs = valid.structs.iter().map(|item| item.name.as_str());
        let names = names::Types::new(&item.name, options.call.as_ref(), structs);
        let rt = options.runtime.as_ref().map_or(quote!(::cera_runtime), ToTokens::to_token_stream);
        let arguments = contract.arguments();
        Context { item, options, valid, contract, rt, arguments, names }
    }

    fn expand(&self) -> TokenStream {
        [self.launcher(), self.params(), self.call(), self.structs(), self.warnings()]
            .into_iter()
            .collect()
    }
}

/// An integer literal that takes its type from its place.
fn number(value: impl Into<u64>) -> Literal {
    Literal::u64_unsuffixed(value.into())
}
