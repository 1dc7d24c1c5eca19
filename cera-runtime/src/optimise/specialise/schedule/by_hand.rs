//! What the command line asks for: to list schedules, to force one, or to see each one timed. The
//! calling thread waits for all of it.

use std::sync::Arc;

use super::super::Ready;
use super::super::trial::{SCRATCH_BYTES, Sample, Verdict};
use super::super::worker::{Tie, Tools};
use super::contest::Contest;
use super::site::Site;
use super::stored::Entry;
use super::task::NOT_SCHEDULABLE;
use super::{Search, Tried};
use crate::device::{Device, lock};
use crate::error::{Error, Result};

impl Ready {
    /// Makes it run the schedule `name`, which is neither timed nor tried.
    pub fn force(self: &Arc<Self>, device: &Device, kernel: &str, name: &str) -> Result<()> {
        let Some(dispatch) = &self.prepared.dispatch else { return Ok(()) };
        let slot = self.slot.as_ref().ok_or_else(|| no_schedule(kernel, NOT_SCHEDULABLE.into()))?;
        let (shape, mut last) = (slot.stock.outline.shape(dispatch), lock(&slot.stock.forced));
        let search = match last.as_ref().filter(|(forced, _)| *forced == shape) {
            Some((_, search)) => Arc::clone(search),
            None => {
                let plan = self.on_site(device, kernel, |site| {
                    let plan = site.compile(&site.scheduler()?, name)?;
                    // Nothing else would tell that this driver has cut the schedule's loops short.
                    if dispatch.pipeline.is_watched()
                        && let Verdict::Rejected(reason) = site.trial(site.rival(&plan))?
                    {
                        return Err(format!("this driver cuts long loops short, and {reason}"));
                    }
                    Ok(plan)
                })?;
                Arc::new(Search { plan: plan.into(), ..Search::default() })
            }
        };
        *last = Some((shape, Arc::clone(&search)));
        _ = slot.search.set(search);
        Ok(())
    }

    /// Times and tries every candidate, and stores the choice. Returns that, and all that were tried.
    pub fn survey(
        self: &Arc<Self>,
        device: &Device,
        kernel: &str,
    ) -> Result<(&'static str, Vec<Tried>)> {
        self.on_site(device, kernel, |site| {
            let outputs = site.dispatch.groups.outputs().flatten().map(|range| range.size);
            if outputs.sum::<u64>() > SCRATCH_BYTES {
                return Err("its outputs do not fit in a trial's memory".into());
            }
            let scheduler = site.scheduler()?;
            let names = scheduler.names();
            let mut contest = Contest::new(site, scheduler, names)?;
            while !contest.is_over() {
                contest.step(site, true)?;
            }
            Entry::of(site).save(contest.choice(), &contest.tried);
            Ok((contest.choice(), contest.tried))
        })
    }

    fn on_site<T: wgpu::WasmNotSend>(
        self: &Arc<Self>,
        device: &Device,
        kernel: &str,
        work: impl FnOnce(&Site<'_>) -> Result<T, String> + wgpu::WasmNotSend,
    ) -> Result<T> {
        let sample = Sample { launch: Arc::clone(self), copies: Vec::new() };
        let special = self.signature.as_ref().and_then(|it| it.exact.get()?.raw());
        let mut tools = Tools::new(device);
        let outcome = device
            .compile(kernel, |_| work(&Site::new(&mut tools, &sample, special, Tie::default())?));
        outcome?.map_err(|reason| no_schedule(kernel, reason))
    }
}

fn no_schedule(kernel: &str, reason: String) -> Error {
    Error::NoSchedule { kernel: kernel.to_owned(), reason }
}

/// For the command line, which has no device here. These need a compiler's stack.
#[cfg(all(feature = "schedule", not(target_family = "wasm")))]
#[doc(hidden)]
impl crate::launch::Kernel {
    /// The candidates of a launch with these `arguments`, best guess first.
    pub fn schedules(&self, arguments: &[u8]) -> Result<Vec<String>> {
        self.with_scheduler(arguments, |scheduler| Ok(scheduler.names()))
    }

    /// Its code under the schedule `name`.
    pub fn scheduled(&self, arguments: &[u8], name: &str) -> Result<super::Scheduled> {
        self.with_scheduler(arguments, |scheduler| scheduler.apply(name))
    }

    /// The shape of that launch, as an emitted schedule states it.
    pub fn shape(&self, arguments: &[u8]) -> Result<String> {
        let shape = super::Outline::of(self.program()).foreseen(self.program(), arguments);
        shape.map(|it| it.text()).map_err(|reason| no_schedule(&self.contract().name, reason))
    }

    fn with_scheduler<T>(
        &self,
        arguments: &[u8],
        work: impl FnOnce(super::scheduler::Scheduler) -> Result<T, String>,
    ) -> Result<T> {
        let outline = super::Outline::of(self.program());
        let scheduler = outline.foreseen(self.program(), arguments).and_then(|shape| {
            super::scheduler::Scheduler::new(&outline, &shape, &wgpu::Limits::default())
        });
        scheduler.and_then(work).map_err(|reason| no_schedule(&self.contract().name, reason))
    }
}
