//! GLSL, through shaderc. Its SPIR-V is stored, so reading needs no shaderc.

mod version;

use std::cell::RefCell;
use std::sync::Arc;

use shaderc::{CompileOptions, Compiler, EnvVersion, ResolvedInclude, ShaderKind, TargetEnv};

use super::compiled::Draft;
use super::ir::placed;
use super::lex::lex;
use super::{FrontOptions, Language, find_include, limits, print, spirv};
use crate::source::SourceFile;
use crate::{Diagnostic, Diagnostics};

/// The files that have been read. shaderc knows each by its place here, so no path can confuse its
/// messages or reach its output.
type Files = RefCell<Vec<Arc<SourceFile>>>;

pub(super) fn compile(
    file: &Arc<SourceFile>,
    options: &FrontOptions,
) -> Result<Draft, Diagnostics> {
    let files: Files = RefCell::new(vec![Arc::clone(file)]);
    let defines = options.checked_defines()?;
    let run = |with_assert: bool| {
        files.borrow_mut().truncate(1);
        let mut settings = CompileOptions::new()?;
        settings.set_target_env(TargetEnv::Vulkan, EnvVersion::Vulkan1_1 as u32);
        settings.set_generate_debug_info();
        for (name, value) in &defines {
            settings.add_macro_definition(name, Some(value));
        }
        if with_assert {
            // shaderc writes this after `#define`, and has no other way to put a line in front.
            let extension = "#extension GL_EXT_debug_printf : enable";
            let body = format!("debugPrintfEXT(\"{}\", holds)\n{extension}", print::ASSERT);
            settings.add_macro_definition("assert(holds)", Some(&body));
        }
        settings.set_include_callback(|name, _, from, depth| {
            include(&files, name, from, depth, options).map_err(|error| error.message)
        });
        Compiler::new()?.compile_into_spirv(
            file.text(),
            ShaderKind::Compute,
            "0",
            "main",
            Some(&settings),
        )
    };
    let mut compiled = run(false);
    if compiled.as_ref().is_err_and(|error| lacks_assert(error, &files.borrow())) {
        compiled = run(true);
    }
    let compiled = compiled.map_err(|error| errors(&error, &files.borrow()))?;
    let (files, log) = (files.borrow(), compiled.get_warning_messages());
    Ok(Draft {
        tool: version::tool().to_owned(),
        code: spirv::text::write(compiled.as_binary(), |name| name.parse().ok()),
        files: files.iter().map(|file| file.path().to_owned()).collect(),
        warnings: findings(&log, "warning", &files).collect(),
        ..Draft::default()
    })
}

/// Whether `error` is about a call of `assert`, which none of `files` declares.
fn lacks_assert(error: &shaderc::Error, files: &[Arc<SourceFile>]) -> bool {
    let declares = |file: &Arc<SourceFile>| {
        let text = file.text();
        let words: Vec<&str> = lex(text, Language::Glsl).map(|token| token.text(text)).collect();
        words.windows(2).any(|it| matches!(it, ["void" | "bool", "assert"]))
    };
    error.to_string().contains("'assert' : no matching overloaded function")
        && !files.iter().any(declares)
}

fn include(
    files: &Files,
    name: &str,
    from: &str,
    depth: usize,
    options: &FrontOptions,
) -> Result<ResolvedInclude, Diagnostic> {
    let mut files = files.borrow_mut();
    if depth > limits::INCLUDE_DEPTH || files.len() > limits::INCLUDES {
        return Err(Diagnostic::error("there are too many includes"));
    }
    let from = from.parse().ok().and_then(|at: usize| files.get(at)).unwrap_or(&files[0]);
    let file = options.overlay.read(&find_include(name, from.path(), &options.include_dirs)?)?;
    // glslang knows no `#pragma once`.
    let is_once =
        file.text().lines().any(|line| line.split_whitespace().take(2).eq(["#pragma", "once"]));
    let seen = || files.iter().any(|it| crate::front::compiled::same_file(it.path(), file.path()));
    let content = if is_once && seen() { "\n" } else { file.text() }.to_owned();
    files.push(file);
    Ok(ResolvedInclude { resolved_name: (files.len() - 1).to_string(), content })
}

fn errors(error: &shaderc::Error, files: &[Arc<SourceFile>]) -> Diagnostics {
    let log = match error {
        shaderc::Error::CompilationError(_, log) => log.clone(),
        other => other.to_string(),
    };
    let mut errors: Vec<Diagnostic> = findings(&log, "error", files).collect();
    if errors.is_empty() {
        errors.push(Diagnostic::error(format!("shaderc failed: {}", log.trim())));
    }
    errors.into_iter().map(|error| placed(error, &files[0])).collect()
}

/// Reads the lines of one `level`, such as `0:12: error: 'x' : undeclared identifier`.
fn findings(log: &str, level: &str, files: &[Arc<SourceFile>]) -> impl Iterator<Item = Diagnostic> {
    log.lines().filter_map(move |line| {
        let (place, message) = line.split_once(&format!(": {level}: "))?;
        let span = place.split_once(':').and_then(|(file, line)| {
            files.get(file.parse::<usize>().ok()?)?.line_span(line.parse().ok()?)
        });
        let message = message.trim_start_matches("'' :").trim();
        (message != "compilation terminated").then(|| Diagnostic::error(message).label(span, ""))
    })
}
