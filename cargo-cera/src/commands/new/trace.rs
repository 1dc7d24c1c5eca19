//! Tells where a crate came from by the folder that cargo builds it in. The build script runs this.

use std::fs;
use std::path::Path;

/// `registry`, `git REVISION URL`, or `path FOLDER` with the folder that holds the crate's.
pub fn origin(manifest_dir: &Path) -> Option<String> {
    let root = manifest_dir.parent()?;
    // Cargo leaves this file in all that it has unpacked or checked out.
    let is_cargos = |dir: &Path| dir.join(".cargo-ok").exists();
    if is_cargos(manifest_dir) {
        Some("registry".to_owned())
    } else if is_cargos(root) {
        git(root)
    } else {
        Some(format!("path {}", root.to_str()?))
    }
}

/// `checkout` is `git/checkouts/NAME/SHORT_REVISION`, which cargo has cloned from `git/db/NAME`.
fn git(checkout: &Path) -> Option<String> {
    let name = checkout.parent()?.file_name()?;
    let database = checkout.ancestors().nth(3)?.join("db").join(name);
    let fetched = fs::read_to_string(database.join("FETCH_HEAD")).ok()?;
    let url = fetched.lines().next()?.rsplit(['\t', ' ']).next().filter(|it| it.contains("://"))?;
    // git notes a URL without its user, who on every public host is `git`.
    let url = url.replacen("ssh://", if url.contains('@') { "ssh://" } else { "ssh://git@" }, 1);

    let read = |name: &str| fs::read_to_string(checkout.join(".git").join(name.trim())).ok();
    let head =
        read("HEAD").and_then(|head| head.strip_prefix("ref:").map_or(Some(head.clone()), read));
    let short = checkout.file_name()?.to_str()?;
    let revision = head.as_deref().map(str::trim).filter(|it| it.starts_with(short));
    Some(format!("git {} {url}", revision.unwrap_or(short)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_of_cargos_folders_is_told_apart() {
        let home = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = home.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        let origin = |dir: &str| origin(&home.path().join(dir));
        write("registry/src/index/tool-0.1.0/.cargo-ok", "");
        assert_eq!(origin("registry/src/index/tool-0.1.0").unwrap(), "registry");
        assert_eq!(origin("tool").unwrap(), format!("path {}", home.path().display()));

        let tool = "git/checkouts/cera-12/abc/tool";
        write("git/checkouts/cera-12/abc/.cargo-ok", "");
        assert_eq!(origin(tool), None);
        write("git/db/cera-12/FETCH_HEAD", "fed\t\tbranch 'main' of ssh://example.org/cera\n");
        assert_eq!(origin(tool).unwrap(), "git abc ssh://git@example.org/cera");
        write("git/db/cera-12/FETCH_HEAD", "fed\t\tfile:///my%20cera\n");
        write("git/checkouts/cera-12/abc/.git/HEAD", "ref: refs/heads/master\n");
        write("git/checkouts/cera-12/abc/.git/refs/heads/master", "abcdef\n");
        assert_eq!(origin(tool).unwrap(), "git abcdef file:///my%20cera");
    }
}
