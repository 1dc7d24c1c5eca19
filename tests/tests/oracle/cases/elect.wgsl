// The first of the active lanes is elected.
// y: 0 1 0 0

enable subgroups;

@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    var chosen = false;
    if i > 0 { chosen = subgroupElect(); }
    y[i] = u32(chosen);
}
