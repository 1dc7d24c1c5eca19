@group(0) @binding(0) var<storage> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<storage, read_write> out: array<u32>;
@group(0) @binding(3) var<storage, read_write> numbers: array<f32>;
var<immediate> n: u32;
var<workgroup> tile: array<array<u32, 4>, 2>;

// case: the first of many overruns
// groups: 20
// len: 30
@compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) {
    y[id.x] = x[id.x + 1u]; // ! OutOfBounds 29 reads x[30] of 30
}

// case: a negative index
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) l: u32) {
    tile[1][2 - i32(l)] = 1u; // ! OutOfBounds 3 writes tile[1][-1] of 4
}

// case: a local array, through a pointer
fn fetch(it: ptr<function, array<u32, 3>>, at: u32) -> u32 {
    return (*it)[at]; // ! OutOfBounds 3 reads own[3] of 3
}
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) l: u32) {
    var own: array<u32, 3>;
    y[l] = fetch(&own, l);
}

// case: a component of a value
@compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) {
    y[id.x] = id[id.x]; // ! OutOfBounds 3 reads id[3] of 3
}

// case: a pointer that is not used is no fault
// gives y: 0 7
@compute @workgroup_size(1) fn main() {
    let far = &y[n + 1000u];
    if n > 0u { *far = 1u; }
    y[1] = 7u;
}

// case: a return before a barrier
// n: 6
// groups: 2
@compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= n { return; }
    workgroupBarrier(); // ! DivergentBarrier 4 reaches this barrier, and invocation 6 does not
}

// case: a barrier that some reach more often
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) l: u32) {
    for (var i = 0u; i <= l; i++) {
        storageBarrier(); // ! DivergentBarrier 1 reaches this barrier, and invocation 0 does not
    }
}

// case: a short dispatch
// len: 1000
// groups: 4
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    out[id.x] = 1u; // ! Unwritten no invocation writes out[256]; 744 of 1000 elements are left unwritten
}

// case: an output is read
@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) l: u32) {
    if l != 9u { out[l] = 0u; }
    out[l] += 1u; // ! UnwrittenRead 9 reads out[9], which nothing has written; if its old contents matter, its header must say `read-write`
}

// case: an output is counted up
@group(0) @binding(4) var<storage, read_write> out_counts: array<atomic<u32>>;
@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) l: u32) {
    atomicAdd(&out_counts[l], 1u); // ! UnwrittenRead 0 updates out_counts[0], which nothing has written; if its old contents matter, its header must say `read-write`
}

// case: scratch is read
// scratch: x
@compute @workgroup_size(1) fn main() {
    y[0] = x[5]; // ! UnwrittenRead 0 reads x[5], which nothing has written
}

// case: workgroup memory that does not start as zeros
// options: unzeroed
// groups: 3
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < 2u { tile[0][1] = 1u; }
    y[id.x] = tile[0][1]; // ! UnwrittenRead 2 reads tile[0][1], which nothing has written
}

// case: an element that no invocation reads breaks an assumption
// x: 1 0 4 9
// n: 4
// assumes: x < n
// ends: Assumption x[2] is 4, but the header assumes x < n, that is x < 4
@compute @workgroup_size(1) fn main() { y[x[0]] = n; }

// case: the first NaN, where an infinity is meant
// options: finite
// numbers: 4 1 -1 -4
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) l: u32) {
    let most = max(bitcast<f32>(0xff800000u + n) * 2.0, numbers[l]);
    let root = sqrt(most); // ! NotFinite 2 computes NaN from -1.0
    numbers[l] = root + 1.0;
}

// case: the first infinity
// options: finite
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) l: u32) {
    numbers[l] = 1.0 / (numbers[l] - 3.0); // ! NotFinite 3 computes inf from 1.0, 0.0
}

// case: a NaN in the input
// options: finite
// numbers: 1 NaN
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) l: u32) {
    numbers[l] *= 2.0; // ! NotFinite 1 reads NaN from numbers[1]
}

// case: a loop with no step
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) l: u32) {
    for (var i = 0u; i < 3u; i += 2u - l / 2u * 2u) { // ! EndlessLoop 2 never leaves this loop
        y[l] += 1u;
    }
}

// case: a long loop that only memory ends
// gives y: 3000
@compute @workgroup_size(1) fn main() {
    while y[0] < 3000u { y[0] += 1u; }
}

// case: a wait for an invocation of the same workgroup
var<workgroup> flag: atomic<u32>;
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) l: u32) {
    if l == 0u {
        while atomicLoad(&flag) == 0u {} // ! EndlessLoop 0 waits in this loop for another invocation, which need not run meanwhile
    }
    atomicStore(&flag, 1u);
}
