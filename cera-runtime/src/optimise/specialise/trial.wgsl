// Fills the scratch memory of a trial, and sums up what a kernel has left in it.

struct Task {
    // Tells one binding from another.
    salt: u32,
    // For `noise`: whether every word is a float of either sign.
    signed: u32,
    // Otherwise: the words of the head and of an element, and for each a bit for every word of the
    // first 32 that holds integers.
    head: u32,
    period: u32,
    head_integers: u32,
    integers: u32,
    // For `digest`: the first of its three sums.
    slot: u32,
    unused: u32,
}

@group(0) @binding(0) var<uniform> task: Task;
@group(0) @binding(1) var<storage, read_write> filled: array<u32>;
@group(0) @binding(2) var<storage, read> words: array<u32>;
@group(0) @binding(3) var<storage, read_write> sums: array<atomic<u32>>;

const LANES = 64u;

// One to one, so a single word that differs always changes a sum.
fn scramble(word: u32) -> u32 {
    var x = word * 0x9e3779b1u;
    x = (x ^ (x >> 15u)) * 0x85ebca77u;
    x = (x ^ (x >> 13u)) * 0xc2b2ae3du;
    return x ^ (x >> 16u);
}

fn holds_integers(at: u32) -> bool {
    if at < task.head {
        return ((task.head_integers >> (at % 32u)) & 1u) != 0u;
    }
    return ((task.integers >> ((at - task.head) % task.period % 32u)) & 1u) != 0u;
}

@compute @workgroup_size(LANES)
fn noise(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>) {
    for (var at = id.x; at < arrayLength(&filled); at += grid.x * LANES) {
        let bits = scramble(at ^ scramble(task.salt + 1u));
        // An f32 from 1/2 to 1. Both its halves are ordinary f16s, and two make an ordinary f64.
        var word = 0x3f003800u | (bits & 0x007f07ffu);
        if task.signed != 0u {
            word |= bits & 0x80008000u;
        } else if holds_integers(at) {
            // As indices these are distinct, and the first are within any table.
            word = at + 1u + task.salt;
        }
        filled[at] = word;
    }
}

@compute @workgroup_size(LANES)
fn digest(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>) {
    var sum = vec3(0u);
    for (var at = id.x; at < arrayLength(&words); at += grid.x * LANES) {
        let word = words[at];
        let place = scramble(at ^ scramble(task.salt + 1u));
        sum = vec3(sum.x + scramble(word ^ place), sum.y + scramble(scramble(word) + place), sum.z | word);
    }
    atomicAdd(&sums[task.slot], sum.x);
    atomicAdd(&sums[task.slot + 1u], sum.y);
    atomicOr(&sums[task.slot + 2u], sum.z);
}
