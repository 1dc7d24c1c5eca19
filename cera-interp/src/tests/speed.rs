//! Measures operations a second: `cargo test -p cera-interp speed -- --ignored --nocapture`.
//!
//! An operation is one operator, built-in function, or access to a buffer or to workgroup memory, as
//! the source has them, in one invocation. The time is that of the whole launch on one thread.

use std::time::{Duration, Instant};

use super::setup::Subject;
use crate::{Bound, Kernel, Launch, Memory, Options, Trial};

const INVOCATIONS: u32 = 1 << 18;

const START: &str = "
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
var<immediate> n: u32;
var<workgroup> tile: array<f32, 64>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) l: u32) {";

/// A name, the operations of one invocation where `n` is 64, and the code.
const KERNELS: [(&str, u32, &str); 6] = [
    ("elementwise", 4, "out[id.x] = x[id.x] * 2.0 + 1.0;"),
    (
        "arithmetic",
        2 + 64 * 6,
        "var a = x[id.x]; for (var i = 0u; i < n; i++) { a = a * 0.5 + f32(i ^ l); } out[id.x] = a;",
    ),
    (
        "one lane of 64",
        3 + 6,
        "var a = x[id.x]; if l == 0u { for (var i = 0u; i < n; i++) { a = a * 0.5 + f32(i ^ l); } } out[id.x] = a;",
    ),
    (
        "buffer reads",
        1 + 64 * 7,
        "var a = 0.0; for (var i = 0u; i < n; i++) { a += x[id.x ^ i] * x[i]; } out[id.x] = a;",
    ),
    (
        "workgroup reads",
        3 + 64 * 7,
        "tile[l] = x[id.x]; workgroupBarrier(); var a = 0.0;
         for (var i = 0u; i < n; i++) { a += tile[l ^ i] * tile[i]; } out[id.x] = a;",
    ),
    (
        "tree reduction",
        5 + 6 * 3 + 5,
        "tile[l] = x[id.x]; workgroupBarrier();
         for (var s = n / 2u; s > 0u; s >>= 1u) { if l < s { tile[l] += tile[l + s]; } workgroupBarrier(); }
         out[id.x] = tile[0];",
    ),
];

/// This thread's time on a CPU where Linux tells it, and else the clock's.
fn now(start: Instant) -> Duration {
    let stat = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    stat.split(' ')
        .next()
        .and_then(|it| it.parse().ok())
        .map_or(start.elapsed(), Duration::from_nanos)
}

#[test]
#[ignore = "a measurement"]
fn operations_a_second() {
    for (name, operations, body) in KERNELS {
        let subject = Subject::new(&format!("{START}{body}}}"), [INVOCATIONS / 64, 1, 1], &[]);
        let Trial { arguments, lens, plan, .. } =
            &subject.trial(64, vec![INVOCATIONS.into(); 2], [1; 3]);
        let kernel = Kernel::new(subject.module, subject.info, subject.contract);
        let mut buffers = [0, 1].map(|_| 1f32.to_le_bytes().repeat(INVOCATIONS as usize));
        let bindings = &[0, 1].map(|memory| Bound::Buffer { memory, range: 0..buffers[0].len() });
        let mut memories = buffers.each_mut().map(|bytes| Memory { bytes, unwritten: None });
        let options = &Options { threads: 1, ..Options::default() };
        let (start, mut launches) = (Instant::now(), 0);
        let before = now(start);
        while now(start) - before < Duration::from_millis(500) {
            let launch = Launch { arguments, lens, plan, bindings, options };
            assert_eq!(kernel.run(launch, &mut memories).fault, None);
            launches += 1;
        }
        let total = f64::from(launches) * f64::from(operations) * f64::from(INVOCATIONS);
        println!(
            "{name}: {:.0} million a second",
            total / (now(start) - before).as_secs_f64() / 1e6
        );
    }
}
