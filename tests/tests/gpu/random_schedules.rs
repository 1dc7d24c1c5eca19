//! Random loop nests keep their bits on the device too. `CERA_SCHEDULE_SEEDS` sets which.
//!
//! A driver may fuse and reorder float operations, differently in each text, as lavapipe does. So the
//! data are small integers, on which that changes nothing. The interpreter's test is of the order.

#[path = "../../../cera-schedule/tests/it/case.rs"]
mod case;
#[path = "../../../cera-schedule/tests/it/nests.rs"]
mod nests;

use case::Case;
use cera_runtime::{Bound, Buffer, Call, Kernel};

use crate::*;

/// What the buffers hold after one launch, which is forced to run `schedule`.
fn run(case: &Case, kernel: &Kernel, schedule: Option<&str>) -> Result<Vec<Vec<u8>>> {
    let options = GpuOptions::new().without_cache().sanitize(false).schedule(false);
    let gpu = sharing(schedule.into_iter().fold(options, GpuOptions::force_schedule))?;
    let contents = case.contents(|bits| (bits % 9) as f32 - 4.0);
    let mut buffers: Vec<Buffer<u8>> =
        contents.iter().map(|bytes| gpu.upload(bytes)).collect::<Result<_>>()?;
    let words = case.params.into_iter().chain(case.shape.dispatch);
    let arguments = Vec::from_iter(words.flat_map(u32::to_le_bytes));
    let bindings = Vec::from_iter(buffers.iter_mut().map(|buffer| Bound::output(buffer)));
    let call = Call::new(kernel, &arguments, &bindings);
    gpu.launch(call)?;
    assert_eq!(gpu.route(call)?.schedule, schedule);
    buffers.iter().map(|buffer| gpu.download(buffer)).collect()
}

#[test]
fn random_nests_keep_their_bits() {
    for seed in nests::seeds(4) {
        println!("seed {seed}");
        let (case, _, schedules) = nests::draw(seed);
        let kernel = Kernel::new(program(&case.source));
        let run = |schedule| {
            run(&case, &kernel, schedule)
                .unwrap_or_else(|error| panic!("{schedule:?}: {error}\n{}", case.source))
        };
        let (plain, names) = (run(None), Vec::from_iter(schedules.iter().map(ToString::to_string)));
        for name in &names {
            case.assert_same(name, &run(Some(name)), &plain);
        }
    }
}
