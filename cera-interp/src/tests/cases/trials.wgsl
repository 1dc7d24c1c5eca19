@group(0) @binding(0) var<storage> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var flat: texture_2d<f32>;
var<immediate> n: u32;
var<workgroup> tile: array<u32, 8>;

// case: the end of the longest buffer
// len: 4294967295
// lone: 4294967294
@compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u) {
    y[id.x] = x[id.x + 1u]; // ! bounds 4294967294 reads x[4294967295] of 4294967295
}

// case: a division, past an overrun that is not wanted
// lone: 0
// wanted: division
@compute @workgroup_size(8) fn main() {
    y[100] = 7u / x[100]; // ! division 0 divides 7 by 0
}

// case: an endless loop that changes what does not steer it
// lone: 3
// n: 255
@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) l: u32) {
    var sum = 0u;
    for (var i = 0u; i <= n; i = (i + 1u) % 256u) { // ! termination 3 never leaves this loop
        sum += i;
        y[l] += sum;
    }
}

// case: a loop that another may end
// lone: 0
// ends: Lost
@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) l: u32) {
    if l == 0u { while y[0] == 0u {} }
    y[0] = 1u;
}

// case: a long loop
// lone: 0
// ends: OutOfFuel
@compute @workgroup_size(8) fn main() {
    for (var i = 1u; i != n; i++) {}
}

// case: a divisor that another writes
// lone: 1
@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) l: u32) {
    if l == 0u { tile[0] = 2u; y[0] = 1u; }
    workgroupBarrier();
    storageBarrier();
    y[l + 1u] = 8u / tile[0] + x[y[0] - 1u] + 8u / subgroupAdd(l);
}

// case: a guard that another sets
// lone: 1
// ends: Lost
@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) l: u32) {
    if l == 0u { tile[0] = 1u; }
    var at = 100u;
    if workgroupUniformLoad(&tile[0]) == 0u { y[100] = 1u; } else { at = l; }
    y[at] = 1u;
}

// case: a fault beyond a branch that it does not depend on
// lone: 7
@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) l: u32) {
    tile[l] = x[l];
    workgroupBarrier();
    if tile[0] > tile[l] { y[l] = 1u; }
    y[l + 57u] = 1u; // ! bounds 7 writes y[64] of 64
}

// case: the first invocation to run sees its own stores
// lone: 2
@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) l: u32) {
    y[l] += 70u;
    y[l] = x[y[l]]; // ! bounds 2 reads x[70] of 64
}

// case: an index that the header bounds
// only: 0 1 2 3
// data: 2
// assumes: x < len(y)
// wanted: bounds
@compute @workgroup_size(16) fn main(@builtin(global_invocation_id) id: vec3u) {
    y[x[id.x]] = 1u;
}

// case: a texel
// lone: 5
// extent: 5 9
@compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u) {
    y[id.x] = u32(textureLoad(flat, id.xy, 0).x); // ! bounds 5 reads flat[5, 0] of 5 by 9
}

// case: a race with a workgroup beyond the dispatch
// only: 5 1
@compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) {
    y[id.x % 8u] = 1u; // ! races 2 writes y[2], which invocation 10 also writes in another workgroup
}

// case: a barrier, past a race that is not wanted
// only: 0
// wanted: barriers
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) l: u32) {
    tile[0] = l;
    if l == 1u { workgroupBarrier(); } // ! barriers 1 reaches this barrier, and invocation 0 does not
}

// case: an unfenced read of an atomic is no race
// only: 0
var<workgroup> total: atomic<u32>;
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) l: u32) {
    atomicAdd(&total, 1u);
    y[l] = atomicLoad(&total);
}
