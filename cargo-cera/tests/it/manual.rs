//! The manual: its links lead somewhere, and its worked examples print what it shows.

use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// A stretch of a page, and the fenced block after it.
struct Part {
    prose: String,
    language: String,
    code: String,
}

fn parts(page: &Path) -> Vec<Part> {
    let text = fs::read_to_string(page).unwrap().replace('\r', "");
    let pieces: Vec<&str> = text.split("\n```").collect();
    let part = |pair: &[&str]| {
        let (language, code) = pair.get(1).and_then(|it| it.split_once('\n')).unwrap_or_default();
        Part { prose: pair[0].into(), language: language.into(), code: code.into() }
    };
    pieces.chunks(2).map(part).collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let parts = parts(page);
    let lines = parts.iter().flat_map(|part| part.prose.lines());
    lines.filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let pages: Vec<PathBuf> = ["", "docs", "apps/cera-audio"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(Path::new(ROOT).join(folder)).unwrap())
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .collect();
    let (mut count, mut broken) = (0, Vec::new());
    for page in &pages {
        for part in parts(page) {
            let links = part.prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
            for link in links.filter(|link| !link.contains("://")) {
                let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
                let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
                let has_anchor = || anchors(&target).iter().any(|it| it == anchor);
                if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                    broken.push(format!("{}: {link}", page.display()));
                }
                count += 1;
            }
        }
    }
    assert!(count > pages.len() && broken.is_empty(), "of {count} links: {broken:#?}");
}

/// Does what a reader does: saves each `wgsl` or `toml` block that the prose gives a file's name,
/// applies each `diff` block to the last shader, and types the commands of each `console` block.
#[cfg(all(unix, feature = "gpu"))]
mod examples {
    use std::process::Command;

    use super::*;
    use crate::support::Folder;

    /// Returns the folder as the page leaves it, and the number of commands.
    fn follow(page: &str) -> (Folder, usize) {
        let (folder, mut commands) = (Folder::new(), 0);
        let mut shader = String::new();
        for Part { prose, language, code } in parts(&Path::new(ROOT).join("docs").join(page)) {
            let name = prose.rsplit('`').nth(1).filter(|it| it.ends_with(&format!(".{language}")));
            match (&*language, name) {
                ("toml", Some(name)) => folder.write(name, code),
                ("wgsl", Some(name)) => {
                    folder.write(name, code);
                    shader = name.to_owned();
                }
                ("diff", _) => {
                    let text = String::from_utf8(folder.read(&shader).unwrap()).unwrap();
                    folder.write(&shader, patched(&text, &code));
                }
                ("console", _) => {
                    for exchange in format!("\n{code}").split("\n$ ").skip(1) {
                        let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
                        run(&folder, command, shown);
                        commands += 1;
                    }
                }
                _ => {}
            }
        }
        (folder, commands)
    }

    /// Each added line goes where the line before it in `diff` was found.
    fn patched(text: &str, diff: &str) -> String {
        let (mut lines, mut at) = (Vec::from_iter(text.lines()), 0);
        for (sign, line) in diff.lines().map(|line| line.split_at(1)) {
            if sign != "+" {
                at += lines[at..].iter().position(|it| *it == line).expect(line);
                lines.remove(at);
            }
            if sign != "-" {
                lines.insert(at, line);
                at += 1;
            }
        }
        lines.join("\n")
    }

    /// The manual shows some of a command's lines, in which `…` stands for any text.
    fn run(folder: &Folder, command: &str, shown: &str) {
        let script = format!("{} 2>&1", command.replace("cargo cera", "\"$0\""));
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_cargo-cera")]).current_dir(folder.path(""));
        let output = shell.output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        let fails = shown.contains("error: ") || shown.contains(": unknown");
        assert_eq!(output.status.code(), Some(fails.into()), "{command}\n{printed}");
        for line in shown.lines() {
            let matches = |it: &str| {
                line.split('…').try_fold(it, |rest, piece| Some(rest.split_once(piece)?.1))
                    == Some("")
            };
            assert!(printed.lines().any(matches), "{command}\nlacks: {line}\n{printed}");
        }
    }

    #[test]
    fn getting_started() {
        let (folder, commands) = follow("getting-started.md");
        assert!(commands >= 9);

        // Every side overhangs its tiles. The sums are small integers, so they are exact.
        let (m, k, n) = (19, 37, 21);
        let matrix = |len: usize, period| Vec::from_iter((0..len).map(|i| (i % period) as f32));
        let bytes = |values: &[f32]| Vec::from_iter(values.iter().flat_map(|it| it.to_le_bytes()));
        let (a, b) = (matrix(m * k, 7), matrix(k * n, 11));
        folder.write("a", bytes(&a));
        folder.write("b", bytes(&b));
        let sizes = format!("--set m={m} --set k={k} --set n={n}");
        folder.cera(&format!("run shaders/product.wgsl {sizes} --in a=a --in b=b --out c=c"), 0);
        let dot = |at: usize| (0..k).map(|i| a[at / n * k + i] * b[i * n + at % n]).sum();
        assert_eq!(folder.read("c").unwrap(), bytes(&Vec::from_iter((0..m * n).map(dot))));
    }

    #[test]
    fn adopting() {
        assert!(follow("adopting.md").1 >= 5);
    }

    #[test]
    fn debugging() {
        assert!(follow("debugging.md").1 >= 3);
    }

    #[test]
    fn from_unknown_to_a_proof() {
        assert!(follow("correctness.md").1 >= 4);
    }
}
