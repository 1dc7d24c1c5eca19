//! The steps that every language shares, from naga's parser to a [`Unit`].

use std::collections::{HashMap, HashSet};
use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;

use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{GlobalVariable, Handle, Module};

use super::lex::lex;
use super::scan::Scan;
use super::{
    BufferNotes, Contents, Declared, Entry, Language, LineMap, Unit, limits, print, tables,
};
use crate::Diagnostic;
use crate::source::SourceFile;

/// Refuses preprocessed code that is past the [`limits`].
pub(super) fn within_limits(
    file: &SourceFile,
    code: &str,
    language: Language,
    line_map: &LineMap,
) -> Result<(), Diagnostic> {
    limits::check(code, language).map_err(|(range, message)| {
        placed(Diagnostic::error(message).label(line_map.locate(range.into()), ""), file)
    })
}

/// Parses WGSL that has no directives left.
pub(super) fn parse_wgsl(
    file: &SourceFile,
    text: &str,
    line_map: &LineMap,
) -> Result<Module, Diagnostic> {
    within_limits(file, text, Language::Wgsl, line_map)?;
    read_wgsl(file, &without_enable_subgroups(text), line_map)
}

/// What naga says of a text that has passed the limits.
pub(super) fn first_error(text: &str) -> Option<naga::front::wgsl::ParseError> {
    naga::front::wgsl::parse_str(&tables::take_out(&without_enable_subgroups(text)).0).err()
}

/// Parses WGSL as naga takes it.
pub(super) fn read_wgsl(
    file: &SourceFile,
    text: &str,
    line_map: &LineMap,
) -> Result<Module, Diagnostic> {
    let (text, tables) = tables::take_out(text);
    let mut module = naga::front::wgsl::parse_str(&text).map_err(|error| {
        let mut diagnostic = Diagnostic::error(error.message());
        for (span, message) in error.labels() {
            diagnostic = diagnostic.label(line_map.locate(span), message);
        }
        diagnostic.help.extend(error.notes().map(str::to_owned));
        if let Some(name) = diagnostic.labels.first().map(|label| label.span.text().to_owned())
            && error.message().starts_with("no definition in scope")
        {
            diagnostic = diagnostic.help(where_to_define(&name));
        }
        placed(diagnostic, file)
    })?;
    tables::put_back(&mut module, &tables)
        .map_err(|message| placed(Diagnostic::error(message), file))?;
    Ok(module)
}

fn where_to_define(name: &str) -> String {
    if name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_') {
        format!(
            "if `{name}` is a macro, `#define` it, pass `-D {name}=…`, or give it a value in a \
             `Variant:` line, in `defines(…)` of `#[kernel]`, or in `defines` under \
             `[package.metadata.cera]`"
        )
    } else {
        format!("if another file declares `{name}`, import or `#include` it")
    }
}

/// Browsers need `enable subgroups;`, and naga refuses it but has the operations without it.
/// Blanking it keeps every other byte in its place.
fn without_enable_subgroups(text: &str) -> String {
    let mut blanked = text.to_owned();
    if !text.contains("subgroups") {
        return blanked;
    }
    let tokens: Vec<_> = lex(text, Language::Wgsl).collect();
    for directive in tokens.split_inclusive(|token| token.text(text) == ";") {
        let words: Vec<&str> = directive.iter().map(|token| token.text(text)).collect();
        let blank = match words[..] {
            ["enable", "subgroups", ";"] | ["enable", "subgroups", ",", ";"] => directive,
            ["enable", .., ",", "subgroups", ";"] => &directive[words.len() - 3..words.len() - 1],
            ["enable", ..] => match words.windows(2).position(|it| it == ["subgroups", ","]) {
                Some(at) => &directive[at..at + 2],
                None => continue,
            },
            _ => continue,
        };
        for token in blank {
            blanked.replace_range(token.range(), &" ".repeat(token.range().len()));
        }
    }
    blanked
}

/// Names the file in an error that has no place.
pub(super) fn placed(mut error: Diagnostic, file: &SourceFile) -> Diagnostic {
    if error.labels.is_empty() {
        error.message = format!("{}: {}", file.path().display(), error.message);
    }
    error
}

