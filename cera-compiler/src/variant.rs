//! Which defines a file is compiled with, and under what name the result is stored.
//!
//! From the weakest: a `#define` in the file, the first value of an axis, the settings, the
//! variant, and what is given with `-D` or `defines(…)`.
//!
//! A variant is a `Variant:` line, or values of axes, whose name is `T=f16,TILE=32`.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::front::{self, FrontOptions, Language, OWN_PACKAGE, Variant};
use crate::header::{self, Axis};
use crate::source::SourceFile;
use crate::{Diagnostic, Diagnostics};

/// A command cannot see which combinations a program uses. It takes all of up to this many.
const MOST_COMBINATIONS: usize = 16;

/// What the compilers say of a name that nothing declares.
const UNDECLARED: [&str; 7] = [
    "declares no",
    "no definition in scope",
    "has no value",
    "undefined identifier",
    "undeclared identifier",
    "unexpected IDENTIFIER",
    "no matching overloaded function",
];

/// A file, with what its header says of variants.
pub struct Variants {
    file: Arc<SourceFile>,
    /// The `Variant:` lines.
    pub lines: Vec<Variant>,
    /// The axes of the `Variants:` lines.
    pub axes: Vec<Axis>,
}

/// The file as it stands, or under one variant.
pub struct Configuration {
    /// The variant.
    pub name: Option<String>,
    /// All that the front end needs.
    pub options: FrontOptions,
}

impl Variants {
    /// Reads them from the header of `file`.
    pub fn of(file: &Arc<SourceFile>) -> Result<Self, Diagnostics> {
        let (lines, axes) = header::variants_and_axes(file)?;
        Ok(Variants { file: Arc::clone(file), lines, axes })
    }

    /// As if `file` had none.
    pub fn none(file: &Arc<SourceFile>) -> Self {
        Variants { file: Arc::clone(file), lines: Vec::new(), axes: Vec::new() }
    }

    /// All that the front end needs for the variant `name`, or for the file as it stands.
    pub fn options(
        &self,
        name: Option<&str>,
        given: &FrontOptions,
    ) -> Result<FrontOptions, Diagnostic> {
        let mut options = given.clone();
        options.variants = self.lines.clone();
        options.variants.extend(combinations(&self.axes, MOST_COMBINATIONS).into_iter().flatten());
        if let Some(name) = name {
            options.defines.splice(0..0, self.defines_of(name)?);
        }
        for axis in &self.axes {
            // The settings are for all files, of which another may mean something else by the name.
            let is_set = |(name, value): &(_, _)| *name == axis.name && axis.values.contains(value);
            if !options.default_defines.iter().any(is_set) {
                options.default_defines.push((axis.name.clone(), axis.values[0].clone()));
            }
            let chosen = options.defines.iter().rfind(|(name, _)| *name == axis.name);
            if let Some((name, value)) = chosen.filter(|(_, value)| !axis.values.contains(value)) {
                let values = list(axis.values.iter()).unwrap_or_default();
                return Err(Diagnostic::error(format!("`{name}` cannot be `{value}`"))
                    .label(axis.span.clone(), format!("its values are {values}"))
                    .help(format!("choose one of them, or add `| {value}`")));
            }
        }
        if options.packages.iter().all(|(name, _)| name != OWN_PACKAGE) {
            let folder = self.file.path().parent().filter(|it| !it.as_os_str().is_empty());
            options.packages.push((OWN_PACKAGE.to_owned(), folder.unwrap_or(".".as_ref()).into()));
        }
        if self.is_stored() {
            options.stored_as = stored_under(&options).unwrap_or(name).map(str::to_owned);
        }
        Ok(options)
    }

