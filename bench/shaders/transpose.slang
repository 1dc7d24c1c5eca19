// Turns the rows of a matrix into columns, with an invocation for each element that is read.
//
//   binding 0: upright  f32, read   [height][width]
//   binding 1: turned   f32, write  [width][height]
//   binding 2: params   (height, width)
//
// Dispatch: ceil(height*width / 256) workgroups of 256

[[vk::binding(0)]] StructuredBuffer<float> upright;
[[vk::binding(1)]] RWStructuredBuffer<float> turned;
[[vk::binding(2)]] StructuredBuffer<uint2> params;

[shader("compute")]
[numthreads(256, 1, 1)]
void transpose_plainly(uint3 thread : SV_DispatchThreadID)
{
    const uint height = params[0].x, width = params[0].y;
    if (thread.x < height * width)
    {
        const uint row = thread.x / width, column = thread.x % width;
        turned[column * height + row] = upright[row * width + column];
    }
}
