//! The program as a `static`, and what makes cargo rebuild when its sources change.

use cera_compiler::internal::config::Config;
use cera_contract::Word;
use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::{Context, number};

impl Context<'_> {
    /// A function body that gives the `&'static Kernel`.
    pub(super) fn embedded(&self) -> TokenStream {
        let (rt, program) = (&self.rt, &self.valid.compiled.program);
        let json =
            serde_json::to_string_pretty(self.contract).expect("a contract has only string keys");
        let (contract, plain) = (text(&json), text(&program.plain));
        let memory = program.workgroup_memory.to_string();
        let facts =
            serde_json::json!([program.matrices, program.steering, program.views]).to_string();
        let facts = text(&facts);
        let folded = option(program.folded.as_ref().map(|folded| {
            let (wgsl, index) = (text(&folded.wgsl), number(folded.index));
            quote!((#wgsl, #index))
        }));
        let specialisable = option(program.specialisable.as_ref().map(|special| {
            let wgsl = text(&special.wgsl);
            let words = special.words.iter().map(|&Word { offset, fixed_id, value_id }| {
                let (offset, fixed, value) = (number(offset), number(fixed_id), number(value_id));
                quote!(#rt::__private::Word { offset: #offset, fixed_id: #fixed, value_id: #value })
            });
            quote!((#wgsl, &[#(#words),*]))
        }));
        let printing = option(program.printing.as_ref().map(|printing| {
            let json = text(&serde_json::json!(printing).to_string());
            quote!(#json)
        }));
        let schedules = text(&serde_json::json!(program.schedules).to_string());
        let overwrites = text(&serde_json::json!(self.valid.compiled.overwrites).to_string());
        let sanitized =
            option(self.valid.compiled.sanitized.as_ref().map(|sanitized| match sanitized {
                Ok(json) => {
                    let json = text(json);
                    quote!(::core::result::Result::Ok(#json))
                }
                Err(reason) => quote!(::core::result::Result::Err(#reason)),
            }));
        let located = option(program.located.as_ref().map(|located| {
            let json = text(&serde_json::json!(located).to_string());
            quote!(#json)
        }));
        let origin = option(self.valid.origin.as_ref().map(|json| quote!(#json)));
        let loops_end_if = self.valid.compiled.loops_end_if.iter().map(|conditions| {
            let conditions = conditions.iter().map(ToString::to_string);
            quote!(&[#(#conditions),*])
        });
        // The `unsafe` below vouches for these conditions, which the compiler has derived from
        // the kernel whose texts stand beside them. docs/architecture.md has the argument.
        //
        // A macro cannot name its inputs to cargo on stable Rust, but these built-in ones do.
        let files = self.valid.files.iter().filter_map(|path| std::path::absolute(path).ok());
        let files = files.filter_map(|path| path.into_os_string().into_string().ok());
        let vars = Config::ENV_VARS;
        quote! {
            const _: () = {
                #(let _ = ::core::include_bytes!(#files);)*
                #(let _ = ::core::option_env!(#vars);)*
            };
            static __KERNEL: #rt::__private::Embedded = unsafe {
                #rt::__private::Embedded::new(
                    #rt::__private::Source {
                        contract: #contract,
                        workgroup_memory: #memory,
                        facts: #facts,
                        plain: #plain,
                        folded: #folded,
                        specialisable: #specialisable,
                        printing: #printing,
                        schedules: #schedules,
                        overwrites: #overwrites,
                        sanitized: #sanitized,
                        located: #located,
                        origin: #origin,
                    },
                    &[#(#loops_end_if),*],
                )
            };
            __KERNEL.get()
        }
    }
}

fn option(value: Option<TokenStream>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}

/// A string literal: a raw one, which a person can read in an expansion, if it can be.
fn text(text: &str) -> Literal {
    let plain = text.bytes().all(|byte| byte == b'\n' || (b' '..=b'~').contains(&byte));
    let raw = (plain && !text.contains("\"#")).then(|| format!("r#\"{text}\"#").parse().ok());
    raw.flatten().unwrap_or_else(|| Literal::string(text))
}
