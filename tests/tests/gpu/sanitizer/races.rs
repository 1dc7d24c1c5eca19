//! Races in either order, atomics in workgroup memory, and barriers that not all reach.

use super::*;

fn run(body: &str, len: usize) -> Result<()> {
    let gpu = gpu();
    update(&gpu, &in_place(body), &mut gpu.zeros(len)?)
}

#[test]
fn a_read_and_a_write_are_one_finding_in_either_order() {
    // Whichever way a driver goes through workgroups and lanes, each order occurs.
    for (reader, writer) in [(3, 70), (70, 3), (4, 5)] {
        let body =
            format!("if i == {reader}u {{ x[i] = x[90]; }}\nif i == {writer}u {{ x[90] = 1u; }}");
        assert_eq!(
            fault(run(&body, 96)).to_string(),
            format!(
                "case: case.wgsl:11: race: invocation {reader} reads x[90] while invocation {writer} writes it
    if i == {reader}u {{ x[i] = x[90]; }}
  the other writes it at case.wgsl:12:
    if i == {writer}u {{ x[90] = 1u; }}"
            )
        );
    }
}

#[test]
fn the_writers_own_read_hides_no_other() {
    let fault = fault(run("let sum = x[min(i + 1u, last)] + x[i];\nx[i] = sum;", 32));
    let (FaultKind::Race { other }, Some(reader)) = (&fault.kind, fault.invocation) else {
        panic!("{fault}")
    };
    assert_eq!((reader[0] + 1, fault.index), (other[0], Some(other[0].into())));
    assert_eq!(both_lines(&fault), [11, 12]);
}

#[test]
fn a_storage_barrier_orders_a_read_within_its_workgroup_only() -> Result<()> {
    let shift = in_place("let next = x[min(i + 1u, last)];\nstorageBarrier();\nx[i] = next;");
    let gpu = gpu();
    update(&gpu, &shift, &mut gpu.zeros(32)?)?;
    let across = fault(update(&gpu, &shift, &mut gpu.zeros(64)?));
    assert_eq!((across.invocation, across.index), (Some([31, 0, 0]), Some(32)));
    assert_eq!(both_lines(&across), [11, 13]);

    let too_early = fault(run("storageBarrier();\nlet next = x[i ^ 1u];\nx[i] = next;", 32));
    assert_eq!(both_lines(&too_early), [12, 13]);
    Ok(())
}

#[test]
fn a_histogram_needs_a_barrier_after_its_clear_and_before_it_is_read() -> Result<()> {
    const CLEAR: &str = "atomicStore(&bins[t], 0u);";
    const COUNT: &str = "atomicAdd(&bins[31u - t], 1u); atomicMax(&bins[0], 0u);";
    const READ: &str = "x[i] = atomicLoad(&bins[t]);";
    const BARRIER: &str = "workgroupBarrier();";
    run(&[CLEAR, BARRIER, COUNT, BARRIER, READ].join("\n"), 64)?;
    for (lines, racing) in
        [([CLEAR, BARRIER, COUNT, READ], [13, 14]), ([CLEAR, COUNT, BARRIER, READ], [11, 12])]
    {
        let fault = fault(run(&lines.join("\n"), 64));
        assert!(matches!(fault.kind, FaultKind::MissingBarrier { .. }), "{fault}");
        assert_eq!((fault.variable.as_str(), both_lines(&fault)), ("bins", racing));
    }
    // Here the first lanes read before the last one adds.
    let late = fault(run(&["if t == 31u { atomicAdd(&bins[0], 1u); }", READ].join("\n"), 32));
    assert_eq!((late.index, both_lines(&late)), (Some(0), [11, 12]));
    Ok(())
}

#[test]
fn a_peek_before_an_update_is_no_race() -> Result<()> {
    run(
        "if t > atomicLoad(&bins[1]) { atomicMax(&bins[1], t); }
        var seen = atomicLoad(&bins[0]);
        loop {
            let swap = atomicCompareExchangeWeak(&bins[0], seen, seen + 1u);
            if swap.exchanged { break; }
            seen = swap.old_value;
        }
        workgroupBarrier();
        x[i] = atomicLoad(&bins[0]);",
        32,
    )
}

#[test]
fn a_barrier_that_data_keep_some_from() -> Result<()> {
    let kernel = in_place(
        "for (var round = 0u; round < x[i]; round++) {\nworkgroupBarrier();\n}\nx[i] = 0u;",
    );
    let gpu = gpu();
    update(&gpu, &kernel, &mut gpu.upload(&[[1; 32], [3; 32]].concat())?)?;
    for others in [0, 1] {
        let mut rounds = [others; 96];
        rounds[70] = 2;
        assert_eq!(
            fault(update(&gpu, &kernel, &mut gpu.upload(&rounds)?)).to_string(),
            "case: case.wgsl:12: divergent barrier: invocation 70 waits here more often than \
             another of its workgroup\n    workgroupBarrier();"
        );
    }
    Ok(())
}
