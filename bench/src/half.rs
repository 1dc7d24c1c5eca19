//! The square product in half precision.

use anyhow::{Context, Result};
use cera_kernels::ops::{self, MatmulF16, MatmulF16Params};
use cera_runtime::{Buffer, Gpu, f16};

use crate::loaded::Loaded;
use crate::peer::{Job, Peers};
use crate::reference::{self, Expected};
use crate::report::HalfRow;
use crate::timing::Effort;
use crate::work::Work;

/// The error allowed against the unrounded inputs' product, relative to the largest output.
const TOLERANCE: f64 = 1e-3;

pub fn unsupported(gpu: &Gpu) -> Option<String> {
    gpu.check_support(MatmulF16::kernel()).err().map(|error| error.to_string())
}

/// PyTorch's two products. There is nothing to compile, as each is one call of cuBLAS.
pub fn jobs(work: &Work) -> [Job; 2] {
    [Job::eager("f32", work, "linear"), Job::eager("f16", work, "linear_f16")]
}

pub fn measure(
    gpu: &Gpu,
    effort: Effort,
    work: &Work,
    peers: &mut Peers,
    problems: &mut Vec<String>,
) -> Result<HalfRow> {
    let mut inputs = reference::inputs(work)?;
    // The product in half precision has no bias.
    inputs[2].fill(0.0);
    let expected = Expected::new(work, &inputs)?;

    let mut loaded = Loaded::new(gpu, work, &inputs)?;
    loaded.tune()?;
    gpu.warm(|| loaded.tune())?;
    let trusted = loaded.result()?;
    expected.check(&trusted).context("single precision")?;
    let single = effort.time_launch(gpu, || loaded.tune().map(drop))?;
    let cublas_single = peers.time("f32", &inputs, &expected, effort, problems).map(|it| it.time);

    let halve = |values: &[f32]| values.iter().map(|&x| f16::from_f32(x)).collect::<Vec<_>>();
    let (a, b) = (&gpu.upload(&halve(&inputs[0]))?, &gpu.upload(&halve(&inputs[1]))?);
    let [m, k, n] = ["n_rows", "n_in", "n_out"].map(|name| work.size(name));
    let params = MatmulF16Params { m, k, n };
    let launch = |out: &mut Buffer<f32>| ops::tune(gpu, MatmulF16 { a, b, out, params });
    let mut out = gpu.zeros(trusted.len())?;
    let implementation = launch(&mut out)?.into();
    gpu.warm(|| launch(&mut out))?;
    gpu.write(&mut out, &vec![f32::NAN; trusted.len()])?;
    launch(&mut out)?;
    let expected = expected.within(TOLERANCE);
    let error = expected.check_all(&gpu.download(&out)?, &trusted).context("half precision")?;

    Ok(HalfRow {
        shape: work.shape.clone(),
        implementation,
        error,
        tolerance: TOLERANCE,
        single,
        cublas_single,
        half: effort.time_launch(gpu, || launch(&mut out).map(drop))?,
        cublas: peers.time("f16", &inputs, &expected, effort, problems).map(|it| it.time),
    })
}
