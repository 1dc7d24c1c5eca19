//! A process may end with work under way, on a device that it never drops.

use std::time::Duration;

use crate::*;

/// Ends a process after `work`, at several moments of the compile that a software driver needs for it.
fn exit_after(work: impl FnOnce(Gpu) -> Result<()>) -> Result<()> {
    if is_child() {
        let delay = std::env::var("CERA_TEST_DELAY").unwrap().parse().unwrap();
        work(unsanitized())?;
        std::thread::sleep(Duration::from_millis(delay));
        std::process::exit(0);
    }
    for delay in (0..24).step_by(2) {
        child(&[("CERA_TEST_DELAY", &delay.to_string()), ("MESA_SHADER_CACHE_DISABLE", "true")]);
    }
    Ok(())
}

fn flush_and_keep(gpu: Gpu) -> Result<()> {
    gpu.flush()?;
    std::mem::forget(gpu);
    Ok(())
}

#[test]
fn after_a_gpu_is_dropped_with_a_launch_queued() -> Result<()> {
    exit_after(|gpu| bump(&gpu, &mut gpu.zeros(1)?, 1))
}

#[test]
fn after_a_launch_is_flushed() -> Result<()> {
    exit_after(|gpu| {
        bump(&gpu, &mut gpu.zeros(1)?, 1)?;
        flush_and_keep(gpu)
    })
}

#[test]
fn after_part_of_a_word_is_cleared() -> Result<()> {
    exit_after(|gpu| {
        gpu.clear(&mut gpu.tensor(&[9u8; 8], [8])?.view(1..3)?)?;
        flush_and_keep(gpu)
    })
}
