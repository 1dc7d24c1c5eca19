//! Builds that are killed, or meet a full disk, a damaged file or a slangc gone wrong.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Stdio};

use crate::build::{HEADER, Project, WGSL, run};

const SOURCES: usize = 6;
const MANIFEST: &str = "generated/cera-manifest.json";
const TARGET: &[&str] = &["--target", "wgsl"];

type Files = BTreeMap<String, Vec<u8>>;

/// A project of WGSL alone, with a file of the user's in `generated/`.
fn project() -> Project {
    let project = Project::new();
    for name in ["a.slang", "a.wgsl"] {
        fs::remove_file(project.path(name)).unwrap();
    }
    project.write("generated/notes.txt", "mine");
    project
}

/// Gives the project `count` shaders that store `value`.
fn set_sources(project: &Project, count: usize, value: &str) {
    for index in 0..SOURCES {
        let name = format!("{index}.wgsl");
        project.write(&name, &format!("{HEADER}\n{}", WGSL.replace("1.0", value)));
        if index >= count {
            fs::remove_file(project.path(&name)).unwrap();
        }
    }
}

fn built(project: &Project, count: usize, value: &str) -> Files {
    set_sources(project, count, value);
    project.build(TARGET, 0);
    project.generated()
}

fn is_partial(name: &str) -> bool {
    name.starts_with(".cera-partial-")
}

#[test]
fn a_killed_build_leaves_whole_files_and_the_next_one_tidies_up() {
    let project = project();
    let new = built(&project, SOURCES, "2.0");
    let old = built(&project, 2, "1.0");
    // The moments are the numbers of files staged, and then the first that is put in place.
    for moment in (0..=new.len()).step_by(2).chain([usize::MAX; 4]) {
        set_sources(&project, SOURCES, "2.0");
        let mut build = project.command(&[]).stderr(Stdio::null()).spawn().unwrap();
        let has_come = || {
            let entries = fs::read_dir(project.path("generated")).unwrap().flatten();
            let staged = entries.filter(|it| is_partial(&it.file_name().to_string_lossy()));
            staged.count() >= moment || project.path("generated/2.wgsl.fill.wgsl").exists()
        };
        while !has_come() && build.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_micros(20));
        }
        build.kill().unwrap();
        build.wait().unwrap();

        let left = project.generated();
        assert!(old.keys().all(|name| left.contains_key(name)), "{moment}");
        for (name, bytes) in left.iter().filter(|(name, _)| !is_partial(name)) {
            assert!([&old, &new].iter().any(|it| it.get(name) == Some(bytes)), "{moment}: {name}");
        }
        assert_eq!(built(&project, 2, "1.0"), old, "{moment}");
    }
}

#[test]
fn files_that_a_killed_build_had_put_in_place_are_known_as_ours() {
    let project = project();
    let one = built(&project, 1, "1.0");
    built(&project, 3, "2.0");
    fs::rename(project.path(MANIFEST), project.path("generated/.cera-partial-cera-manifest-x"))
        .unwrap();
    set_sources(&project, 1, "1.0");
    project.build(&[], 0);
    assert_eq!(project.generated(), one);
}

#[test]
fn a_full_disk_changes_nothing() {
    let project = project();
    let before = built(&project, 2, "1.0");
    set_sources(&project, SOURCES, "2.0");
    // Room for each shader's WGSL, but not for the manifest.
    let build = project.command(&[]);
    let mut limited = Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 2; exec \"$@\"", "sh"]);
    limited.arg(build.get_program()).args(build.get_args());
    limited.envs(build.get_envs().filter_map(|(name, value)| Some((name, value?))));
    assert!(run(&mut limited, 1).contains("cannot write"));
    assert_eq!(project.generated(), before);
}

#[test]
fn a_damaged_manifest_or_memo_is_rebuilt() {
    let project = project();
    let whole = built(&project, 2, "1.0");
    project.write(MANIFEST, "<<<<<<< ours");
    project.build(&["--check"], 1);
    project.build(&[], 0);
    assert_eq!(project.generated(), whole);

    let memo =
        fs::read_dir(project.path("../cache/builds")).unwrap().next().unwrap().unwrap().path();
    let text = fs::read_to_string(&memo).unwrap();
    assert!(text.contains("\"verdict\":null"), "{text}");
    for damaged in
        [&text[..text.len() / 2], &text.replace("\"verdict\":null", "\"verdict\":\"proved\"")]
    {
        fs::write(&memo, damaged).unwrap();
        assert!(project.build(&[], 0).contains("built 2 kernels"));
        assert_eq!(fs::read_to_string(&memo).unwrap(), text);
    }
}

#[test]
fn a_newer_format_is_refused_by_name_and_left_alone() {
    for (name, format) in [(MANIFEST, 2), ("generated/0.wgsl.fill.proof", 3)] {
        let project = project();
        built(&project, 1, "1.0");
        project.write(name, &format!(r#"{{"format": {format}, "files": []}}"#));
        let before = project.generated();
        assert!(project.build(&["--force"], 1).contains(&format!("{name} is in format {format}")));
        assert_eq!(project.generated(), before);
    }
}

#[test]
fn rubbish_from_slangc_changes_nothing() {
    let project = Project::new();
    project.write(
        "a.slang",
        &fs::read_to_string(project.path("a.slang"))
            .unwrap()
            .replace("// Variant: two = V=2\n", ""),
    );
    project.build(TARGET, 0);
    let before = project.generated();
    let spoil = |file: &str, text: &str| {
        format!(
            "\"$REAL\" \"$@\"; for it; do case $it in */{file}) echo '{text}' > \"$it\";; esac; done"
        )
    };
    for (script, message) in [
        (spoil("out.spv", "no SPIR-V"), "makes no sense"),
        (spoil("out.wgsl", "// nothing"), "makes no sense"),
        (spoil("out.json", "{"), "makes no sense"),
        ("printf '\\377\\033[ error'; exit 3".to_owned(), "slangc failed"),
        ("exec cat /dev/zero".to_owned(), "slangc failed"),
    ] {
        let log = run(&mut project.with_slangc(&script), 1);
        assert!(log.contains(message) && log.len() < 4000, "{script}: {log:.4000}");
        assert_eq!(project.generated(), before);
    }
}
