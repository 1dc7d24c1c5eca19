// Two-dimensional convolution (cross-correlation, as in neural networks), summed tap by tap.
//
// `groups` = 1 is a regular convolution and `groups` = `in_ch` a depthwise one. A 1x1 filter
// makes it pointwise, and `h_in` = `kh` = `h_out` = 1 makes it one-dimensional.
//
// Only the padding before the first row and column is given. Every tap that falls outside the
// input counts as zero, so `h_out` and `w_out` decide the padding on the far side, and an even
// filter can be padded unevenly. For a layer with no bias, pass zeros.
//
//   binding 0: input   f32, read   [in_ch][h_in][w_in]
//   binding 1: weight  f32, read   [out_ch][in_per_group][kh][kw]
//   binding 2: bias    f32, read   [out_ch]
//   binding 3: out     f32, write  [out_ch][h_out][w_out]
//   binding 4: params  (in_ch, out_ch, h_in, w_in, kh, kw, stride_h, stride_w,
//                       pad_h_lo, pad_w_lo, h_out, w_out, groups, _, _, _)
//
// Where: in_per_group = in_ch / groups
// Requires: groups > 0, in_ch % groups == 0, out_ch % groups == 0
// Dispatch: ceil(out_ch*h_out*w_out / 256) workgroups of 256

[[vk::binding(0)]] StructuredBuffer<float> input;
[[vk::binding(1)]] StructuredBuffer<float> weight;
[[vk::binding(2)]] StructuredBuffer<float> bias;
[[vk::binding(3)]] RWStructuredBuffer<float> result;
[[vk::binding(4)]] StructuredBuffer<uint4> params;

[shader("compute")]
[numthreads(256, 1, 1)]
void conv2d_direct(uint3 thread : SV_DispatchThreadID)
{
    const uint in_ch = params[0].x, out_ch = params[0].y;
    const uint h_in = params[0].z, w_in = params[0].w;
    const uint kh = params[1].x, kw = params[1].y;
    const uint stride_h = params[1].z, stride_w = params[1].w;
    const uint pad_h_lo = params[2].x, pad_w_lo = params[2].y;
    const uint h_out = params[2].z, w_out = params[2].w;
    const uint groups = params[3].x;
    if (thread.x >= out_ch * h_out * w_out)
        return;

    const uint x = thread.x % w_out;
    const uint y = thread.x / w_out % h_out;
    const uint channel = thread.x / w_out / h_out;
    const uint in_per_group = in_ch / groups;
    const uint group = channel / (out_ch / groups);

    float sum = bias[channel];
    for (uint c = 0; c < in_per_group; ++c)
    {
        const uint source = group * in_per_group + c;
        for (uint dy = 0; dy < kh; ++dy)
        {
            // A tap in the low padding wraps to a huge value, so one test covers both sides.
            const uint row = y * stride_h + dy - pad_h_lo;
            if (row < h_in)
            {
                for (uint dx = 0; dx < kw; ++dx)
                {
                    const uint column = x * stride_w + dx - pad_w_lo;
                    if (column < w_in)
                        sum += input[(source * h_in + row) * w_in + column]
                             * weight[((channel * in_per_group + c) * kh + dy) * kw + dx];
                }
            }
        }
    }
    result[thread.x] = sum;
}
