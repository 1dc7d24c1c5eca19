// A complex FFT of any length up to 1024, by a workgroup of 256, in 16 KiB of workgroup memory.
//
// It is Stockham's algorithm: each pass reads one side of `points` and fills the other, and the
// result comes out in natural order.

#include "complex.wgsl"

const MAX_POINTS = 1024u;
const MAX_PASSES = 10u;

var<workgroup> points: array<array<vec2<f32>, MAX_POINTS>, 2>;

// The masks change no index. They make the bounds plain without reasoning across passes.
fn point(side: u32, index: u32) -> vec2<f32> {
    return points[side & 1u][index & (MAX_POINTS - 1u)];
}

fn set_point(side: u32, index: u32, value: vec2<f32>) {
    points[side & 1u][index & (MAX_POINTS - 1u)] = value;
}

// A small factor of `length`, or all of it when it has none.
fn next_radix(length: u32) -> u32 {
    if length % 4u == 0u { return 4u; }
    if length % 2u == 0u { return 2u; }
    if length % 3u == 0u { return 3u; }
    if length % 5u == 0u { return 5u; }
    if length % 7u == 0u { return 7u; }
    return length;
}

// Transforms the `n_fft / 2` points on side 0, and returns the side that holds the result. All
// lanes must call it together.
fn transform_points(lane: u32, n_fft: u32) -> u32 {
    let n_points = n_fft / 2u;
    var side = 0u;
    // The length of the transforms that are finished so far.
    var finished = 1u;
    workgroupBarrier();
    for (var round = 0u; round < MAX_PASSES; round++) {
        if finished >= n_points {
            break;
        }
        // No `max` changes a value either: each shows that a divisor is not zero.
        let part = max(finished, 1u);
        let radix = max(next_radix(n_points / part), 1u);
        let whole = max(part * radix, 1u);
        let gap = n_points / radix;
        for (var index = lane; index < n_points; index += 256u) {
            let first = index / whole * part + index % part;
            let turn = index % whole * (n_fft / whole);
            var sum = point(side, first);
            for (var term = 1u; term < radix; term++) {
                sum += times(point(side, first + term * gap), twiddle(term * turn % n_fft));
            }
            set_point(side ^ 1u, index, sum);
        }
        side ^= 1u;
        finished = whole;
        workgroupBarrier();
    }
    return side;
}
