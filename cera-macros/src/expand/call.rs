//! `<Name>Call` and `<Name>Outputs`: the kernel as a function of tensors.

use cera_contract::{Binding, Role, Signature};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::docs::{code, doc};
use super::{Context, generic, launcher, names, params};

/// A `write` buffer that a call allocates.
struct Output<'a> {
    binding: &'a Binding,
    ty: TokenStream,
    local: Ident,
}

impl Context<'_> {
    pub(super) fn call(&self) -> TokenStream {
        let (rt, vis, contract) = (&self.rt, &self.item.vis, self.contract);
        if contract.bindings.iter().all(|binding| binding.any_shape().is_none()) {
            return TokenStream::new();
        }
        let Signature { roles, solver } = Signature::new(contract);
        let bindings = || contract.bindings.iter().zip(roles.iter().copied());
        let taken = || bindings().filter(|(_, role)| *role != Role::Output).map(|(it, _)| it);
        let values = || self.arguments.iter().filter(|it| !solver.solves(&it.field.name));
        let wanted = taken().map(|it| &it.name).chain(values().map(|it| &it.field.name));
        let fields = names::distinct(&[], wanted);
        let mut unused = fields.iter();

        let (mut members, mut given, mut bound, mut outputs) = (quote!(), vec![], vec![], vec![]);
        let mut extents = quote!();
        for (index, (binding, role)) in bindings().enumerate() {
            let (mut ty, bind) = self.binding(binding);
            let contents = self.contents_of(binding);
            let tensor = quote!(#rt::Tensor<#contents>);
            if role == Role::Output {
                let local = format_ident!("__output{}", outputs.len());
                given.push(quote!(Nothing));
                bound.push(quote!(#bind(&mut #local)));
                outputs.push(Output { binding, ty: tensor, local });
                continue;
            }
            let (field, docs) = (unused.next(), doc(launcher::describe(binding)));
            given.push(match role {
                Role::Tensor => {
                    let mutable = binding.access.writes().then(|| quote!(mut));
                    ty = quote!(&'a #mutable #tensor);
                    quote!(Axes(self.#field.shape()))
                }
                Role::Texture => {
                    let local = format_ident!("__extents{index}");
                    extents.extend(quote!(let #local = #rt::__private::extents(__kernel, #index, self.#field)?;));
                    quote!(Axes(#local.axes()))
                }
                Role::Buffer => quote!(Len(self.#field.len())),
                Role::Resource | Role::Output => quote!(Nothing),
            });
            members.extend(quote!(#docs pub #field: #ty,));
            bound.push(quote!(#bind(self.#field)));
        }
        let (declared, elided) = generic::brackets(!members.is_empty(), &self.parameters(taken()));
        let mut puts = quote!();
        for (argument, field) in values().zip(unused) {
            let (ty, docs) = (self.field(&argument.field.ty, 0).0, doc(params::describe(argument)));
            members.extend(quote!(#docs pub #field: #ty,));
            puts.extend(self.put(argument, field));
        }

        let (kernel, name) = (&self.item.name, &self.names.call);
        let docs = doc(format!("A call of {}. {}", code(kernel), describe(&outputs)));
        let (allow, size) = (names::allow_case(&fields), self.block_size());
        let mutable = (!puts.is_empty()).then(|| quote!(mut));
        let (locals, positions) = (outputs.iter().map(|it| &it.local), 0..outputs.len());
        let ((bounds, clause), (_, types)) =
            (self.bounds(), generic::brackets(true, &self.item.generics));
        let (definition, output, value) = self.outputs(&outputs);
        quote! {
            #docs
            #allow
            #vis struct #name #declared { #members }

            #definition

            impl #bounds #rt::Callable<#output> for #name #elided #clause {
                fn call_on(self, __gpu: &#rt::Gpu) -> #rt::Result<#output> {
                    let (__kernel, #mutable __block) = (<#kernel #types>::kernel(), [0; #size]);
                    #puts
                    #extents
                    let __given = [#(#rt::contract::Given::#given),*];
                    let __solved = #rt::__private::solve(__gpu, __kernel, &__block, &__given)?;
                    #(let mut #locals = __solved.output(__gpu, __kernel, #positions)?;)*
                    let __bound = [#(#rt::Bound::#bound),*];
                    __gpu.launch(#rt::Call::new(__kernel, &__solved.arguments, &__bound))?;
                    ::core::result::Result::Ok(#value)
                }
            }
        }
    }

    /// What a call returns: the definition that it needs, its type and its value.
    fn outputs(&self, outputs: &[Output<'_>]) -> (TokenStream, TokenStream, TokenStream) {
        match outputs {
            [] => return (quote!(), quote!(()), quote!(())),
            [Output { ty, local, .. }] => return (quote!(), ty.clone(), quote!(#local)),
            _ => {}
        }
        let (vis, name) = (&self.item.vis, &self.names.outputs);
        let fields = names::distinct(&[], outputs.iter().map(|it| &it.binding.name));
        let members = outputs.iter().zip(&fields).map(|(Output { binding, ty, .. }, field)| {
            let docs = doc(launcher::describe(binding));
            quote!(#docs pub #field: #ty,)
        });
        let docs = doc(format!("What a call of {} returns.", code(&self.item.name)));
        let (allow, locals) = (names::allow_case(&fields), outputs.iter().map(|it| &it.local));
        let (types, _) =
            generic::brackets(false, &self.parameters(outputs.iter().map(|it| it.binding)));
        let definition = quote! {
            #docs
            #[derive(::core::clone::Clone, ::core::fmt::Debug)]
            #allow
            #vis struct #name #types { #(#members)* }
        };
        (definition, quote!(#name #types), quote!(#name { #(#fields: #locals),* }))
    }
}

fn describe(outputs: &[Output<'_>]) -> String {
    let shapes = outputs.iter().filter_map(|Output { binding, .. }| {
        Some(code(format!("{} {}", binding.name, binding.shape()?)))
    });
    match shapes.collect::<Vec<_>>().join(", ") {
        list if list.is_empty() => "It returns nothing.".to_owned(),
        list => format!("It returns {list}."),
    }
}
