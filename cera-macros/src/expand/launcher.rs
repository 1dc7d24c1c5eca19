//! The launcher: a field for each binding, and the way from there to an untyped call.

use cera_contract::{Binding, Resource};
use proc_macro2::TokenStream;
use quote::quote;

use super::docs::{code, doc, escape};
use super::{Context, generic, names};
use crate::ast::Item;

impl Context<'_> {
    pub(super) fn launcher(&self) -> TokenStream {
        let (rt, bindings, Item { attrs, vis, name, generics }) =
            (&self.rt, &self.contract.bindings, self.item);
        let has_params = !self.arguments.is_empty();
        let reserved: &[&str] = if has_params { &["params"] } else { &[] };
        let fields = names::distinct(reserved, bindings.iter().map(|binding| &binding.name));
        let (mut members, mut bound) = (quote!(), Vec::new());
        for (binding, field) in bindings.iter().zip(&fields) {
            let (docs, (ty, bind)) = (doc(describe(binding)), self.binding(binding));
            members.extend(quote!(#docs pub #field: #ty,));
            bound.push(quote!(#rt::Bound::#bind(self.#field)));
        }
        let params = &self.names.params;
        if has_params {
            members.extend(quote!(#[doc = " The values of this launch."] pub params: #params,));
        }
        let methods = (!has_params).then(|| self.methods(Vec::new()).0);

        // The user's own comment comes first, and so gives the summary line.
        let documented = attrs.iter().any(|attr| attr.path().is_ident("doc"));
        let docs = doc(format!("{}{}", if documented { "\n" } else { "" }, self.describe()));
        let (declared, elided) = generic::brackets(!bindings.is_empty(), generics);
        let (allow, (embedded, choices)) = (names::allow_case(&fields), self.choice());
        let (block, (bounds, clause)) = (self.launch_block(), self.bounds());
        quote! {
            #(#attrs)*
            #docs
            #allow
            #vis struct #name #declared { #members }

            #choices

            impl #bounds #name #elided #clause {
                #[doc = " The compiled kernel, to ask whether a device supports it or to read its contract."]
                pub fn kernel() -> &'static #rt::Kernel {
                    #embedded
                }

                #methods
            }

            impl #bounds #rt::Launch for #name #elided #clause {
                fn call(self, __run: #rt::__private::Run<'_>) -> #rt::Result<()> {
                    __run(#rt::Call::new(Self::kernel(), #block, &[#(#bound),*]))
                }
            }
        }
    }

    /// The type of a binding's field, and the constructor of `Bound` that takes it.
    pub(super) fn binding(&self, binding: &Binding) -> (TokenStream, TokenStream) {
        let rt = &self.rt;
        match &binding.resource {
            Resource::Buffer(_) => {
                let contents = self.contents_of(binding);
                match binding.access.writes() {
                    true => (quote!(&'a mut dyn #rt::Output<#contents>), quote!(output)),
                    false => (quote!(&'a dyn #rt::Input<#contents>), quote!(input)),
                }
            }
            Resource::Texture(_) => (quote!(&'a #rt::wgpu::TextureView), quote!(texture)),
            Resource::Sampler { .. } => (quote!(&'a #rt::wgpu::Sampler), quote!(sampler)),
        }
    }

    fn describe(&self) -> String {
        let contract = self.contract;
        let (entry, file) = (code(&contract.entry), code(self.options.file.value()));
        let mut paragraphs =
            vec![escape(&self.valid.compiled.prose), format!("Launches {entry} of {file}.")];
        if !contract.requires.is_empty() {
            let conditions: Vec<_> = contract.requires.iter().map(code).collect();
            paragraphs.push(format!("Requires {}.", conditions.join(", ")));
        }
        if !contract.assumes.is_empty() {
            let conditions: Vec<_> = contract.assumes.iter().map(code).collect();
            paragraphs.push(format!(
                "Assumes {}, of each element. A plain launch does not check this.",
                conditions.join(", ")
            ));
        }
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        paragraphs.join("\n\n")
    }
}

pub(super) fn describe(binding: &Binding) -> String {
    let Binding { group, index, access, .. } = binding;
    let group = if *group == 0 { String::new() } else { format!(" of group {group}") };
    let shape = binding.any_shape().map(|shape| format!(", {}", code(shape))).unwrap_or_default();
    format!("Binding {index}{group}: {access}{shape}.")
}
