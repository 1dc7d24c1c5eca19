//! The pinned solver.

use std::io;
use std::path::{Path, PathBuf};

use crate::Diagnostic;
use crate::fetch::{self, Download, Release, Tool};

/// z3, from its makers' `z3-solver` wheel.
pub const Z3: Tool<'static> = Tool {
    name: "z3",
    variable: "Z3",
    releases: &[CURRENT, FOR_OLDER_GLIBC],
    homepage: "https://github.com/Z3Prover/z3/releases",
    hints: &[("windows", "z3.exe needs Microsoft's Visual C++ Redistributable")],
};

const CURRENT: Release = Release {
    version: "5.5.0",
    folder: "z3_solver-5.5.0.0.data/data/bin",
    downloads: &[
        Download {
            os: "linux",
            arch: "x86_64",
            url: "https://files.pythonhosted.org/packages/7e/46/fae38234604627a175c91baa0a02bcb4c42786e33102a0f83cd3604e5965/z3_solver-5.5.0.0-py3-none-manylinux_2_27_x86_64.whl",
            sha256: "fd14a8733748c4e5a6f8aa458ab592753436c97ee0900a17bcfd6f618bc7d060",
        },
        Download {
            os: "linux",
            arch: "aarch64",
            url: "https://files.pythonhosted.org/packages/d0/a2/e73af2bcc8d59f9b6b459e381fb3002d5df83342ceefc26ec24329cd8d90/z3_solver-5.5.0.0-py3-none-manylinux_2_38_aarch64.whl",
            sha256: "c5b8e9128dc835a341ab603541e8439af2c8643ee90900f77dc37e8edd6442f4",
        },
        Download {
            os: "macos",
            arch: "x86_64",
            url: "https://files.pythonhosted.org/packages/b3/f0/2995c99438e948678e293c97dfecc86680384e51e1d31af1fe6b34dc5d55/z3_solver-5.5.0.0-py3-none-macosx_13_0_x86_64.whl",
            sha256: "a48f023c77cbd15a9b1a91289e72a4cf186670478a06434e1bc77c98c76b2374",
        },
        Download {
            os: "macos",
            arch: "aarch64",
            url: "https://files.pythonhosted.org/packages/18/76/018e4426dde0cceb3b88bccd553aed4c5e8bf594e44d8cb37dfaebc39a79/z3_solver-5.5.0.0-py3-none-macosx_13_0_arm64.whl",
            sha256: "e891d3a0e31f5899d3beed8345b4565787cb59d9e2bb205ec86a776674096e89",
        },
        Download {
            os: "windows",
            arch: "x86_64",
            url: "https://files.pythonhosted.org/packages/f5/f1/400b4895ed28085025af6b2031216af6430fa04755d5b0d008f8e9b1d5ba/z3_solver-5.5.0.0-py3-none-win_amd64.whl",
            sha256: "da263914d924fae7893d4c85a6fcecfe5fd114a6db44919d38ed7b7ff7efef5c",
        },
        Download {
            os: "windows",
            arch: "aarch64",
            url: "https://files.pythonhosted.org/packages/a8/f3/bb44b0ba358b2f87c94a509dd4993c03f70bd5120959a56c35fbd6572d66/z3_solver-5.5.0.0-py3-none-win_arm64.whl",
            sha256: "bbd26dcdadf3e40f234fa51680298602831746741edb5346a55b6ee898d2834a",
        },
    ],
};

/// The last whose build for arm64 runs on Debian 12 and Ubuntu 22.04.
const FOR_OLDER_GLIBC: Release = Release {
    version: "4.15.4",
    folder: "z3_solver-4.15.4.0.data/data/bin",
    downloads: &[Download {
        os: "linux",
        arch: "aarch64",
        url: "https://files.pythonhosted.org/packages/bf/2e/0b49f7e4e53817cfb09a0f6585012b782dfe0b666e8abefcb4fac0570606/z3_solver-4.15.4.0-py3-none-manylinux_2_34_aarch64.whl",
        sha256: "62c7e9cbdd711932301f29919ad9158de9b2f58b4d281dd259bbcd0a2f408ba1",
    }],
};

/// The program that `Z3` names, or else the pinned build. Another version on `PATH` would spend
/// its work differently, and so change verdicts.
pub fn find() -> Result<PathBuf, Diagnostic> {
    Z3.get_pinned()
}

/// What the solver at `path` says that it is: `z3 5.5.0`.
pub fn version(path: &Path) -> Result<String, Diagnostic> {
    let answer = fetch::version(path, "--version").map_err(|error| cannot_run(path, &error))?;
    match answer.strip_prefix("Z3 version ").and_then(|rest| rest.split(' ').next()) {
        Some(number) => Ok(format!("z3 {number}")),
        None => {
            let why = format!("it is no z3, as `--version` gives `{answer}`");
            Err(cannot_run(path, &io::Error::other(why)))
        }
    }
}

/// The version that a proof would use, unless that solver cannot be run. Nothing is fetched.
#[cfg(feature = "slang")]
pub fn current_version() -> Option<&'static str> {
    static VERSION: std::sync::OnceLock<Option<String>> = std::sync::OnceLock::new();
    let ask = || match Z3.find_pinned() {
        Some(path) => version(&path).ok(),
        None => Z3.version().map(|version| format!("z3 {version}")),
    };
    VERSION.get_or_init(ask).as_deref()
}

fn cannot_run(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot run the solver {}: {error}", path.display()))
        .help(Z3.advice())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_machine_gets_the_newest_build_that_runs_there() {
        let pinned = |os, arch, glibc| Z3.download_for(os, arch, glibc).map(|it| it.0.version);
        assert_eq!(pinned("linux", "aarch64", Some(38)), Some("5.5.0"));
        assert_eq!(pinned("linux", "aarch64", Some(36)), Some("4.15.4"));
        assert_eq!(pinned("linux", "aarch64", Some(31)), None);
        assert_eq!(pinned("linux", "x86_64", Some(31)), Some("5.5.0"));
        assert_eq!(pinned("macos", "aarch64", None), Some("5.5.0"));
    }
}
