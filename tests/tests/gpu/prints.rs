//! What a shader prints, and its asserts.

use std::sync::mpsc::{Receiver, channel};

use cera_runtime::{Bound, Buffer, Call, Error, Gpu, GpuOptions, Kernel, Printed, Result, kernel};

#[kernel("chatty.wgsl")]
struct Chatty;

const NEVER: u32 = u32::MAX;

/// A `Gpu` that prints, and what it has printed.
fn listening(options: GpuOptions) -> (Gpu, Receiver<Printed>) {
    let (sender, printed) = channel();
    let options = options.without_cache().print_to(move |it| sender.send(it.clone()).unwrap());
    (crate::sharing(options).unwrap(), printed)
}

fn text(printed: &Receiver<Printed>) -> String {
    printed.try_iter().map(|it| it.to_string()).collect()
}

fn chatty(cells: &mut Buffer<u32>, first: u32, lines: u32, broken: u32) -> Chatty<'_> {
    let params = ChattyParams { n: cells.len() as u32, first, lines, broken };
    Chatty { cells, params }
}

/// Launches a kernel whose one binding is `cells`, and that has no params.
fn launch(gpu: &Gpu, wgsl: &str) -> Result<()> {
    let start = "enable wgpu_debug_printf, f16, wgpu_f64, wgpu_int16;
        @group(0) @binding(0) var<storage, read_write> cells: array<u32>;\n";
    let kernel = Kernel::new(crate::program(&wgsl.replacen('\n', &format!("\n{start}"), 1)));
    let mut cells = gpu.upload(&[7u32, 8])?;
    gpu.launch(Call::new(&kernel, &[], &[Bound::output(&mut cells)]))
}

#[test]
fn lines_come_by_invocation_and_then_in_program_order() {
    for sanitize in [false, true] {
        let (gpu, printed) = listening(GpuOptions::new().sanitize(sanitize));
        let mut cells = gpu.upload(&(0..65).collect::<Vec<u32>>()).unwrap();
        gpu.launch(chatty(&mut cells, 63, 2, NEVER)).unwrap();
        assert_eq!(
            text(&printed),
            "chatty: invocation 63: line 0 of 63\nchatty: invocation 63: line 1 of 63\n\
             chatty: invocation 64: line 0 of 64\nchatty: invocation 64: line 1 of 64\n"
        );
        gpu.launch(chatty(&mut cells, 0, 0, NEVER)).unwrap();
        assert_eq!(printed.try_iter().count(), 0);

        let step = gpu.record(|| gpu.launch(chatty(&mut cells, 64, 1, NEVER))).unwrap();
        gpu.replay(&step).unwrap();
        let line = printed.try_recv().unwrap().lines.remove(0);
        assert_eq!((&*line.text, &*line.file, line.line), ("line 0 of 66", "chatty.wgsl", 23));
    }
}

#[test]
fn the_first_lines_are_kept_the_others_counted_and_the_launch_takes_effect_once() {
    for (sanitize, n, first, lines) in [(false, 200_000, 777, 1), (true, 3000, 5, 40)] {
        let (gpu, printed) = listening(GpuOptions::new().sanitize(sanitize).print_limit(50));
        let mut cells = gpu.zeros(n as usize).unwrap();
        let failed = gpu.launch(chatty(&mut cells, first, lines, n - 1)).unwrap_err();
        assert!(matches!(failed, Error::Assert(it) if it.invocation == [n - 1, 0, 0]));

        let printed = printed.try_recv().unwrap();
        let kept = printed.lines.iter().map(|line| (line.invocation[0], line.text.clone()));
        let wanted = (0..50).map(|at| (first + at / lines, format!("line {} of 0", at % lines)));
        assert_eq!(kept.collect::<Vec<_>>(), wanted.collect::<Vec<_>>());
        assert_eq!(printed.dropped, u64::from((n - first) * lines - 50));
        assert_eq!(gpu.download(&cells).unwrap(), vec![1; n as usize]);
    }
}

#[test]
fn the_first_failure_of_the_first_invocation_is_the_error() {
    let (gpu, _printed) = listening(GpuOptions::new().print_limit(0));
    let mut cells = gpu.zeros(5000).unwrap();
    let error = gpu.launch(chatty(&mut cells, 0, 1, 70)).unwrap_err();
    assert!(!error.is_refusal());
    assert_eq!(
        error.to_string(),
        "chatty: chatty.wgsl:32: assert failed in invocation 70\n    assert(id.x < params.broken);"
    );
}

