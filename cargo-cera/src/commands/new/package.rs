//! What cargo demands of a new package: a name that it accepts, and peace with a workspace above.

use std::path::{Path, PathBuf};

use super::origin::BELOW_RUNTIME;

/// Rust's keywords and own crates, the folders in `target/debug`, and Windows's devices.
const RESERVED: &str = "abstract as async await become box break const continue crate do dyn else \
    enum extern false final fn for gen if impl in let loop macro match mod move mut override priv \
    pub ref return self static struct super trait true try type typeof unsafe unsized use virtual \
    where while yield alloc core proc-macro std test build deps examples incremental aux con nul \
    prn cera-runtime";

/// The nearest name to `wish` that cargo accepts on every system.
pub fn name(wish: &str) -> String {
    let ascii = deunicode::deunicode(wish);
    let words = ascii.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let plain = name.to_lowercase().replace('_', "-");
    let is_port = matches!(
        plain.as_bytes(),
        [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9']
    );
    if name.is_empty() {
        "app".to_owned()
    } else if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        format!("app-{name}")
    } else if is_port || RESERVED.split(' ').chain(BELOW_RUNTIME).any(|word| word == plain) {
        format!("{name}-app")
    } else {
        name
    }
}

/// How a package stands to the manifests above it.
#[derive(Debug, PartialEq)]
pub enum Place {
    /// There is none.
    Alone,
    /// The workspace with this manifest counts it among its members.
    Member(PathBuf),
    /// It must say that it is a workspace of its own, or cargo may refuse it.
    Nested,
}

/// The place of a package in `dir`, an absolute path that need not exist.
pub fn place(dir: &Path) -> Place {
    let mut place = Place::Alone;
    for root in dir.ancestors().skip(1) {
        let manifest = root.join("Cargo.toml");
        let Ok(text) = std::fs::read_to_string(&manifest) else { continue };
        place = Place::Nested;
        let table: toml::Table = toml::from_str(&text).unwrap_or_default();
        let Some(workspace) = table.get("workspace") else { continue };
        let list = |key| {
            let paths = workspace.get(key).and_then(toml::Value::as_array).into_iter().flatten();
            let paths = paths.filter_map(toml::Value::as_str);
            paths.map(|path| path.trim_start_matches("./").trim_end_matches('/'))
        };
        let within = dir.strip_prefix(root).unwrap_or(dir);
        let options =
            glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        let mut patterns = list("members").flat_map(glob::Pattern::new);
        let is_excluded = list("exclude").any(|path| within.starts_with(path))
            && !list("members").any(|path| within.starts_with(path));
        if !is_excluded && patterns.any(|pattern| pattern.matches_path_with(within, options)) {
            return Place::Member(manifest);
        }
        break;
    }
    place
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_wish_gives_a_name_that_stays_as_it_is() {
        for (wish, expected) in [
            ("my_Kernel-2", "my_Kernel-2"),
            ("mes noyaux à moi!", "mes-noyaux-a-moi"),
            ("-x", "x"),
            ("3d", "app-3d"),
            ("_", "app-_"),
            ("fn", "fn-app"),
            ("Self", "Self-app"),
            ("COM1", "COM1-app"),
            ("cera_macros", "cera_macros-app"),
            ("a\"\n[b]", "a-b"),
            ("...", "app"),
        ] {
            assert_eq!(name(wish), expected);
            assert_eq!(name(expected), expected);
        }
    }
}
