//! Links a shader and the WESL or naga_oil modules that it imports into one WGSL text.
//!
//! It works on words, and never prints a tree, so every word keeps its place in the user's files,
//! and naga alone judges the code. In order:
//!
//! | module | step |
//! |---|---|
//! | [`words`] | a preprocessed file becomes words, with the values of `#{NAME}` |
//! | [`conditions`] | `@if` is carried out |
//! | [`module`], [`paths`] | the words are cut into imports and declarations |
//! | [`uses`], [`resolve`] | each name in a declaration leads to another, which may read a new module |
//! | [`reach`] | only what the kernels need is kept |
//! | [`names`] | all of that gets names in one scope |
//!
//! ```text
//! import package::maths;                       fn half(v: f32) -> f32 { return v / 2.0; }
//! @if(WIDE) const N = 8;                  →    const N = 4;
//! @else const N = constants::LANES;            … half(x[N]) …
//! … maths::half(x[N]) …
//! ```
//!
//! The makers' libraries cannot serve. naga_oil is for an older naga. The `wesl` crate that our Rust
//! can build lacks `@if` on blocks, and every version prints its output anew, with no map of places.

mod conditions;
mod module;
mod names;
mod paths;
mod reach;
mod resolve;
mod uses;
mod words;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use self::module::{Module, Role};
use self::names::{Names, Respelt};
use self::reach::Kept;
use self::resolve::{Resolver, Target};
pub(super) use self::words::Word;
use super::lex::lex;
use super::preprocess::{Active, Output, Reader, is_module_syntax};
use super::{FrontOptions, Language, LineMap};
use crate::Diagnostic;
use crate::source::{SourceFile, Span};

/// A WGSL shader with no directive and no import left.
#[derive(Default)]
pub(super) struct Linked {
    pub text: String,
    pub line_map: LineMap,
    pub active: Vec<Active>,
    pub respelt: Respelt,
    pub warnings: Vec<Diagnostic>,
    /// The files that were read beside the shader.
    pub read: Vec<PathBuf>,
    /// See [`Unit::sought`](super::Unit::sought).
    pub sought: Vec<PathBuf>,
}

/// Preprocesses `file`, and links it if it has any syntax of modules.
pub(super) fn link(file: &Arc<SourceFile>, options: &FrontOptions) -> Result<Linked, Diagnostic> {
    let (mut reader, output) = Reader::start(file, options)?;
    let linked = if has_module_syntax(&output.text) {
        link_modules(Module::read(file, &output, &mut reader)?, output, &mut reader)?
    } else {
        let Output { text, line_map, active, .. } = output;
        Linked { text, line_map, active, ..Linked::default() }
    };
    let (read, sought) = reader.finish();
    Ok(Linked { read, sought, ..linked })
}

/// For a file that has syntax of modules and can be read: whether it has a compute entry point,
/// and the text that is no part of its code. No module is read.
pub(super) fn outline(file: &Arc<SourceFile>, options: &FrontOptions) -> Option<(bool, Vec<Span>)> {
    let is_wgsl = Language::of(file.path()) == Some(Language::Wgsl);
    if !is_wgsl || !["import", "@if"].iter().any(|word| file.text().contains(word)) {
        return None;
    }
    let (mut reader, output) = Reader::start(file, options).ok()?;
    let mut module = Module::read(file, &output, &mut reader).ok()?;
    module.inactive.sort_by_key(|span| span.range().start);
    Some((module.declarations.iter().any(|it| it.role == Role::Kernel), module.inactive))
}

fn has_module_syntax(text: &str) -> bool {
    // Most shaders have none, and searching for these is much quicker than reading words.
    let signs = [
        "#",
        "{{",
        "::",
        "import",
        "@if",
        "@el",
        "@ ",
        "virtual",
        "override fn",
        "public",
        "private ",
    ];
    if !signs.iter().any(|sign| text.contains(sign)) {
        return false;
    }
    let words: Vec<&str> = lex(text, Language::Wgsl).map(|token| token.text(text)).collect();
    (0..words.len()).any(|at| is_module_syntax(&words[at..]))
}

