//! Which defines a file is compiled with, and under what name the result is stored.
//!
//! From the weakest: a `#define` in the file, the settings, the variant, and what is given with
//! `-D` or `defines(…)`.

use std::collections::BTreeMap;

use crate::front::{FrontOptions, Language, OWN_PACKAGE, Variant};
use crate::source::SourceFile;
use crate::{Diagnostic, Diagnostics};

/// All that the front end needs to compile `file` under the variant `name`, or as it stands.
pub(crate) fn options(
    file: &SourceFile,
    variants: &[Variant],
    name: Option<&str>,
    given: &FrontOptions,
) -> Result<FrontOptions, Diagnostic> {
    let mut options = FrontOptions { variants: variants.to_vec(), ..given.clone() };
    if let Some(name) = name {
        options.defines.splice(0..0, named(file, variants, name)?.defines.iter().cloned());
    }
    if options.packages.iter().all(|(name, _)| name != OWN_PACKAGE) {
        let folder = file.path().parent().filter(|it| !it.as_os_str().is_empty());
        options.packages.push((OWN_PACKAGE.to_owned(), folder.unwrap_or(".".as_ref()).into()));
    }
    options.stored_as = stored_under(&options).unwrap_or(name).map(str::to_owned);
    Ok(options)
}

/// The first of the file as it stands and its variants that has the defines of `options` when
/// nothing is given. So those with the same defines share one output.
fn stored_under(options: &FrontOptions) -> Option<Option<&str>> {
    let wanted = options.checked_defines().ok()?;
    let variants = options.variants.iter().map(|it| (Some(it.name.as_str()), &it.defines[..]));
    let has_them = |defines: &[(String, String)]| {
        let all = options.default_defines.iter().chain(defines).cloned();
        all.collect::<BTreeMap<_, _>>() == wanted
    };
    std::iter::once((None, &[][..])).chain(variants).find(|it| has_them(it.1)).map(|it| it.0)
}

/// Adds the way out to the errors of compiling `file`, where that lies in its variants.
pub(crate) fn explain(
    file: &SourceFile,
    options: &FrontOptions,
    errors: Diagnostics,
) -> Diagnostics {
    let is_stored = options.use_generated && Language::of(file.path()) != Some(Language::Wgsl);
    if is_stored && options.checked_defines().is_ok() && stored_under(options).is_none() {
        let defines: BTreeMap<_, _> = options.defines.iter().cloned().collect();
        let each: Vec<_> = defines.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let path = file.path().display();
        return Diagnostic::error(format!("{path} has no generated output with these defines"))
            .help(format!(
                "the macro runs no compiler: add `// Variant: {} = {}` to the file's header, and \
                 run `cargo cera build`",
                name_for(&defines),
                each.join(", ")
            ))
            .into();
    }
    errors
}

/// A name for a variant with `defines`.
fn name_for(defines: &BTreeMap<String, String>) -> String {
    let words: Vec<_> = defines.iter().map(|(name, value)| format!("{name}_{value}")).collect();
    words.join("_").to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// The variant of `file` that is called `name`.
fn named<'a>(
    file: &SourceFile,
    variants: &'a [Variant],
    name: &str,
) -> Result<&'a Variant, Diagnostic> {
    variants.iter().find(|variant| variant.name == name).ok_or_else(|| {
        let help = match list(variants.iter().map(|variant| &variant.name)) {
            Some(names) => format!("its variants are {names}"),
            None => format!("add a line such as `// Variant: {name} = TILE=32` to its header"),
        };
        Diagnostic::error(format!("{} has no variant `{name}`", file.path().display())).help(help)
    })
}

pub(crate) fn list<'a>(names: impl Iterator<Item = &'a String>) -> Option<String> {
    let quoted: Vec<String> = names.map(|name| format!("`{name}`")).collect();
    (!quoted.is_empty()).then(|| quoted.join(", "))
}
