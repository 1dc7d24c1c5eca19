// Rotates each row of 32 by one place, `turns` times, in the buffer itself.
//
//   binding 0: cells   f32, read-write  [rows][32]
//   binding 1: params  (rows, turns)
//
// Dispatch: rows workgroups of 32

struct Params { rows: u32, turns: u32 }

@group(0) @binding(0) var<storage, read_write> cells: array<f32>;
@group(0) @binding(1) var<uniform> p: Params;

@compute @workgroup_size(32)
fn rotate_rows(@builtin(workgroup_id) row: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    if row.x >= p.rows { return; }
    let start = row.x * 32u;
    for (var turn = 0u; turn < p.turns; turn++) {
        var next = cells[start];
        if lane < 31u { next = cells[start + lane + 1u]; }
        storageBarrier();
        cells[start + lane] = next;
        storageBarrier();
    }
}
