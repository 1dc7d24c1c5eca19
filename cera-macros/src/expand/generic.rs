//! A generic launcher's type parameters, and the way from them to a variant.

use cera_contract::{Binding, Scalar, Type};
use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::docs::{code, doc};
use super::{Context, number};
use crate::family;

impl Context<'_> {
    /// The `T` of the `Buffer<T>` that `binding` takes, if it is a buffer.
    pub(super) fn contents_of(&self, binding: &Binding) -> Option<TokenStream> {
        let layout = binding.buffer()?;
        Some(match self.parameter(binding).zip(family::parts(layout)) {
            Some((ty, (_, None))) => quote!(#ty),
            Some((ty, (_, Some(len)))) => {
                let len = number(len);
                quote!([#ty; #len])
            }
            None => self.contents(layout),
        })
    }

    fn parameter(&self, binding: &Binding) -> Option<&Ident> {
        let (index, _) = self.contract.binding(&binding.name)?;
        Some(&self.item.generics[self.family.of_binding[index]?])
    }

    /// The type parameters that `bindings` use.
    pub(super) fn parameters<'b>(
        &self,
        bindings: impl Iterator<Item = &'b Binding>,
    ) -> Vec<&Ident> {
        let used: Vec<_> = bindings.filter_map(|binding| self.parameter(binding)).collect();
        self.item.generics.iter().filter(|it| used.contains(it)).collect()
    }

    /// The type arguments that pick the member of the family at `index`.
    pub(super) fn types_of(&self, index: usize) -> Vec<TokenStream> {
        self.family.columns.iter().map(|column| self.ty(&Type::Scalar(column[index]))).collect()
    }

    /// Whether the runtime's `Float` names just its types. Kernels then share their bound.
    fn is_over_floats(&self) -> bool {
        use Scalar::{F16, F32};
        matches!(&self.family.columns[..], [column] if matches!(column[..], [F32, F16] | [F16, F32]))
    }

    /// What follows `impl`, and the `where` clause.
    pub(super) fn bounds(&self) -> (TokenStream, TokenStream) {
        let (rt, generics, element) = (&self.rt, &self.item.generics, &self.names.element);
        match &generics[..] {
            [] => (quote!(), quote!()),
            [ty] if self.is_over_floats() => (quote!(<#ty: #rt::Float>), quote!()),
            [ty] => (quote!(<#ty: #element>), quote!()),
            _ => (quote!(<#(#generics: #rt::Pod),*>), quote!(where (#(#generics),*): #element)),
        }
    }

    /// The body of `kernel()`, and the items that it needs.
    pub(super) fn choice(&self) -> (TokenStream, TokenStream) {
        let (rt, generics, element) = (&self.rt, &self.item.generics, &self.names.element);
        let members = self.family.members.iter();
        let bodies: Vec<_> = members.map(|valid| self.member(valid).embedded()).collect();
        let key = |types: &[TokenStream]| match types {
            [one] => one.clone(),
            _ => quote!((#(#types),*)),
        };
        let own = key(&generics.iter().map(|ty| quote!(#ty)).collect::<Vec<_>>());
        match &bodies[..] {
            [only] => (only.clone(), quote!()),
            [first, second] if self.is_over_floats() => {
                let is_half_first = self.family.columns[0][0] == Scalar::F16;
                let (half, single) = if is_half_first { (first, second) } else { (second, first) };
                (quote!(if <#own as #rt::Float>::IS_HALF { #half } else { #single }), quote!())
            }
            _ => {
                let (vis, name) = (&self.item.vis, code(&self.item.name));
                let docs = doc(format!("The element types for which {name} has a variant."));
                let is_pod = (generics.len() == 1).then(|| quote!(: #rt::Pod));
                let keys = (0..bodies.len()).map(|index| key(&self.types_of(index)));
                let items = quote! {
                    #docs
                    #vis trait #element #is_pod {
                        #[doc(hidden)]
                        fn __kernel() -> &'static #rt::Kernel;
                    }

                    #(impl #element for #keys {
                        fn __kernel() -> &'static #rt::Kernel { #bodies }
                    })*
                };
                (quote!(<#own as #element>::__kernel()), items)
            }
        }
    }
}

/// `<'a, T>` to declare a struct, and `<'_, T>` to name it. With neither part, they are empty.
pub fn brackets(borrows: bool, types: &[impl quote::ToTokens]) -> (TokenStream, TokenStream) {
    match (borrows, types) {
        (false, []) => (quote!(), quote!()),
        (false, _) => (quote!(<#(#types),*>), quote!(<#(#types),*>)),
        (true, _) => (quote!(<'a #(, #types)*>), quote!(<'_ #(, #types)*>)),
    }
}
