//! The pinned solver.

use std::io;
use std::path::{Path, PathBuf};

use crate::Diagnostic;
use crate::fetch::{self, Download, Tool};

const VERSION: &str = "5.5.0";

/// z3, from its makers' `z3-solver` wheel.
pub const Z3: Tool<'static> = Tool {
    name: "z3",
    version: VERSION,
    variable: "Z3",
    folder: "z3_solver-5.5.0.0.data/data/bin",
    homepage: "https://github.com/Z3Prover/z3/releases",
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
    ],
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
    static CURRENT: std::sync::OnceLock<Option<String>> = std::sync::OnceLock::new();
    let ask = || match Z3.find_pinned() {
        Some(path) => version(&path).ok(),
        None => Some(format!("z3 {VERSION}")),
    };
    CURRENT.get_or_init(ask).as_deref()
}

fn cannot_run(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot run the solver {}: {error}", path.display()))
        .help("`Z3` must name a z3 program that runs here, or be unset to have one fetched")
}
