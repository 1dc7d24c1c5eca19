//! `cargo cera build`, on folders of its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use cera_compiler::internal::front::slang::SLANGC;

pub const HEADER: &str = "// binding 0: x  f32, write  [1]\n// Dispatch: 1 workgroup of 1\n";
const SLANG: &str = "#include \"v.h\"\n[[vk::binding(0)]] RWStructuredBuffer<float> x;\n\
                     [shader(\"compute\")] [numthreads(1, 1, 1)] void fill() { x[0] = V; }\n";
pub const WGSL: &str = "@group(0) @binding(0) var<storage, read_write> x: array<f32>;\n\
                    @compute @workgroup_size(1) fn fill() { x[0] = 1.0; }\n";

pub struct Project(tempfile::TempDir);

impl Project {
    pub fn new() -> Self {
        let project = Project(tempfile::tempdir().unwrap());
        project.write("a.slang", &format!("{HEADER}// Variant: two = V=2\n\n{SLANG}"));
        project.write("a.wgsl", &format!("{HEADER}\n{WGSL}"));
        project.write("v.h", "#ifndef V\n#define V 1\n#endif\n");
        project.write("module.slang", "int one() { return 1; }\n");
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("my shadérs").join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn command(&self, flags: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-cera"));
        command
            .arg("build")
            .arg(self.path(""))
            .arg("--no-prove")
            .args(flags)
            .env("SLANGC", SLANGC.get().unwrap());
        command.env("CERA_CACHE_DIR", self.0.path().join("cache"));
        command
    }

    pub fn build(&self, flags: &[&str], code: i32) -> String {
        run(&mut self.command(flags), code)
    }

    pub fn generated(&self) -> BTreeMap<String, Vec<u8>> {
        let entries = fs::read_dir(self.path("generated")).unwrap().flatten();
        entries
            .map(|it| (it.file_name().into_string().unwrap(), fs::read(it.path()).unwrap()))
            .collect()
    }

    #[cfg(unix)]
    pub fn with_slangc(&self, script: &str) -> Command {
        let mut command = self.command(&["--force"]);
        // A shell writes it: a file that this process had open could still be busy in a child.
        let path = self.0.path().join("slangc");
        let write = "printf '#!/bin/sh\\n%s\\n' \"$1\" > \"$0\" && chmod +x \"$0\"";
        run(Command::new("sh").args(["-c", write]).arg(&path).arg(script), 0);
        command.env("REAL", SLANGC.get().unwrap()).env("SLANGC", path);
        command
    }
}

pub fn run(command: &mut Command, code: i32) -> String {
    let output = command.output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(code), "{log}");
    log
}

#[test]
fn only_what_changed_is_written_and_check_sees_drift() {
    let project = Project::new();
    assert!(project.build(&["--check"], 1).contains("is missing"));
    assert!(!project.path("generated").exists());
    assert!(project.build(&[], 0).contains("built 3 kernels"));
    let first = project.generated();
    assert!(first.keys().eq(["a.slang.wgsl", "a.slang@two.wgsl"]));
    assert!(!run(project.command(&[]).env("SLANGC", "no-such-program"), 0).contains("wrote"));

    project.write("v.h", "#ifndef V\n#define V 3\n#endif\n");
    assert!(project.build(&["--check"], 1).contains("is stale"));
    assert_eq!(project.generated(), first);
    assert!(project.build(&[], 0).contains("wrote"));
    project.write("generated/a.slang.wgsl", "damaged");
    assert!(project.build(&[], 0).contains("wrote"));
    project.build(&["--check", "--force"], 0);

    project.write("generated/a.slang.wgsl", "// cera-generated 2: later\n");
    assert!(project.build(&[], 1).contains("format 2"));
}

#[test]
fn builds_at_once_and_in_other_places_write_the_same() {
    let (one, other) = (Project::new(), Project::new());
    std::thread::scope(|scope| {
        for project in [&one, &one, &other] {
            scope.spawn(|| project.build(&["--target", "wgsl,spirv"], 0));
        }
    });
    assert_eq!(one.generated(), other.generated());
    assert!(one.generated().contains_key("a.wgsl.fill.json"));
}

#[test]
fn its_own_orphans_go_and_the_users_files_stay() {
    let project = Project::new();
    project.write("sub/a.wgsl", &format!("{HEADER}\n{WGSL}"));
    project.build(&["--target", "spirv"], 0);
    assert!(project.path("sub/generated/a.wgsl.fill.spv").exists());
    fs::copy(project.path("generated/a.slang.wgsl"), project.path("generated/copy.slang.wgsl"))
        .unwrap();
    project.write("generated/.cera-partial-killed", "half");
    fs::remove_file(project.path("a.slang")).unwrap();
    project.build(&["--check"], 1);
    project.build(&["--target", "none"], 0);
    assert!(project.generated().keys().eq(["copy.slang.wgsl"]));
    assert!(!project.path("sub/generated").exists());
}

#[cfg(unix)]
#[test]
fn slangc_writes_what_its_library_does_and_its_failures_change_nothing() {
    let project = Project::new();
    project.build(&[], 0);
    let before = project.generated();
    run(&mut project.with_slangc("exec \"$REAL\" \"$@\""), 0);
    assert!(run(&mut project.with_slangc("kill -SEGV $$"), 1).contains("slangc failed"));
    assert!(run(&mut project.with_slangc("true"), 1).contains("wrote no output"));
    let mut hanging = project.with_slangc("exec sleep 60");
    assert!(run(hanging.env("CERA_SLANGC_TIMEOUT", "0.2"), 1).contains("was stopped"));
    assert_eq!(project.generated(), before);
}

#[test]
fn a_build_follows_imports_and_passes_over_what_is_no_kernel() {
    let folder = crate::support::Folder::new();
    let source = crate::support::SCALE.replace("@compute", "#import demo::step::STEP\n@compute");
    folder.write("shaders/a.wesl", source.replace("+= 1u", "+= STEP"));
    folder.write("shaders/paint.wesl", "import no::such; @fragment fn main() { such(); }");
    folder.write("shaders/other.wgsl", "");
    let module = |step: u32| format!("#define_import_path demo::step\nconst STEP = {step}u;");
    folder.write("shaders/lib/step.wgsl", module(2));
    let (_, stderr) = folder.cera("build shaders --no-prove --target wgsl", 0);
    assert!(stderr.contains("built 1 kernel"), "{stderr}");
    folder.cera("build shaders --no-prove --check", 0);
    folder.write("shaders/lib/step.wgsl", module(3));
    folder.refuses("build shaders --no-prove --check", "a.wesl.scale.wgsl");
    folder.cera("build shaders --no-prove", 0);
    folder.write("shaders/other.wgsl", module(4));
    folder.refuses("build shaders --no-prove", "the module `demo::step` is ambiguous");
}
