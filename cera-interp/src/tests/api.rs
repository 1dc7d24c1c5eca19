//! What a case's lines cannot say.

use cera_contract::{Scalar, print};

use super::setup::Subject;
use crate::{
    Bound, End, Interpreter, Kernel, Kind, Launch, Memory, Options, Outcome, Trial, Unwritten,
};

const BUFFERS: &str = "
@group(0) @binding(0) var<storage> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<storage, read_write> pairs: array<vec2u>;
@group(0) @binding(3) var<storage> floats: array<f32>;
@group(0) @binding(4) var image: texture_storage_2d<rg32uint, write>;
var<immediate> n: u32;
";

fn shader(size: &str, body: &str) -> String {
    let entry = "fn main(@builtin(global_invocation_id) id: vec3u)";
    format!(
        "enable wgpu_debug_printf;{BUFFERS}@compute @workgroup_size({size}) {entry} {{\n{body}\n}}"
    )
}

/// Launches a shader that binds only `y`.
fn launch(
    text: &str,
    groups: [u32; 3],
    options: &Options,
    unwritten: Option<&mut Unwritten>,
) -> Outcome {
    let subject = Subject::new(text, groups, &[]);
    let Trial { arguments, lens, plan, .. } =
        &subject.trial(0, vec![64; subject.contract.bindings.len()], [1; 3]);
    let bindings = &[Bound::Buffer { memory: 0, range: 0..256 }];
    let kernel = Kernel::new(subject.module, subject.info, subject.contract);
    let memory = Memory { bytes: &mut [0; 256], unwritten };
    kernel.run(Launch { arguments, lens, plan, bindings, options }, &mut [memory])
}

fn statement(line: u32, format: Option<&str>, arguments: &[&str]) -> String {
    let (format, types) =
        (format.map(|it| it.parse().unwrap()), vec![Scalar::U32; arguments.len()]);
    let site =
        print::Site { file: "f".into(), line, source: String::new(), format, arguments: types };
    format!("debugPrintf(\"{}\", {});", site.encode(), arguments.join(", "))
}

#[test]
fn the_first_prints_are_kept_by_invocation_with_any_threads() {
    let print = statement(1, Some("%u %u %u"), &["id.x", "id.y", "i"]);
    let assert = statement(7, None, &["u32(id.x + id.y < 5u)"]);
    let text = shader("2, 2", &format!("for (var i = 0u; i < 2u; i++) {{ {print} }} {assert}"));
    for threads in [1, 3] {
        let outcome = launch(
            &text,
            [3, 4, 1],
            &Options { threads, most_prints: 13, ..Options::default() },
            None,
        );
        let lines: Vec<_> = outcome.prints.iter().map(|line| line.text.clone()).collect();
        let expected: Vec<_> =
            (0..13).map(|it| format!("{} {} {}", it / 2 % 6, it / 12, it % 2)).collect();
        assert_eq!((lines, outcome.dropped_prints), (expected, 96 - 13));
        let failed = outcome.failed_assert.unwrap();
        assert_eq!((failed.invocation, failed.line, outcome.fault), ([5, 0, 0], 7, None));
    }
}

#[test]
fn a_trace_has_the_steps_of_one_invocation_in_their_order() {
    let body = "var sum = 1u;
        for (var i = 0u; i < id.x; i++) {
            sum += twice(i);
        }
        y[id.x] = sum;";
    let text = shader("4", body) + "\nfn twice(a: u32) -> u32 {\nlet b = 2u * a;\nreturn b;\n}";
    let options = Options { trace: Some([2, 0, 0]), ..Options::default() };
    let outcome = launch(&text, [1; 3], &options, None);
    let sets = outcome
        .trace
        .iter()
        .flat_map(|step| &step.sets)
        .map(|(name, value)| format!("{name}={value}"));
    let expected = "id=(2, 0, 0) sum=1 i=0 a=0 b=0 sum=1 i=1 a=1 b=2 sum=3 i=2 y[2]=3";
    assert_eq!(sets.collect::<Vec<_>>().join(" "), expected);

    let short = launch(&text, [1; 3], &Options { most_steps: 3, ..options }, None);
    assert_eq!(short.trace, outcome.trace[..3]);
    assert_eq!(short.dropped_steps as usize, outcome.trace.len() - 3);
}

#[test]
fn what_one_launch_writes_the_next_may_read() {
    let (mut unwritten, options) = (Unwritten::all(256), Options::default());
    let mut fault =
        |body| launch(&shader("20", body), [1; 3], &options, Some(&mut unwritten)).fault;
    assert_eq!(fault("y[id.x + 1u] = 1u;"), None);
    assert_eq!(fault("y[id.x + 1u] += 1u;"), None);
    let found = fault("y[id.x + 2u] += 1u;").unwrap();
    assert_eq!((found.kind, found.element.as_deref()), (Kind::UnwrittenRead, Some("y[21]")));
    assert_eq!((unwritten.first(0..256), unwritten.first(4..256)), (Some(0), Some(84)));
}

