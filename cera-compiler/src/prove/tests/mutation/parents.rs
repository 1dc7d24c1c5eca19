//! The kernels that are mutated, and their mutants as the compiler takes them.

use std::fs;
use std::path::{Path, PathBuf};

use cera_contract::Contract;
use cera_interp::Random;

use super::edits::{self, Edit, Kind, Names};
use crate::driver::Shader;
use crate::prove::tests::kernels;
use crate::source::SourceFile;
use crate::{CheckedKernel, Severity, back, header, ir};

/// Kernels of one language or style.
pub struct Family {
    pub name: &'static str,
    /// Folders of the tree that [`copy_kernels`] makes.
    folders: &'static [&'static str],
    extension: &'static str,
    /// Its mutants, in eighths of all.
    pub share: usize,
    /// Whether this build can compile it.
    pub is_built: bool,
}

pub const FAMILIES: [Family; 4] = [
    Family { name: "WGSL", folders: &["", "tests"], extension: "wgsl", share: 4, is_built: true },
    Family { name: "tuned", folders: &["tuned"], extension: "wgsl", share: 2, is_built: true },
    Family {
        name: "Slang",
        folders: &["", "tests"],
        extension: "slang",
        share: 1,
        is_built: cfg!(feature = "slang"),
    },
    Family {
        name: "GLSL",
        folders: &["", "tests"],
        extension: "comp",
        share: 1,
        is_built: cfg!(feature = "glsl"),
    },
];

/// A kernel with one edit, in its own file or in one that it includes. It is valid in its language.
pub struct Mutant {
    /// The kernel, the file, the line and the change.
    pub place: String,
    pub checked: Checked,
}

/// What the check makes of a mutant. One with a hazard is refused too, but can still be proved.
pub struct Checked {
    pub kernel: Option<CheckedKernel>,
    /// The first error.
    pub refusal: Option<String>,
}

/// A kernel to be mutated.
pub struct Parent {
    path: PathBuf,
    variant: Option<String>,
    /// It is made when the first mutant is wanted.
    stock: Option<Stock>,
}

struct Stock {
    name: String,
    /// A mutant with the same has its edit in code that this kernel does not use.
    meaning: (String, Contract),
    /// Those that have not been tried, each with its file.
    edits: Vec<(PathBuf, Edit)>,
}

fn meaning(kernel: &CheckedKernel) -> (String, Contract) {
    (back::wgsl::write(&kernel.lowered.module).unwrap_or_default(), kernel.contract().clone())
}

impl Parent {
    /// `None` if the front end refuses the files as they are now.
    fn compile(&self) -> Option<Checked> {
        let shader = Shader::open(&self.path, self.variant.as_deref(), &Default::default()).ok()?;
        let (kernel, errors) = match shader.kernel_with_hazards(shader.unit().entries.first()?) {
            Ok((kernel, hazards)) => (Some(kernel), hazards.into_iter().map(|it| it.1).collect()),
            Err(errors) => (None, errors),
        };
        let refusal = errors.iter().find(|it| it.severity == Severity::Error);
        Some(Checked { kernel, refusal: refusal.map(|error| error.message.clone()) })
    }

    fn stock(&self, random: &mut Random) -> Stock {
        let kernel = self.compile().and_then(|checked| checked.kernel);
        let kernel = kernel.unwrap_or_else(|| panic!("{} does not compile", self.path.display()));
        let locals = ir::functions(&kernel.unit().module).flat_map(|it| it.local_variables.iter());
        let globals = kernel.unit().module.global_variables.iter().map(|(_, global)| global);
        let private = globals.filter(|global| global.space == naga::AddressSpace::Private);
        let own = locals.map(|(_, local)| &local.name).chain(private.map(|global| &global.name));
        let names = Names {
            params: kernel.contract().param_fields().iter().map(|it| it.name.clone()).collect(),
            locals: own.flatten().cloned().collect(),
        };
        let mut edits = Vec::new();
        for file in &kernel.unit().dependencies {
            let of_file = edits::all(&fs::read_to_string(file).unwrap(), &names);
            edits.extend(of_file.into_iter().map(|edit| (file.clone(), edit)));
        }
        edits.sort_by_cached_key(|_| random.bits());
        let variant = self.variant.as_ref().map(|it| format!("@{it}")).unwrap_or_default();
        Stock { name: kernel.contract().name.clone() + &variant, meaning: meaning(&kernel), edits }
    }

    /// Another mutant of this `kind`, if one is left.
    pub fn next(&mut self, kind: Kind, random: &mut Random) -> Option<Mutant> {
        let mut stock = self.stock.take().unwrap_or_else(|| self.stock(random));
        let mut tried = stock.edits.extract_if(.., |(_, edit)| edit.kind == kind);
        let mutant = tried.find_map(|(file, edit)| {
            let source = fs::read_to_string(&file).unwrap();
            fs::write(&file, edit.apply(&source)).unwrap();
            let checked = self.compile();
            fs::write(&file, &source).unwrap();
            let checked = checked
                .filter(|it| it.kernel.as_ref().is_none_or(|it| meaning(it) != stock.meaning))?;
            let place = format!("{}, {}:{edit}", stock.name, file.file_name()?.display());
            Some(Mutant { place, checked })
        });
        drop(tried);
        self.stock = Some(stock);
        mutant
    }
}

/// Copies our shaders to `root`, and these tests' kernels to `tests` in it.
pub fn copy_kernels(root: &Path) {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in from.read_dir().unwrap().map(Result::unwrap) {
            let (from, to) = (entry.path(), to.join(entry.file_name()));
            if from.is_file() {
                fs::copy(from, to).unwrap();
            } else if entry.file_name() != "generated" {
                copy(&from, &to);
            }
        }
    }
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../shaders"), root);
    copy(&kernels(), &root.join("tests"));
    copy(&kernels().with_file_name("mutation").join("kernels"), &root.join("tests"));
}

/// The kernels of `family` in a random order, each in one of its variants.
pub fn parents(root: &Path, family: &Family, random: &mut Random) -> Vec<Parent> {
    let entries = family.folders.iter().flat_map(|folder| root.join(folder).read_dir().unwrap());
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == family.extension));
    paths.sort();
    paths.sort_by_cached_key(|_| random.bits());
    let parent = |path: PathBuf| {
        let variants = header::variants(&SourceFile::read(&path).unwrap()).unwrap();
        let names: Vec<&str> = variants.iter().map(|it| it.name.as_str()).collect();
        let variant = (!names.is_empty()).then(|| random.pick(&names).to_owned());
        Parent { path, variant, stock: None }
    };
    paths.into_iter().map(parent).collect()
}