#[test]
fn they_are_off_unless_asked_for() {
    let fails = |options: GpuOptions| {
        let gpu = crate::sharing(options.without_cache()).unwrap();
        let mut cells = gpu.zeros(2).unwrap();
        let outcome = gpu.launch(chatty(&mut cells, 1, 1, 0));
        assert_eq!(gpu.download(&cells).unwrap(), [1, 1]);
        outcome.is_err()
    };
    if crate::is_child() {
        return assert!(fails(GpuOptions::new().sanitize(false)));
    }
    assert!(!fails(GpuOptions::new().sanitize(false)));
    assert!(!fails(GpuOptions::new().sanitize(true).print(false)));
    assert!(fails(GpuOptions::new().sanitize(true)));
    let stderr = crate::child(&[("CERA_PRINT", "1"), ("RUST_TEST_NOCAPTURE", "1")]);
    assert!(stderr.contains("chatty: invocation 1: line 0 of 0\n"), "{stderr}");
}

#[test]
fn values_of_every_type() {
    let (gpu, printed) = listening(GpuOptions::new().sanitize(false));
    let wgsl = r#"// Dispatch: 1 workgroups
        @compute @workgroup_size(1) fn main() {
            let n = cells[0];
            debugPrintf("%d %u %v2d %d%% \"{\" // %5.1v3f", -i32(n), n > 1, vec2(1, -2), i16(n) - 9, vec3(f32(n)));
            debugPrintf("%g %lx %ld %.12e\n", f16(n) / 2, u64(n) << 40, -i64(n) << 33, f64(n) / 3);
            debugPrintf("one\ntwo");
        }"#;
    launch(&gpu, wgsl).unwrap();
    let lines: Vec<_> = printed.try_recv().unwrap().lines.into_iter().map(|it| it.text).collect();
    let first = r#"-7 1 1, -2 -2% "{" //   7.0,   7.0,   7.0"#;
    assert_eq!(lines, [first, "3.5 70000000000 -60129542144 2.333333333333e+00", "one\ntwo"]);
}

#[test]
fn a_folded_or_indirect_launch_names_the_invocations_that_were_asked_for() {
    let (gpu, printed) = listening(GpuOptions::new().sanitize(false));
    let last = gpu.device().limits().max_compute_workgroups_per_dimension;
    let wgsl = format!(
        "// Dispatch: ({}, 1, 2) workgroups
        @compute @workgroup_size(1, 2) fn main(@builtin(workgroup_id) group: vec3u) {{
            if group.x == {last} {{ debugPrintf(\"%u\", cells[group.z]); }}
        }}",
        last + 1
    );
    launch(&gpu, &wgsl).unwrap();
    let lines = printed.try_recv().unwrap().lines;
    let found: Vec<_> = lines.iter().map(|line| (line.invocation, &*line.text)).collect();
    let wanted = [([0, 0], "7"), ([1, 0], "7"), ([0, 1], "8"), ([1, 1], "8")];
    assert_eq!(found, wanted.map(|([y, z], text)| ([last, y, z], text)));

    let (mut cells, workgroups) = (gpu.zeros(100).unwrap(), gpu.upload(&[2u32, 1, 1]).unwrap());
    gpu.launch_indirect(chatty(&mut cells, 99, 1, NEVER), &workgroups).unwrap();
    assert_eq!(text(&printed), "chatty: invocation 99: line 0 of 0\n");
}

#[test]
fn an_encoded_launch_is_reported_by_the_call_after_its_submission() {
    for sanitize in [false, true] {
        let (gpu, printed) = listening(GpuOptions::new().sanitize(sanitize));
        let (mut cells, mut own) = (gpu.upload(&[4, 5]).unwrap(), crate::OwnPass::new(&gpu));
        gpu.encode(&mut own.pass, chatty(&mut cells, 1, 1, NEVER)).unwrap();
        gpu.encode(&mut own.pass, chatty(&mut cells, 1, 1, 1)).unwrap();
        gpu.flush().unwrap();
        own.submit(&gpu);
        assert!(matches!(gpu.wait(), Err(Error::Assert(it)) if it.invocation == [1, 0, 0]));
        assert_eq!(
            text(&printed),
            "chatty: invocation 1: line 0 of 5\nchatty: invocation 1: line 0 of 6\n"
        );
        assert_eq!(gpu.download(&cells).unwrap(), [6, 7]);
    }
}
