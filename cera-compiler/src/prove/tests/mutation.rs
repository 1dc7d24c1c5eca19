//! Breaks working kernels in small ways, and checks that nothing that faults is proved.
//!
//! The judge is the concrete interpreter, over many small launches and some huge ones. It knows
//! nothing of the prover's encoding. `CERA_MUTANTS` sets how many mutants are tried. They are shared
//! among the [`FAMILIES`], and within one they come from each kernel in turn.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use cera_contract::Expr;
use cera_interp::Random;

use super::{compile, compile_variant, kernels};
use crate::prove::prover::with_code;
use crate::prove::{Property, Request, Verdict, prove};
use crate::source::SourceFile;
use crate::{CheckedKernel, header};

const SAMPLE: usize = 16;

/// Kernels of one kind.
struct Family {
    name: &'static str,
    /// Folders of the tree that [`copy_kernels`] makes.
    folders: &'static [&'static str],
    extension: &'static str,
    /// Its mutants, in eighths of all.
    share: usize,
    /// Whether this build can compile it.
    is_built: bool,
}

const FAMILIES: [Family; 4] = [
    Family { name: "WGSL", folders: &["", "tests"], extension: "wgsl", share: 4, is_built: true },
    Family { name: "tuned", folders: &["tuned"], extension: "wgsl", share: 2, is_built: true },
    Family {
        name: "Slang",
        folders: &[""],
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

/// The share of the usual budget for each mutant. The largest tuned kernels would take minutes.
const BUDGET: f64 = 0.1;

/// Bounds off by one, wrong arithmetic, and loops that may not end.
const EDITS: [(&str, &str); 26] = [
    (" < ", " <= "),
    (" < ", " != "),
    (" <= ", " < "),
    (" >= ", " > "),
    (" > ", " >= "),
    (" == ", " != "),
    (" + ", " - "),
    (" - ", " + "),
    (" * ", " + "),
    (" / ", " % "),
    (" % ", " / "),
    (" && ", " || "),
    (" || ", " && "),
    ("min(", "max("),
    ("]", " + 1u]"),
    (" - 1u", ""),
    (" + 1u", ""),
    (" + 1;", " + 2;"),
    ("]", " + 1]"),
    ("if (", "if (true || "),
    ("if (", "if (false && "),
    ("++", "--"),
    ("++", " *= 2u"),
    (" += ", " *= "),
    (" += ", " -= "),
    (">>= 1u", ">>= 0u"),
];

/// Every mutant of one line. `params` are the names that may be taken for one another.
fn mutate(line: &str, params: &[String]) -> Vec<String> {
    let replaced = |old: &str, new: &str, whole_word: bool| -> Vec<String> {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let parts = line.match_indices(old).map(|(at, _)| (&line[..at], &line[at + old.len()..]));
        let parts = parts
            .filter(|(a, b)| !(whole_word && (a.ends_with(is_word) || b.starts_with(is_word))));
        parts.map(|(before, after)| format!("{before}{new}{after}")).collect()
    };
    // A swapped stride in the code, or a wrong shape in the header.
    let neighbours = params.iter().zip(params.iter().cycle().skip(1));
    let mut mutants: Vec<String> =
        neighbours.flat_map(|(old, new)| replaced(old, new, true)).collect();
    if line.starts_with("//") {
        let is_shape = line.contains("binding") && !line.contains("params");
        mutants.extend(replaced("]", " - 1]", false));
        mutants.retain(|_| is_shape || line.contains("Dispatch:"));
        mutants.extend(line.contains("Requires:").then(|| "//".to_owned()));
    } else if line.starts_with(' ') {
        mutants.extend(EDITS.iter().flat_map(|(old, new)| replaced(old, new, false)));
        // A dropped guard, in WGSL.
        if let Some((before, rest)) = line.split_once("if ")
            && let Some((_, after)) = rest.split_once(" {")
        {
            mutants.extend(["true", "false"].map(|cond| format!("{before}if {cond} {{{after}")));
        }
    } else {
        mutants.clear();
    }
    mutants.retain(|mutant| mutant != line);
    mutants
}

/// One line of a kernel or of a file that it includes, changed.
struct Mutant {
    file: PathBuf,
    line: usize,
    text: String,
}

/// A kernel to be mutated.
struct Parent {
    path: PathBuf,
    variant: Option<String>,
    /// Those that have not been tried. They are made when the first is wanted.
    mutants: Option<Vec<Mutant>>,
}

impl Parent {
    fn compile(&self) -> Option<CheckedKernel> {
        let text = fs::read_to_string(&self.path).unwrap();
        compile_variant(&self.path, &text, self.variant.as_deref()).ok()
    }

    fn all_mutants(&self, random: &mut Random) -> Vec<Mutant> {
        let kernel = self.compile().unwrap_or_else(|| panic!("{}", self.path.display()));
        let params = kernel.contract().param_fields().iter().map(|it| it.name.clone());
        let (params, mut mutants): (Vec<String>, _) = (params.collect(), Vec::new());
        for file in &kernel.unit().dependencies {
            for (line, text) in fs::read_to_string(file).unwrap().lines().enumerate() {
                let texts = mutate(text, &params).into_iter();
                mutants.extend(texts.map(|text| Mutant { file: file.clone(), line, text }));
            }
        }
        mutants.sort_by_cached_key(|_| random.bits());
        mutants
    }

    /// Another mutant that compiles, and what it is.
    fn next(&mut self, random: &mut Random) -> Option<(String, CheckedKernel)> {
        if self.mutants.is_none() {
            self.mutants = Some(self.all_mutants(random));
        }
        loop {
            let Mutant { file, line, text } = self.mutants.as_mut()?.pop()?;
            let source = fs::read_to_string(&file).unwrap();
            let mut lines: Vec<&str> = source.lines().collect();
            lines[line] = &text;
            fs::write(&file, lines.join("\n")).unwrap();
            let kernel = self.compile();
            fs::write(&file, &source).unwrap();
            if let Some(kernel) = kernel {
                let (name, file) = (&kernel.contract().name, file.file_name()?.display());
                let variant = self.variant.as_ref().map(|it| format!("@{it}")).unwrap_or_default();
                return Some((
                    format!("{name}{variant}, {file}:{}: {}", line + 1, text.trim()),
                    kernel,
                ));
            }
        }
    }
}

/// Copies our shaders to `root`, and these tests' kernels to `tests` in it.
fn copy_kernels(root: &Path) {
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
}

/// The kernels of `family` in a random order, each in one of its variants.
fn parents(root: &Path, family: &Family, random: &mut Random) -> VecDeque<Parent> {
    let entries = family.folders.iter().flat_map(|folder| root.join(folder).read_dir().unwrap());
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == family.extension));
    paths.sort();
    paths.sort_by_cached_key(|_| random.bits());
    let parent = |path: PathBuf| {
        let variants = header::variants(&SourceFile::read(&path).unwrap()).unwrap();
        let names: Vec<&str> = variants.iter().map(|it| it.name.as_str()).collect();
        let variant = (!names.is_empty()).then(|| random.pick(&names).to_owned());
        Parent { path, variant, mutants: None }
    };
    paths.into_iter().map(parent).collect()
}

