//! The switches that change how a `Gpu` runs its launches.

use std::path::PathBuf;
use std::time::Duration;

use crate::debug::print::Printer;
use crate::device::Device;
use crate::optimise::specialise::Policy;

/// How long a search, or a race of [`Gpu::tune`](super::Gpu::tune), waits for background compiles.
/// NVIDIA's compiler needs a fraction of it, and FXC can need more for one kernel.
const COMPILE_BUDGET: Duration = Duration::from_secs(10);

/// Each is what the caller chose, or else what its environment variable says.
#[derive(Clone, Debug, Default)]
pub(super) struct Switches {
    pub fast_path: Option<bool>,
    pub sanitize: Option<bool>,
    pub print: Option<bool>,
    pub printer: Printer,
    pub cpu: Option<bool>,
    pub finite: Option<bool>,
    pub reload: Option<bool>,
    pub specialise: Option<bool>,
    pub schedule: Option<bool>,
    pub emitted_schedules: Option<bool>,
    pub forced_schedule: Option<String>,
    pub compile_budget: Option<Duration>,
    pub autotune: Option<bool>,
    pub profile: Option<bool>,
    pub cache: Option<Option<PathBuf>>,
}

/// The switches in force.
#[derive(Clone, Debug)]
#[cfg_attr(target_family = "wasm", allow(dead_code))]
pub(super) struct Settings {
    pub fast_path: bool,
    pub sanitize: bool,
    pub print: bool,
    pub printer: Printer,
    /// Whether the interpreter runs the launches.
    pub cpu: bool,
    #[cfg_attr(not(feature = "cpu"), allow(dead_code))]
    pub finite: bool,
    pub reload: bool,
    pub specialise: bool,
    /// By default it depends on the adapter.
    pub schedule: Option<bool>,
    pub emitted_schedules: bool,
    pub forced_schedule: Option<String>,
    pub compile_budget: Duration,
    pub autotune: bool,
    pub profile: bool,
    /// Whether the profile was asked for from outside the program, which will not read it.
    pub report_profile: bool,
    /// The folder for tuning choices and compiled pipelines.
    pub cache: Option<PathBuf>,
}

impl Settings {
    pub fn policy(&self, device: &Device) -> Policy {
        let is_allowed = Policy::AVAILABLE && self.specialise && !self.sanitize && !self.print;
        Policy {
            searches: is_allowed && self.schedule.unwrap_or(!device.is_software),
            emitted: self.emitted_schedules && !self.cpu && !self.sanitize && !self.print,
            forced: self.forced_schedule.clone(),
            fast_path: self.fast_path,
            compile_budget: self.compile_budget,
            cache: self.cache.clone(),
        }
    }

    /// Whether a recorded launch may run another text than the one that it was validated with.
    pub fn relaunches(&self) -> bool {
        self.cpu || self.sanitize || self.print || self.reload
    }

    /// The interpreter makes the sanitizer's checks itself, has no pipelines, and is deterministic.
    pub fn for_interpreter(self) -> Self {
        let (sanitize, specialise, autotune, cache) = (false, false, false, None);
        Settings { cpu: true, sanitize, specialise, autotune, cache, ..self }
    }
}

impl Switches {
    /// Whether to open the interpreter in place of an adapter.
    pub fn wants_cpu(&self) -> bool {
        self.cpu.or_else(|| switch("CERA_CPU")).unwrap_or(false)
    }

    pub fn resolve(self) -> Settings {
        const NATIVE: bool = cfg!(not(target_family = "wasm"));
        let on = |choice: Option<bool>, name, default| {
            choice.or_else(|| switch(name)).unwrap_or(default)
        };
        let sanitize = on(self.sanitize, "CERA_SANITIZE", false);
        let profile = NATIVE && on(self.profile, "CERA_PROFILE", false);
        let prints = sanitize || self.wants_cpu() || self.printer.sink.is_some();
        Settings {
            fast_path: on(self.fast_path, "CERA_FAST_PATH", true),
            sanitize,
            print: on(self.print, "CERA_PRINT", prints),
            printer: self.printer,
            cpu: false,
            finite: on(self.finite, "CERA_FINITE", false),
            reload: on(self.reload, "CERA_RELOAD", false),
            specialise: NATIVE && on(self.specialise, "CERA_SPECIALISE", true),
            schedule: self.schedule.or_else(|| switch("CERA_SCHEDULE")),
            emitted_schedules: (self.emitted_schedules)
                .unwrap_or(!NATIVE && self.schedule != Some(false)),
            forced_schedule: self.forced_schedule,
            compile_budget: self.compile_budget.unwrap_or(COMPILE_BUDGET),
            autotune: on(self.autotune, "CERA_AUTOTUNE", true),
            profile,
            report_profile: profile && self.profile.is_none(),
            cache: self.cache.unwrap_or_else(cache),
        }
    }
}

/// The value of an on/off variable, unless it is unset or empty.
fn switch(name: &str) -> Option<bool> {
    let value = std::env::var(name).ok().filter(|value| !value.is_empty())?;
    Some(!matches!(value.to_ascii_lowercase().as_str(), "0" | "false" | "off" | "no"))
}

/// `CERA_CACHE` is a switch or a folder. By default the runtime shares the command line's folder.
#[cfg(not(target_family = "wasm"))]
fn cache() -> Option<PathBuf> {
    let folder = |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    if switch("CERA_CACHE") == Some(false) {
        return None;
    }
    let is_on = |value: &PathBuf| {
        ["1", "true", "on", "yes"].iter().any(|on| value.as_os_str().eq_ignore_ascii_case(on))
    };
    let named = folder("CERA_CACHE").filter(|value| !is_on(value));
    named.or_else(|| folder("CERA_CACHE_DIR")).or_else(|| Some(dirs::cache_dir()?.join("cera")))
}

#[cfg(target_family = "wasm")]
fn cache() -> Option<PathBuf> {
    None
}
