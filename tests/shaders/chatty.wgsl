// Counts its launches in each cell, and says what it finds there.
//
// binding 0: cells   u32, read-write  [n]
// binding 1: params  Params
// Dispatch: ceil(n / 64) workgroups of 64

enable wgpu_debug_printf;

struct Params {
    n: u32,
    // The first invocation that prints, and how many lines each does.
    first: u32,
    lines: u32,
    // From this invocation on, an assert fails.
    broken: u32,
}

@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
@group(0) @binding(1) var<uniform> params: Params;

fn say(i: u32) {
    for (var line = 0u; line < params.lines; line++) {
        debugPrintf("line %u of %u", line, cells[i]);
    }
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.n { return; }
    if id.x >= params.first { say(id.x); }
    assert(id.x <= params.broken);
    assert(id.x < params.broken);
    assert(id.x != params.broken);
    cells[id.x] += 1u;
}
