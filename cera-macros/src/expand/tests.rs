//! Expansions, pretty-printed for a person to review. The `tests` member compiles and runs the
//! same shaders.

use std::path::Path;

use proc_macro2::{Group, Literal, TokenStream, TokenTree};
use quote::quote;

/// The expansion in the `tests` member, which is not the current directory.
fn expand(attribute: TokenStream, item: TokenStream) -> String {
    let krate = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("tests");
    let tokens = abridge(super::kernel(attribute, item, Some(&krate), Default::default()), &krate);
    prettyplease::unparse(&syn::parse2(tokens).expect("an expansion is Rust"))
}

/// Shortens the paths, and leaves out the texts that the compiler's own snapshots cover.
fn abridge(tokens: TokenStream, krate: &Path) -> TokenStream {
    let workspace = krate.parent().unwrap();
    let token = |token| match token {
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), abridge(group.stream(), krate)).into()
        }
        TokenTree::Literal(literal) => match syn::Lit::new(literal.clone()) {
            syn::Lit::Str(text) => {
                let text = text.value();
                match Path::new(&text).strip_prefix(workspace) {
                    Ok(path) => Literal::string(&path.to_string_lossy().replace('\\', "/")),
                    _ if text.contains("@compute") => Literal::string("<WGSL>"),
                    _ if text.starts_with("{\n") => Literal::string("<JSON>"),
                    _ => literal,
                }
            }
            _ => literal,
        }
        .into(),
        other => other,
    };
    tokens.into_iter().map(token).collect::<Vec<TokenTree>>().into_iter().collect()
}

macro_rules! snapshots {
    ($($name:ident: #[kernel($($attribute:tt)*)] $item:item)*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!(expand(quote!($($attribute)*), quote!($item)));
        }
    )*};
}

snapshots! {
    shapes_and_computed_params: #[kernel("pool.wgsl")] #[doc = " Pools rows."] pub struct Pool;
    generic: #[kernel("widen.wgsl")] struct Widen<T>;
    overrides: #[kernel("tuned.wgsl")] struct Tuned;
    structs: #[kernel("bodies.wgsl", types(Tag = shared::Tag))] pub(crate) struct Move;
    runtime_array: #[kernel("sieve.wgsl")] struct Sieve;
    keywords_and_prose: #[kernel("awkward.wgsl")] struct Awkward;
    includes_and_no_params: #[kernel("constant.wgsl", variant = "loud")] struct Loud;
    textures_and_no_header: #[kernel("texels.wgsl", entry = "centre")] struct Centre;
}
