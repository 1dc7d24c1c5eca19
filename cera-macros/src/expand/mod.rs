//! Writes the launcher, its params, its call and its structs.
//!
//! The code names everything by its full path and declares no module, so it works in any scope.
//! Whatever does not depend on types is a call into the runtime, which keeps it small.

mod call;
mod constants;
mod docs;
mod embed;
mod failure;
mod generic;
mod interop;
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
use crate::family::Family;
use crate::valid::{self, Extras, Request, Valid};

/// The whole expansion, or one error.
pub fn kernel(
    attribute: TokenStream,
    item: TokenStream,
    manifest_dir: Option<&Path>,
    extras: Extras,
) -> TokenStream {
    let item = match Item::parse(item) {
        Ok(item) => item,
        Err(error) => return error.into_compile_error(),
    };
    let options = match syn::parse2::<KernelAttribute>(attribute) {
        Ok(options) => options,
        Err(error) => return failure::expand(error, &item, None, manifest_dir),
    };
    let family = valid::config(&options, manifest_dir).and_then(|config| {
        Family::new(&item, &Request { options: &options, config: &config, extras })
    });
    match family {
        Ok(family) => Context::new(&item, &options, &family, &family.members[0]).expand(),
        Err(error) => failure::expand(error, &item, Some(&options), manifest_dir),
    }
}

/// What every part of the expansion draws on.
struct Context<'a> {
    item: &'a Item,
    options: &'a KernelAttribute,
    family: &'a Family,
    /// One of its members: the first, but for what each embeds.
    valid: &'a Valid,
    contract: &'a Contract,
    /// The path of the runtime crate.
    rt: TokenStream,
    /// What the caller sets.
    arguments: Vec<Argument>,
    names: names::Types,
}

impl<'a> Context<'a> {
    fn new(
        item: &'a Item,
        options: &'a KernelAttribute,
        family: &'a Family,
        valid: &'a Valid,
    ) -> Self {
        let contract = &valid.compiled.program.contract;
        let structs = valid.structs.iter().map(|item| item.name.as_str());
        let names = names::Types::new(&item.name, options.call.as_ref(), structs);
        let rt = options.runtime.as_ref().map_or(quote!(::cera_runtime), ToTokens::to_token_stream);
        let arguments = contract.arguments();
        Context { item, options, family, valid, contract, rt, arguments, names }
    }

    fn member(&self, valid: &'a Valid) -> Self {
        Context::new(self.item, self.options, self.family, valid)
    }

    fn expand(&self) -> TokenStream {
        [
            self.launcher(),
            self.constants(),
            self.params(),
            self.call(),
            self.structs(),
            self.warnings(),
        ]
        .into_iter()
        .collect()
    }
}

/// An integer literal that takes its type from its place.
fn number(value: impl Into<u64>) -> Literal {
    Literal::u64_unsuffixed(value.into())
}
