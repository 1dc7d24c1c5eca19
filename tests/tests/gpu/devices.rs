//! Devices that are small, lack features, or fail.

use cera_runtime::contract::Feature;
use cera_runtime::{Error, GpuOptions, wgpu};

use crate::*;

/// Which limit a call ran into, and by how much.
#[track_caller]
fn limit(result: Result<()>) -> (&'static str, u64, u64) {
    match result {
        Err(Error::Limit { limit, needs, allows, .. }) => (limit, needs, allows),
        other => panic!("expected a limit, got {other:?}"),
    }
}

#[test]
fn a_missing_feature_is_known_beforehand() -> Result<()> {
    let plain = GpuOptions::new().without_features(wgpu::Features::all()).open()?;
    assert!(plain.supports(Affine::kernel()) && gpu().supports(Halves::kernel()));
    for (kernel, needed) in [
        (Halves::kernel(), Feature::F16),
        (Vote::kernel(), Feature::Subgroups),
        (Spread::kernel(), Feature::Immediates),
    ] {
        let error = plain.check_support(kernel);
        assert!(matches!(error, Err(Error::Unsupported { feature, .. }) if feature == needed));
    }
    let launch = Halves { values: &mut plain.zeros(2)?, params: HalvesParams { n: 2 } };
    assert!(refusal(plain.launch(launch)).starts_with("halves: needs the feature SHADER_F16"));
    Ok(())
}

#[test]
fn each_limit_is_named() -> Result<()> {
    let limits = wgpu::Limits {
        max_storage_buffer_binding_size: 1024,
        max_storage_buffers_per_shader_stage: 2,
        // wgpu raises the limit above to these.
        max_storage_buffers_in_vertex_stage: 2,
        max_storage_buffers_in_fragment_stage: 2,
        max_bind_groups: 2,
        max_immediate_size: 8,
        ..Default::default()
    };
    let gpu = GpuOptions::new().limits(limits).open()?;
    let refused = bump(&gpu, &mut gpu.zeros(257)?, 1);
    assert_eq!(
        refusal(refused),
        "bump: the byte size of counts is 1028, but the device allows 1024 \
         (max_storage_buffer_binding_size)"
    );
    let support = |kernel| limit(gpu.check_support(kernel));
    assert_eq!(support(Pool::kernel()), ("max_storage_buffers_per_shader_stage", 3, 2));
    assert_eq!(support(Spread::kernel()), ("max_bind_groups", 3, 2));

    let (mut lanes, one) = (gpu.zeros(1)?, TunedParams { n: 1, ..Default::default() });
    let mut tuned = |params| limit(gpu.launch(Tuned { lanes: &mut lanes, params }));
    let (wide, deep) = (TunedParams { LANES: 257, ..one }, TunedParams { SCRATCH: 8192, ..one });
    assert_eq!(tuned(wide), ("max_compute_workgroup_size_x", 257, 256));
    assert_eq!(tuned(deep), ("max_compute_workgroup_storage_size", 32768, 16384));

    let few = wgpu::Limits {
        max_buffers_and_acceleration_structures_per_shader_stage: 2,
        ..Default::default()
    };
    assert_eq!(
        limit(GpuOptions::new().limits(few).open()?.check_support(Affine::kernel())),
        ("max_buffers_and_acceleration_structures_per_shader_stage", 3, 2)
    );
    Ok(())
}

#[test]
fn a_dispatch_beyond_the_limit_is_folded() -> Result<()> {
    let gpu = GpuOptions::new().limits(wgpu::Limits::default()).open()?;
    let mut marks = gpu.zeros::<u32>(70_001)?;
    for n in [70_001, 65_535, 65_536] {
        let mut marks = marks.slice_mut(..n as usize)?;
        gpu.launch(Grid { marks: &mut marks, params: GridParams { n } })?;
        assert!(gpu.download(&marks)?.into_iter().eq(n..2 * n), "{n} workgroups");
    }
    Ok(())
}

#[test]
fn an_adapter_that_does_not_exist() {
    let message = refusal(GpuOptions::new().adapter_name("abacus").open());
    assert!(message.starts_with("cannot open a GPU: no adapter's name contains \"abacus\""));
}

#[test]
fn a_shader_that_the_backend_refuses() -> Result<()> {
    let mut program = Bump::kernel().program().clone();
    program.plain = "not WGSL".into();
    let (gpu, kernel) = (gpu(), cera_runtime::Kernel::new(program));
    let mut counts = gpu.zeros(1)?;
    let bindings = [cera_runtime::Bound::output(&mut counts)];
    let refused =
        gpu.launch(cera_runtime::Call::new(&kernel, &[1, 0, 0, 0, 1, 0, 0, 0], &bindings));
    assert!(matches!(refused, Err(Error::Backend { .. })), "{refused:?}");
    bump(&gpu, &mut counts, 3)?;
    assert_eq!(gpu.download(&counts)?, [3]);
    Ok(())
}

