//! Makes a given define win over a `#define` in Slang and GLSL.
//!
//! To their compilers a second definition is an error, or replaces the first. So they get texts in
//! which each such line is blank, as cera's own preprocessor has found them.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::{FrontOptions, Language, limits, preprocess};
use crate::Diagnostic;
use crate::overlay::identity;
use crate::source::SourceFile;

/// The shader and the options for its compiler. Every other byte keeps its place.
pub(super) fn enforced(
    file: &Arc<SourceFile>,
    language: Language,
    options: &FrontOptions,
) -> Result<(Arc<SourceFile>, FrontOptions), Diagnostic> {
    let mut texts: BTreeMap<PathBuf, String> = BTreeMap::new();
    let mut seen = HashSet::new();
    let mut modules =
        Vec::from_iter((!options.checked_defines()?.is_empty()).then(|| file.clone()));
    while let Some(module) = modules.pop().filter(|_| seen.len() <= limits::INCLUDES) {
        if !seen.insert(identity(module.path())) {
            continue;
        }
        // What is wrong with a module is for its compiler to say.
        let Ok(outline) = preprocess::outline(&module, language, options) else { continue };
        for line in &outline.overruled {
            let text = texts.entry(identity(line.file().path()));
            let blank = line.text().bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' });
            text.or_insert_with(|| line.file().text().to_owned())
                .replace_range(line.range(), &blank.collect::<String>());
        }
        seen.extend(outline.includes.iter().map(|path| identity(path)));
        #[cfg(feature = "slang")]
        if language == Language::Slang {
            // An imported module starts again from the given defines.
            let included = outline.includes.iter().flat_map(|path| options.overlay.read(path));
            for from in included.chain([module]) {
                let find = |name: String| {
                    super::find_include(&name, from.path(), &options.include_dirs).ok()
                };
                let paths = super::slang::named_files(from.text()).into_iter().filter_map(find);
                modules.extend(paths.flat_map(|path| options.overlay.read(&path)));
            }
        }
    }
    if texts.is_empty() {
        return Ok((Arc::clone(file), options.clone()));
    }
    let own = texts.get(&identity(file.path())).map(|text| SourceFile::new(file.path(), text));
    let overlay = options.overlay.with(texts.iter().map(|(path, text)| (&**path, (**text).into())));
    Ok((own.unwrap_or_else(|| Arc::clone(file)), FrontOptions { overlay, ..options.clone() }))
}
