@group(0) @binding(0) var<storage> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<storage, read_write> counts: array<atomic<u32>>;
var<workgroup> tile: array<u32, 64>;
var<workgroup> total: atomic<u32>;

// case: a read after a write
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) l: u32) {
    tile[l] = l; // !! other
    y[l] = tile[3u - l]; // ! WorkgroupRace 0 reads tile[3], which invocation 3 writes, with no workgroupBarrier between
}

// case: a write after a read, by one of the readers
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) l: u32) {
    y[l] = tile[0]; // !! other
    if l == 0u { tile[0] = 1u; } // ! WorkgroupRace 0 writes tile[0], which invocation 3 reads, with no workgroupBarrier between
}

// case: two stores of one value
@compute @workgroup_size(2) fn main() {
    y[0] = 1u; // ! Race 1 writes y[0], which invocation 0 also writes, with no storageBarrier between
}

// case: a workgroup barrier does not order a buffer
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) l: u32) {
    y[l] = 1u;
    workgroupBarrier();
    tile[l] = y[1u - l]; // ! Race 0 reads y[1], which invocation 1 writes, with no storageBarrier between
}

// case: a storage barrier does not order workgroup memory
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) l: u32) {
    tile[l] = 1u;
    storageBarrier();
    y[l] = tile[1u - l]; // ! WorkgroupRace 0 reads tile[1], which invocation 1 writes, with no workgroupBarrier between
}

// case: a storage barrier orders a buffer
// groups: 4
// gives y: 1 0 3 2 5 4 7 6
@compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) {
    let other = y[id.x ^ 1u];
    storageBarrier();
    y[id.x] = other;
}

// case: nothing orders two workgroups
// groups: 12
@compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) {
    let seen = y[select(id.x, 21u, id.x == 9u || id.x == 15u)]; // !! other
    storageBarrier();
    y[id.x] = seen; // ! Race 21 writes y[21], which invocation 9 reads in another workgroup
}

// case: a race comes before a later share's own fault
// groups: 12
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
    y[id.x % 10u + id.x / 11u * 100u] = 1u; // ! Race 10 writes y[0], which invocation 0 also writes in another workgroup
}

// case: one buffer bound twice
// same: y x
// y: 0 0 0 0
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) l: u32) {
    y[l] = x[l]; // ! Race 0 writes y[0], which invocation 1 reads, with no storageBarrier between
}

// case: one buffer updated in place through two bindings
// same: y x
// y: 0 0 0 0
// gives x: 0 2 4 6 8 5
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) l: u32) {
    y[l] = 2u * x[l + 1u];
}

// case: components of one vector
var<workgroup> vectors: array<vec3u, 2>;
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) l: u32) {
    vectors[1][l] = 1u; // ! WorkgroupRace 1 writes vectors[1][1], which invocation 0 also writes, with no workgroupBarrier between
}

// case: the scalar behind a vector of three is another place
struct Packed { three: vec3u, one: u32 }
var<workgroup> both: Packed;
// gives y: 2 2
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) l: u32) {
    if l == 0u { both.three.z = 1u; } else { both.one = 1u; }
    workgroupBarrier();
    y[l] = both.three.z + both.one;
}

// case: a total that is read with no barrier
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) l: u32) {
    atomicAdd(&total, 1u); // !! other
    y[l] = atomicLoad(&total); // ! UnfencedAtomic 0 reads total, which invocation 1 updates, with no workgroupBarrier between
}

// case: a total that is read after a barrier
// gives y: 64 64
@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) l: u32) {
    atomicAdd(&total, 1u);
    workgroupBarrier();
    y[l] = atomicLoad(&total);
}

// case: in a buffer it is a warning
// groups: 8
// gives y: 1 2 3 4 5 6 7 8
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
    atomicAdd(&counts[0], 1u); // ! warning: UnfencedAtomic 1 updates counts[0], which invocation 0 reads in another workgroup
    y[id.x] = atomicLoad(&counts[0]);
}

// case: so it is in a loop that compares and swaps
// gives y: 16
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) l: u32) {
    loop {
        let old = atomicLoad(&total);
        if atomicCompareExchangeWeak(&total, old, max(old, 1u) * 2u).exchanged { break; } // ! warning: UnfencedAtomic 0 updates total, which invocation 3 reads, with no workgroupBarrier between
    }
    workgroupBarrier();
    y[l] = atomicLoad(&total);
}

// case: a subgroup barrier orders its own lanes
// gives y: 31 30
@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) l: u32) {
    tile[l] = l;
    subgroupBarrier();
    y[l] = tile[l ^ 31u];
}

// case: and no others, however many of its own have read
@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) l: u32) {
    if l >= 32u && l != 40u { return; }
    y[l] = tile[0];
    subgroupBarrier();
    if l == 5u { tile[0] = 1u; } // ! WorkgroupRace 5 writes tile[0], which invocation 40 reads, with no workgroupBarrier between
}

// case: also where subgroups are small
// subgroup: 4
@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) l: u32) {
    if l < 5u { y[l] = tile[0]; }
    if l < 4u { y[l] += tile[0]; }
    subgroupBarrier();
    if l == 0u { tile[0] = 1u; } // ! WorkgroupRace 0 writes tile[0], which invocation 4 reads, with no workgroupBarrier between
}

// case: nor lanes that pass it by
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) l: u32) {
    tile[l] = l;
    if l < 3u { subgroupBarrier(); }
    y[l] = tile[l ^ 1u]; // ! WorkgroupRace 2 reads tile[3], which invocation 3 writes, with no workgroupBarrier between
}
