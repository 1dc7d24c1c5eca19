// How far each query is from each site, as the sum of the gaps along all axes.
//
//   binding 0: queries  f32, read   [n_queries][n_axes]
//   binding 1: sites    f32, read   [n_sites][n_axes]
//   binding 2: apart    f32, write  [n_queries][n_sites]
//   binding 3: params   (n_queries, n_sites, n_axes, _)
//
// Dispatch: ceil(n_queries*n_sites / 256) workgroups of 256

[[vk::binding(0)]] StructuredBuffer<float> queries;
[[vk::binding(1)]] StructuredBuffer<float> sites;
[[vk::binding(2)]] RWStructuredBuffer<float> apart;
[[vk::binding(3)]] StructuredBuffer<uint4> params;

float city_block(uint query, uint site, uint n_axes)
{
    float total = 0.0;
    for (uint axis = 0; axis < n_axes; ++axis)
    {
        const float gap = queries[query * n_axes + axis] - sites[site * n_axes + axis];
        total += abs(gap);
    }
    return total;
}

[shader("compute")]
[numthreads(256, 1, 1)]
void distances(uint3 thread : SV_DispatchThreadID)
{
    const uint n_queries = params[0].x, n_sites = params[0].y, n_axes = params[0].z;
    const uint pair = thread.x;
    if (pair < n_queries * n_sites)
        apart[pair] = city_block(pair / n_sites, pair % n_sites, n_axes);
}
