//! `<Name>Params`: what the caller sets, and what follows from it.

use cera_contract::{Argument, ArgumentKind, Scalar, Type};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::docs::{code, doc};
use super::{Context, names, number};

impl Context<'_> {
    pub(super) fn params(&self) -> TokenStream {
        if self.arguments.is_empty() {
            return TokenStream::new();
        }
        let (rt, vis, name) = (&self.rt, &self.item.vis, &self.own_params());
        let fields = self.field_names();
        let constants = self.arguments.iter().filter(|argument| default(argument).is_some());
        let (methods, constants) =
            self.methods(constants.map(|argument| argument.field.name.as_str()).collect());
        let mut constants = constants.into_iter();

        let [mut members, mut items, mut defaults, mut puts] = std::array::from_fn(|_| quote!());
        for (argument, field) in self.arguments.iter().zip(&fields) {
            let (ty, with) = self.field(&argument.field.ty, 0);
            let docs = doc(describe(argument));
            members.extend(quote!(#docs #with pub #field: #ty,));
            let is_bool = argument.field.ty == Type::Scalar(Scalar::Bool);
            puts.extend(self.put(argument, field));
            defaults.extend(match default(argument) {
                Some((scalar, value)) => {
                    let (constant, value) = (constants.next(), self.literal(scalar, value));
                    let docs =
                        doc(format!("The shader's value for {}.", code(&argument.field.name)));
                    let lower = argument.field.name.contains(char::is_lowercase);
                    let allow = lower.then(|| quote!(#[allow(non_upper_case_globals)]));
                    items.extend(quote!(#docs #allow pub const #constant: #ty = #value;));
                    quote!(#field: Self::#constant,)
                }
                None if is_bool => quote!(#field: false,),
                None if self.math(&argument.field.ty, 0).is_some() => {
                    quote!(#field: <#rt::__private::Raw<#ty> as #rt::bytemuck::Zeroable>::zeroed().0,)
                }
                None => quote!(#field: #rt::bytemuck::Zeroable::zeroed(),),
            });
        }
        let mut docs = doc(format!("What a launch of {} sets.", code(&self.item.name)));
        if let Some(shared) = &self.options.params {
            let alias = &self.names.params;
            docs = quote!(#docs #vis type #alias = #shared; #[doc(hidden)]);
        }
        let serde = self.serde();
        let (allow, size) = (names::allow_case(&fields), self.block_size());
        quote! {
            #docs
            #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug, ::core::cmp::PartialEq)]
            #serde
            #allow
            #vis struct #name { #members }

            impl #name {
                #items
                #methods

                fn __block(&self) -> [u8; #size] {
                    let mut __block = [0; #size];
                    #puts
                    __block
                }
            }

            impl ::core::default::Default for #name {
                fn default() -> Self {
                    Self { #defaults }
                }
            }
        }
    }

    /// The statement that stores `self.field` in `__block`.
    pub(super) fn put(&self, argument: &Argument, field: &Ident) -> TokenStream {
        let (rt, offset) = (&self.rt, number(argument.field.offset));
        let cast = (argument.field.ty == Type::Scalar(Scalar::Bool)).then(|| quote!(as u32));
        let value = match self.math(&argument.field.ty, 0) {
            Some(_) => quote!(#rt::__private::Raw(self.#field)),
            None => quote!(self.#field #cast),
        };
        quote!(#rt::__private::put(&mut __block, #offset, #value);)
    }

    /// The struct that packs this kernel's values. With `params = …`, users do not see it.
    fn own_params(&self) -> Ident {
        match self.options.params {
            Some(_) => quote::format_ident!("__{}", self.names.params),
            None => self.names.params.clone(),
        }
    }

    /// The argument block of a launcher. Shared params must have exactly its own fields.
    pub(super) fn launch_block(&self) -> TokenStream {
        if self.options.params.is_none() {
            return self.block(quote!(self.params));
        }
        let (own, shared, fields) = (self.own_params(), &self.names.params, self.field_names());
        self.block(quote!({
            let #shared { #(#fields: _),* } = self.params;
            #own { #(#fields: self.params.#fields),* }
        }))
    }

    /// The argument block, as an expression in which `params` are at hand.
    fn block(&self, params: TokenStream) -> TokenStream {
        let size = self.block_size();
        if self.arguments.is_empty() { quote!(&[0; #size]) } else { quote!(&#params.__block()) }
    }

    pub(super) fn block_size(&self) -> Literal {
        Literal::usize_unsuffixed(self.contract.arguments_size())
    }

    fn field_names(&self) -> Vec<Ident> {
        // The generated `workgroups` comes last, yet keeps its name.
        let mut wanted: Vec<_> = self.arguments.iter().map(|item| &item.field.name).collect();
        let generated = usize::from(self.contract.dispatch.is_none());
        wanted.rotate_right(generated);
        let mut names = names::distinct(&[], wanted);
        names.rotate_left(generated);
        names
    }

    /// `dispatch`, each `<buffer>_len` and each computed param, and names for `constants` beside
    /// them. They take no `self` if there is nothing to set, and then belong to the launcher.
    pub(super) fn methods(&self, constants: Vec<&str>) -> (TokenStream, Vec<Ident>) {
        let (rt, kernel, contract) = (&self.rt, &self.item.name, self.contract);
        let dispatch = match &contract.dispatch {
            Some([x, y, z]) => {
                format!("The workgroup count: {}.", code(format!("({x}, {y}, {z})")))
            }
            None => "The workgroup count.".to_owned(),
        };
        // The name, the doc, the type, the runtime's function and its last argument.
        let mut methods = Vec::new();
        // What follows from a buffer's length is known only at the launch.
        if !contract.dispatch.iter().flatten().any(|count| contract.needs_lens(count)) {
            methods.push(("dispatch".into(), dispatch, quote!([u32; 3]), quote!(dispatch), None));
        }
        for binding in &contract.bindings {
            if let Some(shape) = binding.shape().filter(|it| !contract.needs_lens(&it.count())) {
                let (name, least) = (&binding.name, if shape.at_least { "least " } else { "" });
                let docs = format!("The {least}length of {}: {}.", code(name), code(shape.reach()));
                methods.push((format!("{name}_len"), docs, quote!(usize), quote!(len), Some(name)));
            }
        }
        for field in contract.param_fields() {
            if let Some(value) =
                contract.definition(&field.name).filter(|it| !contract.needs_lens(it))
            {
                let docs = format!("The param that the launcher computes as {}.", code(value));
                let name = &field.name;
                methods.push((name.clone(), docs, self.ty(&field.ty), quote!(derived), Some(name)));
            }
        }
        let has_params = !self.arguments.is_empty();
        let wanted = methods.iter().map(|method| method.0.as_str()).chain(constants);
        let mut names = names::distinct(&[if has_params { "__block" } else { "kernel" }], wanted);
        let constants = names.split_off(methods.len());
        let types = self.types_of(0);
        let kernel = match (has_params, &types[..]) {
            (false, _) => quote!(Self),
            (true, []) => quote!(#kernel),
            (true, _) => quote!(#kernel::<#(#types),*>),
        };
        let (receiver, block) = (has_params.then(|| quote!(&self)), self.block(quote!(self)));
        let methods = methods.into_iter().zip(&names).map(|((_, docs, ty, call, last), name)| {
            let (docs, allow) = (doc(docs), names::allow_case([name]));
            quote! {
                #docs
                #allow
                pub fn #name(#receiver) -> #rt::Result<#ty> {
                    #rt::__private::#call(#kernel::kernel(), #block, #last)
                }
            }
        });
        (methods.collect(), constants)
    }

    fn literal(&self, scalar: Scalar, value: f64) -> TokenStream {
        let rt = &self.rt;
        let sign = value.is_sign_negative().then(|| quote!(-));
        let magnitude = match scalar {
            Scalar::Bool => return if value == 0.0 { quote!(false) } else { quote!(true) },
            Scalar::F16 | Scalar::F32 => Literal::f32_unsuffixed(value.abs() as f32),
            _ => number(value.abs() as u64),
        };
        match scalar {
            Scalar::F16 => quote!(#rt::f16::from_f32_const(#sign #magnitude)),
            // As bits where clippy might take the digits for π or another constant.
            Scalar::F32 if magnitude.to_string().len() > 3 => {
                let bits = number((value as f32).to_bits());
                quote!(f32::from_bits(#bits))
            }
            _ => quote!(#sign #magnitude),
        }
    }
}

/// The type and default of an override that has one.
fn default(argument: &Argument) -> Option<(Scalar, f64)> {
    match (argument.kind, &argument.field.ty) {
        (ArgumentKind::Override { default }, Type::Scalar(scalar)) => {
            default.filter(|value| value.is_finite()).map(|value| (*scalar, value))
        }
        _ => None,
    }
}

pub(super) fn describe(argument: &Argument) -> String {
    let Argument { field, kind } = argument;
    match (kind, default(argument)) {
        (ArgumentKind::Param, _) => format!("{} at byte {}.", code(&field.ty), field.offset),
        (ArgumentKind::Host, _) => "Used by the header's formulas, not by the shader.".into(),
        (ArgumentKind::Workgroups, _) => "How many workgroups to dispatch.".into(),
        (ArgumentKind::Override { .. }, default) => {
            let default = match default {
                Some((Scalar::Bool, value)) => format!(", {} by default", value != 0.0),
                Some((Scalar::F32 | Scalar::F16, value)) => {
                    format!(", {} by default", value as f32)
                }
                Some((_, value)) => format!(", {value} by default"),
                None => String::new(),
            };
            format!("A pipeline constant{default}. Each value compiles a pipeline.")
        }
    }
}
