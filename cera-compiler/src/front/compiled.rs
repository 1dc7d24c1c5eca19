//! What Slang and GLSL share: an outside compiler's output, fresh or stored, becomes a [`Unit`].
//!
//! Both ways go through the stored form, so the macro sees exactly what `build` checked.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::ir::{placed, within_limits};
use super::scan::{Scan, scan};
use super::stored::{Miss, Output};
use super::{
    FrontOptions, Language, Unit, find_include, is_spirv, language, preprocess, slang, spirv,
};
use crate::source::{SourceFile, Span};
use crate::stack::guarded;
use crate::store::{self, Compiled, Input, Record, Remark, SourceLine};
use crate::{Diagnostic, Diagnostics, Warning};

/// A compiler's answer, still with this machine's paths.
#[derive(Default)]
pub(super) struct Draft {
    pub tool: String,
    /// Each line of the code, with its place in `files` and its line there.
    pub code: Vec<(String, SourceLine)>,
    /// Every file that was read, the shader first. One may stand twice.
    pub files: Vec<PathBuf>,
    pub bindings: Vec<(u32, u32, String)>,
    /// Whether some of those are not the compiler's own.
    #[cfg(feature = "slang")]
    pub is_renumbered: bool,
    pub renamed: BTreeMap<String, String>,
    pub warnings: Vec<Diagnostic>,
}

pub(super) fn load(file: &Arc<SourceFile>, options: &FrontOptions) -> Result<Unit, Diagnostics> {
    let output = match super::stored::open(file, options) {
        _ if options.keeps_locals => compile(file, options)?,
        Ok(output) => output,
        Err(Miss::OutOfDate(error) | Miss::Newer(error)) if options.use_generated => {
            return Err(error.into());
        }
        Err(_) => compile(file, options)?,
    };
    Ok(unit_of(&output, options)?)
}

/// Runs the compiler of `file`'s language.
pub(crate) fn compile(
    file: &Arc<SourceFile>,
    options: &FrontOptions,
) -> Result<Output, Diagnostics> {
    let language = language(file)?;
    // Our limits and messages come first: neither compiler is quick to refuse a runaway include or
    // macro, and deep code overflows their stacks.
    let preprocess::Output { text, line_map, includes, .. } =
        preprocess::expand(file, language, options)?;
    within_limits(file, &text, language, &line_map)?;
    let macros = &macros_only(file, language, options)?;
    let mut attempts = 0;
    loop {
        let started = SystemTime::now();
        let (source, given) = super::given::enforced(file, language, macros)?;
        let stored = |draft| record(file, options, draft, &includes);
        let output = match language {
            Language::Glsl => stored(compile_glsl(&source, &given)?)?,
            _ => slang::compile(&source, &given, stored)?,
        };
        // An include saved meanwhile would be recorded as the source of code that is older.
        attempts += 1;
        if attempts == 3 || !output.files[1..].iter().any(|it| changed_since(it.path(), started)) {
            return Ok(output);
        }
    }
}

/// `options` without the defines that name specialisation constants. The translation sets those.
fn macros_only(
    file: &Arc<SourceFile>,
    language: Language,
    options: &FrontOptions,
) -> Result<FrontOptions, Diagnostic> {
    let mut macros = options.clone();
    if !options.checked_defines()?.is_empty() {
        let scan = scan(&preprocess::outline(file, language, options)?.active, language);
        for defines in [&mut macros.defines, &mut macros.default_defines] {
            defines.retain(|(name, _)| !scan.specialised.contains(name));
        }
    }
    Ok(macros)
}

#[cfg(feature = "glsl")]
fn compile_glsl(file: &Arc<SourceFile>, options: &FrontOptions) -> Result<Draft, Diagnostics> {
    guarded(file, || super::glsl::compile(file, options))
}

#[cfg(not(feature = "glsl"))]
fn compile_glsl(file: &SourceFile, _: &FrontOptions) -> Result<Draft, Diagnostic> {
    let path = file.path().display();
    Err(Diagnostic::error(format!(
        "{path} needs compiling, and this program was built without GLSL"
    ))
    .help("get it with `cargo install cargo-cera --features glsl`")
    .help("that links to the system's shaderc (Debian: libshaderc-dev), or builds it with CMake"))
}

/// Whether the file at `path` was written between `time` and now.
pub(crate) fn changed_since(path: &Path, time: SystemTime) -> bool {
    let written = std::fs::metadata(path).and_then(|file| file.modified());
    written.is_ok_and(|written| (time..=SystemTime::now()).contains(&written))
}

