//! One case, four ways of ours and PyTorch's.

use anyhow::Result;
use cera_runtime::Gpu;

use crate::cases::Case;
use crate::peer::Peer;
use crate::plain::Plain;
use crate::reference::{self, Expected};
use crate::report::KernelRow;
use crate::timing::Effort;
use crate::work::{Loaded, Way};

pub fn measure(
    gpu: &Gpu,
    effort: Effort,
    case: &Case,
    peer: Option<&mut Peer>,
) -> Result<KernelRow> {
    let work = &case.work;
    let inputs = reference::inputs(work)?;
    let expected = Expected::new(work, &inputs)?;
    let mut loaded = Loaded::new(gpu, *work, &inputs)?;

    loaded.poison(gpu)?;
    let by_hand = Plain::new(gpu, work, &loaded.raw());
    let group = by_hand.bind();
    by_hand.submit(Some(&group), 1);
    let trusted = loaded.result(gpu)?;
    expected.check("plain wgpu", &trusted)?;
    let plain = effort.time(|count| by_hand.time(gpu, &group, count))?;

    let mut time = |who, way| -> Result<_> {
        // Tuning comes first, then specialisation, so that what is checked is what is timed.
        let name = loaded.launch(gpu, way)?;
        gpu.warm(|| loaded.launch(gpu, way))?;
        loaded.poison(gpu)?;
        loaded.launch(gpu, way)?;
        expected.check_all(who, &loaded.result(gpu)?, &trusted)?;
        Ok((name, effort.time_launch(gpu, || loaded.launch(gpu, way).map(drop))?))
    };
    let (_, launcher) = time("the core kernel", Way::Core)?;
    let (_, untuned) = time("the default choice", Way::Default)?;
    let (implementation, tuned) = time("the tuned choice", Way::Tuned)?;

    let values = trusted.len() + inputs.iter().map(Vec::len).sum::<usize>();
    Ok(KernelRow {
        set: case.set,
        name: case.name.into(),
        shape: work.describe(),
        bytes: (values * size_of::<f32>()) as f64,
        flops: 2.0 * f64::from(work.terms()) * trusted.len() as f64,
        plain,
        launcher,
        untuned,
        tuned,
        implementation: implementation.into(),
        pytorch: peer
            .map(|peer| peer.time(work.operation(), work, &inputs, &expected, effort))
            .transpose()?,
    })
}
