//! Front ends: each language's way into naga IR.

mod compiled;
mod first_reading;
mod given;
#[cfg(feature = "glsl")]
mod glsl;
mod imports;
mod ir;
mod lex;
mod limits;
mod line_map;
mod preprocess;
mod print;
mod scan;
mod search;
pub mod slang;
mod spirv;
pub(crate) mod stored;
mod tables;
mod unit;
mod wgsl;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[cfg(feature = "slang")]
pub(crate) use compiled::{changed_since, compile, unit_of};
pub(crate) use first_reading::first_reading;
pub(crate) use lex::string_length;
pub use line_map::LineMap;
pub(crate) use preprocess::find as find_include;
pub(crate) use spirv::text::is_spirv;
pub(crate) use unit::Contents;
pub use unit::{BufferNotes, Declared, Entry, Local, Typing, Unit};

use crate::overlay::Overlay;
use crate::source::{SourceFile, Span};
use crate::stack::guarded;
use crate::{Diagnostic, Diagnostics};

/// A shader language.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// `.wgsl` and `.wesl`
    #[default]
    Wgsl,
    /// `.slang`, and HLSL in `.hlsl` and `.compute`, which the same compiler reads
    Slang,
    /// `.comp` and `.glsl`
    Glsl,
}

impl Language {
    /// The language that the extension of `path` names.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "wgsl" | "wesl" => Some(Language::Wgsl),
            "slang" => Some(Language::Slang),
            "comp" | "glsl" => Some(Language::Glsl),
            _ => is_hlsl(path).then_some(Language::Slang),
        }
    }

    /// The macros that the language's own compiler defines, as far as shaders test them.
    fn predefined(self, path: &Path) -> &'static str {
        match self {
            Language::Wgsl => "",
            Language::Slang if is_hlsl(path) => {
                "#define __HLSL__ 1\n#define __HLSL_VERSION 2018\n#define __SLANG__ 0\n\
                 #define __SLANG_COMPILER__ 1\n"
            }
            Language::Slang => "#define __SLANG__ 1\n#define __SLANG_COMPILER__ 1\n",
            Language::Glsl => "#define __VERSION__ 450\n#define VULKAN true\n",
        }
    }
}

fn is_hlsl(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| ["hlsl", "compute"].iter().any(|end| it.eq_ignore_ascii_case(end)))
}

/// A named set of defines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// Its name.
    pub name: String,
    /// Its names and their values. A name given alone has the value `1`.
    pub defines: Vec<(String, String)>,
}

/// The name of the package that a shader itself is in.
pub const OWN_PACKAGE: &str = "package";

/// What decides the IR, beside the file itself.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct FrontOptions {
    /// Preprocessor names and their values. Each wins over a `#define` in the source.
    pub defines: Vec<(String, String)>,
    /// The same, from the settings. They give way to `defines` and to a variant's.
    pub default_defines: Vec<(String, String)>,
    /// The root of each package of imports; of two with one name, the first. `package` is the
    /// shader's own, which is the shader's folder unless it is named here.
    pub packages: Vec<(String, PathBuf)>,
    /// Where includes and imports are looked for, after the folder of the file that names them.
    pub include_dirs: Vec<PathBuf>,
    /// Whether Slang and GLSL come from `generated/`, as for the macro, and no compiler is run.
    pub use_generated: bool,
    /// The file's variants, whose names its stored outputs bear. The driver fills this in.
    #[doc(hidden)]
    #[serde(skip)]
    pub variants: Vec<Variant>,
    /// The variant whose name its stored output bears. The driver fills this in.
    #[doc(hidden)]
    #[serde(skip)]
    pub stored_as: Option<String>,
    /// Whether Slang is compiled afresh for a trace. slangc then stores each value of a local `x`
    /// into a variable `_dbgvar_x` as well, on the line that gives it.
    #[doc(hidden)]
    #[serde(skip)]
    pub keeps_locals: bool,
    /// The texts that an editor has in place of some files.
    #[doc(hidden)]
    #[serde(skip)]
    pub overlay: Overlay,
}

impl FrontOptions {
    /// All that is given, by name, the last value of each, once it is sure that each is one `#define`.
    pub(crate) fn checked_defines(&self) -> Result<BTreeMap<String, String>, Diagnostic> {
        let all = || self.default_defines.iter().chain(&self.defines);
        for (name, value) in all() {
            let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_word || !name.starts_with(|c: char| !c.is_ascii_digit()) {
                return Err(Diagnostic::error(format!("cannot define {name:?}: it is not a name")));
            }
            if value.contains(['\n', '\r', '\0', '\\']) || value.contains("/*") {
                return Err(Diagnostic::error(format!(
                    "cannot define `{name}` as {value:?}: a value is one line of code"
                )));
            }
        }
        Ok(all().cloned().collect())
    }
}

/// Compiles `file`, in the language that its extension names.
pub fn load(file: &Arc<SourceFile>, options: &FrontOptions) -> Result<Unit, Diagnostics> {
    match language(file)? {
        Language::Wgsl => Ok(guarded(file, || wgsl::load(file, options))?),
        Language::Slang | Language::Glsl => compiled::load(file, options),
    }
}

/// Whether `file` has a compute entry point, as a module or an include has not. Nothing is
/// compiled. A file too broken to tell counts as having one, so that [`load`] gets to say why.
pub fn has_entry_point(file: &Arc<SourceFile>, options: &FrontOptions) -> bool {
    let Ok(language) = language(file) else { return false };
    let Ok(outline) = preprocess::outline(file, language, options) else { return true };
    let scan = scan::scan(&outline.active, language);
    // A `.glsl` file with a `main` may be for any stage.
    let any_stage = file.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("glsl"));
    scan.has_entry
        && (!any_stage || scan.local_size.is_some())
        && imports::outline(file, options).is_none_or(|(has_kernel, _)| has_kernel)
}

/// The branches of `file` that are passed over when nothing is defined.
pub(crate) fn inactive(file: &Arc<SourceFile>) -> Vec<Span> {
    skipped(file, &FrontOptions::default())
}

/// Whether `span` is in a branch that `file` passes over under `options`.
pub(crate) fn passes_over(file: &Arc<SourceFile>, options: &FrontOptions, span: &Span) -> bool {
    skipped(file, options).iter().any(|branch| {
        branch.file().path() == span.file().path() && branch.range().contains(&span.range().start)
    })
}

fn skipped(file: &Arc<SourceFile>, options: &FrontOptions) -> Vec<Span> {
    if let Some((_, inactive)) = imports::outline(file, options) {
        return inactive;
    }
    let language = language(file).ok().filter(|_| file.text().contains('#'));
    let outline = language.and_then(|it| preprocess::outline(file, it, options).ok());
    let skipped = outline.into_iter().flat_map(|it| it.active).filter_map(|part| match part {
        preprocess::Active::Skipped(span) => Some(span),
        _ => None,
    });
    skipped.collect()
}

/// The files that `file` includes.
#[cfg(feature = "slang")]
pub(crate) fn includes(file: &Arc<SourceFile>, options: &FrontOptions) -> Vec<PathBuf> {
    let outline = language(file).and_then(|it| preprocess::outline(file, it, options));
    outline.map(|outline| outline.includes).unwrap_or_default()
}

fn language(file: &SourceFile) -> Result<Language, Diagnostic> {
    Language::of(file.path()).ok_or_else(|| {
        Diagnostic::error(format!("cannot tell the language of {}", file.path().display()))
            .help("a shader's name ends in .wgsl, .wesl, .slang, .hlsl, .compute, .comp or .glsl")
    })
}
