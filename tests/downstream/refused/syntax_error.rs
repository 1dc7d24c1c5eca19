mod kernels {
    #[cera_runtime::kernel("broken.wgsl")]
    pub struct Weigh;
}

use kernels::{Weigh, WeighParams, WeighPoint};

fn main() -> cera_runtime::Result<()> {
    let gpu = cera_runtime::Gpu::new()?;
    let params = WeighParams { workgroups: [1; 3] };
    let mut points = gpu.upload(&[WeighPoint::new([0.0; 3], 1.0)])?;
    params.dispatch()?;
    gpu.check_support(Weigh::kernel())?;
    gpu.launch(Weigh { points: &mut points, params })
}
