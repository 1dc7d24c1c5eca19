// An argmax over a workgroup of 256.

struct Candidate {
    rank: u32,
    index: u32,
}

var<workgroup> candidates: array<Candidate, 256>;

// Maps a float to an integer of the same order, with NaN lowest and both zeros equal. Drivers may
// assume that floats are finite when they compare them, which they cannot do with integers.
fn rank_of(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    let magnitude = bits & 0x7fffffffu;
    if magnitude > 0x7f800000u {
        return 0u;
    }
    return select(0x80000000u - magnitude, 0x80000000u + magnitude, bits == magnitude);
}

fn better(a: Candidate, b: Candidate) -> Candidate {
    if b.rank > a.rank || (b.rank == a.rank && b.index < a.index) {
        return b;
    }
    return a;
}

// Returns the index of the best of all lanes' candidates. All lanes must call it together, once.
fn workgroup_argmax(lane: u32, own: Candidate) -> u32 {
    candidates[lane] = own;
    workgroupBarrier();
    for (var width = 128u; width > 0u; width >>= 1u) {
        if lane < width {
            candidates[lane] = better(candidates[lane], candidates[lane + width]);
        }
        workgroupBarrier();
    }
    return candidates[0].index;
}
