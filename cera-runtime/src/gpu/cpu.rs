//! Where the interpreter takes a device's place.

use std::sync::Arc;

use cera_interp::Options;

use super::{Gpu, GpuOptions};
use crate::debug::cpu::{Job, Report};
use crate::debug::print::Printer;
use crate::device::cpu;
use crate::error::{Error, Misuse, Result};
use crate::launch::{Launch, Request, Target};

impl Gpu {
    /// Runs kernels on the CPU, with no adapter and no driver. It needs the feature `cpu`.
    ///
    /// Each launch is interpreted before the call returns, and gives the same result every time. One
    /// that runs into a fault changes nothing, and is an [`Error::Cpu`] with the line of the shader.
    ///
    /// ```
    /// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
    /// let gpu = cera_runtime::Gpu::cpu()?;
    /// let params = ScaleParams { n: 2, gain: 3.0 };
    /// let (x, mut y) = (gpu.upload(&[1.0, 2.0])?, gpu.scratch(2)?);
    /// gpu.launch(Scale { x: &x, y: &mut y, params })?;
    /// assert_eq!(gpu.download(&y)?, [3.0, 6.0]);
    ///
    /// let never_written = gpu.scratch(2)?;
    /// let error = gpu.launch(Scale { x: &never_written, y: &mut y, params }).unwrap_err();
    /// assert!(matches!(error, cera_runtime::Error::Cpu(_)), "{error}");
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn cpu() -> Result<Self> {
        GpuOptions::new().cpu(true).open()
    }

    /// Launches on the interpreter, and gives all that it has shown. This is for `cargo cera run`,
    /// and no public promise.
    #[doc(hidden)]
    pub fn inspect(&self, launch: impl Launch, trace: Option<[u32; 3]>) -> Result<Report> {
        self.require_live("inspect")?;
        let mut report = Err(Error::NoDevice("only `Gpu::cpu` can inspect a launch".into()));
        if self.layers.settings.cpu {
            launch.call(&mut |call| {
                let request = Request { call, indirect: None, target: Target::Stream };
                report = self.interpret(&request, trace);
                Ok(())
            })?;
        }
        report
    }

    /// Runs a launch on the interpreter, behind what is queued, and hands on what it prints.
    pub(super) fn interpret(
        &self,
        request: &Request<'_>,
        trace: Option<[u32; 3]>,
    ) -> Result<Report> {
        // What a device would refuse is refused here too.
        drop(self.ready(request)?);
        let (device, job) = (&self.layers.device, self.job(request, trace)?);
        let mut queue = self.lock()?;
        // The fault of an encoded launch comes before this one runs, and so is not taken for its own.
        cpu::report(&device.raw)?;
        queue.admit(device, request.uses())?;
        let name = Arc::from(request.call.kernel.contract().name.as_str());
        let buffers = request.regions().map(|region| region.tracked());
        let pass = queue.stream.dispatch(device, &name, 0, buffers)?;
        let (sender, report) = std::sync::mpsc::channel();
        cpu::push(&device.raw, pass.raw, move || {
            _ = sender.send(job.run()?);
            Ok(())
        });
        queue.stream.flush(device)?;
        drop(queue);
        let report =
            report.try_recv().map_err(|_| Error::DeviceLost("a launch did not run".into()));
        Ok(report?.spoken(self.printer()))
    }

    /// Has a valid launch run when `pass` is submitted. Our next submission reports its fault.
    pub(super) fn encode_job(
        &self,
        pass: &wgpu::ComputePass<'_>,
        request: &Request<'_>,
    ) -> Result<()> {
        let (job, printer) = (self.job(request, None)?, self.printer().cloned());
        let launch = move || job.run()?.spoken(printer.as_ref()).conclude();
        match cpu::push(&self.layers.device.raw, pass, launch) {
            true => Ok(()),
            false => request.place("the pass").refuse(Misuse::OtherGpu),
        }
    }

    fn job(&self, request: &Request<'_>, trace: Option<[u32; 3]>) -> Result<Job> {
        let (finite, most_prints) =
            (self.layers.settings.finite, self.printer().map_or(0, |printer| printer.limit));
        Job::new(
            &self.layers.device,
            request,
            Options { finite, most_prints, trace, ..Default::default() },
        )
    }

    fn printer(&self) -> Option<&Printer> {
        self.layers.settings.print.then_some(&self.layers.settings.printer)
    }
}
