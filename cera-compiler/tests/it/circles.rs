//! In no crate of the workspace do the top-level modules import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// For each top-level module, the others that it names.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// The paths in `code`, which is formatted, with groups spelt out: `a::{b, c}` is `a::b` and `a::c`.
/// Comments, and the tests at its end, do not count.
fn paths(code: &str) -> Vec<Vec<String>> {
    let lines = code.lines().take_while(|line| *line != "mod tests {");
    let code: Vec<&str> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.join("\n");
    let (mut found, mut groups) = (Vec::new(), Vec::<Vec<String>>::new());
    let mut path = Vec::new();
    for piece in code.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
        path.extend((!word.is_empty()).then(|| word.to_owned()));
        match &piece[word.len()..] {
            ":" => {}
            "{" if word.is_empty() && !path.is_empty() => groups.push(std::mem::take(&mut path)),
            end => {
                if !path.is_empty() {
                    found.push([groups.concat(), std::mem::take(&mut path)].concat());
                }
                groups.pop_if(|_| end == "}");
            }
        }
    }
    found
}

/// The imports among `files`, whose paths start below `src`.
fn imports(files: &[(PathBuf, String)]) -> Imports {
    let module_path = |file: &Path| -> Vec<String> {
        let file = file.with_extension("");
        let parts = file.iter().map(|part| part.to_string_lossy().into_owned());
        parts.filter(|part| part != "mod").collect()
    };
    let is_root = |file: &Path| file == "lib.rs" || file == "main.rs";
    // The module behind each name of the crate's root: itself, or where a re-export comes from.
    let modules = files.iter().filter(|it| !is_root(&it.0)).map(|it| module_path(&it.0).remove(0));
    let modules: BTreeSet<String> = modules.collect();
    let mut homes: BTreeMap<_, _> = modules.iter().map(|it| (it.clone(), it.clone())).collect();
    for path in files.iter().filter(|it| is_root(&it.0)).flat_map(|it| paths(&it.1)) {
        let mut parts = path.iter().skip_while(|part| *part == "crate" || *part == "self");
        if let (Some(home), Some(name)) =
            (parts.next().filter(|it| modules.contains(*it)), parts.last())
        {
            homes.entry(name.clone()).or_insert(home.clone());
        }
    }
    let mut imports = Imports::new();
    for (file, code) in files.iter().filter(|it| !is_root(&it.0)) {
        let own = module_path(file);
        for path in paths(code).into_iter().filter(|_| own.iter().all(|part| part != "tests")) {
            let ups = path.iter().take_while(|part| *part == "super").count();
            let name = if path[0] == "crate" {
                path.get(1)
            } else {
                path.get(ups).filter(|_| ups == own.len())
            };
            let home = name.and_then(|name| homes.get(name)).filter(|home| **home != own[0]);
            imports.entry(own[0].clone()).or_default().extend(home.cloned());
        }
    }
    imports
}

/// The imports that are left once every module that is on no circle has been taken away.
fn circles(mut imports: Imports) -> Imports {
    loop {
        let before = imports.clone();
        imports.values_mut().for_each(|named| named.retain(|it| before.contains_key(it)));
        imports.retain(|module, named| {
            !named.is_empty() && before.values().any(|it| it.contains(module))
        });
        if imports == before {
            return imports;
        }
    }
}

fn sources(src: &Path, dir: &Path, found: &mut Vec<(PathBuf, String)>) {
    for path in fs::read_dir(dir).into_iter().flatten().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            sources(src, &path, found);
        } else if path.extension().is_some_and(|it| it == "rs") {
            found
                .push((path.strip_prefix(src).unwrap().into(), fs::read_to_string(&path).unwrap()));
        }
    }
}

#[test]
fn no_crate_has_a_circle_of_modules() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let manifest: toml::Table =
        toml::from_slice(&fs::read(root.join("Cargo.toml")).unwrap()).unwrap();
    let mut found = BTreeMap::new();
    for member in manifest["workspace"]["members"].as_array().unwrap() {
        let member = member.as_str().unwrap();
        assert!(root.join(member).is_dir(), "{member} is no folder");
        let (src, mut files) = (root.join(member).join("src"), Vec::new());
        sources(&src, &src, &mut files);
        found.insert(member, circles(imports(&files)));
    }
    found.retain(|_, circles| !circles.is_empty());
    assert!(found.is_empty(), "these modules import each other: {found:?}");
}

#[test]
fn a_circle_is_found_however_it_is_spelt() {
    let has_circle = |file: &str, code: &str| {
        let files =
            [("lib.rs", "pub use a::{Item, Other};"), ("a.rs", "use crate::b;"), (file, code)];
        !circles(imports(&files.map(|(file, code)| (file.into(), code.into())))).is_empty()
    };
    assert!(has_circle("b.rs", "use crate::Other;"));
    assert!(has_circle("b.rs", "use crate::{\n    b::{c, d},\n    a,\n};"));
    assert!(has_circle("b/mod.rs", "fn f() { super::a::g(); }"));
    assert!(has_circle("b/c.rs", "use super::super::Item;"));
    assert!(!has_circle("b/c.rs", "use super::a;\n// crate::a\nmod tests {\n    use crate::a;\n}"));
}
