//! `cargo cera build --watch`. The tests wait for its reports, never for the clock.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crate::support::{Folder, SCALE, json_lines};

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

struct Watch {
    child: Child,
    lines: Receiver<String>,
}

impl Watch {
    fn start(folder: &Folder, flags: &str) -> Self {
        let line = format!("build --watch --no-prove --message-format json {flags}");
        let mut child = folder.command(line.trim()).stderr(Stdio::piped()).spawn().unwrap();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            stderr.lines().try_for_each(|line| sender.send(line.ok()?).ok())
        });
        Watch { child, lines }
    }

    /// The messages of the next build.
    #[track_caller]
    fn next(&self) -> String {
        let mut messages = String::new();
        while !messages.contains("watching for changes") {
            let line = self.lines.recv_timeout(PATIENCE).expect("no build came");
            messages += json_lines(&line)[0]["message"].as_str().unwrap();
        }
        messages
    }

    /// Waits for a build that says `text`. A busy machine may get one for half of an edit first.
    #[track_caller]
    fn until(&self, text: &str) {
        while !self.next().contains(text) {}
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

/// Saves as many editors do, in one step.
fn save(folder: &Folder, name: &str, text: &str) {
    folder.write(&format!("{name}.tmp"), text);
    fs::rename(folder.path(&format!("{name}.tmp")), folder.path(name)).unwrap();
}

#[test]
fn each_save_is_one_build_and_nothing_else_is_any() {
    let folder = Folder::new();
    let watch = Watch::start(&folder, ". --target wgsl");
    assert!(watch.next().contains("built 1 kernel in .: 0 errors"));
    for size in [32, 16, 8] {
        folder.write("notes.txt", size.to_string());
        let resized = SCALE.replace("64", &size.to_string());
        save(&folder, "scale.wgsl", &resized.replace("[1]", "[one"));
        assert!(watch.next().contains("1 error"));
        save(&folder, "scale.wgsl", &resized);
        assert!(watch.next().contains("0 errors"));
        let output = folder.read("generated/scale.wgsl.scale.wgsl").unwrap();
        assert!(String::from_utf8(output).unwrap().contains(&format!("workgroup_size({size}")));
    }
}

#[test]
fn files_and_folders_may_come_and_go() {
    let folder = Folder::new();
    folder.write("shaders/a.wgsl", SCALE);
    let watch = Watch::start(&folder, "shaders");
    watch.until("built 1 kernel");
    folder.write("shaders/new/deep/b.wgsl", SCALE);
    watch.until("built 2 kernels");
    fs::remove_file(folder.path("shaders/a.wgsl")).unwrap();
    watch.until("built 1 kernel");
    fs::rename(folder.path("shaders"), folder.path("away")).unwrap();
    watch.until("cannot read the folder");
    folder.write("shaders/a.wgsl", SCALE);
    watch.until("built 1 kernel");
    folder.write("shaders/b.wgsl", SCALE);
    watch.until("built 2 kernels");
}

#[test]
fn includes_outside_and_settings_are_watched_even_while_the_build_fails() {
    let folder = Folder::new();
    folder.write("Cargo.toml", "[package]");
    let source = SCALE.replace("@compute", "#include \"../lib/a.h\"\n@compute");
    folder.write("shaders/a.wgsl", source.replace("+= 1u", "+= STEP"));
    let watch = Watch::start(&folder, "");
    watch.until("cannot find the include `../lib/a.h`");
    folder.write("lib/a.h", "#include \"b.h\"");
    watch.until("cannot find the include `b.h`");
    folder.write("more/b.h", "#error not yet");
    folder.write("Cargo.toml", "[package");
    watch.until("built nothing");
    folder.write("Cargo.toml", "[package]\nmetadata.cera.include = ['more']");
    watch.until("not yet");
    save(&folder, "more/b.h", "#define STEP 2u");
    watch.until("built 1 kernel");
    folder.write("lib/b.h", "#error this one comes first");
    watch.until("this one comes first");
}

#[test]
fn imports_are_followed_into_packages_and_their_new_folders() {
    let folder = Folder::new();
    folder.write("lib/keep.txt", "");
    let source = SCALE.replace("@compute", "#import demo::step::STEP\n@compute");
    folder.write("shaders/a.wgsl", source.replace("+= 1u", "+= STEP"));
    let watch = Watch::start(&folder, "shaders --package demo=lib");
    watch.until("cannot find the module `demo::step`");
    folder.write("lib/new/deep/b.wgsl", "#define_import_path demo::step\nconst STEP = tide;");
    watch.until("`tide`");
    save(&folder, "lib/new/deep/b.wgsl", "#define_import_path demo::step\nconst STEP = 2u;");
    watch.until("built 1 kernel");
}
