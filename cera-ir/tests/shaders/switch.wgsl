// A switch is a block of guards, and a `continue` leaves a block within its loop.

@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;

@compute @workgroup_size(1)
fn main() {
    for (var i = 0u; i < 8u; i++) {  // has: // for (%i = 0u; %i < 8u; %i += 1u)
        var picked = 0u;  // has: block B2 {
        switch i {  // has: u32 = block B3 {
            case 1u, 2u: { picked = 10u; }  // has: leave B3(10u)
            default: { continue; }  // has: leave B2
            case 5u: { picked = 50u; }  // has: yield(50u)
        }
        y[i] = picked;
    }
}
