fn main() -> cera_runtime::Result<()> {
    #[cera_runtime::kernel("broken.wgsl")]
    struct Weigh;

    let gpu = cera_runtime::Gpu::new()?;
    let mut points = gpu.upload(&[WeighPoint::new([0.0; 3], 1.0)])?;
    gpu.launch(Weigh { points: &mut points, params: WeighParams { workgroups: [1; 3] } })?;
    gpu.launch(Weigh { points: &mut points, params: WeighParams::default() })
}
