enable f16;
@group(0) @binding(0) var<storage> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<storage, read_write> counts: array<atomic<i32>>;
var<immediate> n: u32;

// case: each lane takes its own way through loops
// gives y: 0 0 1 1 4 4 104 104
fn odd_sum(end: u32) -> u32 {
    var sum = 0u;
    for (var i = 0u; ; i++) {
        if i == end { break; }
        if i % 2u == 0u { continue; }
        if i == 5u { return sum + 100u; }
        sum += i;
    }
    return sum;
}
@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) l: u32) {
    y[l] = odd_sum(l);
}

// case: a switch within a loop
// gives y: 1929 19299 299 919
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) l: u32) {
    var digits = 0u;
    var i = 0;
    loop {
        let last = i == 2;
        switch (i32(l) + i) % 4 - 1 {
            case -1: { continue; }
            case 0, 7: { digits = digits * 10u + 1u; }
            default: {
                if (i32(l) + i) % 4 == 3 { break; }
                digits = digits * 10u + 2u;
            }
        }
        digits = digits * 10u + 9u;
        continuing {
            i++;
            break if last;
        }
    }
    y[l] = digits;
}

// case: a load keeps its value when the variable changes
// gives y: 3 2 12 30 7 21 5 6
fn bump(it: ptr<function, u32>) -> u32 { *it += 10u; return 0u; }
@compute @workgroup_size(1) fn main() {
    var a = x[1];
    var b = x[2];
    let old = a;
    a = a + b;
    b = old + old;
    y[0] = a;
    y[1] = b;
    y[2] = b + bump(&b) + b - 2u;
    let late = a * 10u;
    for (var i = 0u; i < 2u; i++) { a = late; a += i * 0u; }
    y[3] = a;
    let sum = b - 5u;
    b = sum;
    b = b * 3u;
    y[4] = sum;
    y[5] = b;
    var v = vec2(x[3], x[2]);
    v = v.yx + v * vec2(1u, 0u) + vec2(0u, v.x);
    y[6] = v.x;
    y[7] = v.y;
}

// case: pointers, aggregates and private variables
// trace: 1
struct Pair { first: vec2u, rest: array<u32, 3> }
const TABLE = array(10u, 20u, 30u);
var<private> calls = 5u;
fn bump(it: ptr<function, u32>) { *it += calls; calls++; }
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) l: u32) {
    var pairs: array<Pair, 2>;
    let before = pairs[l].rest[2];
    bump(&pairs[l].rest[l + 1u]);
    bump(&pairs[l].rest[2]);
    pairs[l].first[l] = TABLE[l] + before;
    let one = pairs[l]; // = { first: (0, 20), rest: [0, 0, 11] }
    let other = pairs[0].rest; // = [0, 0, 0]
    let part = one.rest[l * 2u]; // = 11
}

// case: memory has its padding
// len: 24
// gives record: 0 1 2 3 4 5 6 7 2 1 0 3 4 5 7 15 16 17 18 19 20 21 22 23
struct Record { a: vec3u, b: u32, c: array<u32, 2>, d: u32 }
@group(0) @binding(3) var<storage, read_write> record: array<Record>;
@compute @workgroup_size(1) fn main() {
    var copy = record[0];
    copy.a = copy.a.zyx;
    copy.d = arrayLength(&record) + 4u;
    record[1] = copy;
}

// case: halves share a word and no race
// len: 3
// gives halves: 1 3 5
@group(0) @binding(3) var<storage, read_write> halves: array<f16>;
var<workgroup> flags: array<bool, 3>;
@compute @workgroup_size(3) fn main(@builtin(local_invocation_index) l: u32) {
    flags[l] = true;
    halves[l] = halves[l] * 2.0h + f16(flags[l]);
}

// case: the ids of a grid
// groups: 2 3 2
// trace: 5 3 7
struct Ids { @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u }
@compute @workgroup_size(3, 2, 4)
fn main(ids: Ids, @builtin(local_invocation_index) index: u32, @builtin(num_workgroups) count: vec3u) {
    let all = array(ids.group, ids.local, count, vec3(index)); // = [(1, 1, 1), (2, 1, 3), (2, 3, 2), (23, 23, 23)]
}

// case: overrides size an array
// n: 3
// gives y: 6 6
@id(4) override given: u32;
override derived = given * 2u;
var<workgroup> tile: array<u32, derived>;
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) l: u32) {
    if l == 0u { tile[5] = derived + given - n; }
    y[l] = workgroupUniformLoad(&tile[5]);
}

// case: a reduction in each workgroup, whose memory starts as zeros
// groups: 4
// len: 512
// gives y: 8128 24512 40896 57280
var<workgroup> sums: array<u32, 128>;
@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) l: u32) {
    sums[l] += x[id.x];
    for (var half = 64u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if l < half { sums[l] += sums[l + half]; }
    }
    if l == 0u { y[id.x / 128u] = sums[0]; }
}

// case: sums of all workgroups
// groups: 16
// counts: 100 -100
// gives counts: 1092 -132
@compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) {
    atomicAdd(&counts[0], i32(id.x) * 2);
    atomicSub(&counts[1], 1);
}

// case: a parity of all workgroups
// groups: 16
// counts: 64
// gives counts: 96
@compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) {
    atomicXor(&counts[0], i32(id.x) + 1);
}

// case: mixed atomics
// groups: 8
// counts: 0 0 -1 0 0
// gives counts: -12 3 -256 255 7
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = i32(id.x);
    atomicMin(&counts[0], -5 - i);
    atomicMax(&counts[1], i - 4);
    atomicAnd(&counts[2], ~(1 << id.x));
    atomicOr(&counts[3], 1 << id.x);
    atomicStore(&counts[4], i);
}

// case: tickets are drawn in the order of the workgroups
// groups: 4
// counts: 0 5
// gives y: 0 2 4 6 1 3 5 7
// trace: 3
@compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) {
    let ticket = atomicAdd(&counts[0], 1); // = 3
    let swap = atomicCompareExchangeWeak(&counts[1], i32(id.x) + 2, 9); // = { old_value: 5, exchanged: true }
    y[ticket / 2 + ticket % 2 * 4] = id.x;
}

// case: atomics of 64 bits
// groups: 4
// wide: 4294967295
// gives wide: 4294967303
@group(0) @binding(3) var<storage, read_write> wide: array<atomic<u64>>;
@compute @workgroup_size(2) fn main() { atomicAdd(&wide[0], 1lu); }
