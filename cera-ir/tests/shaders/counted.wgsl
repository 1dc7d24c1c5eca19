// Counted loops in several spellings, and loops that are not counted.

@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;

@compute @workgroup_size(1)
fn main() {
    // has: for (%a = 0u; %a < %
    for (var a = 0u; a < x[0]; a++) { y[a] = 1u; }

    // As Slang writes it, with copies and a `break`.
    // has: for (%b = 9i; %b > 0i; %b -= 2i)
    var b = 9;
    loop { if !(0 < b) { break; } let old = b; var next = old - 2; y[old] = 2u; b = next; }

    // has: for (%c = 64u; %c != 0u; %c >>= 1u)
    for (var c = 64u; c != 0u; c >>= 1u) { y[c] = 3u; }

    for (var d = 0u; d < y[0]; d++) { y[d] = 4u; }  // lacks: for (%d
    for (var e = 0u; e < 9u; e++) { if x[e] == 0u { break; } }  // lacks: for (%e
    for (var f = 1u; f < 9u; f += x[f]) {}  // lacks: for (%f
    loop { y[1] = 5u; break; }  // lacks: L7
}
