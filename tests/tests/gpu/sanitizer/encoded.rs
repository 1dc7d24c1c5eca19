//! The faults of launches in the caller's own pass.

use super::*;
use crate::OwnPass;

#[test]
fn the_next_call_after_the_submission_reports_it_once() -> Result<()> {
    type Next = fn(&Gpu, &mut Buffer<u32>) -> Result<()>;
    let calls: [Next; 7] = [
        |gpu, _| gpu.wait(),
        |gpu, _| gpu.flush(),
        |gpu, x| gpu.download(x).map(drop),
        |gpu, x| pollster::block_on(gpu.download_async(x)).map(drop),
        |gpu, x| gpu.clear(x),
        |gpu, x| crate::bump(gpu, x, 1),
        |gpu, counts| {
            let params = crate::BumpParams { n: 32, step: 1 };
            gpu.encode(&mut OwnPass::new(gpu).pass, crate::Bump { counts, params })
        },
    ];
    let (gpu, kernel, n) = (gpu(), in_place("x[i + 1u] = 1u;"), 32u32.to_le_bytes());
    let mut x = gpu.zeros(32)?;
    for next in calls {
        let mut own = OwnPass::new(&gpu);
        gpu.encode(&mut own.pass, Call::new(&kernel, &n, &[Bound::output(&mut x)]))?;
        gpu.wait()?;
        own.submit(&gpu);
        assert_eq!(
            fault(next(&gpu, &mut x)).to_string(),
            "case: case.wgsl:11: out of bounds: invocation 31 writes x[32] of 32\n    x[i + 1u] = 1u;"
        );
        next(&gpu, &mut x)?;
        gpu.flush()?;
    }
    Ok(())
}

#[test]
fn each_launch_that_runs_is_judged_in_its_turn() -> Result<()> {
    #[kernel("faulty.wgsl", entry = "skips_the_tail")]
    struct Skips;

    let gpu = gpu();
    let encode = |own: &mut OwnPass, n: u32| {
        let (x, mut y) = (gpu.zeros(n as usize)?, gpu.zeros(n as usize)?);
        let (launch, groups) = (Skips { x: &x, y: &mut y, params: SkipsParams { n } }, [1, 1, 1]);
        gpu.encode_indirect(&mut own.pass, launch, &gpu.upload::<u32>(&groups)?)
    };
    let [mut waiting, mut dropped, mut submitted] = [(); 3].map(|()| OwnPass::new(&gpu));
    encode(&mut waiting, 10)?;
    encode(&mut dropped, 20)?;
    encode(&mut submitted, 30)?;
    encode(&mut submitted, 40)?;
    drop(dropped);
    submitted.submit(&gpu);
    assert_eq!([(); 2].map(|()| fault(gpu.wait()).index), [Some(28), Some(38)]);
    gpu.wait()?;
    waiting.submit(&gpu);
    assert_eq!(fault(gpu.wait()).kind, FaultKind::Unwritten { count: 2, len: 10 });
    gpu.wait()
}
