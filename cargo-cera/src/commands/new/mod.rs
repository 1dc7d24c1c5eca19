//! `cargo cera new`.

mod origin;
mod package;
#[cfg(test)]
mod trace;

use std::fs;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cera_compiler::Diagnostic;

use self::origin::Origin;
use self::package::Place;
use crate::report::Reporter;

const MAIN: &str = include_str!("../../../templates/main.rs");
const WGSL: &[(&str, &str)] =
    &[("shaders/scale.wgsl", include_str!("../../../templates/scale.wgsl"))];
/// Its output comes with it, so that the first run needs no slangc.
const SLANG: &[(&str, &str)] = &[
    ("shaders/scale.slang", include_str!("../../../templates/scale.slang")),
    (
        "shaders/generated/scale.slang.wgsl",
        include_str!("../../../templates/generated/scale.slang.wgsl"),
    ),
];

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder, which is new or empty.
    dir: PathBuf,
    /// The package's name. By default it is made from the folder's.
    #[arg(long, value_parser = name)]
    name: Option<String>,
    /// Writes the kernel in Slang instead of WGSL.
    #[arg(long)]
    slang: bool,
    #[command(flatten)]
    origin: origin::Flags,
}

fn name(wish: &str) -> Result<String, String> {
    let name = package::name(wish);
    if name == wish {
        Ok(name)
    } else {
        Err(format!("that is no name for a package; try `{name}`"))
    }
}

pub fn run(args: &Args, reporter: &mut Reporter) -> Result<()> {
    let origin = Origin::choose(&args.origin)?;
    let shown = args.dir.display();
    let dir = resolve(&args.dir).with_context(|| format!("cannot make {shown}"))?;
    if dir.exists() {
        let mut entries = fs::read_dir(&dir).with_context(|| format!("cannot use {shown}"))?;
        let is_empty = entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == ".git"));
        ensure!(is_empty, "{shown} is not empty; name a new folder or an empty one");
    }
    let folder = dir.file_name().unwrap_or_default().to_string_lossy();
    let name = args.name.clone().unwrap_or_else(|| package::name(&folder.to_lowercase()));
    let place = package::place(&dir);

    let main = if args.slang { MAIN.replace("scale.wgsl", "scale.slang") } else { MAIN.to_owned() };
    let manifest = manifest(&name, &origin, &place);
    let own = [("src/main.rs", &*main), (".gitignore", "/target\n"), ("Cargo.toml", &manifest)];
    write_all(&dir, &[if args.slang { SLANG } else { WGSL }, &own].concat())
        .with_context(|| format!("cannot make {shown}"))?;

    if let (Place::Member(root), [_, ..]) = (&place, &origin.patches[..]) {
        let warning = Diagnostic::warning("only a workspace's root can point to unpacked packages");
        let lines = origin.patches.join("\n");
        reporter.finding(
            &warning.help(format!("add to {}:\n[patch.crates-io]\n{lines}", root.display())),
        );
    }
    reporter.status(&format!(
        "made the package `{name}` in {shown}, with {}\nstart it there with `cargo run`",
        origin.dependency
    ));
    Ok(())
}

fn manifest(name: &str, origin: &Origin, place: &Place) -> String {
    let mut tables = vec![
        format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\""),
        format!("[dependencies]\n{}", origin.dependency),
    ];
    match place {
        // The workspace's settings may name another folder.
        Place::Member(_) => {
            tables.insert(1, "[package.metadata.cera]\nshaders = \"shaders\"".into())
        }
        Place::Nested => {
            tables.insert(1, "# It is no member of a workspace around it.\n[workspace]".into())
        }
        Place::Alone => {}
    }
    if !origin.patches.is_empty() && !matches!(place, Place::Member(_)) {
        tables.push(format!("[patch.crates-io]\n{}", origin.patches.join("\n")));
    }
    tables.join("\n\n") + "\n"
}

/// The path as cargo will see it from within: absolute, and with no link or `..` left.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}

/// Writes new files, or else takes back every file and folder that it made.
fn write_all(dir: &Path, files: &[(&str, &str)]) -> io::Result<()> {
    let mut made = Vec::new();
    let written = files.iter().try_for_each(|(name, text)| {
        let path = dir.join(name);
        let missing: Vec<&Path> = path.ancestors().skip(1).take_while(|it| !it.exists()).collect();
        for folder in missing.into_iter().rev() {
            fs::create_dir(folder)?;
            made.push(folder.to_owned());
        }
        let mut file = fs::File::create_new(&path)?;
        made.push(path);
        file.write_all(text.as_bytes())
    });
    if written.is_err() {
        for path in made.iter().rev() {
            // The first error is the one to report.
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
        }
    }
    written
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_takes_back_what_was_made_and_nothing_else() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("theirs"), "kept").unwrap();
        assert!(write_all(root.path(), &[("a/b/c", ""), ("theirs", "")]).is_err());
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
        assert_eq!(fs::read(root.path().join("theirs")).unwrap(), b"kept");
    }
}
