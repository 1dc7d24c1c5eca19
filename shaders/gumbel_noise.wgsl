// Adds Gumbel noise, times `temperature`, to logits. The argmax of the result is a draw from
// `softmax(logits / temperature)`.
//
// The noise depends on `seed` and the index alone, so a draw can be repeated.
//
//   binding 0: logits  f32, read   [n]
//   binding 1: noisy   f32, write  [n]
//   binding 2: params  (n, seed, temperature)
//
// Dispatch: ceil(n / 256) workgroups of 256

struct Params {
    n: u32,
    seed: u32,
    temperature: f32,
}

@group(0) @binding(0) var<storage, read> logits: array<f32>;
@group(0) @binding(1) var<storage, read_write> noisy: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

// A bijection in which each bit of the input flips about half of the output's.
fn scramble(word: u32) -> u32 {
    let once = (word ^ (word >> 16u)) * 0x85ebca6bu;
    let twice = (once ^ (once >> 13u)) * 0xc2b2ae35u;
    return twice ^ (twice >> 16u);
}

@compute @workgroup_size(256)
fn gumbel_noise(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.n {
        let bits = scramble(scramble(params.seed) ^ scramble(id.x + 0x9e3779b9u));
        let u = (f32(bits >> 9u) + 0.5) / 8388608.0;
        // Near 1, `log` has only an absolute accuracy, and those are the draws that win.
        let exponential = select(-log(1.0 - u), u * (1.0 + u * (0.5 + u / 3.0)), u < 0.01);
        noisy[id.x] = logits[id.x] - params.temperature * log(exponential);
    }
}
