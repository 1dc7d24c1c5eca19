//! Finds an adapter to run on, and gets software Vulkan where the machine has none.

mod install;

use std::ffi::OsString;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::cargo;

/// The environment variables under which a program finds a usable adapter.
#[derive(Default)]
pub struct Driver(Vec<(&'static str, OsString)>);

impl Driver {
    /// `program`, set to run on this driver.
    pub fn command(&self, program: &std::ffi::OsStr) -> Command {
        let mut command = cargo::program(program);
        command.envs(self.0.iter().cloned());
        command
    }

    /// Cargo, set to run programs on this driver.
    pub fn cargo(&self) -> Command {
        let mut cargo = cargo::command();
        cargo.envs(self.0.iter().cloned());
        cargo
    }

    /// Cargo, set to run one of the workspace's programs with the arguments that follow.
    pub fn program(&self, name: &str) -> Command {
        let mut cargo = self.cargo();
        cargo.args(cargo::running(name));
        cargo
    }

    fn adapters(&self) -> Result<Vec<Adapter>> {
        #[derive(Deserialize)]
        struct Report {
            adapters: Vec<Adapter>,
        }
        let mut doctor = self.program("cargo-cera");
        doctor.args(["doctor", "--json"]).stderr(Stdio::inherit());
        // Its status is ignored: it is a failure when there is no adapter, which the report shows.
        let output = doctor.output().context("cannot start cargo")?;
        ensure!(!output.stdout.is_empty(), "`cargo cera doctor` failed ({})", output.status);
        let report: Report = serde_json::from_slice(&output.stdout)
            .context("cannot read the report of `cargo cera doctor --json`")?;
        Ok(report.adapters)
    }
}

#[derive(Deserialize)]
struct Adapter {
    driver_info: String,
    may_cut_loops_short: bool,
}

/// Picks, in this order: an adapter that the machine has, conda-forge's lavapipe, and an adapter
/// that the machine has but whose driver cuts loops short.
pub fn provide() -> Result<Driver> {
    let system = Driver::default();
    let found = system.adapters()?;
    if found.iter().any(|adapter| !adapter.may_cut_loops_short) {
        return Ok(system);
    }
    ensure!(
        cfg!(target_os = "linux"),
        "no GPU adapter was found. Install your GPU's driver; `cargo cera doctor` lists what is seen"
    );
    match found.first() {
        Some(old) => eprintln!("No GPU, and the driver from {} cuts loops short.", old.driver_info),
        None => eprintln!("No GPU was found."),
    }
    match conda_forge() {
        Err(failure) if !found.is_empty() => {
            eprintln!(
                "warning: cannot use conda-forge's lavapipe: {failure:#}. On the installed driver, \
                 a launch with long loops is refused."
            );
            Ok(system)
        }
        fetched => fetched.context("no GPU, and conda-forge's lavapipe cannot be had"),
    }
}

fn conda_forge() -> Result<Driver> {
    let lavapipe = install::from_conda_forge()?;
    let inherited = std::env::var_os("LD_LIBRARY_PATH");
    let search =
        std::iter::once(lavapipe.loader).chain(inherited.iter().flat_map(std::env::split_paths));
    let driver = Driver(vec![
        ("VK_DRIVER_FILES", lavapipe.manifest.into()),
        ("LD_LIBRARY_PATH", std::env::join_paths(search)?),
    ]);
    let prefix = lavapipe.prefix.display();
    ensure!(
        !driver.adapters()?.is_empty(),
        "it gives no adapter; delete {prefix} to fetch it anew"
    );
    eprintln!("Using software Vulkan from {prefix}.");
    Ok(driver)
}
