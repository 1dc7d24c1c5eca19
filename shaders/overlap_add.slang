// Joins overlapping frames into one signal: the last step of an inverse STFT.
//
// Frame `f` starts at sample `f*hop`. Each sample is the sum of the frames that cover it, weighted
// by the window, divided by the sum of those weights squared. That also holds at the two ends,
// where fewer frames overlap. A sample whose squared weights come to 1e-8 or less is left
// undivided. Whatever padding the analysis put before the signal is still there.
//
//   binding 0: time_domain  f32, read   [n_frames][n_fft]
//   binding 1: hann         f32, read   [n_fft]
//   binding 2: out          f32, write  [n_frames][hop]
//   binding 3: params       (n_frames, n_fft, hop, _)
//
// Requires: hop > 0
// Dispatch: ceil(n_frames*hop / 256) workgroups of 256

[[vk::binding(0)]] StructuredBuffer<float> time_domain;
[[vk::binding(1)]] StructuredBuffer<float> hann;
[[vk::binding(2)]] RWStructuredBuffer<float> result;
[[vk::binding(3)]] StructuredBuffer<uint4> params;

static const float LEAST_ENERGY = 1e-8;

[shader("compute")]
[numthreads(256, 1, 1)]
void overlap_add(uint3 thread : SV_DispatchThreadID)
{
    const uint n_frames = params[0].x, n_fft = params[0].y, hop = params[0].z;
    if (thread.x >= n_frames * hop)
        return;

    // Walk back from the last frame that starts at or before this sample.
    const uint newest = thread.x / hop;
    const uint phase = thread.x % hop;
    const uint depth = min(newest, n_fft / hop) + 1;

    float sum = 0.0;
    float energy = 0.0;
    for (uint age = 0; age < depth; ++age)
    {
        const uint tap = age * hop + phase;
        if (tap < n_fft)
        {
            const float weight = hann[tap];
            sum += weight * time_domain[(newest - age) * n_fft + tap];
            energy += weight * weight;
        }
    }
    result[thread.x] = sum / (energy > LEAST_ENERGY ? energy : 1.0);
}
