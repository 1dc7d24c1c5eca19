// Applies a mel filterbank to power spectra, and takes the natural logarithm.
//
// Each output is the logarithm of `eps` plus the dot product of one filter and one frame. The
// input has a row for each frame and the output a row for each band, which is the layout of a
// spectrogram picture and of a convolution's channels.
//
//   binding 0: power    f32, read   [n_frames][n_bins]
//   binding 1: filters  f32, read   [n_mel][n_bins]
//   binding 2: mel      f32, write  [n_mel][n_frames]
//   binding 3: params   (n_mel, n_frames, n_bins, eps_bits)
//
// Dispatch: ceil(n_mel*n_frames / 256) workgroups of 256

[[vk::binding(0)]] StructuredBuffer<float> power;
[[vk::binding(1)]] StructuredBuffer<float> filters;
[[vk::binding(2)]] RWStructuredBuffer<float> mel;
[[vk::binding(3)]] StructuredBuffer<uint4> params;

[shader("compute")]
[numthreads(256, 1, 1)]
void mel_project(uint3 thread : SV_DispatchThreadID)
{
    const uint n_mel = params[0].x, n_frames = params[0].y, n_bins = params[0].z;
    const float eps = asfloat(params[0].w);
    if (thread.x >= n_mel * n_frames)
        return;

    const uint band = thread.x / n_frames;
    const uint frame = thread.x % n_frames;
    float energy = 0.0;
    for (uint bin = 0; bin < n_bins; ++bin)
        energy += filters[band * n_bins + bin] * power[frame * n_bins + bin];
    mel[thread.x] = log(energy + eps);
}
