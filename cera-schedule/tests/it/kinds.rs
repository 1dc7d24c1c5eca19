//! What each move does to a kernel of its kind, and what has no schedule.

use cera_schedule::Limits;
use naga::{AddressSpace, Expression, Module, Statement};

use crate::case::Buffer;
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
    // Only `a` has a known length, and so holds vectors.
    assert_eq!([loads(&module, "a"), loads(&module, "b"), branches(&module)], [3, 4 * 4, 0]);
}

#[test]
fn operands_are_staged_and_the_last_tile_stores_only_its_own() {
    let module = scheduled(&flat(PAIRS, [13, 33, 19, 0], 13 * 33), "a1t8x2-a0t4x2-u8-staged");
    let shared = module.global_variables.iter().filter(|it| it.1.space == AddressSpace::WorkGroup);
    assert_eq!(
        [shared.count(), loads(&module, "staged_0"), branches(&module)],
        [2, 2 * 2 + 2, 4 + 1]
    );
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

fn stores(module: &Module) -> usize {
    let function = &module.entry_points[0].function;
    let is_to_buffer = |it: &&Statement| matches!(it, &&Statement::Store { pointer, .. } if matches!(function.expressions[pointer], Expression::Access { .. }));
    function.body.iter().filter(is_to_buffer).count()
}

fn barriers(module: &Module) -> usize {
    format!("{:?}", module.entry_points[0].function.body).matches("ControlBarrier").count()
}

fn transposition(rows: u32, columns: u32) -> Case {
    let buffers = vec![Buffer::input("a", rows * columns), Buffer::output("y", rows * columns)];
    let body = "if id.x < p.x * p.y { y[id.x % p.y * p.x + id.x / p.y] = a[id.x]; }";
    Case::on(
        buffers,
        "",
        body,
        [rows, columns, 0, 0],
        [64, 1, 1],
        [(rows * columns).div_ceil(64), 1, 1],
    )
}

#[test]
fn neighbours_are_loaded_and_stored_as_vectors_where_rows_are_whole_vectors() {
    let module = scheduled(&transposition(16, 32), "a1t4x4v4-a0t2x4-u1");
    assert_eq!([loads(&module, "a"), stores(&module)], [4, 4]);
    let module = scheduled(&transposition(16, 30), "a1t3x2v2-a0t2x4-u1");
    assert_eq!([loads(&module, "a"), stores(&module)], [8, 2]);
}

#[test]
fn a_kernel_with_no_loop_stages_what_it_loads_across_its_stores() {
    let module = scheduled(&transposition(19, 23), "a0t8x1-a1t2x4-u1-staged");
    assert_eq!([loads(&module, "staged_0"), barriers(&module)], [1, 1]);
}

#[test]
fn a_vector_that_is_stored_in_part_is_stored_by_its_lanes() {
    let body = "if id.x % 5u != 1u { y[id.x] = a[id.x]; }";
    let buffers = vec![Buffer::input("a", 64), Buffer::output("y", 64)];
    let module = scheduled(&Case::on(buffers, "", body, [0; 4], [64, 1, 1], [1; 3]), "a0t8x4v4-u1");
    assert_eq!([loads(&module, "a"), branches(&module)], [1, 4]);
}

#[test]
fn loads_of_neighbours_share_one_copy_and_a_chunk_may_hold_a_loop() {
    let body = "
        var sum = 0.0;
        for (var k = 0u; k < p.x; k++) { sum += a[(id.x * p.x + k) * 2u] * a[(id.x * p.x + k) * 2u + 1u]; }
        y[id.x] = sum;";
    let module = scheduled(&flat(body, [35, 0, 0, 0], 64), "a0t16x1-u4-staged4");
    let shared = module.global_variables.iter().filter(|it| it.1.space == AddressSpace::WorkGroup);
    assert_eq!([shared.count(), loads(&module, "staged_0")], [1, 2 + 2]);
}

#[test]
fn a_fence_stands_between_the_loads_and_their_uses() {
    let case = flat(PAIRS, [12, 32, 16, 0], 12 * 32);
    let fences = ["a1t32x1-u8", "a1t32x1-u8-fenced"].map(|it| barriers(&scheduled(&case, it)));
    assert_eq!(fences, [0, 1]);
}

#[test]
fn interior_tiles_have_no_guards_and_clamped_loops_are_bounded() {
    for taps in [
        "for (var k = x - 2; k <= x + 2; k++) { if k >= 0 && k < n { sum = sum * 0.5 + a[k]; } }",
        "for (var k = max(x - 2, 0); k <= min(x + 2, n - 1); k++) { sum = sum * 0.5 + a[k]; }",
    ] {
        let body = format!(
            "let x = i32(id.x); let n = i32(p.x); var sum = 0.0; if x < n {{ {taps} y[x] = sum; }}"
        );
        let module = scheduled(&flat(&body, [301, 0, 0, 0], 301), "a0t8x4v4-u5-interior");
        let function = &module.entry_points[0].function;
        let Some(Statement::If { accept, .. }) =
            function.body.iter().rfind(|it| matches!(it, Statement::If { .. }))
        else {
            panic!("no code is picked by the tile");
        };
        let emitted = accept.iter().filter_map(|it| {
            if let Statement::Emit(range) = it { Some(range.clone()) } else { None }
        });
        let interior: Vec<_> = emitted.flatten().map(|it| &function.expressions[it]).collect();
        assert!(!interior.iter().any(|it| matches!(it, Expression::Select { .. })), "{taps}");
        // Three vectors hold the eight taps of four outputs.
        let is_buffer = |it: &&&Expression| matches!(it, Expression::Access { .. });
        assert_eq!(interior.iter().filter(is_buffer).count(), 3 + 4, "{taps}");
    }
}

#[test]
fn axes_that_the_code_only_uses_together_are_one() {
    let body = "
        let x = id.x % p.x; let row = id.x / p.x % p.y; let plane = id.x / p.x / p.y;
        if plane < p.z { y[id.x] = a[row * p.x + x] * b[plane]; }";
    let case = flat(body, [7, 9, 5, 0], 7 * 9 * 5);
    assert_eq!(case.scheduler(Limits::default()).unwrap().extents(), [5, 63]);
    scheduled(&case, "a1t16x2-a0t1x5-u1");
}

#[test]
fn the_iterations_of_a_grid_stride_loop_become_invocations_if_nothing_else_links_them() {
    let stride = |before: &str, inside: &str| {
        let body = format!("{before} for (var i = id.x; i < p.x * p.y; i += 64u) {{ {inside} }}");
        flat(&body, [13, 21, 0, 0], 64)
    };
    let extents = |case: &Case| case.scheduler(Limits::default()).unwrap().extents();
    let case = stride("", "y[i] = a[i / p.y] - b[i % p.y];");
    assert_eq!(extents(&case), [13, 21]);
    scheduled(&case, "a1t8x2-a0t2x2-u1");
    for (before, inside) in [
        ("", "y[i] = a[id.x];"),
        ("var sum = 0.0;", "sum += a[i]; y[i] = sum;"),
        ("", "if a[i] < 0.0 { break; } y[i] = 1.0;"),
        ("y[1000u + id.x] = 1.0;", "y[i] = a[i];"),
        ("if a[lane] < 0.0 { return; }", "y[i] = a[i];"),
    ] {
        let case = stride(before, inside);
        assert_eq!(extents(&case), [64], "{before} {inside}");
        scheduled(&case, "a0t16x2-u2");
    }
}

#[test]
fn a_loop_that_is_written_out_shows_the_driver_no_new_constant_or_product() {
    let body = "
        var sum = 0.0; let mean = a[id.x] / f32(p.x);
        for (var k = 0u; k < p.x; k++) { sum += (b[k] - mean) * exp(f32(k)); }
        y[id.x] = sum;";
    let module = scheduled(&flat(body, [3, 0, 0, 0], 64), "a0t64x1-u4");
    let expressions = &module.entry_points[0].function.expressions;
    let is_foldable = |it| {
        use naga::BinaryOperator::Divide;
        matches!(
            expressions[it],
            Expression::Literal(naga::Literal::F32(_)) | Expression::Binary { op: Divide, .. }
        )
    };
    let disguised = expressions.iter().filter(|it| match *it.1 {
        Expression::Binary { left, right, .. } if is_foldable(left) || is_foldable(right) => {
            assert!(matches!(expressions[right], Expression::As { .. }), "{:?}", it.1);
            true
        }
        Expression::As { expr, .. } => {
            // Lowering puts a constant that is converted into a variable.
            let is_constant = matches!(expressions[expr], Expression::Load { pointer } if matches!(expressions[pointer], Expression::LocalVariable(_)));
            assert!(!is_constant, "{:?}", it.1);
            false
        }
        _ => false,
    });
    assert_eq!(disguised.count(), 2);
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
fn a_name_is_held_to_the_size_of_a_candidate() {
    let case = flat(PAIRS, [64, 64, 527, 0], 64 * 64);
    let scheduler = case.scheduler(Limits::default()).unwrap();
    assert!(scheduler.named("a1t8x2-a0t4x2-u64").is_some());
    // The first loads 512 words in a row, and the second has over 9,000 ops.
    for name in ["a1t8x1-a0t4x1-u256", "a1t8x8-a0t4x16-u16"] {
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
