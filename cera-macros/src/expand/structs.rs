//! The shader's structs as Rust structs, and the assertions that their layouts agree.

use cera_contract::{Struct, Type};
use heck::ToSnakeCase;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;

use super::docs::{code, doc};
use super::{Context, names, number, types};

impl Context<'_> {
    pub(super) fn structs(&self) -> TokenStream {
        let structs = self.valid.structs.iter().zip(&self.names.structs);
        structs
            .map(|(item, name)| match self.substitute(item) {
                Some(ty) => self.assert_layout(item, ty, true),
                None => [self.define(item, name), self.assert_layout(item, name, false)]
                    .into_iter()
                    .collect(),
            })
            .collect()
    }

    fn define(&self, item: &Struct, name: &Ident) -> TokenStream {
        let (rt, vis) = (&self.rt, &self.item.vis);
        let wanted = || item.fields.iter().map(|field| field.name.as_str());
        let ends = item.fields.iter().skip(1).map(|field| field.offset).chain([item.size]);
        let gaps: Vec<u32> = (item.fields.iter().zip(ends))
            .map(|(field, end)| end.saturating_sub(field.offset + field.ty.size()))
            .collect();
        let lead = item.fields.first().map_or(item.size, |field| field.offset);
        let count = gaps.iter().chain([&lead]).filter(|&&gap| gap > 0).count();
        let pads = (0..count).map(|index| format!("_pad{index}"));
        let mut fields = names::distinct(&[], wanted().map(String::from).chain(pads));
        let pads = fields.split_off(item.fields.len());

        let mut next_pad = pads.iter();
        let mut pad = |bytes: u32| {
            let (name, bytes) = ((bytes > 0).then(|| next_pad.next())??, number(bytes));
            let skip = self.options.serde.then(|| quote!(#[serde(skip)]));
            Some(quote!(#[doc = " Unused by the shader."] #skip pub #name: #rt::Padding<#bytes>,))
        };
        let (types, withs): (Vec<_>, Vec<_>) =
            item.fields.iter().map(|field| self.field(&field.ty, field.offset | item.size)).unzip();
        let mut members = pad(lead).into_token_stream();
        let typed = types.iter().zip(withs);
        for (((field, name), (ty, with)), gap) in
            item.fields.iter().zip(&fields).zip(typed).zip(gaps)
        {
            let (doc, pad) =
                (doc(format!("{} at byte {}.", code(&field.ty), field.offset)), pad(gap));
            members.extend(quote!(#doc #with pub #name: #ty, #pad));
        }

        // The fields before a runtime array can end where no Rust struct of them would.
        let aligned = item.size.is_multiple_of(types::alignment(&Type::Struct(item.clone())));
        let repr = if aligned { quote!(C) } else { quote!(C, packed) };
        let docs = doc(format!("The shader's {}, {} bytes.", code(&item.name), item.size));
        let (allow, serde) = (names::allow_case(&fields), self.serde());
        // In lower case, so that a constant of the user's cannot be taken for a pattern.
        let inputs = names::distinct(&[], wanted().map(str::to_snake_case));
        let values = fields.iter().zip(&inputs).map(|(field, input)| match field == input {
            true => quote!(#field),
            false => quote!(#field: #input),
        });
        let many = (inputs.len() > 7).then(|| quote!(#[allow(clippy::too_many_arguments)]));
        // The `unsafe` holds as every field is `Pod` or `Raw` makes it so, and the asserted sizes leave no gap.
        quote! {
            #docs
            #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug, ::core::cmp::PartialEq)]
            #serde
            #[repr(#repr)]
            #allow
            #vis struct #name { #members }

            impl #name {
                #[doc = " A value from its fields, in order."]
                #many
                pub const fn new(#(#inputs: #types),*) -> Self {
                    Self { #(#values,)* #(#pads: #rt::Padding::ZERO,)* }
                }
            }

            impl ::core::default::Default for #name {
                fn default() -> Self {
                    #rt::bytemuck::Zeroable::zeroed()
                }
            }

            unsafe impl #rt::bytemuck::Zeroable for #name {}
            unsafe impl #rt::Pod for #name {}
        }
    }

    /// One constant, so that a type with several faults gives one error.
    fn assert_layout(&self, item: &Struct, ty: &dyn ToTokens, is_users: bool) -> TokenStream {
        let (rt, span) = (&self.rt, ty.span());
        let assert = |actual: TokenStream, expected: u32, what: String| {
            let message = format!("in the shader, {what}").replace('{', "{{").replace('}', "}}");
            let expected = number(expected);
            quote_spanned!(span=> ::core::assert!(#actual == #expected, #message);)
        };
        let (name, size) = (&item.name, item.size);
        let what = format!("`{name}` has {size} bytes");
        let mut checks = assert(quote!(#rt::__private::pod_size::<#ty>()), size, what);
        let members = names::distinct(&[], item.fields.iter().map(|field| &field.name));
        for (field, member) in item.fields.iter().zip(members) {
            let (path, offset) = (format!("`{name}.{}`", field.name), field.offset);
            let actual = quote!(::core::mem::offset_of!(#ty, #member));
            checks.extend(assert(actual, offset, format!("{path} is at byte {offset}")));
            if !is_users {
                continue;
            }
            // A scalar must be the very type. A vector may be any library's, so only its size counts.
            checks.extend(if let Type::Scalar(_) = field.ty {
                let scalar = self.ty(&field.ty);
                quote!(let _: fn(#ty) -> #scalar = |__value| __value.#member;)
            } else {
                let actual = quote!(#rt::__private::field_size(|__value: #ty| __value.#member));
                assert(actual, field.ty.size(), format!("{path} has {} bytes", field.ty.size()))
            });
        }
        quote!(const _: () = { #checks };)
    }
}