/// A module that has been parsed and has the source's names.
pub(super) struct Parsed {
    pub module: Module,
    pub line_map: LineMap,
    /// Bindings that the module may lack: group, index and name.
    pub bindings: Vec<(u32, u32, String)>,
    pub dependencies: Vec<PathBuf>,
    pub spirv: Option<String>,
    pub warnings: Vec<Diagnostic>,
    pub contents: HashMap<Handle<GlobalVariable>, Contents>,
    pub notes: HashMap<Handle<GlobalVariable>, BufferNotes>,
}

impl Parsed {
    pub fn new(module: Module, line_map: LineMap) -> Self {
        let (bindings, dependencies, warnings, contents, notes) = Default::default();
        Parsed { module, line_map, bindings, dependencies, spirv: None, warnings, contents, notes }
    }

    /// Validates the module, and joins it with what the source says.
    pub fn finish(self, file: &Arc<SourceFile>, mut scan: Scan) -> Result<Unit, Diagnostic> {
        let Parsed {
            mut module,
            line_map,
            mut bindings,
            dependencies,
            spirv,
            warnings,
            contents,
            notes,
        } = self;
        number_overrides(&mut module);
        let invalid = |error: Box<naga::WithSpan<naga::valid::ValidationError>>| {
            let causes =
                std::iter::successors(Some(error.as_inner() as &dyn Error), |&it| it.source());
            let mut causes: Vec<String> = causes.map(ToString::to_string).collect();
            let mut diagnostic = Diagnostic::error(causes.pop().unwrap_or_default());
            // naga lists the function first and the expression at fault last.
            let place = error.spans().filter_map(|(span, _)| line_map.locate(*span)).last();
            diagnostic = diagnostic.label(place, causes.join(": "));
            placed(diagnostic, file)
        };
        if crate::ir::prints(&module) {
            // naga would refuse most formats as they are written.
            let mut lenient = Validator::new(ValidationFlags::empty(), Capabilities::all());
            let types = lenient.validate(&module).map_err(invalid)?;
            print::settle(&mut module, &types, file, &line_map).map_err(|it| placed(it, file))?;
        }
        let info = crate::ir::validate(&module).map_err(invalid)?;

        let globals = module.global_variables.iter().filter_map(|(_, global)| {
            let binding = global.binding.as_ref()?;
            Some((binding.group, binding.binding, global.name.clone()?))
        });
        bindings.extend(globals);
        let mut seen = HashSet::new();
        bindings.retain(|binding| seen.insert(binding.clone()));
        bindings.sort_by_key(|&(group, index, _)| (group, index));
        let declared = bindings
            .into_iter()
            .map(|(group, index, name)| Declared { group, index, span: scan.global(&name), name })
            .collect();

        let entries = module.entry_points.iter().enumerate();
        let entries = entries
            .filter(|(_, entry)| entry.stage == naga::ShaderStage::Compute)
            .map(|(index, entry)| {
                let function = scan.functions.get(&entry.name);
                let size = function.and_then(|function| function.workgroup_size.clone());
                Entry {
                    name: entry.name.clone(),
                    index,
                    span: function.map(|function| function.name.clone()),
                    workgroup_size: size.or_else(|| scan.local_size.clone()),
                }
            })
            .collect();

        // Slang and GLSL write a specialisation constant as a constant, but its value is not fixed.
        let overrides: HashSet<_> = module.overrides.iter().flat_map(|(_, it)| &it.name).collect();
        scan.locals.retain(|local| local.function.is_some() || !overrides.contains(&local.name));

        let (file, locals, inactive) = (Arc::clone(file), scan.locals, scan.inactive);
        Ok(Unit {
            file,
            module,
            info,
            declared,
            entries,
            locals,
            inactive,
            line_map,
            dependencies,
            sought: Vec::new(),
            spirv,
            warnings,
            contents,
            notes,
        })
    }
}

/// Gives each override that has no `id` the lowest one that is free.
fn number_overrides(module: &mut Module) {
    let taken: HashSet<u16> = module.overrides.iter().filter_map(|(_, it)| it.id).collect();
    let mut free = (0..=u16::MAX).filter(|id| !taken.contains(id));
    for (_, constant) in module.overrides.iter_mut() {
        constant.id = constant.id.or_else(|| free.next());
    }
}
