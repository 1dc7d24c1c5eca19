//! The options `math` and `serde`. No feature changes a kernel that does not ask for them.

use cera_contract::{Scalar, Type};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::{Context, types};
use crate::ast::Math;

impl Context<'_> {
    /// The library's type for a field of `ty`, if it has one. The field's address is a multiple of
    /// each power of two that divides `place`.
    pub(super) fn math(&self, ty: &Type, place: u32) -> Option<TokenStream> {
        let rt = &self.rt;
        if self.options.math? == Math::Mint {
            let (name, scalar) = match *ty {
                Type::Vector { scalar, len } => (format_ident!("Vector{len}"), scalar),
                // Its columns of three are not padded.
                Type::Matrix { rows: 3, .. } => return None,
                Type::Matrix { scalar, columns, rows } if columns == rows => {
                    (format_ident!("ColumnMatrix{rows}"), scalar)
                }
                Type::Matrix { scalar, columns, rows } => {
                    (format_ident!("ColumnMatrix{rows}x{columns}"), scalar)
                }
                _ => return None,
            };
            let number = self.ty(&Type::Scalar(scalar));
            return (scalar != Scalar::F16).then(|| quote!(#rt::mint::#name<#number>));
        }
        let (name, alignment) = match *ty {
            Type::Vector { scalar: Scalar::F32, len: 4 } => (format_ident!("Vec4"), 16),
            Type::Vector { scalar: Scalar::F32, len } => (format_ident!("Vec{len}"), 4),
            Type::Vector { scalar: Scalar::I32, len } => (format_ident!("IVec{len}"), 4),
            Type::Vector { scalar: Scalar::U32, len } => (format_ident!("UVec{len}"), 4),
            Type::Matrix { scalar: Scalar::F32, columns, rows } if columns == rows => {
                (format_ident!("Mat{rows}{}", if rows == 3 { "A" } else { "" }), 16)
            }
            _ => return None,
        };
        place.is_multiple_of(alignment).then(|| quote!(#rt::glam::#name))
    }

    /// The type of a field, and its attribute for serde. `place` is that of [`math`](Self::math).
    pub(super) fn field(&self, ty: &Type, place: u32) -> (TokenStream, TokenStream) {
        if let Some(math) = self.math(ty, place) {
            return (math, quote!());
        }
        let rt = &self.rt;
        let with = self.options.serde.then(|| {
            let form = self.form(ty);
            let path = quote!(#rt::__private::serial::With::<#form>).to_string();
            quote!(#[serde(with = #path)])
        });
        (self.ty(ty), quote!(#with))
    }

    /// The attributes of a struct, for serde.
    pub(super) fn serde(&self) -> Option<TokenStream> {
        let rt = &self.rt;
        let serde = quote!(#rt::__private::serial::serde);
        let path = serde.to_string();
        self.options.serde.then(|| {
            quote! {
                #[derive(#serde::Serialize, #serde::Deserialize)]
                #[serde(crate = #path, deny_unknown_fields)]
            }
        })
    }

    fn form(&self, ty: &Type) -> TokenStream {
        let rt = &self.rt;
        let serial = quote!(#rt::__private::serial);
        let each = |form| quote!(#serial::Each<#form>);
        match *ty {
            Type::Scalar(Scalar::F16) => quote!(#serial::Half),
            Type::Scalar(_) | Type::Struct(_) => quote!(#serial::Same),
            Type::Vector { scalar, .. } => each(self.form(&Type::Scalar(scalar))),
            Type::Matrix { scalar, .. } => each(each(self.form(&Type::Scalar(scalar)))),
            Type::Array { ref element, stride, .. } => {
                let form = self.form(element);
                let is_padded = types::needs_padded(element, stride);
                each(if is_padded { quote!(#serial::Unpadded<#form>) } else { form })
            }
        }
    }
}