#[test]
fn a_footprint_counts_the_contracts_elements() {
    let body = "y[id.x] += x[id.x + 1u]; pairs[id.x].y = 1u; textureStore(image, vec2(id.x, 1u), vec4(1u));";
    let subject = Subject::new(&shader("2", body), [1; 3], &[]);
    let trial = subject.trial(0, vec![u32::MAX.into(); 4], [8, 2, 1]);
    let interpreter = Interpreter::new(&subject.module, &subject.info, &subject.contract);
    let groups = [[1, 0, 0], [1_000_000_000, 0, 0], [1, 0, 0]];
    let wanted = |site: crate::Site| site.property == crate::Property::Races;
    let footprint = interpreter.run_workgroups(&trial, &groups, &wanted, &mut 1000).unwrap();
    let touched = |binding| -> Vec<_> {
        footprint
            .touched(binding)
            .map(|(at, touch)| (at, touch.writes, touch.invocation[0]))
            .take(3)
            .collect()
    };
    assert_eq!(touched(0), [(3, false, 2), (4, false, 3), (2_000_000_001, false, 2_000_000_000)]);
    assert_eq!(touched(1), [(2, true, 2), (3, true, 3), (2_000_000_000, true, 2_000_000_000)]);
    assert_eq!(touched(3), [(10, true, 2), (11, true, 3)]);
    assert_eq!([3, 4, 5, 7].map(|at| footprint.is_written(2, at)), [false, false, true, true]);
    assert!(footprint.is_written(3, 10) && !footprint.is_written(0, 3));
}

/// What lone invocations find in `x`, which each tells by the index at which it overruns `y`.
fn seen(assumes: &[&str], value: &str) -> Vec<u64> {
    let subject = Subject::new(&shader("64", &format!("y[{value}] = 1u;")), [1; 3], assumes);
    let interpreter = Interpreter::new(&subject.module, &subject.info, &subject.contract);
    let lens = subject.contract.bindings.iter().map(|it| if it.name == "y" { 0 } else { 64 });
    let trial = subject.trial(1000, lens.collect(), [1; 3]);
    let trials = (0..4 * 64).map(|it| Trial {
        data: u64::from(it / 64),
        id: [it % 64, 0, 0],
        ..trial.clone()
    });
    let indices = trials.filter_map(|trial| match interpreter.run(&trial, &|_| true, &mut 100) {
        Err(End::Fault(fault)) => fault.element?.trim_matches(['y', '[', ']']).parse().ok(),
        _ => None,
    });
    let mut indices: Vec<u64> = indices.collect();
    indices.sort();
    indices
}

#[test]
fn seeded_memory_has_the_extremes_that_the_header_admits() {
    let ends = |assumes| {
        let values = seen(assumes, "x[id.x]");
        values.first().copied().zip(values.last().copied())
    };
    assert_eq!(ends(&["x < n"]), Some((0, 999)));
    assert_eq!(ends(&["x*3 + 2 < n", "x >= 7"]), Some((7, 332)));
    assert_eq!(ends(&["x % 16 == 0", "x > 0", "x < n"]), Some((16, 992)));
    assert_eq!(ends(&["x > n", "x < n"]), None);
}

#[test]
fn seeded_floats_are_large_and_negative_and_fractional() {
    let floats: Vec<_> = seen(&[], "bitcast<u32>(floats[id.x])")
        .iter()
        .map(|&it| f32::from_bits(it as u32))
        .collect();
    assert!(floats.iter().all(|x| x.is_finite()));
    assert!(
        floats.iter().any(|&x| x > 1e10) && floats.iter().any(|&x| x < 0.0 && x.fract() != 0.0)
    );
}

#[test]
fn what_is_beyond_the_interpreter_is_refused() {
    let chain = |depth: u32, calls: &str| {
        let each = (0..depth).map(|it| {
            format!("fn call{}() {{ {} }}", it + 1, calls.replace('F', &format!("call{it}")))
        });
        shader("1", &format!("call{depth}();"))
            + "fn call0() { y[0] += 1u; }"
            + &each.collect::<String>()
    };
    let refusal =
        |text: &str| launch(text, [1; 3], &Options::default(), None).fault.map(|it| it.what);
    assert_eq!(refusal(&chain(390, "F();")), None);
    assert_eq!(refusal(&chain(195, "loop { F(); break; }")), None);
    for (text, what) in [
        (chain(500, "F();"), "code that is nested so deeply"),
        (shader("1025", "y[0] = 1u;"), "a workgroup of more than 1024 invocations"),
        (shader("1", "var a: array<u32, 5000000>; y[0] = a[n];"), "a value of so many scalars"),
    ] {
        assert_eq!(refusal(&text), Some(format!("the interpreter cannot run {what}")));
    }
}
