// Multiplies each element by a gain.
//
//   binding 0: x       f32, read   [n]
//   binding 1: y       f32, write  [n]
//   binding 2: params  Params
//
// Dispatch: ceil(n / 64) workgroups of 64

// After an edit, run `cargo cera build`, and commit `generated/` with this file.

struct Params
{
    uint n;
    float gain;
};

[[vk::binding(0)]] StructuredBuffer<float> x;
[[vk::binding(1)]] RWStructuredBuffer<float> y;
[[vk::binding(2)]] ConstantBuffer<Params> params;

[shader("compute")]
[numthreads(64, 1, 1)]
void scale(uint3 id : SV_DispatchThreadID)
{
    if (id.x < params.n)
        y[id.x] = x[id.x] * params.gain;
}
