//! All that the macro takes from the compiler, remembered between builds.
//!
//! rustc expands every attribute of a crate again when one shader changes, and builds macros with
//! no optimisation. So each kernel is kept in the target folder, for as long as the files that it
//! came from are the same. Losing or damaging an entry costs time and nothing else.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use cera_compiler::internal::check::Constant;
use cera_compiler::internal::config::Config;
use cera_compiler::internal::driver::{self, Launchable};
use cera_compiler::internal::source::stamp;
use cera_compiler::{Diagnostic, Diagnostics, Selection};
use cera_contract::{Expr, Program};
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Compiled {
    pub program: Program,
    pub prose: String,
    pub constants: Vec<Constant>,
    /// The name and the text of each warning.
    pub warnings: Vec<(String, String)>,
    /// See [`driver::loops_end_if`].
    pub loops_end_if: Vec<Vec<Expr>>,
    /// See [`driver::overwrites`].
    pub overwrites: Vec<(usize, Vec<Expr>)>,
    /// If it was asked for: the instrumented kernel as JSON, or why there is none. That fails a
    /// sanitized launch, not the build.
    pub sanitized: Option<Result<String, String>>,
    /// The files whose change must rebuild the crate.
    pub dependencies: Vec<PathBuf>,
    /// The files that it came from, or would have if they existed, and a hash of each that does.
    seen: Vec<(PathBuf, Option<u64>)>,
}

impl Compiled {
    /// The kernel at `path`, from the cache if that has it.
    pub fn get(
        config: &Config,
        path: &Path,
        options: &Selection,
        sanitize: bool,
        locate: bool,
    ) -> Result<Self, Diagnostics> {
        let key = hash(format!("{path:?} {options:?} {sanitize} {locate} {:?}", config.out_dir));
        let entry = Path::new(env!("OUT_DIR")).join("kernels").join(format!("{key:016x}"));
        if let Some(compiled) = Self::recall(&entry) {
            return Ok(compiled);
        }
        let started = std::time::SystemTime::now();
        let mut launchable = driver::compile(&config.source(path)?, options)?;
        launchable.program.located =
            locate.then(|| driver::located(&launchable.kernel)).transpose()?;
        let sought = launchable.kernel.sought().to_vec();
        let compiled = Self::new(launchable, sanitize);
        // A file that was saved meanwhile has a hash that is not of what was compiled. One from an
        // include folder could be hidden by a new file that we would not think to look at.
        let saved = |file: &PathBuf| fs::metadata(file).and_then(|it| it.modified()).ok();
        let is_settled = |file: &PathBuf| {
            saved(file).is_some_and(|saved| saved < started)
                && !options.front.include_dirs.iter().any(|dir| file.starts_with(dir))
        };
        if compiled.dependencies.iter().all(is_settled)
            && sought.iter().filter_map(saved).all(|saved| saved < started)
        {
            compiled.remember(&entry);
        }
        Ok(compiled)
    }

    fn new(launchable: Launchable, sanitize: bool) -> Self {
        let Launchable { kernel, program, loops_end_if } = launchable;
        let sanitized = sanitize.then(|| {
            let sanitized = driver::sanitized(&kernel).map_err(|error| error.message)?;
            serde_json::to_string(&sanitized).map_err(|error| error.to_string())
        });
        let dependencies = kernel.dependencies().to_vec();
        let seen = dependencies.iter().chain(kernel.proof_paths()).chain(kernel.schedule_paths());
        Compiled {
            program,
            prose: kernel.prose().to_owned(),
            constants: kernel.constants().to_vec(),
            warnings: kernel.warnings().iter().map(warning).collect(),
            loops_end_if,
            overwrites: driver::overwrites(&kernel),
            sanitized,
            seen: seen.chain(kernel.sought()).map(|file| (file.clone(), stamp(file))).collect(),
            dependencies,
        }
    }

    /// An entry is a hash of its JSON, a line end, and the JSON.
    fn recall(entry: &Path) -> Option<Self> {
        let text = fs::read_to_string(entry).ok()?;
        let (_, json) =
            text.split_once('\n').filter(|(sum, json)| sum.parse() == Ok(hash(json)))?;
        let compiled: Self = serde_json::from_str(json).ok()?;
        compiled.seen.iter().all(|(file, seen)| stamp(file) == *seen).then_some(compiled)
    }

    fn remember(&self, entry: &Path) {
        if let Ok(json) = serde_json::to_string(self) {
            // Builds that write at once, or a full disk, leave an entry that fails its hash.
            let _ = fs::write(entry, format!("{}\n{json}", hash(json.as_str())));
        }
    }
}

fn warning(warning: &Diagnostic) -> (String, String) {
    let text = warning.to_string();
    let name = warning.name.map_or("warning".to_owned(), |name| name.to_string());
    (name, text.strip_prefix("warning: ").unwrap_or(&text).to_owned())
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_counts_only_while_it_and_its_sources_are_unchanged() {
        let dir = tempfile::tempdir().unwrap();
        let [shader, include, entry] =
            ["a.wgsl", "value.inc", "entry"].map(|name| dir.path().join(name));
        let code = "#include \"value.inc\"\n@group(0) @binding(0) var<storage, read_write> x: u32;
                    @compute @workgroup_size(1) fn main() { x = VALUE; }";
        fs::write(&shader, code).unwrap();
        fs::write(&include, "#define VALUE 41u").unwrap();
        let file = cera_compiler::internal::source::SourceFile::read(&shader).unwrap();
        let compiled = Compiled::new(driver::compile(&file, &Selection::default()).unwrap(), true);
        assert_eq!(compiled.warnings[0].0, "no_header");
        compiled.remember(&entry);
        assert_eq!(Compiled::recall(&entry).as_ref(), Some(&compiled));

        let whole = fs::read_to_string(&entry).unwrap();
        fs::write(&entry, whole.replace("41u", "43u")).unwrap();
        assert_eq!(Compiled::recall(&entry), None);
        fs::write(&entry, &whole).unwrap();

        fs::create_dir(dir.path().join("generated")).unwrap();
        let proof = dir.path().join("generated/a.wgsl.main.proof");
        fs::write(&proof, "{}").unwrap();
        assert_eq!(Compiled::recall(&entry), None);
        fs::remove_file(proof).unwrap();
        assert!(Compiled::recall(&entry).is_some());

        fs::write(&include, "#define VALUE 42u").unwrap();
        assert_eq!(Compiled::recall(&entry), None);
    }

    #[test]
    fn a_new_file_that_an_import_could_mean_ends_an_entry() {
        let module = "#define_import_path demo::value\nconst VALUE = 1u;";
        for (import, new) in [
            ("import package::value::VALUE;", "value.wesl"),
            ("#import demo::value::VALUE", "b.wgsl"),
        ] {
            let (dir, entry) =
                (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
            fs::write(dir.path().join("value.wgsl"), module).unwrap();
            let code = format!("{import}\n@compute @workgroup_size(VALUE) fn main() {{}}");
            let file =
                cera_compiler::internal::source::SourceFile::new(dir.path().join("a.wgsl"), &code);
            let launchable = driver::compile(&file, &Selection::default()).unwrap();
            Compiled::new(launchable, false).remember(entry.path());
            fs::write(dir.path().join("notes.txt"), "").unwrap();
            assert!(Compiled::recall(entry.path()).is_some());
            fs::write(dir.path().join(new), module).unwrap();
            assert_eq!(Compiled::recall(entry.path()), None);
        }
    }
}
