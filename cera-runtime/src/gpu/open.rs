//! Choosing an adapter and opening a device on it.

use std::path::PathBuf;

use cera_contract::print::Printed;
use wgpu::Features;

use super::Gpu;
use super::settings::Switches;
use crate::debug::{print, reload, sanitize};
use crate::device::features;
use crate::error::{Error, LAVAPIPE, Result};

/// How to open a [`Gpu`].
///
/// By default it takes the fastest adapter, with all its limits and every feature that kernels can
/// use. `WGPU_BACKEND`, `WGPU_ADAPTER_NAME` and `WGPU_POWER_PREF` choose another adapter.
///
/// ```
/// use cera_runtime::{GpuOptions, wgpu};
///
/// // Refuse what a browser would refuse.
/// let options = GpuOptions::new().limits(wgpu::Limits::default());
/// let gpu = options.without_features(wgpu::Features::all()).open()?;
/// assert_eq!(gpu.device().limits().max_compute_invocations_per_workgroup, 256);
/// # Ok::<(), cera_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct GpuOptions {
    adapter_name: Option<String>,
    power_preference: Option<wgpu::PowerPreference>,
    limits: Option<wgpu::Limits>,
    with: Features,
    without: Features,
    #[cfg_attr(any(not(feature = "cpu"), target_family = "wasm"), allow(dead_code))]
    cpu_subgroup_size: Option<u32>,
    switches: Switches,
}