/// Puts names that hold on any machine, and digests, in place of the draft's paths.
fn record(
    file: &Arc<SourceFile>,
    options: &FrontOptions,
    draft: Draft,
    includes: &[PathBuf],
) -> Result<Output, Diagnostic> {
    let names: Vec<Option<String>> = (draft.files.iter())
        .map(|path| {
            let is_other = path.is_file() && !same_file(path, file.path());
            is_other.then(|| portable_name(path, file.path(), options, includes)).transpose()
        })
        .collect::<Result<_, _>>()?;
    let mut sorted: Vec<&String> = names.iter().flatten().collect();
    sorted.sort();
    sorted.dedup();

    let input =
        |path: String, file: &SourceFile| Input { path, sha256: store::source_digest(file) };
    let own_name = file.path().file_name().unwrap_or_default().to_string_lossy();
    let (mut files, mut inputs) = (vec![Arc::clone(file)], vec![input(own_name.into(), file)]);
    for &name in &sorted {
        let other =
            options.overlay.read(&find_include(name, file.path(), &options.include_dirs)?)?;
        inputs.push(input(name.clone(), &other));
        files.push(other);
    }
    let places: Vec<Option<usize>> = (names.iter().zip(&draft.files))
        .map(|(name, path)| match name {
            Some(name) => sorted.binary_search(&name).ok().map(|at| at + 1),
            None => same_file(path, file.path()).then_some(0),
        })
        .collect();
    let lines = draft
        .code
        .iter()
        .map(|(_, line)| line.and_then(|(file, line)| Some((places.get(file).copied()??, line))));
    let warnings = draft.warnings.into_iter().map(|warning| {
        let place = warning.labels.first().and_then(|label| {
            let path = label.span.file().path();
            Some((files.iter().position(|it| same_file(it.path(), path))?, label.span.line()))
        });
        Remark { message: warning.message, place }
    });
    let record = Record {
        warnings: warnings.collect(),
        tool: draft.tool,
        inputs,
        defines: options.checked_defines()?,
        bindings: draft.bindings,
        renamed: draft.renamed,
        lines: Record::write_lines(lines),
    };
    let code = draft.code.iter().flat_map(|(line, _)| [line.as_str(), "\n"]).collect();
    Ok(Output { compiled: Compiled { record, code }, files, stored: None })
}

pub(super) fn same_file(a: &Path, b: &Path) -> bool {
    a == b || a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// A relative name by which `shader` finds `path` again. The way that an `#include` spelt is
/// preferred, since a package holds copies where a checkout has links.
fn portable_name(
    path: &Path,
    shader: &Path,
    options: &FrontOptions,
    includes: &[PathBuf],
) -> Result<String, Diagnostic> {
    let beside = shader.parent().unwrap_or(Path::new(""));
    let bases = || std::iter::once(beside).chain(options.include_dirs.iter().map(PathBuf::as_path));
    let spelt = includes.iter().filter(|include| same_file(include, path));
    let spelt = spelt
        .flat_map(|it| bases().filter_map(|base| Some(it.strip_prefix(base).ok()?.to_owned())));
    let mut resolved: Vec<PathBuf> = bases().filter_map(|base| relative(path, base)).collect();
    resolved.sort_by_key(|name| name.components().filter(|it| *it == Component::ParentDir).count());
    spelt
        .chain(resolved)
        .filter(|name| name.is_relative())
        .filter_map(|name| Some(name.to_str()?.replace('\\', "/")))
        .find(|name| {
            find_include(name, shader, &options.include_dirs).is_ok_and(|it| same_file(&it, path))
        })
        .ok_or_else(|| {
            let (shader, path) = (shader.display(), path.display());
            Diagnostic::error(format!("{shader} reads {path}, which no relative path leads to"))
                .help("move it beside the shader, or into an include folder")
        })
}

fn relative(path: &Path, base: &Path) -> Option<PathBuf> {
    let (path, base) = (path.canonicalize().ok()?, base.join(".").canonicalize().ok()?);
    let (up, rest) = (0..)
        .zip(base.ancestors())
        .find_map(|(up, dir)| Some((up, path.strip_prefix(dir).ok()?)))?;
    Some(std::iter::repeat_n(Path::new(".."), up).chain([rest]).collect())
}

/// The user's line behind each line of the output's code.
pub(super) fn source_lines(output: &Output) -> impl Iterator<Item = Option<Span>> {
    let lines = output.compiled.record.source_lines();
    let spans =
        lines.map(|line| line.and_then(|(input, line)| output.files.get(input)?.line_span(line)));
    spans.chain(std::iter::repeat(None))
}

/// The IR of a compiler's output, with what the source says beside it.
pub(crate) fn unit_of(output: &Output, options: &FrontOptions) -> Result<Unit, Diagnostic> {
    let file = &output.files[0];
    let language = language(file)?;
    guarded(file, || {
        let Compiled { record, code } = &output.compiled;
        let mut parsed = match language {
            Language::Slang if !is_spirv(code) => slang::parse(output)?,
            _ => spirv::parse(output, language)?,
        };
        let read = output.files.iter().map(|file| file.path().to_owned());
        parsed.dependencies = read.chain(output.stored.clone()).collect();
        parsed.bindings.splice(0..0, record.bindings.iter().cloned());
        parsed.warnings.extend(record.warnings.iter().map(|Remark { message, place }| {
            let line = place.and_then(|(input, line)| output.files.get(input)?.line_span(line));
            placed(Diagnostic::warning(message).label(line, ""), file).named(Warning::Compiler)
        }));
        let mut scan = scan_with_imports(output, language, options)?;
        for local in scan.locals.iter_mut().filter(|it| it.function.is_none()) {
            let given = record.defines.get(&local.name);
            if let Some(value) = given.filter(|_| scan.specialised.contains(&local.name)) {
                local.value.clone_from(value);
            }
        }
        parsed.finish(file, scan)
    })
}

/// Scans the shader, after the inputs that no `#include` of it leads to: the modules it imports.
fn scan_with_imports(
    output: &Output,
    language: Language,
    options: &FrontOptions,
) -> Result<Scan, Diagnostic> {
    let own = preprocess::outline(&output.files[0], language, options)?;
    let mut active = Vec::new();
    for file in &output.files[1..] {
        if !own.includes.iter().any(|include| same_file(include, file.path())) {
            active.extend(preprocess::outline(file, language, options)?.active);
        }
    }
    active.extend(own.active);
    Ok(scan(&active, language))
}
