//! `cargo cera new`. That its projects run is shown by `.ci/install`.

use std::process::Command;

use serde_json::Value;

use crate::support::{Folder, finish};

/// What cargo makes of the manifest in `dir`.
fn metadata(folder: &Folder, dir: &str) -> Value {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]);
    serde_json::from_str(&finish(cargo.current_dir(folder.path(dir)), 0).0).unwrap()
}

#[test]
fn any_folder_gives_a_package_whose_shaders_are_built() {
    let folder = Folder::new();
    for (flags, dir, name) in [
        ("", "deep/Mes~noyaux~à~moi", "mes-noyaux-a-moi"),
        ("--slang ", "3d", "app-3d"),
        ("-- ", "-match", "match-app"),
        ("--name Mine ", "other", "Mine"),
    ] {
        folder.cera(&format!("new {flags}{dir}"), 0);
        let dir = dir.replace('~', " ");
        let package = &metadata(&folder, &dir)["packages"][0];
        assert_eq!(package["name"], name);
        let runtime = package["dependencies"][0]["path"].as_str().unwrap();
        assert!(folder.path(runtime).join("src/lib.rs").is_file());
        let mut build = folder.command("build --check --no-prove --deny-warnings");
        assert!(finish(build.current_dir(folder.path(&dir)), 0).1.contains("checked 1 kernel"));
    }
    folder.cera("new --name 3d fresh", 2);
}

#[test]
fn a_refusal_leaves_everything_as_it_was() {
    let folder = Folder::new();
    folder.write("taken/src/main.rs", "mine");
    folder.refuses("new taken", "taken is not empty");
    assert_eq!(folder.read("taken/src/main.rs").unwrap(), b"mine");
    folder.refuses("new scale.wgsl", "cannot use scale.wgsl");
    folder.refuses("new scale.wgsl/below", "cannot make scale.wgsl/below");
    folder.refuses("new fresh --path taken", "there is no cera-runtime in");
    folder.refuses("new fresh --git git@host:cera", "cargo needs a URL");
    folder.refuses(&format!("new fresh/{}", "long".repeat(100)), "cannot make fresh");
    assert!(!folder.path("fresh").exists());

    folder.write("cloned/.git/HEAD", "");
    finish(folder.command("new .").current_dir(folder.path("cloned")), 0);
    assert_eq!(metadata(&folder, "cloned")["packages"][0]["name"], "cloned");
}

#[test]
fn a_workspace_around_it_goes_on_working() {
    let folder = Folder::new();
    let manifest = "[workspace]\nmembers = ['crates/*']\nexclude = ['crates/out']\nresolver = '3'";
    folder.write("Cargo.toml", manifest);
    for dir in ["crates/in", "crates/out", "crates/in/below", "beside"] {
        folder.cera(&format!("new {dir}"), 0);
        let root = if dir == "crates/in" { "" } else { dir };
        let found = metadata(&folder, dir)["workspace_root"].as_str().unwrap().to_owned();
        assert_eq!(folder.path(&found), folder.path(root).canonicalize().unwrap());
    }
    assert_eq!(metadata(&folder, "")["packages"].as_array().unwrap().len(), 1);
    assert_eq!(folder.read("Cargo.toml").unwrap(), manifest.as_bytes());
}

#[test]
fn flags_say_where_cera_comes_from() {
    let folder = Folder::new();
    folder.cera("new a --git https://example.org/cera --rev v1", 0);
    let source = &metadata(&folder, "a")["packages"][0]["dependencies"][0]["source"];
    assert_eq!(source, "git+https://example.org/cera?rev=v1");
    folder.cera("new b --registry --rev v1", 2);

    let mut tree = Command::new(env!("CARGO"));
    tree.args("tree --offline --package cera-runtime --edges no-dev --prefix none".split(' '));
    let (tree, _) = finish(tree.current_dir(env!("CARGO_MANIFEST_DIR")), 0);
    let needed = tree.lines().filter_map(|line| line.strip_prefix("cera-")?.split(' ').next());
    let needed = std::collections::BTreeSet::from_iter(needed);
    for name in &needed {
        for file in ["Cargo.toml", "Cargo.toml.orig"] {
            folder
                .write(&format!("un'packed/cera-{name}-{}/{file}", env!("CARGO_PKG_VERSION")), "");
        }
    }
    folder.cera("new b --path un'packed", 0);
    let manifest: toml::Table = toml::from_slice(&folder.read("b/Cargo.toml").unwrap()).unwrap();
    let patches = manifest["patch"]["crates-io"].as_table().unwrap();
    assert_eq!(patches.len(), needed.len() - 1);
    assert!(patches.values().all(|patch| folder.path(patch["path"].as_str().unwrap()).is_dir()));
}