#[test]
fn a_panic_in_naga_is_an_error() -> Result<()> {
    // naga's reader puts this store before its own stride, and its SPIR-V writer then panics.
    const CRASHES: &str = "enable wgpu_cooperative_matrix;
        @group(0) @binding(0) var<storage, read_write> cells: array<f32>;
        @group(0) @binding(2) var<uniform> params: vec2<u32>;
        @id(0) override fixed = false; @id(1) override value = 0u;
        @id(2) override fixed_too = false; @id(3) override value_too = 0u;
        @compute @workgroup_size(4) fn main() {
            let tile = coopLoad<coop_mat8x8<f32, C>>(&cells[0]);
            coopStore(tile, &cells[0], params.x);
        }";
    let (gpu, arguments) = (unsanitized(), [1, 0, 0, 0, 1, 0, 0, 0]);
    let [mut general, mut special] = [(); 2].map(|()| Bump::kernel().program().clone());
    general.plain = CRASHES.into();
    special.specialisable.as_mut().unwrap().wgsl = CRASHES.into();
    let [general, special] = [general, special].map(cera_runtime::Kernel::new);
    let mut counts = gpu.zeros(1)?;
    let bindings = [cera_runtime::Bound::output(&mut counts)];
    let call = |kernel| cera_runtime::Call::new(kernel, &arguments, &bindings);
    for _ in 0..2 {
        let error = gpu.launch(call(&general)).unwrap_err();
        assert!(matches!(error, Error::Backend { .. }));
        assert!(error.to_string().starts_with("bump: wgpu's shader compiler crashed: "), "{error}");
    }
    gpu.warm(|| gpu.launch(call(&special)))?;
    assert!(!gpu.route(call(&special))?.specialised);
    gpu.warm(|| bump(&gpu, &mut counts, 3))?;
    assert!(
        gpu.route(Bump { counts: &mut counts, params: BumpParams { n: 1, step: 3 } })?.specialised
    );
    assert_eq!(gpu.download(&counts)?, [4]);
    Ok(())
}

#[test]
fn a_lost_device_is_an_error() -> Result<()> {
    for borrowed in [false, true] {
        let own = Gpu::new()?;
        let gpu = match borrowed {
            true => Gpu::from_wgpu(own.device().clone(), own.queue().clone()),
            false => own,
        };
        let mut counts = gpu.zeros(1)?;
        bump(&gpu, &mut counts, 1)?;
        gpu.device().destroy();
        for result in [gpu.download(&counts).map(drop), gpu.upload(&[1]).map(drop), gpu.wait()] {
            assert!(matches!(result, Err(Error::DeviceLost(_))), "{borrowed}: {result:?}");
        }
    }
    Ok(())
}

#[test]
fn a_shader_that_folds_its_own_grid_is_not_folded_twice() -> Result<()> {
    #[kernel("self_folded.wgsl")]
    struct Visit;

    let gpu = GpuOptions::new().limits(wgpu::Limits::default()).open()?;
    let params = VisitParams { rows: 140_000 };
    let mut visits = gpu.zeros(params.visits_len()?)?;
    assert_eq!(params.dispatch()?, [65_535, 3, 1]);
    assert!(!gpu.route(Visit { visits: &mut visits, params })?.folded);
    gpu.launch(Visit { visits: &mut visits, params })?;
    assert!(gpu.download(&visits)?.iter().all(|&count| count == 1));
    Ok(())
}

#[test]
#[ignore = "it takes all the memory of a real GPU, so it must run alone"]
fn running_out_of_memory_is_an_error_that_passes() -> Result<()> {
    let gpu = GpuOptions::new().without_cache().sanitize(false).open()?;
    let mut counts = gpu.zeros(1)?;
    bump(&gpu, &mut counts, 1)?;
    // lavapipe grants every allocation, and crashes if the host then has no room for it.
    assert_ne!(gpu.adapter_info().device_type, wgpu::DeviceType::Cpu, "this needs a real GPU");
    let (mut held, len) = (Vec::new(), 1 << 30);
    let error = loop {
        match gpu.scratch::<u8>(len) {
            Ok(buffer) => held.push(buffer),
            Err(error) => break error,
        }
    };
    assert_eq!(error.to_string(), "scratch of 1073741824 bytes: the device is out of memory");
    assert!(matches!(error, Error::OutOfMemory { .. }) && !held.is_empty());
    let upload = gpu.upload(&vec![0u8; len]);
    assert!(matches!(upload, Err(Error::OutOfMemory { .. })), "{upload:?}");

    drop(held);
    bump(&gpu, &mut counts, 2)?;
    assert_eq!(gpu.download(&counts)?, [3]);
    gpu.scratch::<u8>(len).map(drop)
}
