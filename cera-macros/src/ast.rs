//! Reads the attribute and the item that it is on.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, GenericParam, Ident, LitStr, Path, Result, Token, Type, Visibility};

/// `"file", entry = "…", variant = "…", types(…), call = …, math = …, serde, crate = …`
pub struct KernelAttribute {
    pub file: LitStr,
    pub entry: Option<LitStr>,
    pub variant: Option<LitStr>,
    /// For a generic launcher, the variants beside the kernel itself.
    pub variants: Option<Vec<LitStr>>,
    pub params: Option<Type>,
    pub types: Vec<Substitute>,
    pub call: Option<Ident>,
    pub math: Option<Math>,
    pub serde: bool,
    pub runtime: Option<Path>,
}

/// The library whose vectors and matrices the fields are.
#[derive(Clone, Copy, PartialEq)]
pub enum Math {
    Glam,
    Mint,
}

impl Parse for Math {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let name: Ident = input.parse()?;
        match name.to_string().as_str() {
            "glam" => require_feature(&name, cfg!(feature = "glam")).map(|()| Math::Glam),
            "mint" => require_feature(&name, cfg!(feature = "mint")).map(|()| Math::Mint),
            _ => Err(Error::new(name.span(), "write `math = glam` or `math = mint`")),
        }
    }
}

fn require_feature(name: &Ident, is_on: bool) -> Result<()> {
    let message = format!("this needs the feature `{name}` of cera-runtime");
    if is_on { Ok(()) } else { Err(Error::new(name.span(), message)) }
}

/// One `Name = path` of `types(…)`.
pub struct Substitute {
    pub name: Ident,
    pub ty: Type,
}

/// The struct that becomes the launcher.
pub struct Item {
    pub attrs: Vec<Attribute>,
    pub vis: Visibility,
    pub name: Ident,
    /// Its type parameters.
    pub generics: Vec<Ident>,
}

impl Item {
    pub fn parse(tokens: TokenStream) -> Result<Self> {
        const FORM: &str = "`#[kernel]` goes on a unit struct, such as `struct Scale;`";
        let syn::Item::Struct(item) = syn::parse2(tokens.clone())? else {
            return Err(Error::new_spanned(tokens, FORM));
        };
        if !item.fields.is_empty() {
            let message = format!("{FORM}: its fields come from the shader");
            return Err(Error::new_spanned(&item.fields, message));
        }
        let (given, clause) = (&item.generics.params, &item.generics.where_clause);
        let generics: Vec<Ident> = item.generics.type_params().map(|it| it.ident.clone()).collect();
        let is_bare = |it: &GenericParam| syn::parse2::<Ident>(it.to_token_stream()).is_ok();
        if clause.is_some() || !given.iter().all(is_bare) {
            let message = "a launcher's generics are bare names of types, as in `struct Scale<T>;`";
            return Err(Error::new_spanned(quote!(#given #clause), message));
        }
        Ok(Item { attrs: item.attrs, vis: item.vis, name: item.ident, generics })
    }
}

impl Parse for KernelAttribute {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        if !input.peek(LitStr) {
            return Err(Error::new(input.span(), "name the shader: `#[kernel(\"scale.wgsl\")]`"));
        }
        let file = input.parse()?;
        let mut options = KernelAttribute {
            file,
            entry: None,
            variant: None,
            variants: None,
            params: None,
            types: Vec::new(),
            call: None,
            math: None,
            serde: false,
            runtime: None,
        };
        while !input.is_empty() {
            input.parse::<Token![,]>()?;
            if input.is_empty() {
                break;
            }
            let key = Ident::parse_any(input)?;
            match key.to_string().as_str() {
                "entry" => set(&mut options.entry, &key, input)?,
                "variant" => set(&mut options.variant, &key, input)?,
                "variants" => options.parse_variants(&key, input)?,
                "params" => set(&mut options.params, &key, input)?,
                "call" => set(&mut options.call, &key, input)?,
                "crate" => set(&mut options.runtime, &key, input)?,
                "math" => set(&mut options.math, &key, input)?,
                "serde" => {
                    require_feature(&key, cfg!(feature = "serde"))?;
                    options.serde = true;
                }
                "types" => options.parse_types(input)?,
                _ => {
                    let message = format!(
                        "unknown option `{key}`; there are `entry = \"…\"`, `variant = \"…\"`, \
                         `variants(\"…\")`, `params = path`, \
                         `types(Name = path)`, `call = Name`, `math = …`, `serde` and `crate = path`"
                    );
                    return Err(Error::new(key.span(), message));
                }
            }
        }
        Ok(options)
    }
}

impl KernelAttribute {
    fn parse_variants(&mut self, key: &Ident, input: ParseStream<'_>) -> Result<()> {
        let list;
        syn::parenthesized!(list in input);
        let names = list.parse_terminated(<LitStr as Parse>::parse, Token![,])?;
        self.variants.replace(names.into_iter().collect()).map_or(Ok(()), |_| Err(twice(key)))
    }

    fn parse_types(&mut self, input: ParseStream<'_>) -> Result<()> {
        let list;
        syn::parenthesized!(list in input);
        for item in list.parse_terminated(Substitute::parse, Token![,])? {
            if self.types.iter().any(|earlier| earlier.name == item.name) {
                return Err(twice(&item.name));
            }
            self.types.push(item);
        }
        Ok(())
    }
}

impl Parse for Substitute {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let name = Ident::parse_any(input)?.unraw();
        input.parse::<Token![=]>()?;
        Ok(Substitute { name, ty: input.parse()? })
    }
}

fn set<T: Parse>(slot: &mut Option<T>, key: &Ident, input: ParseStream<'_>) -> Result<()> {
    input.parse::<Token![=]>()?;
    match slot.replace(input.parse()?) {
        Some(_) => Err(twice(key)),
        None => Ok(()),
    }
}

fn twice(name: &Ident) -> Error {
    Error::new(name.span(), format!("`{name}` is given twice"))
}