fn link_modules(shader: Module, output: Output, reader: &mut Reader) -> Result<Linked, Diagnostic> {
    let mut resolver = Resolver::new(shader, reader);
    let kept = reach::kept(&mut resolver)?;
    let warnings = resolver.dead_imports();
    let modules = &resolver.modules;
    let names = names::names(modules, &kept);
    let spellings = names::spellings(modules, &kept, &names);
    let (text, line_map) = words::write(&code(modules, &kept, &spellings));

    // A define that shares its name with a declaration has not replaced that.
    let locals = kept.values().flat_map(|resolved| resolved.locals.keys());
    let declared: HashSet<&str> = names.values().chain(locals).map(|name| &**name).collect();
    let mut active = output.active;
    active.retain(|part| match part {
        Active::Define(file, tokens) => !declared.contains(file.text(file.tokens[tokens.start])),
        _ => false,
    });
    active.push(Active::Linked(code(modules, &kept, &names)));
    active.extend(inactive(modules, &kept).into_iter().map(Active::Skipped));
    let respelt = Respelt::new(&names, &spellings);
    Ok(Linked { text, line_map, active, respelt, warnings, ..Linked::default() })
}

/// The directives of the modules that are used, and then what is kept, under `names`.
fn code(modules: &[Rc<Module>], kept: &Kept, names: &Names) -> Vec<Word> {
    let (mut code, mut directives) = (Vec::new(), HashSet::new());
    for module in kept.keys().map(|id| id.0).collect::<BTreeSet<_>>() {
        for range in &modules[module].directives {
            let words = &modules[module].code.words[range.clone()];
            if directives.insert(words.iter().map(|word| &word.text).collect::<Vec<_>>()) {
                code.extend_from_slice(words);
            }
        }
    }
    for (id, resolved) in kept {
        let (own, declaration) = (&modules[id.0].code, &modules[id.0].declarations[id.1]);
        let mut uses = resolved.uses.iter().peekable();
        let mut at = declaration.words.start;
        while at < declaration.words.end {
            let (word, used) = (&own.words[at], uses.next_if(|(words, _)| words.start == at));
            let range = used.map_or(at..at + 1, |(words, _)| words.clone());
            let renamed = |id| {
                let (text, span) = (Rc::clone(&names[id]), own.span(range.clone()));
                Word { text, span, kind: super::lex::Kind::Word, ..word.clone() }
            };
            match used.map(|(_, target)| target) {
                _ if declaration.prefix == Some(at) => {}
                _ if declaration.name == Some(at) => code.push(renamed(id)),
                Some(Target::Declaration(id, _)) => code.push(renamed(id)),
                Some(Target::Text(text)) => {
                    code.extend(words::standing_for(&operand(text), &own.span(range.clone())));
                }
                _ => code.push(word.clone()),
            }
            at = range.end;
        }
    }
    code
}

/// A define's value in brackets, unless it is one word or a type.
fn operand(value: &str) -> String {
    let second = lex(value, Language::Wgsl).nth(1);
    let is_whole = second.is_none_or(|it| it.text(value) == "<" && value.ends_with('>'));
    if is_whole { value.to_owned() } else { format!("({value})") }
}

/// The text whose comments do not count: also what a module has and the shader does not use.
fn inactive(modules: &[Rc<Module>], kept: &Kept) -> Vec<Span> {
    let mut inactive: Vec<Span> = modules.iter().flat_map(|it| it.inactive.clone()).collect();
    for (number, module) in modules.iter().enumerate().skip(1) {
        let all = module.declarations.iter().enumerate();
        let unused = all.filter(|(index, _)| !kept.contains_key(&(number, *index)));
        inactive.extend(unused.map(|(_, it)| module.code.passed_over(it.words.clone(), true)));
    }
    inactive.sort_by_key(|span| span.range().start);
    inactive
}