impl GpuOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the first adapter whose name contains `name`, in any letter case.
    pub fn adapter_name(self, name: impl Into<String>) -> Self {
        Self { adapter_name: Some(name.into()), ..self }
    }

    /// Prefers a fast or a frugal adapter.
    pub fn power_preference(self, preference: wgpu::PowerPreference) -> Self {
        Self { power_preference: Some(preference), ..self }
    }

    /// Asks for these limits instead of the adapter's own.
    pub fn limits(self, limits: wgpu::Limits) -> Self {
        Self { limits: Some(limits), ..self }
    }

    /// Also asks for `features`, and fails without them.
    pub fn with_features(self, features: Features) -> Self {
        Self { with: self.with | features, ..self }
    }

    /// Leaves `features` off, even where the adapter has them.
    pub fn without_features(self, features: Features) -> Self {
        Self { without: self.without | features, ..self }
    }

    /// With `false`, every kernel keeps wgpu's loop counters, also one whose loops are shown to end.
    /// `CERA_FAST_PATH=0` makes that the default.
    pub fn fast_path(mut self, on: bool) -> Self {
        self.switches.fast_path = Some(on);
        self
    }

    /// With `true`, each launch runs instrumented, is waited for, and returns what went wrong in it
    /// as [`Error::Sanitizer`]. `CERA_SANITIZE=1` makes that the default. It needs the feature
    /// `sanitize`.
    pub fn sanitize(mut self, on: bool) -> Self {
        self.switches.sanitize = Some(on);
        self
    }

    /// Whether the `Gpu` will sanitize: as chosen here, or else as `CERA_SANITIZE` says.
    pub fn sanitizes(&self) -> bool {
        self.switches.clone().resolve().sanitize
    }

    /// With `true`, a launch of a kernel that prints or asserts is waited for. Its lines go to
    /// stderr, and a failed assert is an [`Error::Assert`]. `CERA_PRINT=1` makes that the default,
    /// and so do the sanitizer and [the CPU](Self::cpu). Otherwise no trace of either is in the shader that runs.
    pub fn print(mut self, on: bool) -> Self {
        self.switches.print = Some(on);
        self
    }

    /// Has [prints](Self::print) on by default, and hands those of each launch to `sink` instead of
    /// stderr. It is called on the launching thread, before the launch returns.
    ///
    /// ```
    /// let (sender, printed) = std::sync::mpsc::channel();
    /// let options = cera_runtime::GpuOptions::new();
    /// let gpu = options.print_to(move |it| drop(sender.send(it.clone()))).open()?;
    /// // … launch kernels …
    /// for line in printed.try_iter().flat_map(|launch| launch.lines) {
    ///     println!("{:?} says {}", line.invocation, line.text);
    /// }
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn print_to(mut self, sink: impl Fn(&Printed) + Send + Sync + 'static) -> Self {
        self.switches.printer.sink = Some(std::sync::Arc::new(sink));
        self
    }

    /// Keeps the first so many `lines` that a launch prints, instead of 10,000. The others are counted.
    pub fn print_limit(mut self, lines: usize) -> Self {
        self.switches.printer.limit = lines;
        self
    }

    /// With `true`, no adapter is opened, and the interpreter runs each launch as in `Gpu::cpu`.
    /// `CERA_CPU=1` makes that the default. It needs the feature `cpu`.
    pub fn cpu(mut self, on: bool) -> Self {
        self.switches.cpu = Some(on);
        self
    }

    /// Whether the `Gpu` will run on the CPU: as chosen here, or else as `CERA_CPU` says.
    pub fn runs_on_cpu(&self) -> bool {
        self.switches.wants_cpu()
    }

    /// The invocations in a subgroup [on the CPU](Self::cpu): 4, 8, 16, or the default of 32, which
    /// alone has cooperative matrices.
    pub fn cpu_subgroup_size(self, invocations: u32) -> Self {
        Self { cpu_subgroup_size: Some(invocations), ..self }
    }

    /// With `true`, the first NaN or infinity is a fault [on the CPU](Self::cpu). `CERA_FINITE=1`
    /// makes that the default.
    pub fn finite(mut self, on: bool) -> Self {
        self.switches.finite = Some(on);
        self
    }

    /// With `true`, the files of each kernel that is launched are watched, and an edited body is
    /// swapped in. A changed contract or an error is reported on stderr and by [`Gpu::reload`], and
    /// the old kernel keeps running. `CERA_RELOAD=1` makes that the default. It needs the feature
    /// `reload`.
    pub fn reload(mut self, on: bool) -> Self {
        self.switches.reload = Some(on);
        self
    }

    /// With `false`, no pipeline is compiled for integer params that repeat, and no schedule is
    /// tried. `CERA_SPECIALISE=0` makes that the default.
    pub fn specialise(mut self, on: bool) -> Self {
        self.switches.specialise = Some(on);
        self
    }

    /// Whether faster schedules are looked for, for launches that repeat. By default they are, except
    /// on a software adapter. `CERA_SCHEDULE=0` or `1` changes the default. It needs the feature
    /// `schedule`.
    pub fn schedule(mut self, on: bool) -> Self {
        self.switches.schedule = Some(on);
        self
    }

    /// Whether a launch runs the schedule that `cargo cera tune --emit` has stored for its shape, at
    /// once and with no trial on this device. By default it does only in a browser, unless
    /// [`schedule`](Self::schedule) is off. It needs no feature.
    pub fn emitted_schedules(mut self, on: bool) -> Self {
        self.switches.emitted_schedules = Some(on);
        self
    }

    /// Has every launch run the schedule `name`, untimed and untried, or be refused.
    #[doc(hidden)]
    pub fn force_schedule(mut self, name: impl Into<String>) -> Self {
        self.switches.forced_schedule = Some(name.into());
        self
    }

    /// How long a search for a schedule, or a race of [`Gpu::tune`], may wait for background compiles.
    /// It is 10 s by default. A search always compiles its first candidates.
    pub fn compile_budget(mut self, budget: std::time::Duration) -> Self {
        self.switches.compile_budget = Some(budget);
        self
    }

    /// With `false`, [`Gpu::tune`] takes the first candidate that fits, so that every run makes the
    /// same choices. `CERA_AUTOTUNE=0` makes that the default.
    pub fn autotune(mut self, on: bool) -> Self {
        self.switches.autotune = Some(on);
        self
    }

    /// With `true`, each launch is timed for [`Gpu::profile`]. `CERA_PROFILE=1` makes that the
    /// default, and then also reports the profile when the `Gpu` is dropped.
    pub fn profile(mut self, on: bool) -> Self {
        self.switches.profile = Some(on);
        self
    }

    /// Keeps tuning choices and compiled pipelines in `folder`, instead of `CERA_CACHE` or the
    /// user's cache. Nobody else should be able to write there: drivers trust what they load.
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.switches.cache = Some(Some(folder.into()));
        self
    }

    /// Reads and writes no cache on disk. `CERA_CACHE=0` makes that the default.
    pub fn without_cache(mut self) -> Self {
        self.switches.cache = Some(None);
        self
    }

    /// Opens the device.
    #[cfg(not(target_family = "wasm"))]
    pub fn open(self) -> Result<Gpu> {
        pollster::block_on(self.open_async())
    }

    /// Opens the device, without blocking.
    pub async fn open_async(self) -> Result<Gpu> {
        if self.runs_on_cpu() {
            return self.open_cpu();
        }
        let adapter = self.adapter().await?;
        let features =
            (adapter.features() & features::useful()).difference(self.without) | self.with;
        let mut descriptor = wgpu::DeviceDescriptor {
            label: Some("cera"),
            required_features: features,
            required_limits: self.limits.clone().unwrap_or_else(|| adapter.limits()),
            ..Default::default()
        };
        if features.contains(Features::EXPERIMENTAL_COOPERATIVE_MATRIX) {
            // SAFETY: the token asks us to accept that experimental code in wgpu may have bugs.
            // That code runs only for a shader that itself enables cooperative matrices.
            descriptor.experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
        }
        let (device, queue) = adapter.request_device(&descriptor).await.map_err(|error| {
            Error::NoDevice(format!("{} gave no device: {error}", adapter.get_info().name))
        })?;
        let gpu = Gpu::from_wgpu_with(device, queue, self)?;
        gpu.layers.device.matrices.get_or_init(|| adapter.cooperative_matrix_properties());
        gpu.layers.device.listen_for_loss();
        Ok(gpu)
    }

    #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
    fn open_cpu(self) -> Result<Gpu> {
        use crate::device::cpu;

        let lanes = self.cpu_subgroup_size.unwrap_or(32);
        let offered = match lanes {
            32 => cpu::features(),
            4 | 8 | 16 => cpu::features() - Features::EXPERIMENTAL_COOPERATIVE_MATRIX,
            _ => {
                let reason = format!("a subgroup on the CPU has 4, 8, 16 or 32 lanes, not {lanes}");
                return Err(Error::NoDevice(reason));
            }
        };
        if let Some((name, _)) = self.with.difference(offered).iter_names().next() {
            return Err(Error::NoDevice(format!("the CPU does not have the feature {name}")));
        }
        let limits = self.limits.clone().unwrap_or_else(cpu::limits);
        let (device, queue) =
            cpu::open(offered.difference(self.without) | self.with, limits, lanes);
        let gpu = Gpu::from_wgpu_with(device, queue, self.sanitize(false))?;
        gpu.layers.device.listen_for_loss();
        Ok(gpu)
    }

    #[cfg(not(all(feature = "cpu", not(target_family = "wasm"))))]
    fn open_cpu(self) -> Result<Gpu> {
        let reason =
            "running on the CPU needs a native target and the feature `cpu` of cera-runtime";
        Err(Error::NoDevice(reason.into()))
    }

    async fn adapter(&self) -> Result<wgpu::Adapter> {
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        // wgpu's own helper for this variable panics when nothing matches.
        let name = self.adapter_name.clone().or_else(|| std::env::var("WGPU_ADAPTER_NAME").ok());
        if let Some(name) = name.filter(|name| !name.is_empty()) {
            let mut names = Vec::new();
            for adapter in instance.enumerate_adapters(wgpu::Backends::all()).await {
                let found = adapter.get_info().name;
                if found.to_lowercase().contains(&name.to_lowercase()) {
                    return Ok(adapter);
                }
                names.push(found);
            }
            let message = format!("no adapter's name contains {name:?}; there are {names:?}");
            return Err(Error::NoDevice(message));
        }
        let preference = self.power_preference.or_else(wgpu::PowerPreference::from_env);
        let options = wgpu::RequestAdapterOptions {
            power_preference: preference.unwrap_or(wgpu::PowerPreference::HighPerformance),
            ..Default::default()
        };
        instance.request_adapter(&options).await.map_err(|error| {
            if cfg!(target_family = "wasm") {
                let reason = "this browser offers no WebGPU adapter. It needs WebGPU turned on, \
                              and a page from HTTPS or localhost";
                return Error::NoDevice(reason.into());
            }
            Error::NoDevice(format!(
                "{error}. Install a GPU driver, or {LAVAPIPE}. `Gpu::cpu()` and `cargo cera run \
                 --cpu` need neither"
            ))
        })
    }
}

