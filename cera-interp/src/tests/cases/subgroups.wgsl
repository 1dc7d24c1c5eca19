enable f16;
enable wgpu_cooperative_matrix;
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

// case: a whole subgroup
// trace: 37
@compute @workgroup_size(72)
fn main(
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_id) group: u32,
    @builtin(subgroup_size) size: u32,
    @builtin(num_subgroups) count: u32,
) {
    let ids = vec4(lane, group, size, count); // = (5, 1, 32, 3)
    let sums = subgroupAdd(vec2(lane, group)); // = (496, 32)
    let scans = vec2(subgroupInclusiveAdd(lane), subgroupExclusiveAdd(lane)); // = (15, 10)
    let products = vec2(subgroupInclusiveMul(2.0 * f32(group)), subgroupExclusiveMul(2.0 * f32(group))); // = (64.0, 32.0)
    let ends = vec2(subgroupMin(i32(lane) - 3), subgroupMax(i32(lane) - 3)); // = (-3, 28)
    let bits = vec3(subgroupAnd(lane | 2u), subgroupOr(lane), subgroupXor(lane + 1u)); // = (2, 31, 32)
    let votes = vec2(subgroupAll(lane < 31u), subgroupAny(lane == 31u)); // = (false, true)
    let moved = vec4(subgroupShuffle(lane, 9u), subgroupShuffleUp(lane, 2u), subgroupShuffleDown(lane, 2u), subgroupShuffleXor(lane, 12u)); // = (9, 3, 7, 9)
    let quad = vec4(quadSwapX(lane), quadSwapY(lane), quadSwapDiagonal(lane), quadBroadcast(lane, 3u)); // = (4, 7, 6, 7)
    let told = subgroupBroadcast(lane, 30u); // = 30
}

// case: only the active lanes count
// trace: 35
@compute @workgroup_size(40) fn main(@builtin(subgroup_invocation_id) lane: u32) {
    if lane == 1u { return; }
    if lane % 2u == 1u {
        let odd = subgroupBallot(); // = (168, 0, 0, 0)
        let first = vec3(subgroupBroadcastFirst(lane), subgroupAdd(lane), subgroupExclusiveMul(lane)); // = (3, 15, 1)
    }
    let again = subgroupBallot(lane != 7u).x; // = 125
    for (var i = 0u; i < lane; i++) {
        let left = subgroupAdd(1u); // = 5
    }
}

// case: a product of cooperative matrices
// len: 128
// gives y: 140 365 590 815 1040 1265 1490 1715 372 1109
@compute @workgroup_size(32) fn main() {
    let a = coopLoadT<coop_mat8x8<f32, A>>(&x[0], 8u);
    let b = coopLoad<coop_mat8x8<f32, B>>(&x[0], 8u);
    let c = coopLoadT<coop_mat8x8<f32, C>>(&y[0], 8u);
    coopStoreT(coopMultiplyAdd(a, b, c), &y[0], 8u);
}

// case: a matrix in vectors of halves
// len: 256
// gives y: 0 12 24 36 48 60 72 84 1 13
var<workgroup> staged: array<vec4h, 32>;
@compute @workgroup_size(32) fn main(@builtin(local_invocation_index) l: u32) {
    staged[l] = vec4h(vec4(0u, 1u, 2u, 3u) + 4u * l);
    if l < 8u { identity[l * 9u] = 1.0h; }
    workgroupBarrier();
    let a = coopLoadT<coop_mat8x8<f16, A>>(&staged[0], 3u);
    let b = coopLoad<coop_mat8x8<f16, B>>(&identity[0], 8u);
    var zero: coop_mat8x8<f32, C>;
    coopStore(coopMultiplyAdd(a, b, zero), &y[0], 8u);
}
var<workgroup> identity: array<f16, 64>;

// case: a matrix that ends beyond its buffer
@compute @workgroup_size(32) fn main() {
    let c = coopLoad<coop_mat8x8<f32, C>>(&x[0], 8u);
    coopStore(c, &y[1], 8u); // ! OutOfBounds 0 writes y[64] of 64
}

// case: two subgroups store one matrix
@compute @workgroup_size(64) fn main() {
    let c = coopLoad<coop_mat8x8<f32, C>>(&x[0], 8u);
    coopStore(c, &y[0], 8u); // ! Race 32 writes y[0], which invocation 0 also writes, with no storageBarrier between
}