    /// What a command takes of the file if it has an entry point: as it stands, each line, and each
    /// further combination that agrees with what is `given`.
    pub fn all(&self, given: &FrontOptions) -> Result<Vec<Configuration>, Diagnostic> {
        let configuration = |name: Option<&String>| {
            let options = self.options(name.map(String::as_str), given)?;
            Ok::<_, Diagnostic>(Configuration { name: name.cloned(), options })
        };
        let names = std::iter::once(None).chain(self.lines.iter().map(|it| Some(&it.name)));
        let mut all: Vec<_> = names.map(configuration).collect::<Result<_, _>>()?;
        for Variant { name, defines } in
            combinations(&self.axes, MOST_COMBINATIONS).unwrap_or_default()
        {
            let next = configuration(Some(&name))?;
            let own = next.options.checked_defines()?;
            let is_known = |it: &Configuration| it.options.checked_defines().as_ref() == Ok(&own);
            if defines.iter().all(|(name, value)| own[name] == *value) && !all.iter().any(is_known)
            {
                all.push(next);
            }
        }
        all.retain(|it| front::has_entry_point(&self.file, &it.options));
        Ok(all)
    }

    /// Shows `visit` each of `all`. Returns the failures but for those that
    /// [are no fault](Self::excuses), unless nothing else is left.
    pub fn each<'a>(
        &self,
        given: &FrontOptions,
        all: &'a [Configuration],
        mut visit: impl FnMut(&Configuration) -> Result<(), Diagnostics>,
    ) -> Vec<(Option<&'a str>, Diagnostics)> {
        let failures = all.iter().filter_map(|it| Some((it, visit(it).err()?)));
        let (excused, faults): (Vec<_>, Vec<_>) =
            failures.partition(|(it, errors)| self.excuses(it.name.as_deref(), given, errors));
        let shown = if excused.len() == all.len() { excused } else { faults };
        shown.into_iter().map(|(it, errors)| (it.name.as_deref(), errors)).collect()
    }

    /// Whether `errors` only show that the file is not meant to be compiled as `name`, which is no
    /// `Variant:` line: an `#error` rules it out, or it lacks a name that those lines provide.
    pub fn excuses(&self, name: Option<&str>, given: &FrontOptions, errors: &Diagnostics) -> bool {
        let is_line = self.lines.iter().any(|it| Some(it.name.as_str()) == name);
        let has_none = self.lines.is_empty() && self.axes.is_empty();
        let first = errors.iter().find(|it| it.severity == crate::Severity::Error);
        let Some(error) = first.filter(|_| !is_line && !has_none) else { return false };
        let Some(label) = error.labels.first() else {
            // `build` has stored nothing, so it has passed over it.
            return given.use_generated
                && self.is_stored()
                && self.options(name, given).is_ok_and(|options| {
                    stored_under(&options).is_some() && !front::stored::exists(&self.file, &options)
                });
        };
        let span = &label.span;
        let line = span.file().line_span(span.line());
        let directive = line.as_ref().and_then(|it| it.text().trim_start().strip_prefix('#'));
        if directive.is_some_and(|it| it.trim_start().starts_with("error")) {
            return true;
        }
        // In code that no variant has, it is a slip.
        let is_in = |variant: &Variant| {
            let options = self.options(Some(&variant.name), given);
            options.is_ok_and(|options| !front::passes_over(&self.file, &options, span))
        };
        UNDECLARED.iter().any(|it| error.message.contains(it) || label.message.contains(it))
            && self.lines.iter().any(is_in)
    }

    /// Adds the way out to the `errors` of the variant `name`, where that lies in the header.
    pub(crate) fn explain(
        &self,
        name: Option<&str>,
        options: &FrontOptions,
        errors: Diagnostics,
    ) -> Diagnostics {
        let is_read = options.use_generated && self.is_stored();
        if is_read && options.checked_defines().is_ok() && stored_under(options).is_none() {
            let defines: BTreeMap<_, _> = options.defines.iter().cloned().collect();
            let each: Vec<_> = defines.iter().map(|(name, it)| format!("{name}={it}")).collect();
            let name = each.join("_").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let (name, each) = (name.to_lowercase(), each.join(", "));
            let path = self.file.path().display();
            let error = format!("{path} has no generated output with these defines");
            return Diagnostic::error(error)
                .help(format!(
                    "the macro runs no compiler: add `// Variant: {name} = {each}` to the file's \
                     header, and run `cargo cera build`"
                ))
                .into();
        }
        if !self.excuses(name, options, &errors) {
            return errors;
        }
        let help = match list(self.lines.iter().map(|it| &it.name)).filter(|_| name.is_none()) {
            Some(names) => format!(
                "if it only compiles under a variant, choose one of {names}, with `variant = \"…\"` \
                 in the attribute or `--variant` on the command line"
            ),
            None => {
                "if an `#error` rules these values out, choose others, with `defines(…)` in the \
                     attribute or `-D` on the command line"
                    .to_owned()
            }
        };
        let mut help = Some(help);
        errors.into_iter().map(|it| help.take().into_iter().fold(it, Diagnostic::help)).collect()
    }

    /// Whether the file's compiler leaves an output in `generated/`.
    fn is_stored(&self) -> bool {
        Language::of(self.file.path()) != Some(Language::Wgsl)
    }

    fn defines_of(&self, name: &str) -> Result<Vec<(String, String)>, Diagnostic> {
        let line = self.lines.iter().find(|it| it.name == name).map(|it| it.defines.clone());
        let choice = |text: &str| {
            let (axis, value) = text.split_once('=')?;
            let axis = self.axes.iter().find(|it| it.name == axis.trim())?;
            Some((axis.name.clone(), value.trim().to_owned()))
        };
        line.or_else(|| name.split(',').map(choice).collect()).ok_or_else(|| {
            let mut error = Diagnostic::error(format!(
                "{} has no variant `{name}`",
                self.file.path().display()
            ));
            let names = list(self.lines.iter().map(|variant| &variant.name));
            error.help.extend(names.map(|names| format!("its variants are {names}")));
            let last = |it: &Axis| format!("{}={}", it.name, it.values[it.values.len() - 1]);
            let example = self.axes.iter().map(last).collect::<Vec<_>>().join(",");
            if !example.is_empty() {
                error.help(format!("values of its axes are named as in `{example}`"))
            } else if self.lines.is_empty() {
                error.help(format!(
                    "add a line such as `// Variant: {name} = TILE=32` to its header"
                ))
            } else {
                error
            }
        })
    }
}