impl Gpu {
    /// Opens the best adapter. [`GpuOptions`] says how it is chosen.
    #[cfg(not(target_family = "wasm"))]
    pub fn new() -> Result<Self> {
        GpuOptions::new().open()
    }

    /// Opens the best adapter, without blocking.
    pub async fn new_async() -> Result<Self> {
        GpuOptions::new().open_async().await
    }

    /// Runs on your own device. Kernels can use the features and limits that you gave it.
    ///
    /// ```
    /// use cera_runtime::{Gpu, wgpu};
    ///
    /// let instance = wgpu::Instance::default();
    /// let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    /// let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    /// let gpu = Gpu::from_wgpu(device.clone(), queue);
    /// assert_eq!(gpu.device(), &device);
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn from_wgpu(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self::assemble(device, queue, Switches::default().resolve())
    }

    /// As [`from_wgpu`](Self::from_wgpu), with the switches of `options`. Those that choose a device
    /// have no effect.
    ///
    /// # Errors
    /// If they ask for the sanitizer, prints or reloading, and this build lacks it.
    pub fn from_wgpu_with(
        device: wgpu::Device,
        queue: wgpu::Queue,
        options: GpuOptions,
    ) -> Result<Self> {
        let settings = options.switches.resolve();
        if settings.sanitize {
            sanitize::available()?;
        }
        if settings.print {
            print::available()?;
        }
        if settings.reload {
            reload::available()?;
        }
        Ok(Self::assemble(device, queue, settings))
    }
}
