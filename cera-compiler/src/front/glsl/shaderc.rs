//! Runs shaderc.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use shaderc::{CompileOptions, Compiler, EnvVersion, ResolvedInclude, ShaderKind, TargetEnv};
use spirv::Op;

use crate::front::compiled::Draft;
use crate::front::ir::placed;
use crate::front::{Options, find_include, limits};
use crate::source::SourceFile;
use crate::{Diagnostic, Diagnostics};

/// The files that have been read. shaderc knows each by its place here, so no path can confuse its
/// messages or reach its output.
type Files = RefCell<Vec<Arc<SourceFile>>>;

pub(in crate::front) fn compile(
    file: &Arc<SourceFile>,
    options: &Options,
) -> Result<Draft, Diagnostics> {
    let files: Files = RefCell::new(vec![Arc::clone(file)]);
    let defines = options.checked_defines()?;
    let run = || {
        let mut settings = CompileOptions::new()?;
        // naga cannot read what is made for later versions.
        settings.set_target_env(TargetEnv::Vulkan, EnvVersion::Vulkan1_1 as u32);
        settings.set_generate_debug_info();
        settings.set_suppress_warnings();
        for (name, value) in &defines {
            settings.add_macro_definition(name, Some(value));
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
    let spirv = run().map_err(|error| errors(&error, &files.borrow()))?;
    let files = files.borrow().iter().map(|file| file.path().to_owned()).collect();
    Ok(draft(spirv.as_binary(), files))
}

fn include(
    files: &Files,
    name: &str,
    from: &str,
    depth: usize,
    options: &Options,
) -> Result<ResolvedInclude, Diagnostic> {
    let mut files = files.borrow_mut();
    if depth > limits::INCLUDE_DEPTH || files.len() > limits::INCLUDES {
        return Err(Diagnostic::error("there are too many includes"));
    }
    let from = from.parse().ok().and_then(|at: usize| files.get(at)).unwrap_or(&files[0]);
    let file = SourceFile::read(&find_include(name, from.path(), &options.include_dirs)?)?;
    // glslang knows no `#pragma once`.
    let is_once =
        file.text().lines().any(|line| line.split_whitespace().take(2).eq(["#pragma", "once"]));
    let seen = || files.iter().any(|it| crate::front::compiled::same_file(it.path(), file.path()));
    let content = if is_once && seen() { "\n" } else { file.text() }.to_owned();
    files.push(file);
    Ok(ResolvedInclude { resolved_name: (files.len() - 1).to_string(), content })
}

/// Reads lines such as `0:12: error: 'x' : undeclared identifier`.
fn errors(error: &shaderc::Error, files: &[Arc<SourceFile>]) -> Diagnostics {
    let log = match error {
        shaderc::Error::CompilationError(_, log) => log.clone(),
        other => other.to_string(),
    };
    let errors = log.lines().filter_map(|line| {
        let (place, message) = line.split_once(": error: ")?;
        let span = place.split_once(':').and_then(|(file, line)| {
            files.get(file.parse::<usize>().ok()?)?.line_span(line.parse().ok()?)
        });
        let message = message.trim_start_matches("'' :").trim();
        (message != "compilation terminated").then(|| Diagnostic::error(message).label(span, ""))
    });
    let mut errors: Vec<Diagnostic> = errors.collect();
    if errors.is_empty() {
        errors.push(Diagnostic::error(format!("shaderc failed: {}", log.trim())));
    }
    errors.into_iter().map(|error| placed(error, &files[0])).collect()
}

/// Writes the SPIR-V as text. Its debug information becomes the draft's line numbers.
fn draft(spirv: &[u32], files: Vec<PathBuf>) -> Draft {
    let numbers = |words: &[u32]| words.iter().map(|word| format!("{word} ")).collect::<String>();
    let (header, mut rest) = spirv.split_at(spirv.len().min(5));
    let mut code = vec![(format!("{}; SPIR-V", numbers(header)), None)];
    let mut strings: HashMap<u32, usize> = HashMap::new();
    let mut line = None;
    while let Some(&first) = rest.first()
        && let Some([_, operands @ ..]) = rest.split_off(..(first >> 16) as usize)
    {
        let op = Op::from_u32(first & 0xffff).unwrap_or(Op::Nop);
        match (op, operands) {
            (Op::String, [id, text @ ..]) => {
                let bytes =
                    text.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
                strings
                    .extend(bytes.map(char::from).collect::<String>().parse().map(|at| (*id, at)));
            }
            (Op::Line, [file, number, ..]) => {
                line = strings.get(file).map(|&at| (at, *number as usize))
            }
            (Op::NoLine, _) => line = None,
            (Op::Source | Op::SourceContinued | Op::SourceExtension | Op::ModuleProcessed, _) => {}
            _ => code.push((format!("{} {}; {op:?}", first & 0xffff, numbers(operands)), line)),
        }
    }
    Draft { tool: "shaderc".to_owned(), code, files, ..Draft::default() }
}
