//! Rust types with the shader's layout.

use cera_contract::{BufferLayout, Scalar, Struct, Type};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};

use super::{Context, number};

impl Context<'_> {
    /// A type of exactly `ty.size()` bytes.
    pub(super) fn ty(&self, ty: &Type) -> TokenStream {
        match *ty {
            Type::Scalar(scalar) => self.scalar(scalar),
            Type::Vector { scalar, len } => array(self.scalar(scalar), len),
            Type::Matrix { scalar, columns, rows } => {
                array(array(self.scalar(scalar), rows.next_power_of_two()), columns)
            }
            Type::Array { ref element, len, stride } => array(self.element(element, stride), len),
            Type::Struct(ref item) => self.struct_type(item),
        }
    }

    /// The `T` of the `Buffer<T>` that a binding takes.
    pub(super) fn contents(&self, layout: &BufferLayout) -> TokenStream {
        let (rt, element) = (&self.rt, self.element(&layout.element, layout.stride));
        match layout.head.as_ref().filter(|head| head.size > 0) {
            Some(head) => {
                let head = self.struct_type(head);
                quote!(#rt::Headed<#head, #element>)
            }
            None => element,
        }
    }

    /// A type of exactly `stride` bytes that starts with `ty`.
    fn element(&self, ty: &Type, stride: u32) -> TokenStream {
        let gap = stride.saturating_sub(ty.size());
        match *ty {
            _ if needs_padded(ty, stride) => {
                let (rt, ty, gap) = (&self.rt, self.ty(ty), number(gap));
                quote!(#rt::Padded<#ty, #gap>)
            }
            Type::Vector { scalar, .. } if gap > 0 => array(self.scalar(scalar), 4),
            _ => self.ty(ty),
        }
    }

    fn scalar(&self, scalar: Scalar) -> TokenStream {
        let (rt, name) = (&self.rt, Ident::new(scalar.name(), Span::call_site()));
        if scalar == Scalar::F16 { quote!(#rt::f16) } else { name.into_token_stream() }
    }

    /// The user's own type for `item`, if `types(…)` names one.
    pub(super) fn substitute(&self, item: &Struct) -> Option<&syn::Type> {
        let found = self.options.types.iter().find(|substitute| substitute.name == item.name);
        found.map(|substitute| &substitute.ty)
    }

    fn struct_type(&self, item: &Struct) -> TokenStream {
        let mut names = self.valid.structs.iter().zip(&self.names.structs);
        match self.substitute(item) {
            Some(ty) => ty.to_token_stream(),
            None => names.find(|(other, _)| *other == item).map(|(_, name)| name).to_token_stream(),
        }
    }
}

/// Whether elements of `ty` that are `stride` bytes apart are `Padded`.
pub fn needs_padded(ty: &Type, stride: u32) -> bool {
    let gap = stride.saturating_sub(ty.size());
    gap > 0 && !matches!(*ty, Type::Vector { scalar, len: 3 } if gap == scalar.size())
}

/// The alignment that Rust gives to the type for `ty`, at most.
pub fn alignment(ty: &Type) -> u32 {
    match ty {
        Type::Scalar(scalar) | Type::Vector { scalar, .. } | Type::Matrix { scalar, .. } => {
            scalar.size()
        }
        Type::Array { element, .. } => alignment(element),
        Type::Struct(item) => {
            item.fields.iter().map(|field| alignment(&field.ty)).fold(1, u32::max)
        }
    }
}

fn array(element: TokenStream, len: u32) -> TokenStream {
    let len = number(len);
    quote!([#element; #len])
}