/// The findings of several variants, each once, and with the first variant that has it.
pub fn merged<'a>(all: impl IntoIterator<Item = (Option<&'a str>, Diagnostics)>) -> Diagnostics {
    let mut merged = Diagnostics::default();
    for (name, findings) in all {
        let is_new = |it: &Diagnostic| merged.like(it).next().is_none();
        let new: Vec<Diagnostic> = findings.into_iter().filter(is_new).collect();
        merged.extend(new.into_iter().map(|finding| match name {
            Some(name) => finding.help(format!("this is in the variant `{name}`")),
            None => finding,
        }));
    }
    merged
}

/// Each combination of values of `axes`, unless there are more than `most`.
pub fn combinations(axes: &[Axis], most: usize) -> Option<Vec<Variant>> {
    let count = axes.iter().try_fold(1usize, |count, axis| count.checked_mul(axis.values.len()));
    let count = count.filter(|&count| count <= most)?;
    let combination = |mut number: usize| {
        let mut defines = Vec::new();
        for Axis { name, values, .. } in axes.iter().rev() {
            defines.insert(0, (name.clone(), values[number % values.len()].clone()));
            number /= values.len();
        }
        let each: Vec<_> = defines.iter().map(|(name, value)| format!("{name}={value}")).collect();
        Variant { name: each.join(","), defines }
    };
    Some((0..count).filter(|_| !axes.is_empty()).map(combination).collect())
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

pub(crate) fn list<'a>(names: impl Iterator<Item = &'a String>) -> Option<String> {
    let quoted: Vec<String> = names.map(|name| format!("`{name}`")).collect();
    (!quoted.is_empty()).then(|| quoted.join(", "))
}
