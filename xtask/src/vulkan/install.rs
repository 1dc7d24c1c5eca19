//! Installs lavapipe, Mesa's software Vulkan driver, from conda-forge. A distribution's own may be
//! one that cuts loops short.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::cargo::run;

const CONDA_PACKAGES: [&str; 2] = ["mesa-lavapipe", "libvulkan-loader"];
const LOADER: &str = "libvulkan.so.1";

/// conda-forge's lavapipe, in the user's cache.
pub struct Lavapipe {
    pub prefix: PathBuf,
    /// The driver's manifest, for `VK_DRIVER_FILES`.
    pub manifest: PathBuf,
    /// A folder with the Vulkan loader alone. The prefix's own `lib` would hide system libraries.
    pub loader: PathBuf,
}

/// Returns the cached copy, which an installed micromamba, mamba or conda fetches the first time.
pub fn from_conda_forge() -> Result<Lavapipe> {
    let cache = dirs::cache_dir().context("this user has no cache folder")?.join("cera");
    let lock = fs::create_dir_all(&cache).and_then(|()| File::create(cache.join("lavapipe.lock")));
    let lock = lock.with_context(|| format!("cannot write to {}", cache.display()))?;
    lock.lock().context("cannot wait for another install")?;

    let prefix = cache.join("lavapipe");
    let loader = prefix.join("loader");
    // The loader's folder appears last, so an install that was interrupted is done again.
    if !loader.exists() {
        let tool = ["micromamba", "mamba", "conda"].into_iter().find(|tool| works(tool));
        let tool = tool.context("none of micromamba, mamba and conda is installed")?;
        eprintln!(
            "Fetching {} (about 80 MB) from conda-forge with {tool}, into {}.",
            CONDA_PACKAGES.join(" and "),
            prefix.display()
        );
        if prefix.exists() {
            fs::remove_dir_all(&prefix)
                .with_context(|| format!("cannot clear {}", prefix.display()))?;
        }
        run(Command::new(tool)
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"])
            .arg("--prefix")
            .arg(&prefix)
            .args(CONDA_PACKAGES))?;
        set_loader_apart(&prefix, &loader).context("the install has no Vulkan loader")?;
    }
    let manifest = format!("share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
    Ok(Lavapipe { manifest: prefix.join(manifest), loader, prefix })
}

fn set_loader_apart(prefix: &Path, loader: &Path) -> std::io::Result<()> {
    let partial = loader.with_extension("partial");
    fs::create_dir(&partial)?;
    fs::copy(prefix.join("lib").join(LOADER), partial.join(LOADER))?;
    fs::rename(partial, loader)
}

fn works(program: &str) -> bool {
    let status =
        Command::new(program).arg("--version").stdout(Stdio::null()).stderr(Stdio::null()).status();
    status.is_ok_and(|status| status.success())
}
