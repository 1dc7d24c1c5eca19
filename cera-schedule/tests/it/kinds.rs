//! What each move does to a kernel of its kind, and what has no schedule.

use cera_schedule::Limits;
use naga::{AddressSpace, Expression, Module, Statement};

use crate::harness::Case;

fn flat(body: &str, params: [u32; 4], invocations: u32) -> Case {
    Case::new("", body, params, [64, 1, 1], [invocations.div_ceil(64), 1, 1])
}

/// Checks every candidate, and gives the kernel under the schedule `name`.
fn scheduled(case: &Case, name: &str) -> Module {
    let scheduler = case.scheduler(Limits::default()).unwrap();
    let mut schedules = scheduler.candidates();
    assert!((1..=12).contains(&schedules.len()));
    schedules.truncate(4);
    schedules.push(scheduler.named(name).expect(name));
    case.compare(&scheduler, &schedules);
    scheduler.apply(&schedules[schedules.len() - 1]).unwrap().module
}

/// The loads in the code from the buffer or the workgroup memory `name`.
fn loads(module: &Module, name: &str) -> usize {
    let expressions = &module.entry_points[0].function.expressions;
    let is_of = |pointer| match expressions[pointer] {
        Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
            matches!(expressions[base], Expression::GlobalVariable(it) if module.global_variables[it].name.as_deref() == Some(name))
        }
        _ => false,
    };
    expressions
        .iter()
        .filter(|it| matches!(*it.1, Expression::Load { pointer } if is_of(pointer)))
        .count()
}

fn branches(module: &Module) -> usize {
    let body = module.entry_points[0].function.body.iter();
    body.filter(|it| matches!(it, Statement::If { .. })).count()
}

const PAIRS: &str = "
    if id.x >= p.x * p.y { return; }
    let row = id.x / p.y; let column = id.x - row * p.y;
    var most = 0.0;
    for (var k = 0u; k < p.z; k++) { most = max(most, a[row * p.z + k] - b[column * p.z + k]); }
    y[id.x] = most;";

#[test]
fn a_flat_index_gives_its_axes_and_lanes_share_their_loads() {
    let case = flat(PAIRS, [12, 32, 16, 0], 12 * 32 + 100);
    assert_eq!(case.scheduler(Limits::default()).unwrap().extents(), [12, 32]);
    let module = scheduled(&case, "a1t8x4-a0t4x3-u4");
    assert_eq!([loads(&module, "a"), loads(&module, "b"), branches(&module)], [3 * 4, 4 * 4, 0]);
}

#[test]
fn operands_are_staged_and_the_last_tile_stores_only_its_own() {
    let module = scheduled(&flat(PAIRS, [13, 33, 19, 0], 13 * 33), "a1t8x2-a0t4x2-u8-staged");
    let shared = module.global_variables.iter().filter(|it| it.1.space == AddressSpace::WorkGroup);
    assert_eq!([shared.count(), loads(&module, "staged_0"), branches(&module)], [2, 2 * 8, 4]);
}

#[test]
fn an_element_that_is_summed_into_stays_in_a_register() {
    let body =
        "if id.x < p.x { for (var k = 0u; k < p.y; k++) { y[id.x] += a[id.x * p.y + k] * b[k]; } }";
    let module = scheduled(&flat(body, [37, 40, 0, 0], 37), "a0t32x1-u8-staged");
    assert_eq!(loads(&module, "y"), 1);
}

#[test]
fn a_loop_is_counted_however_it_is_spelt() {
    let body = "
        var sum = 0.0; var k = 0u; var at = id.x;
        loop {
            if k == p.x { break; }
            if b[k] < 0.0 { k++; at += 30u; continue; }
            sum += a[at]; k++; at += 30u;
        }
        y[id.x] = sum;";
    let module = scheduled(&flat(body, [100, 0, 0, 0], 64), "a0t32x2-u4-staged");
    assert_eq!(loads(&module, "staged_1"), 2 * 4);
}

