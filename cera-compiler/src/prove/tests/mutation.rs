//! Breaks working kernels in small ways, and checks that nothing that faults is proved.
//!
//! The judge is the concrete interpreter, over many small launches and some huge ones. It knows
//! nothing of the prover's encoding. `CERA_MUTANTS` sets how many mutants are tried.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cera_contract::Expr;
use cera_interp::Random;

use super::{compile, kernels};
use crate::Kernel;
use crate::prove::prover::with_code;
use crate::prove::{Property, Request, Verdict, prove};

const SAMPLE: usize = 24;

/// Bounds off by one, wrong arithmetic, and loops that may not end.
const EDITS: [(&str, &str); 22] = [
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
        // A dropped guard.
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

struct Mutant {
    path: PathBuf,
    line: usize,
    text: String,
}

fn mutants() -> Vec<Mutant> {
    let shaders = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shaders");
    let dirs = [kernels(), shaders].into_iter().flat_map(|dir| dir.read_dir()).flatten();
    let mut paths: Vec<PathBuf> = dirs.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == "wgsl"));
    paths.sort();
    let mut mutants = Vec::new();
    for path in paths {
        let source = std::fs::read_to_string(&path).unwrap();
        let Ok(kernel) = compile(&path, &source) else { continue };
        let params: Vec<String> =
            kernel.contract().param_fields().iter().map(|it| it.name.clone()).collect();
        for (line, text) in source.lines().enumerate() {
            mutants.extend(mutate(text, &params).into_iter().map(|text| Mutant {
                path: path.clone(),
                line,
                text,
            }));
        }
    }
    mutants
}

/// A fault that the interpreter finds within the limits, of a property for which `counts` holds.
fn fault(
    kernel: &Kernel,
    limits: &[Expr],
    counts: &(dyn Fn(Property) -> bool + Sync),
) -> Option<String> {
    let found = with_code(kernel, |code| cera_prove::find_fault(code, limits, counts)).unwrap();
    found.map(|(trial, fault)| format!("{fault:?} in {trial:?}"))
}

#[test]
fn no_proved_mutant_faults() {
    let count = std::env::var("CERA_MUTANTS").map_or(SAMPLE, |count| count.parse().unwrap());
    let (mut mutants, mut random) = (mutants(), Random(0));
    mutants.sort_by_cached_key(|_| random.bits());
    let compiled = mutants.iter().filter_map(|mutant| {
        let source = std::fs::read_to_string(&mutant.path).unwrap();
        let mut lines: Vec<&str> = source.lines().collect();
        lines[mutant.line] = &mutant.text;
        Some((mutant, compile(&mutant.path, &lines.join("\n")).ok()?))
    });

    let mut tally: BTreeMap<Verdict, usize> = BTreeMap::new();
    for (Mutant { path, line, text }, kernel) in compiled.take(count) {
        let report = prove(&kernel, &Request::default()).unwrap();
        let place =
            format!("{}:{}: {}", path.file_name().unwrap().display(), line + 1, text.trim());
        println!("{:8} {place}", report.verdict());
        *tally.entry(report.verdict()).or_default() += 1;
        // Each verdict must hold by itself.
        let proved = |property| report.verdict_on(property) == Verdict::Proved;
        assert_eq!(
            fault(&kernel, &report.limits, &proved),
            None,
            "proved, and yet it faults: {place}"
        );
        // So must the claim that the fast path gets with no solver.
        let module = &kernel.lowered().unwrap().module;
        if let Some(conditions) = crate::loops::end_if(module, kernel.contract()) {
            let endless = fault(&kernel, &conditions, &|it| it == Property::Termination);
            assert_eq!(endless, None, "said to end, and yet it does not: {place}");
        }
    }
    println!("{tally:?}");
    assert!(tally.contains_key(&Verdict::Refuted) && tally.contains_key(&Verdict::Proved));
}

#[test]
fn the_judge_sees_each_kind_of_fault() {
    let path = kernels().join("covering_frames.wgsl");
    let source = std::fs::read_to_string(&path).unwrap();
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
