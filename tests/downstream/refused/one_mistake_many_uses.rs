#![allow(unused_imports)]

mod kernels {
    use cera_runtime::kernel;

    #[kernel("broken_variants.wgsl", variant = "single")]
    pub struct Level;

    #[kernel("broken_variants.wgsl", variant = "whole", call = Round)]
    pub(crate) struct WholeLevel;
}

mod model {
    use cera_runtime::{Gpu, Result, Tensor};

    use crate::kernels::*;

    pub fn layer<T>(gpu: &Gpu, x: &Tensor<f32>, params: LevelParams) -> Result<LevelOutputs> {
        let mut samples = gpu.upload(&[LevelSample::new(1.0), LevelSample { level: 2.0 }])?;
        gpu.launch(Level::<T> { samples: &mut samples, params })?;
        gpu.launch(Level { samples: &mut samples, params: LevelParams { n: Level::TILE } })?;
        let RoundOutputs { y, .. } = gpu.call(Round { x })?;
        gpu.call(LevelCall { x: &y })
    }

    mod inner {
        use super::*;

        fn count(launch: WholeLevel<'_>, sample: WholeLevelSample) -> WholeLevelParams {
            WholeLevelParams { n: sample.level, ..launch.params }
        }
    }
}

use kernels::{WholeLevel, WholeLevelParams};

fn main() {
    let _ = (WholeLevel::kernel(), WholeLevelParams::default(), kernels::Level::kernel());
}
