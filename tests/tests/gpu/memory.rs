//! Dropped buffers are reused where that cannot be seen, and memory is counted.

use cera_runtime::{Buffer, wgpu};

use crate::*;

const MIB: u64 = 1 << 20;

/// A buffer of two counters that work in the queue sets to 7.
fn dirty(gpu: &Gpu) -> Result<Buffer<u32>> {
    let mut counts = gpu.zeros(2)?;
    bump(gpu, &mut counts, 7)?;
    Ok(counts)
}

fn encode(gpu: &Gpu, counts: &mut Buffer<u32>) -> Result<wgpu::CommandBuffer> {
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    let launch = Bump { counts, params: BumpParams { n: 2, step: 1 } };
    gpu.encode(&mut encoder.begin_compute_pass(&Default::default()), launch)?;
    Ok(encoder.finish())
}

#[test]
fn a_loop_reuses_its_scratch_buffers() -> Result<()> {
    let gpu = unsanitized();
    let (mut sum, params) = (gpu.zeros(2)?, MergeParams { n: 2, step: 1 });
    for _ in 0..1000 {
        gpu.launch(Merge { counts: &mut sum, more: &dirty(&gpu)?, params })?;
    }
    assert_eq!(gpu.download(&sum)?, [7000; 2]);
    let memory = gpu.memory();
    assert_eq!((memory.current, memory.peak, memory.pooled), (16, 16, 8));
    assert_eq!(gpu.download(&gpu.scratch::<u32>(2)?)?, [7; 2]);
    assert_eq!(gpu.download(&gpu.zeros::<u8>(8)?)?, [0; 8]);
    Ok(())
}

#[test]
fn a_buffer_that_others_may_use_is_not_reused() -> Result<()> {
    let gpu = unsanitized();
    let raw = gpu.zeros::<u32>(2)?.raw().clone();
    drop(gpu.wrap::<u32>(raw)?);
    drop(gpu.zeros::<u32>(2)?.into_raw());
    let _unsubmitted = encode(&gpu, &mut gpu.zeros(2)?)?;
    let sequence = gpu.record(|| dirty(&gpu).map(drop))?;
    assert_eq!(gpu.memory().pooled, 0);
    drop(sequence);
    assert_eq!(gpu.memory().pooled, 8);
    Ok(())
}

#[test]
fn a_reused_buffer_is_as_good_as_new_in_the_callers_own_work() -> Result<()> {
    let gpu = unsanitized();
    drop(dirty(&gpu)?);
    let mut counts = gpu.zeros(2)?;
    gpu.queue().submit([encode(&gpu, &mut counts)?]);
    assert_eq!(gpu.download(&counts)?, [1; 2]);

    drop(dirty(&gpu)?);
    let counts = gpu.scratch::<u32>(2)?;
    gpu.queue().write_buffer(counts.raw(), 0, &[0; 8]);
    assert_eq!(gpu.download(&counts)?, [0; 2]);

    drop(dirty(&gpu)?);
    assert!(refusal(encode(&gpu, &mut dirty(&gpu)?)).contains("launches that are not submitted"));
    Ok(())
}

#[test]
fn memory_is_counted_and_the_pool_does_not_pile_up() -> Result<()> {
    let gpu = GpuOptions::new().sanitize(false).open()?;
    let mut counts = gpu.upload(&[0u32; 256])?;
    bump(&gpu, &mut counts, 1)?;
    drop(counts);
    assert_eq!(gpu.memory().current, 1024, "queued work needs it");
    gpu.wait()?;
    assert_eq!((gpu.memory().current, gpu.memory().peak), (0, 1024));

    for extra in 0..20 {
        gpu.zeros::<u8>(8 * MIB as usize - 4 * extra)?;
    }
    assert_eq!((gpu.memory().pooled, gpu.memory().peak), (8 * MIB - 76, 8 * MIB));
    gpu.wait()?;
    assert_eq!(gpu.memory().pooled, 8 * MIB - 76, "waiting frees nothing that may be reused");
    gpu.empty_pool();
    gpu.reset_peak_memory();
    assert_eq!(gpu.memory(), Default::default());

    for len in 1..=1000 {
        gpu.zeros::<u32>(len)?;
    }
    assert_eq!(gpu.memory().pooled, (745..=1000).map(|len| 4 * len).sum::<u64>());
    Ok(())
}

/// The host's memory, in a process that runs nothing else.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "it takes minutes on a software adapter"]
fn a_million_launches_with_changing_params_and_buffers_keep_memory_flat() -> Result<()> {
    let resident_kib = || -> u64 {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find(|line| line.starts_with("VmRSS:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    let gpu = GpuOptions::new().sanitize(false).without_cache().open()?;
    let mut sizes = Vec::new();
    for tenth in 0..10 {
        for launch in tenth * 100_000..(tenth + 1) * 100_000 {
            // Now steady enough to be specialised, now new each time.
            let round = launch / 100;
            let step = if round % 4 == 0 { round } else { launch };
            bump(&gpu, &mut gpu.scratch(1 + round as usize % 300)?, step)?;
        }
        gpu.settle();
        gpu.download(&gpu.zeros::<u32>(1)?)?;
        sizes.push(resident_kib());
        println!("{} KiB resident, {:?}", resident_kib(), gpu.memory());
    }
    assert!(sizes[9] < sizes[4] + sizes[4] / 10, "{sizes:?}");
    assert!(gpu.memory().peak < MIB);
    Ok(())
}
