// Functions that return from branches, loops and switches, and whose results steer barriers.

@group(0) @binding(0) var<uniform> seed: vec4<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
var<workgroup> ring: array<u32, 16>;
var<private> trail: u32;

fn from_branches(n: u32) -> u32 {
    if n % 2 == 0 { return 2; }
    trail += 1;
    if n % 3 == 0 {
        if n > 8 { return 3; }
        trail += 10;
    } else if n == 5 {
        trail += 100;
    } else {
        return 4;
    }
    { if n == 3 { return 5; } }
    trail += 1000;
    return 1;
}

fn from_loops(n: u32) -> u32 {
    for (var i = 0u; i < 4; i++) {
        for (var j = 0u; j < i; j++) {
            if i * j + 8 == n { return i + j; }
            trail += 3;
        }
        switch n + i {
            case 2, 7: { return i + 1; }
            case 3: { continue; }
            case 4: { if i == 0 { break; } return 6; }
            default: { trail += 7; }
        }
        trail *= 3;
    }
    if n > 12 { return 1; } else { return 2; }
}

@compute @workgroup_size(16)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(global_invocation_id) id: vec3<u32>) {
    var sum = from_branches(lane) + 8 * from_loops(lane);
    for (var done = seed.x % 4; done < 12; done += from_branches(done) + from_loops(done)) {
        ring[lane] = sum;
        workgroupBarrier();
        sum = sum * 3 + ring[(lane + 1) % 16];
        workgroupBarrier();
    }
    y[2 * id.x] = sum;
    y[2 * id.x + 1] = trail;
}
