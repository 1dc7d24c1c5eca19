// Control comes together again behind an op that no jump leads out of.

@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
var<workgroup> flag: u32;

fn pick(lane: u32) -> u32 {
    if lane < 4u { return 1u; }
    return 2u;
}

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) group: vec3u) {
    if x[group.x] > 0u { workgroupBarrier(); }  // lacks: phase 1; not
    if lane == 0u { workgroupBarrier(); }  // has: phase 2; not reached by all
    let picked = pick(lane);
    workgroupBarrier();  // lacks: phase 3; not
    if picked == 1u { workgroupBarrier(); }  // has: phase 4; not reached by all
    if flag == 1u { workgroupBarrier(); }  // has: phase 5; not reached by all
    if workgroupUniformLoad(&flag) == 1u { workgroupBarrier(); }  // lacks: phase 7; not
    var rounds = 0u;
    loop {
        workgroupBarrier();  // has: phase 8; not reached by all
        rounds++;
        if rounds > lane { break; }
    }
    workgroupBarrier();  // lacks: phase 9; not
    if rounds == 2u { workgroupBarrier(); }  // has: phase 10; not reached by all
    if lane > 9u { return; }
    workgroupBarrier();  // has: phase 11; not reached by all
}
