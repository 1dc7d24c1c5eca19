//! What a repeated launch or call costs the host, from recording to submission.

use std::time::Instant;

use anyhow::{Context, Result};
use cera_kernels::kernels::{MelProject, MelProjectCall, MelProjectParams};
use cera_runtime::{Buffer, Gpu};

use crate::plain::Plain;
use crate::reference::{self, Expected};
use crate::report::HostRow;
use crate::timing::{Effort, Timing, micros};
use crate::work::{Operation, Work};

pub fn measure(gpu: &Gpu, effort: Effort) -> Result<HostRow> {
    let params = MelProjectParams { n_mel: 4, n_frames: 4, n_bins: 4, eps: 1e-10 };
    let sizes = [("n_mel", params.n_mel), ("n_frames", params.n_frames), ("n_bins", params.n_bins)];
    let work = Work::new(Operation::Mel, &sizes).with_float("eps", params.eps);
    let inputs = reference::inputs(&work)?;
    let expected = Expected::new(&work, &inputs)?;
    let (power, filters) = (&gpu.upload(&inputs[0])?, &gpu.upload(&inputs[1])?);
    let (mut ours, theirs): (_, Buffer<f32>) = (gpu.zeros(16)?, gpu.zeros(16)?);
    let plain = Plain::new(gpu, &work, &[power.raw(), filters.raw(), theirs.raw()])?;
    let group = plain.bind();

    gpu.warm(|| gpu.launch(MelProject { power, filters, mel: &mut ours, params }))?;
    expected.check(&gpu.download(&ours)?).context("the launcher")?;
    let tensors = (gpu.tensor(&inputs[0], [4, 4])?, gpu.tensor(&inputs[1], [4, 4])?);
    let as_call =
        || gpu.call(MelProjectCall { power: &tensors.0, filters: &tensors.1, eps: params.eps });
    expected.check(&gpu.download(&as_call()?)?).context("the call")?;
    plain.submit(Some(&group), 1);
    expected.check(&gpu.download(&theirs)?).context("plain wgpu")?;

    let count = effort.most_launches;
    let time = |batch: &mut dyn FnMut() -> Result<()>| -> Result<f64> {
        // Unmeasured, so that no way pays for caches that the one before it left cold.
        batch()?;
        gpu.wait()?;
        plain.wait()?;
        let start = Instant::now();
        batch()?;
        let each = micros(start.elapsed()) / f64::from(count);
        gpu.wait()?;
        plain.wait()?;
        Ok(each)
    };
    let by_hand = |group| {
        plain.submit(group, count);
        Ok(())
    };
    // These three take turns, so that a change in the host's speed falls on both.
    let [mut launcher, mut call, mut cached, mut rebuilt] = [const { Vec::new() }; 4];
    for _ in 0..25 * effort.samples {
        launcher.push(time(&mut || {
            for _ in 0..count {
                gpu.launch(MelProject { power, filters, mel: &mut ours, params })?;
            }
            Ok(gpu.flush()?)
        })?);
        call.push(time(&mut || {
            for _ in 0..count {
                as_call()?;
            }
            Ok(gpu.flush()?)
        })?);
        cached.push(time(&mut || by_hand(Some(&group)))?);
    }
    // This way comes apart, as the objects that it leaves to be freed would slow the next.
    for _ in 0..5 * effort.samples {
        rebuilt.push(time(&mut || by_hand(None))?);
    }
    let [launcher, cached, rebuilt] = [launcher, cached, rebuilt].map(|times| Timing::of(&times));
    Ok(HostRow { launcher, call: Some(Timing::of(&call)), cached, rebuilt })
}
