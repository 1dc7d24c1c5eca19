//! The square product in half precision.

use anyhow::Result;
use cera_kernels::ops::{self, MatmulF16, MatmulF16Params};
use cera_runtime::{Buffer, Gpu, f16};

use crate::cases;
use crate::peer::Peer;
use crate::reference::{self, Expected};
use crate::report::HalfRow;
use crate::timing::Effort;
use crate::work::{Loaded, Way, Work};

/// The error allowed against the unrounded inputs' product, relative to the largest output.
const TOLERANCE: f64 = 1e-3;

pub fn unsupported(gpu: &Gpu) -> Option<String> {
    gpu.check_support(MatmulF16::kernel()).err().map(|error| error.to_string())
}

pub fn measure(gpu: &Gpu, effort: Effort, quick: bool, peer: Option<&mut Peer>) -> Result<HalfRow> {
    let sizes = cases::square(quick);
    let work = Work::Linear(sizes);
    let mut inputs = reference::inputs(&work)?;
    // The product in half precision has no bias.
    inputs[2].fill(0.0);
    let expected = Expected::new(&work, &inputs)?;

    let mut loaded = Loaded::new(gpu, work, &inputs)?;
    loaded.launch(gpu, Way::Tuned)?;
    gpu.warm(|| loaded.launch(gpu, Way::Tuned))?;
    let trusted = loaded.result(gpu)?;
    expected.check("single precision", &trusted)?;
    let single = effort.time_launch(gpu, || loaded.launch(gpu, Way::Tuned).map(drop))?;

    let halve = |values: &[f32]| values.iter().map(|&x| f16::from_f32(x)).collect::<Vec<_>>();
    let (a, b) = (&gpu.upload(&halve(&inputs[0]))?, &gpu.upload(&halve(&inputs[1]))?);
    let params = MatmulF16Params { m: sizes.n_rows, k: sizes.n_in, n: sizes.n_out };
    let launch = |out: &mut Buffer<f32>| ops::tune(gpu, MatmulF16 { a, b, out, params });
    let mut out = gpu.zeros(trusted.len())?;
    let implementation = launch(&mut out)?.into();
    gpu.warm(|| launch(&mut out))?;
    gpu.write(&mut out, &vec![f32::NAN; trusted.len()])?;
    launch(&mut out)?;
    let expected = expected.within(TOLERANCE);
    let error = expected.check_all("half precision", &gpu.download(&out)?, &trusted)?;

    Ok(HalfRow {
        shape: work.describe(),
        implementation,
        error,
        tolerance: TOLERANCE,
        single,
        half: effort.time_launch(gpu, || launch(&mut out).map(drop))?,
        cublas: peer
            .map(|peer| peer.time("matmul_f16", &work, &inputs, &expected, effort))
            .transpose()?,
    })
}
