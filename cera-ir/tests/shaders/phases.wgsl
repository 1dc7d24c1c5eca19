// A phase is the last barrier for that memory. A loop leads back from its last to its first access.

@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
var<workgroup> tile: array<u32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) lane: u32) {
    tile[0] = 1u;
    // has: write tile[0]
    // next: write tile[1]
    // has: phase 1 or 3
    // has: write tile[2]
    // has: phase 2
    // has: write y[0]
    // next: phase 4
    // next: write tile[3]
    // next: phase 1 or 3
    workgroupBarrier();
    for (var i = 0u; i < 4u; i++) {
        tile[1] = 1u;
        workgroupBarrier();
        tile[2] = 1u;
        workgroupBarrier();
    }
    storageBarrier();
    y[0] = 1u;
    tile[3] = 1u;
}
