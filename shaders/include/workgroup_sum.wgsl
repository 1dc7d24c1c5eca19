// A sum over a workgroup of 256.

var<workgroup> partial_sums: array<f32, 256>;

// Returns the sum of every lane's `value`, to every lane. All lanes must call it together.
fn workgroup_sum(lane: u32, value: f32) -> f32 {
    partial_sums[lane] = value;
    workgroupBarrier();
    for (var width = 128u; width > 0u; width >>= 1u) {
        if lane < width {
            partial_sums[lane] += partial_sums[lane + width];
        }
        workgroupBarrier();
    }
    let total = partial_sums[0];
    // The next call must not overwrite the total while a slower lane still reads it.
    workgroupBarrier();
    return total;
}
