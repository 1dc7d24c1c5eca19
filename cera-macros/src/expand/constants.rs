//! The shader's constants, as the launcher's.

use cera_compiler::internal::check::Constant;
use cera_contract::{Scalar, Type};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::docs::{code, doc};
use super::{Context, generic, names};

impl Context<'_> {
    /// One that all variants agree on belongs to the generic launcher, and any other to its types.
    pub(super) fn constants(&self) -> TokenStream {
        let lists: Vec<_> = self.family.members.iter().map(|it| &it.compiled.constants).collect();
        let mut wanted: Vec<&str> = Vec::new();
        for Constant { name, .. } in lists.iter().copied().flatten() {
            if !wanted.contains(&name.as_str()) {
                wanted.push(name);
            }
        }
        let names = match self.arguments.is_empty() {
            true => self.methods(wanted.clone()).1,
            false => names::distinct(&["kernel"], &wanted),
        };
        let is_shared = |it: &Constant| lists.iter().all(|list| list.contains(it));
        let items = |list: &[Constant], shared: bool| -> Option<TokenStream> {
            let items = list.iter().filter(|it| is_shared(it) == shared).filter_map(|constant| {
                let position = wanted.iter().position(|name| *name == constant.name)?;
                Some(self.constant(constant, &names[position]))
            });
            Some(items.collect()).filter(|items: &TokenStream| !items.is_empty())
        };

        let (name, borrows) = (&self.item.name, !self.contract.bindings.is_empty());
        let ((bounds, clause), (_, own)) =
            (self.bounds(), generic::brackets(borrows, &self.item.generics));
        let shared =
            items(lists[0], true).map(|items| quote!(impl #bounds #name #own #clause { #items }));
        let apart = lists.iter().enumerate().filter_map(|(index, list)| {
            let (items, (_, types)) =
                (items(list, false)?, generic::brackets(borrows, &self.types_of(index)));
            Some(quote!(impl #name #types { #items }))
        });
        shared.into_iter().chain(apart).collect()
    }

    fn constant(&self, constant: &Constant, name: &Ident) -> TokenStream {
        let (ty, value) = (self.ty(&Type::Scalar(constant.ty)), constant.value);
        let (sign, digits) =
            ((value < 0).then(|| quote!(-)), Literal::u128_unsuffixed(value.unsigned_abs()));
        let shown = match constant.ty {
            Scalar::F32 => format!(", {:?}", f32::from_bits(value as u32)),
            Scalar::F64 => format!(", {:?}", f64::from_bits(value as u64)),
            _ => String::new(),
        };
        let value = match constant.ty {
            Scalar::Bool if value == 0 => quote!(false),
            Scalar::Bool => quote!(true),
            Scalar::F16 | Scalar::F32 | Scalar::F64 => quote!(#ty::from_bits(#digits)),
            _ => quote!(#sign #digits),
        };
        let docs = doc(format!("The shader's constant {}{shown}.", code(&constant.name)));
        let is_lower = constant.name.contains(char::is_lowercase);
        let allow = is_lower.then(|| quote!(#[allow(non_upper_case_globals)]));
        quote!(#docs #allow pub const #name: #ty = #value;)
    }
}
