//! The front ends, from files on disk to a `Unit`.

mod glsl;
mod imports;
mod limits;
#[cfg(feature = "slang")]
mod slang;
mod stored;
mod wgsl;

use std::path::PathBuf;

use cera_compiler::internal::front::{self, FrontOptions, Unit};
use cera_compiler::internal::source::SourceFile;
use cera_compiler::{Diagnostic, Diagnostics};

/// A temporary folder of files, whose own name is an awkward one.
pub struct Tree(tempfile::TempDir);

impl Tree {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let tree = Tree(tempfile::Builder::new().prefix("-é $#a").tempdir().unwrap());
        files.iter().for_each(|(name, text)| tree.write(name, text));
        tree
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn load_with(&self, name: &str, options: &FrontOptions) -> Result<Unit, Diagnostics> {
        front::load(&SourceFile::read(&self.path(name))?, options)
    }

    pub fn load(&self, name: &str) -> Unit {
        self.load_with(name, &FrontOptions::default()).unwrap_or_else(|errors| panic!("{errors}"))
    }

    pub fn error(&self, name: &str) -> Diagnostic {
        self.load_with(name, &FrontOptions::default()).map(drop).unwrap_err()[0].clone()
    }
}

/// `file:line:col` of an error, without the folder.
fn place(error: &Diagnostic) -> String {
    let span = &error.labels.first().unwrap_or_else(|| panic!("no place in {error}")).span;
    format!(
        "{}:{}:{}",
        span.file().path().file_name().unwrap().display(),
        span.line(),
        span.column()
    )
}

/// Each local as `function: name = value`, with a `!` if it is reassigned.
fn locals(unit: &Unit) -> Vec<String> {
    let show = |it: &front::Local| {
        let mark = if it.reassigned { "!" } else { "" };
        format!("{}: {}{mark} = {}", it.function.as_deref().unwrap_or(""), it.name, it.value)
    };
    unit.locals.iter().map(show).collect()
}

/// Each declared binding as `group.index name@line`.
fn declared(unit: &Unit) -> Vec<String> {
    let show = |it: &front::Declared| {
        format!(
            "{}.{} {}@{}",
            it.group,
            it.index,
            it.name,
            it.span.as_ref().map_or(0, |it| it.line())
        )
    };
    unit.declared.iter().map(show).collect()
}

/// The source of each store statement at the top of the functions, by the line map.
fn stores(unit: &Unit) -> Vec<String> {
    let functions = unit.module.functions.iter().map(|(_, function)| function);
    let functions = functions.chain(unit.module.entry_points.iter().map(|entry| &entry.function));
    let statements = functions.flat_map(|function| function.body.span_iter());
    statements
        .filter(|(statement, _)| {
            matches!(statement, cera_compiler::internal::naga::Statement::Store { .. })
        })
        .filter_map(|(_, span)| Some(unit.line_map.locate(*span)?.text().to_owned()))
        .collect()
}
