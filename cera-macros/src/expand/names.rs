//! Rust names for the shader's names.

use std::collections::HashSet;

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;

/// Keywords of any edition. The user's may differ from ours.
const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub \
    ref return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// Keywords that have no `r#` form.
const UNESCAPABLE: [&str; 5] = ["_", "self", "Self", "super", "crate"];

/// Distinct identifiers for the `wanted` names of one namespace, none of them `reserved`.
///
/// A name that is taken gains a trailing `_`, and never displaces a name that was fine as it stood.
pub fn distinct<S: AsRef<str>>(
    reserved: &[&str],
    wanted: impl IntoIterator<Item = S>,
) -> Vec<Ident> {
    let mut taken: HashSet<String> =
        UNESCAPABLE.iter().chain(reserved).map(|&s| s.into()).collect();
    let wanted = wanted.into_iter().map(|name| legal(name.as_ref()));
    let claims: Vec<_> = wanted.map(|name| (taken.insert(name.clone()), name)).collect();
    let settle = |(mut free, mut name): (bool, String)| {
        while !free {
            name.push('_');
            free = taken.insert(name.clone());
        }
        match KEYWORDS.split(' ').any(|keyword| keyword == name) {
            true => Ident::new_raw(&name, Span::call_site()),
            false => Ident::new(&name, Span::call_site()),
        }
    };
    claims.into_iter().map(settle).collect()
}

/// The names of the types beside a launcher.
pub struct Types {
    pub params: Ident,
    /// `<Name><Struct>` for each of the shader's structs.
    pub structs: Vec<Ident>,
    pub call: Ident,
    pub outputs: Ident,
    /// The trait of a generic launcher's types.
    pub element: Ident,
}

impl Types {
    /// `call` is the user's name for the call. A shader's struct `Call` keeps its name before ours.
    pub fn new<'a>(
        kernel: &Ident,
        call: Option<&Ident>,
        structs: impl Iterator<Item = &'a str>,
    ) -> Self {
        let (kernel, call) = (kernel.unraw().to_string(), call.map(|it| it.unraw().to_string()));
        let suffixes = std::iter::once("Params").chain(structs).map(str::to_upper_camel_case);
        let outputs = format!("{}Outputs", call.as_ref().unwrap_or(&kernel));
        let ours =
            [call.unwrap_or_else(|| format!("{kernel}Call")), outputs, format!("{kernel}Element")];
        let wanted = suffixes.map(|suffix| format!("{kernel}{suffix}")).chain(ours);
        let mut names = distinct(&[&kernel], wanted);
        let [element, outputs, call] = std::array::from_fn(|_| names.remove(names.len() - 1));
        Types { params: names.remove(0), structs: names, call, outputs, element }
    }
}

/// Lets `names` keep the shader's spelling. Most need nothing, and then a crate may forbid the lint.
pub fn allow_case<'a>(names: impl IntoIterator<Item = &'a Ident>) -> Option<TokenStream> {
    let odd =
        |name: String| name.contains(char::is_uppercase) || name.trim_matches('_').contains("__");
    names.into_iter().any(|name| odd(name.to_string())).then(|| quote!(#[allow(non_snake_case)]))
}

/// `name` with `_` for each character that Rust does not allow there.
fn legal(name: &str) -> String {
    let mut legal: String =
        name.chars().map(|c| if unicode_ident::is_xid_continue(c) { c } else { '_' }).collect();
    if !legal.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c)) {
        legal.insert(0, '_');
    }
    legal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_and_collisions() {
        let wanted = ["in", "gen", "self", "self_", "params", "x", "x", "a.b", "2d", "_", "größe"];
        let names: Vec<_> = distinct(&["params"], wanted).iter().map(Ident::to_string).collect();
        assert_eq!(names.join(" "), "r#in r#gen self__ self_ params_ x x_ a_b _2d __ größe");
    }
}
