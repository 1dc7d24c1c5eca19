//! A snapshot of the contract and the findings of each shader in `tests/headers/`.

use std::fmt::Write;
use std::path::Path;

use cera_compiler::internal::check;
use cera_compiler::internal::contract::{Contract, Resource};
use cera_compiler::internal::source::SourceFile;
use cera_compiler::internal::{Shader, front};

use super::{checked, compile};

/// Each fixture in a language that this build compiles, and its text.
fn fixtures() -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/headers");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let built = paths.filter(|path| match path.extension().and_then(|end| end.to_str()) {
        Some("slang") => cfg!(feature = "slang"),
        Some("comp") => cfg!(feature = "glsl"),
        end => end == Some("wgsl"),
    });
    built
        .map(|path| {
            (
                path.file_name().unwrap().to_string_lossy().into_owned(),
                std::fs::read_to_string(path).unwrap(),
            )
        })
        .collect()
}

/// Compiles a fixture under a path that is the same on every machine.
fn open(name: &str) -> Shader {
    let file = SourceFile::read(Path::new(&format!("tests/headers/{name}"))).unwrap();
    Shader::compile(&file, None, &front::FrontOptions::default())
        .unwrap_or_else(|errors| panic!("{errors}"))
}

fn describe(contract: &Contract, out: &mut String) -> std::fmt::Result {
    let list = |exprs: &[cera_compiler::internal::contract::Expr]| {
        exprs.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    };
    for binding in &contract.bindings {
        write!(out, "{}.{} {}: {} ", binding.group, binding.index, binding.name, binding.access)?;
        let Resource::Buffer(layout) = &binding.resource else {
            writeln!(out, "{:?}", binding.resource)?;
            continue;
        };
        let shape = layout.shape.as_ref().map_or("no shape".to_owned(), ToString::to_string);
        writeln!(
            out,
            "{} {shape}, stride {}, head {}, at least {} bytes",
            layout.element,
            layout.stride,
            layout.head_size(),
            layout.min_size
        )?;
    }
    if let Some(params) = &contract.params {
        writeln!(out, "params: {:?}, {} bytes", params.location, params.size)?;
        params.fields.iter().try_for_each(|field| {
            writeln!(out, "  {}: {} at {}", field.name, field.ty, field.offset)
        })?;
    }
    contract.host.iter().try_for_each(|name| writeln!(out, "host: {name}"))?;
    contract.overrides.iter().try_for_each(|item| {
        writeln!(out, "override: {}: {} = {:?}", item.name, item.ty, item.default)
    })?;
    contract
        .definitions
        .iter()
        .try_for_each(|item| writeln!(out, "where: {} = {}", item.name, item.value))?;
    contract.requires.iter().try_for_each(|condition| writeln!(out, "requires: {condition}"))?;
    contract.assumes.iter().try_for_each(|assumption| writeln!(out, "assumes: {assumption}"))?;
    contract.features.iter().try_for_each(|feature| writeln!(out, "feature: {feature:?}"))?;
    let dispatch = contract.dispatch.as_ref().map_or("the caller's".to_owned(), |axes| list(axes));
    writeln!(out, "dispatch: ({dispatch}) of ({})", list(&contract.workgroup_size))
}

#[test]
fn contracts_and_findings() {
    for (name, _) in fixtures() {
        let shader = open(&name);
        let mut out = String::new();
        for entry in &shader.unit().entries {
            let checked = check::check(shader.unit(), entry);
            writeln!(out, "== {}", entry.name).unwrap();
            checked
                .prose
                .lines()
                .for_each(|line| writeln!(out, "{}", format!("> {line}").trim_end()).unwrap());
            checked.contract.iter().for_each(|contract| describe(contract, &mut out).unwrap());
            writeln!(out, "\n{}\n", checked.diagnostics).unwrap();
        }
        insta::assert_snapshot!(name, out);
    }
}

#[test]
fn the_lines_that_a_draft_starts_from_are_accepted() {
    for (name, text) in fixtures().into_iter().filter(|(name, _)| name.ends_with(".wgsl")) {
        let is_comment = |line: &&str| {
            ["//", "/*", "*"].iter().any(|marker| line.trim_start().starts_with(marker))
        };
        let code: String = text.split_inclusive('\n').filter(|line| !is_comment(line)).collect();
        let bare = compile(&name, &code);
        for entry in &bare.unit().entries {
            let reflected = check::reflect(bare.unit(), entry).unwrap();
            let lines = check::binding_lines_of(bare.unit(), entry, &reflected);
            let (kernel, _) = bare
                .kernel_under(entry, &lines)
                .unwrap_or_else(|errors| panic!("{lines}\n{errors}"));
            assert_eq!(kernel.contract().params, reflected.params, "{name}\n{lines}");
        }
    }
}

#[test]
fn the_comment_style_changes_nothing() {
    for text in [
        include_str!("../../headers/documented.wgsl"),
        include_str!("../../headers/spellings.wgsl"),
    ] {
        let text = text.replace("\r\n", "\n");
        let (header, code) = text.split_once("\n\n").unwrap();
        let mut upper = header.to_owned();
        for word in [
            "binding",
            "read",
            "write",
            "f32",
            "Where:",
            "Requires:",
            "Dispatch:",
            "ceil",
            "workgroups",
        ] {
            upper = upper.replace(word, &word.to_uppercase());
        }
        let styles = [
            header.replace("//", "///"),
            header.replace("//", "//!"),
            format!("/*\n{}\n */", header.replace("//", " *")),
            format!("/*{} */", header.replace("//", "")),
            format!("\u{feff}{}", header.replace('\n', "\r\n")),
            header.replace("   ", "\t").replace("  ", "\t"),
            header.replace('×', "x").replace("Dispatch:", "dispatch:"),
            format!("// SPDX-License-Identifier: MIT\n\n#define SOMETHING\n{header}"),
            upper,
        ];
        let clean = checked(&text).contract.unwrap();
        for style in styles {
            let restyled = checked(&format!("{style}\n\n{code}"));
            assert!(!restyled.diagnostics.has_errors(), "{style}\n{}", restyled.diagnostics);
            assert_eq!(restyled.contract.as_ref(), Some(&clean), "{style}");
        }
    }
}

#[test]
fn variants_are_read_before_compiling() {
    let file = SourceFile::new("a.wgsl", include_str!("../../headers/immediates.wgsl"));
    let variants = cera_compiler::internal::header::variants(&file).unwrap();
    let defines =
        [("WIDE", "1"), ("STEP", "2")].map(|(name, value)| (name.to_owned(), value.to_owned()));
    assert_eq!((variants[0].name.as_str(), &variants[0].defines[..]), ("wide", &defines[..]));
    let twice = SourceFile::new("a.wgsl", "// Variant: a = X\n// Variant: a = Y\n");
    assert!(
        cera_compiler::internal::header::variants(&twice)
            .unwrap_err()
            .to_string()
            .contains("given twice")
    );
}
