// What the kernels that read a matrix share. Its weights are f32, f16 or signed bytes, and come
// four at a time. Each row has a scale.

#ifdef HALF
enable f16;
alias Quad = vec4<f16>;
#elif defined(BYTES)
alias Quad = u32;
#else
alias Quad = vec4<f32>;
#endif

#ifdef BYTES
const PACK = 4u;
fn widen(quad: Quad) -> vec4f { return unpack4x8snorm(quad); }
#else
const PACK = 1u;
fn widen(quad: Quad) -> vec4f { return vec4f(quad); }
#endif

const LANES = 32u;

var<workgroup> sums: array<vec4f, LANES>;

// Adds up what the lanes of a workgroup hold.
fn total(lane: u32, own: vec4f) -> vec4f {
    sums[lane] = own;
    for (var gap = LANES / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if lane < gap {
            sums[lane] += sums[lane + gap];
        }
    }
    workgroupBarrier();
    return sums[0];
}