#[test]
fn rows_of_a_stencil_share_their_loads() {
    let body = "
        if any(id.xy >= p.xy) { return; }
        var sum = 0.0;
        for (var d = -1; d <= 1; d++) { sum += a[u32(clamp(i32(id.y) + d, 0, i32(p.y) - 1)) * p.x + id.x]; }
        y[id.y * p.x + id.x] = sum;";
    let module =
        scheduled(&Case::new("", body, [21, 19, 0, 0], [8, 8, 1], [3, 3, 1]), "a0t16x1-a1t2x4-u4");
    assert_eq!(loads(&module, "a"), 4 + 2);
}

#[test]
fn invocations_that_work_together_are_merged_and_keep_their_row() {
    let body = "
        var sum = 0.0;
        for (var i = lane; i < p.x; i += 32u) { sum += a[group.x * p.x + i]; }
        parts[lane] = sum; workgroupBarrier();
        for (var s = 16u; s > 0u; s /= 2u) { if lane < s { parts[lane] += parts[lane + s]; } workgroupBarrier(); }
        for (var i = lane; i < p.x; i += 32u) { y[group.x * p.x + i] = a[group.x * p.x + i] / parts[0]; }";
    let case = Case::new(
        "var<workgroup> parts: array<f32, 32>;",
        body,
        [100, 0, 0, 0],
        [32, 1, 1],
        [5, 1, 1],
    );
    let module = scheduled(&case, "a1t8x4-u8");
    assert_eq!((module.entry_points[0].workgroup_size, loads(&module, "a")), ([8, 1, 1], 13));
}

#[test]
fn a_grid_keeps_within_the_limit() {
    let case = flat("if id.x < p.x { y[id.x] += a[id.x]; }", [1000, 0, 0, 0], 1000);
    let scheduler = case.scheduler(Limits { workgroups: 7, ..Limits::default() }).unwrap();
    let schedule = scheduler.named("a0t32x1-u4").unwrap();
    assert_eq!(scheduler.apply(&schedule).unwrap().grid, [7, 5, 1]);
    case.compare(&scheduler, &[schedule]);
    for name in
        ["a0t4x1-u4", "a0t512x1-u4", "a1t32x1-u4", "a0t32x1-a0t2x1-u4", "a0t32x1-u4-staged", "fast"]
    {
        assert_eq!(scheduler.named(name), None, "{name}");
    }
}

#[test]
fn what_may_race_or_is_not_understood_has_none() {
    let shared = "var<workgroup> parts: array<f32, 65>; var<workgroup> count: atomic<u32>;";
    for (body, reason) in [
        ("y[id.x / 2u] = 1.0;", "two invocations may use one element of `y`"),
        ("y[0] += a[id.x];", "two invocations may use one element of `y`"),
        ("y[id.x] = y[id.x + 1u];", "two invocations may use one element of `y`"),
        (
            "for (var k = 0u; k < 3u; k++) { y[2u * id.x + k] = 1.0; }",
            "two invocations may use one element of `y`",
        ),
        (
            "parts[lane] = 1.0; y[id.x] = parts[lane + 1u];",
            "two invocations may use one element of `parts`",
        ),
        ("y[u32(a[id.x])] = 1.0;", "an index into `y` is not linear in the invocation's id"),
        ("y[id.x] = f32(atomicAdd(&count, 1u));", "it uses atomics"),
        (
            "var k = 0u; while a[k] > 0.0 { k++; } y[id.x] = f32(k);",
            "a loop has no count that the shape fixes",
        ),
        (
            "if group.x > 0u { workgroupBarrier(); } y[id.x] = 1.0;",
            "a barrier is under a condition",
        ),
    ] {
        let case = Case::new(shared, body, [0; 4], [64, 1, 1], [2, 1, 1]);
        let refusal = case.scheduler(Limits::default()).err().map(|it| it.to_string());
        assert_eq!(refusal.as_deref(), Some(reason), "{body}");
    }
}
