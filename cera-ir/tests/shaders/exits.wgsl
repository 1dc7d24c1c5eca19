// A return from a loop in a function is one jump, with its value.

@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;

fn find(key: u32) -> u32 {
    for (var i = 0u; i < 8u; i++) {
        if x[i] == key { return i; }
    }
    return 99u;
}

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3u) {
    // has: %at: u32 = block B1 {
    // next: loop L2(%i = 0u) {
    // has: leave B1(%i)
    // has: yield(99u)
    let at = find(id.x);
    if at == 99u { return; }  // has: return
    y[id.x] = at;
}
// has: write y[workgroup_id.x]
// next: if (%at <= 98 || 99 < %at)
// lacks: for (
