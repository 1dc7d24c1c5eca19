//! WGSL, through our preprocessor and linker. It needs no build step.

mod align;
mod older;
mod pointers;
mod standard;

use std::sync::Arc;

use naga::Module;

use self::align::Attributes;
use super::imports::{self, Linked};
use super::ir::{Parsed, parse_wgsl, placed};
use super::lex::lex;
use super::line_map::Origin;
use super::scan::scan;
use super::{FrontOptions, Language, LineMap, Unit, print};
use crate::Diagnostic;
use crate::source::SourceFile;

/// The built-in functions that naga lacks, and what they do: one of the standard, and our own.
const MISSING: [(&str, &str); 2] = [
    ("subgroupElect", "() -> bool { return subgroupExclusiveAdd(1u) == 0u; }"),
    ("assert", "(holds: bool) {}"),
];

pub(super) fn load(file: &Arc<SourceFile>, options: &FrontOptions) -> Result<Unit, Diagnostic> {
    let Linked { text, mut line_map, active, respelt, warnings, read, sought } =
        imports::link(file, options)?;
    let mut text = standard::respelt(text);
    let (attributes, constants) = Attributes::find(&text);
    let added = missing_functions(&text) + &constants;
    let mut module = match parse(file, &text, &added, &mut line_map) {
        Err(error) if older::is_slip(&error) => {
            text = format!("{text}\n{added}");
            let locals = older::mend(&mut text, &mut line_map);
            let mut module = parse_wgsl(file, &text, &line_map)?;
            locals.restore(&mut module);
            module
        }
        parsed => parsed?,
    };
    refuse_unbound(&module, &line_map)?;
    standard::mend(&mut module);
    if added.contains("fn assert(") {
        print::mark_asserts(&mut module);
    }
    attributes.apply(&mut module).map_err(|message| placed(Diagnostic::error(message), file))?;
    respelt.restore(&mut module);
    let dependencies = std::iter::once(file.path().to_owned()).chain(read).collect();
    let parsed = Parsed { dependencies, warnings, ..Parsed::new(module, line_map) };
    Ok(Unit { sought, ..parsed.finish(file, scan(&active, Language::Wgsl))? })
}

/// Parses `text`, and behind it what we have `added`.
fn parse(
    file: &SourceFile,
    text: &str,
    added: &str,
    line_map: &mut LineMap,
) -> Result<Module, Diagnostic> {
    if added.is_empty() {
        return parse_wgsl(file, text, line_map);
    }
    line_map.push(text.len() + 1, Origin::Line(None));
    let whole = parse_wgsl(file, &format!("{text}\n{added}"), line_map);
    // A text that stops short has its error at its own end, not in what we add.
    whole.map_err(|error| match error.labels[..] {
        [] => parse_wgsl(file, text, line_map).err().unwrap_or(error),
        _ => error,
    })
}

/// Some engines number a shader's bindings themselves.
fn refuse_unbound(module: &Module, line_map: &LineMap) -> Result<(), Diagnostic> {
    use naga::AddressSpace::{Handle, Storage, Uniform};
    let unbound = module.global_variables.iter().find(|(_, it)| {
        it.binding.is_none() && matches!(it.space, Uniform | Storage { .. } | Handle)
    });
    let Some((handle, global)) = unbound else { return Ok(()) };
    let name = global.name.as_deref().unwrap_or_default();
    Err(Diagnostic::error(format!("`{name}` has no `@group` and `@binding`"))
        .label(line_map.locate(module.global_variables.get_span(handle)), "")
        .help("give each buffer, texture and sampler its own, such as `@group(0) @binding(0)`"))
}

/// Those that `text` calls and does not define.
fn missing_functions(text: &str) -> String {
    let is_needed = |name: &str| {
        let words: Vec<&str> = lex(text, Language::Wgsl).map(|token| token.text(text)).collect();
        let has = |pair: [&str; 2]| words.windows(2).any(|it| it == pair);
        has([name, "("]) && !["fn", "struct", "alias"].iter().any(|kind| has([kind, name]))
    };
    let needed = MISSING.iter().filter(|(name, _)| text.contains(name) && is_needed(name));
    needed.map(|(name, function)| format!("fn {name}{function}\n")).collect()
}
