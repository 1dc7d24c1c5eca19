//! Which launches run without wgpu's loop counters.

use cera_runtime::{Gpu, GpuOptions, kernel};

#[kernel("strided.wgsl")]
struct Strided;

fn with_switch(on: bool) -> Gpu {
    crate::sharing(GpuOptions::new().without_cache().fast_path(on)).unwrap()
}

fn is_fast(gpu: &Gpu, end: u32, step: u32) -> bool {
    let (count, params) = (&mut gpu.zeros(1).unwrap(), StridedParams { first: 0, end, step });
    gpu.route(Strided { count, params }).unwrap().fast_path
}

#[test]
fn only_a_launch_whose_loop_must_end_is_fast() {
    let gpu = with_switch(true);
    assert!(is_fast(&gpu, 1000, 7));
    assert!(is_fast(&gpu, u32::MAX, 1));
    assert!(!is_fast(&gpu, 1000, 0), "it stands still");
    assert!(!is_fast(&gpu, u32::MAX, 2), "it wraps around");
}

#[test]
fn the_switch_changes_the_route_and_not_the_result() {
    for on in [true, false] {
        let gpu = with_switch(on);
        assert_eq!(is_fast(&gpu, 1000, 7), on);
        let mut count = gpu.zeros(1).unwrap();
        let params = StridedParams { first: 3, end: 1000, step: 7 };
        gpu.launch(Strided { count: &mut count, params }).unwrap();
        assert_eq!(gpu.download(&count).unwrap(), [143]);
    }
}
