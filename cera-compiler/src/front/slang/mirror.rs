//! slangc reads only the disk, so it gets an editor's unsaved texts as copies.
//!
//! The copies keep the files' whole paths below a temporary folder, so that each finds the others as
//! the originals do.

use std::collections::HashSet;
use std::io;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;

use crate::front::lex::lex;
use crate::front::{FrontOptions, Language, find_include, limits};
use crate::source::SourceFile;

pub(super) struct Mirror {
    /// The root of the shader's drive.
    root: PathBuf,
    /// What stands for that root.
    copy: PathBuf,
    _folder: tempfile::TempDir,
}

impl Mirror {
    /// Copies `shader`, and all that it may include or import.
    pub fn new(shader: &Arc<SourceFile>, options: &FrontOptions) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        let root = std::path::absolute(shader.path())?.ancestors().last().map(Path::to_owned);
        let (root, copy) = (root.unwrap_or_default(), folder.path().to_owned());
        let mirror = Mirror { root, copy, _folder: folder };
        let (mut waiting, mut copied) = (vec![Arc::clone(shader)], HashSet::new());
        while let Some(file) = waiting.pop().filter(|_| copied.len() <= limits::INCLUDES) {
            let Some(path) = mirror.place(file.path()).filter(|it| copied.insert(it.clone()))
            else {
                continue;
            };
            std::fs::create_dir_all(path.parent().unwrap_or(&mirror.copy))?;
            std::fs::write(path, file.text())?;
            let find = |name: String| find_include(&name, file.path(), &options.include_dirs).ok();
            let named = named_files(file.text()).into_iter().filter_map(find);
            waiting.extend(named.filter_map(|path| options.overlay.read(&path).ok()));
        }
        Ok(mirror)
    }

    /// Where the copy of `path` is. No number of `..` leads out of the temporary folder.
    pub fn place(&self, path: &Path) -> Option<PathBuf> {
        let mut inside = PathBuf::new();
        for part in std::path::absolute(path).ok()?.strip_prefix(&self.root).ok()?.components() {
            match part {
                Component::Normal(name) => inside.push(name),
                Component::ParentDir => _ = inside.pop(),
                _ => {}
            }
        }
        Some(self.copy.join(inside))
    }

    /// The file that `path` is a copy of, or else itself.
    pub fn original(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.copy).map_or_else(|_| path.to_owned(), |it| self.root.join(it))
    }

    /// slangc's `log`, speaking of the originals.
    pub fn restore(&self, log: &str) -> String {
        let copy = format!("{}{MAIN_SEPARATOR}", self.copy.display());
        log.replace(&copy, &self.root.to_string_lossy())
    }
}

/// The names of the files that `text` may read, in any branch of an `#if`.
pub(in crate::front) fn named_files(text: &str) -> Vec<String> {
    let words: Vec<&str> = lex(text, Language::Slang).map(|token| token.text(text)).collect();
    let mut names = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let rest = &words[at + 1..];
        let until =
            |end: &'static str| rest.iter().take(256).take_while(move |it| **it != end).copied();
        let name: String = match (*word, rest.first()) {
            ("include", Some(&"<")) => until(">").skip(1).collect(),
            ("include" | "import" | "__include" | "implementing", Some(first)) => {
                match first.strip_prefix('"') {
                    Some(quoted) => quoted.trim_end_matches('"').to_owned(),
                    None => until(";").collect::<String>().replace('.', "/"),
                }
            }
            _ => continue,
        };
        names.extend([format!("{name}.slang"), format!("{}.slang", name.replace('_', "-")), name]);
    }
    names
}