/// A fault that the interpreter finds within the limits, of a property for which `counts` holds.
fn fault(
    kernel: &CheckedKernel,
    limits: &[Expr],
    counts: &(dyn Fn(Property) -> bool + Sync),
) -> Option<String> {
    let found = with_code(kernel, |code| cera_prove::find_fault(code, limits, counts)).unwrap();
    found.map(|(trial, fault)| format!("{fault:?} in {trial:?}"))
}

/// The verdict on the mutant at `place`, once all that is claimed of it has been tested.
fn judge(place: &str, kernel: CheckedKernel) -> Verdict {
    let report = prove(&kernel, &Request { budget: Some(BUDGET), ..Request::default() }).unwrap();
    println!("{:8} {place}", report.verdict());
    // Each verdict must hold by itself.
    let proved = |property| report.verdict_on(property) == Verdict::Proved;
    assert_eq!(fault(&kernel, &report.limits, &proved), None, "proved, and yet it faults: {place}");
    // So must the claim that the fast path gets with no solver.
    if let Some(conditions) = kernel.lowered.loops_end_if(kernel.contract()) {
        let endless = fault(&kernel, &conditions, &|it| it == Property::Termination);
        assert_eq!(endless, None, "said to end, and yet it does not: {place}");
    }
    report.verdict()
}

#[test]
fn no_proved_mutant_faults() {
    let count = std::env::var("CERA_MUTANTS").map_or(SAMPLE, |count| count.parse().unwrap());
    let root = tempfile::tempdir().unwrap();
    copy_kernels(root.path());
    let mut tally: BTreeMap<Verdict, BTreeMap<&str, usize>> = BTreeMap::new();
    for family in FAMILIES.iter().filter(|family| family.is_built) {
        let mut random = Random(0);
        let mut parents = parents(root.path(), family, &mut random);
        let mut left = (count * family.share).div_ceil(8);
        assert!(!parents.is_empty(), "there is no {} kernel", family.name);
        while let Some(mut parent) = parents.pop_front().filter(|_| left > 0) {
            let Some((place, kernel)) = parent.next(&mut random) else { continue };
            *tally.entry(judge(&place, kernel)).or_default().entry(family.name).or_default() += 1;
            parents.push_back(parent);
            left -= 1;
        }
    }
    println!("{tally:?}");
    assert!(tally.contains_key(&Verdict::Refuted) && tally.contains_key(&Verdict::Proved));
}

#[test]
fn the_judge_sees_each_kind_of_fault() {
    let path = kernels().join("covering_frames.wgsl");
    let source = fs::read_to_string(&path).unwrap();
    assert_eq!(fault(&compile(&path, &source).unwrap(), &[], &|_| true), None);
    for (property, old, new) in [
        (Property::Bounds, "id.x >= p.count", "id.x > p.count"),
        (Property::Division, "(id.x - p.size) / p.hop", "(id.x - p.size) / p.size"),
        (Property::Termination, "frame++", "frame *= 2u"),
    ] {
        let kernel = compile(&path, &source.replace(old, new)).unwrap();
        assert!(fault(&kernel, &[], &|it| it == property).is_some(), "{property}");
    }
}
