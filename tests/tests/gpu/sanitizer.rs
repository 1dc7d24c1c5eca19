//! Each fault that the sanitizer finds, with its place and its numbers.

use cera_runtime::{Error, Fault, FaultKind, GpuOptions, Result, kernel};

/// Runs an entry point of `faulty.wgsl` on `n` ones.
macro_rules! sanitized {
    ($entry:literal, $n:expr) => {{
        #[kernel("faulty.wgsl", entry = $entry)]
        struct Faulty;

        let gpu = crate::sharing(GpuOptions::new().without_cache().sanitize(true)).unwrap();
        let (x, mut y) = (gpu.upload(&[1.0].repeat($n)).unwrap(), gpu.zeros($n).unwrap());
        let launched = gpu.launch(Faulty { x: &x, y: &mut y, params: FaultyParams { n: $n } });
        launched.map(|()| gpu.download(&y).unwrap())
    }};
}

#[track_caller]
fn fault(result: Result<Vec<f32>>) -> Fault {
    match result {
        Err(Error::Sanitizer(fault)) => *fault,
        other => panic!("expected a fault, got {other:?}"),
    }
}

#[test]
fn a_read_past_the_end() {
    assert_eq!(
        fault(sanitized!("past_the_end", 70)).to_string(),
        "past_the_end: faulty.wgsl:17: out of bounds: invocation 69 reads x[70] of 70\n    return x[i + 1u];"
    );
}

#[test]
fn a_negative_index_into_a_local() {
    let message = fault(sanitized!("before_a_local", 5)).to_string();
    assert!(
        message.contains("faulty.wgsl:28: out of bounds: invocation 0 reads taps[-1] of 3"),
        "{message}"
    );
}

#[test]
fn an_output_left_partly_unwritten() {
    let message = fault(sanitized!("skips_the_tail", 70)).to_string();
    assert!(
        message.contains("faulty.wgsl:33: unwritten output: no invocation writes y[68]; 2 of 70"),
        "{message}"
    );
}

#[test]
fn an_output_read_before_it_is_written() {
    let message = fault(sanitized!("accumulates", 1)).to_string();
    assert!(
        message.contains("faulty.wgsl:38: invocation 0 reads y[0] before it is written"),
        "{message}"
    );
}

#[test]
fn two_invocations_writing_one_element() {
    let fault = fault(sanitized!("collides", 70));
    let FaultKind::Race { other } = fault.kind else { panic!("{fault}") };
    let mut both = [fault.invocation.unwrap()[0], other[0]];
    both.sort_unstable();
    assert_eq!((fault.variable.as_str(), fault.index, both), ("y", Some(1), [1, 65]));
}

#[test]
fn a_missing_barrier_even_where_the_result_is_right() {
    for (fault, lines) in [
        (fault(sanitized!("reads_early", 64)), [50, 51]),
        (fault(sanitized!("overwrites_early", 64)), [58, 59]),
    ] {
        assert!(matches!(fault.kind, FaultKind::MissingBarrier { .. }), "{fault}");
        assert!(
            fault.variable == "tile" && lines.contains(&fault.site.as_ref().unwrap().line),
            "{fault}"
        );
    }
}

#[test]
fn barriers_order_workgroup_memory_and_buffers() {
    assert_eq!(sanitized!("orderly", 130).unwrap(), [2.0; 130]);
}
