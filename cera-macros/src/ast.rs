//! Reads the attribute and the item that it is on.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, GenericParam, Ident, LitStr, Path, Result, Token, Type, Visibility};

/// `"file", entry = "…", variant = "…", defines(…), types(…), call = …, math = …, serde, crate = …`
pub struct KernelAttribute {
    pub file: LitStr,
    pub entry: Option<LitStr>,
    pub variant: Option<LitStr>,
    /// For a generic launcher, the variants beside the kernel itself.
    pub variants: Option<Vec<LitStr>>,
    pub defines: Vec<Define>,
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

/// One `NAME = value` of `defines(…)`. A name alone has the value `1`.
pub struct Define {
    pub name: Ident,
    pub value: String,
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
            defines: Vec::new(),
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
                "defines" => options.parse_defines(input)?,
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
                         `variants(\"…\")`, `defines(NAME = value)`, `params = path`, \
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

    fn parse_defines(&mut self, input: ParseStream<'_>) -> Result<()> {
        let list;
        syn::parenthesized!(list in input);
        for item in list.parse_terminated(Define::parse, Token![,])? {
            if self.defines.iter().any(|earlier| earlier.name == item.name) {
                return Err(twice(&item.name));
            }
            self.defines.push(item);
        }
        Ok(())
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

impl Parse for Define {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        const FORM: &str = "write `NAME = value`, with the value in quotes if it holds a comma";
        let name = Ident::parse_any(input).map_err(|it| Error::new(it.span(), FORM))?.unraw();
        let is_over = || input.is_empty() || input.peek(Token![,]);
        if is_over() {
            return Ok(Define { name, value: "1".to_owned() });
        }
        input.parse::<Token![=]>().map_err(|it| Error::new(it.span(), FORM))?;
        let mut tokens = TokenStream::new();
        while !is_over() {
            tokens.extend([input.parse::<TokenTree>()?]);
        }
        let mut value = String::new();
        match syn::parse2::<LitStr>(tokens.clone()) {
            Ok(text) => value = text.value(),
            Err(_) if tokens.is_empty() => return Err(Error::new(name.span(), FORM)),
            Err(_) => spell(tokens, &mut value),
        }
        Ok(Define { name, value })
    }
}

/// Writes `tokens` with no spaces but those that keep two apart, as a header spells `vec2<f32>`.
fn spell(tokens: TokenStream, text: &mut String) {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut after_operator = false;
    for token in tokens {
        match &token {
            TokenTree::Group(group) => {
                let (open, close) = match group.delimiter() {
                    Delimiter::Parenthesis => ("(", ")"),
                    Delimiter::Bracket => ("[", "]"),
                    Delimiter::Brace => ("{", "}"),
                    Delimiter::None => ("", ""),
                };
                text.push_str(open);
                spell(group.stream(), text);
                text.push_str(close);
            }
            _ => {
                let word = token.to_string();
                let would_join = match word.starts_with(is_word) {
                    true => text.ends_with(is_word),
                    false => after_operator,
                };
                text.extend(would_join.then_some(' '));
                text.push_str(&word);
            }
        }
        after_operator =
            matches!(token, TokenTree::Punct(it) if it.spacing() == proc_macro2::Spacing::Alone);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_define_is_spelt_as_in_a_shader() {
        let text = r#""a", defines(A, B = 64u, C = vec2<f32>, D = "x, y", E = (1 - -2) << 3)"#;
        let attribute: KernelAttribute = syn::parse_str(text).unwrap();
        let values: Vec<_> = attribute.defines.iter().map(|it| it.value.as_str()).collect();
        assert_eq!(values, ["1", "64u", "vec2<f32>", "x, y", "(1- -2)<<3"]);
        for wrong in ["A = ", "A, A", "A = array<f32, 4>"] {
            assert!(
                syn::parse_str::<KernelAttribute>(&format!("\"a\", defines({wrong})")).is_err()
            );
        }
    }
}
