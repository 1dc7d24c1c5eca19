// cera-generated 1: written by `cargo cera build`; do not edit.
// 6c687fda0265a4545f5780a3e18ad0db6383042d3dfdb21abd54fa01260b27d9
// bindings: [[0,0,"queries"],[0,1,"sites"],[0,2,"apart"],[0,3,"params"]]
// defines: {}
// inputs: [{"path":"distances.slang","sha256":"f906c79e046b4c902c38a8066b33ae69f6fbe7ce939ad2c1754e34817c157f50"}]
// lines: "13 12 10 11 15 16 15 15 18 19 18 19 20 21 22 18 19 21 18 18 18 23 24 - 28 29 30 31 30 30 31 32 33 33 33 33 32 34 35"
// renamed: {}
// tool: "slangc 2026.14.1"

@binding(3) @group(0) var<storage, read> params_0 : array<vec4<u32>>;
@binding(2) @group(0) var<storage, read_write> apart_0 : array<f32>;
@binding(0) @group(0) var<storage, read> queries_0 : array<f32>;
@binding(1) @group(0) var<storage, read> sites_0 : array<f32>;
fn city_block_0( query_0 : u32,  site_0 : u32,  n_axes_0 : u32) -> f32
{
    var axis_0 : u32 = u32(0);
    var total_0 : f32 = 0.0f;
    for(;;)
    {
        if(axis_0 < n_axes_0)
        {
        }
        else
        {
            break;
        }
        var total_1 : f32 = total_0 + abs(queries_0[query_0 * n_axes_0 + axis_0] - sites_0[site_0 * n_axes_0 + axis_0]);
        axis_0 = axis_0 + u32(1);
        total_0 = total_1;
    }
    return total_0;
}

@compute
@workgroup_size(256, 1, 1)
fn distances(@builtin(global_invocation_id) thread_0 : vec3<u32>)
{
    var n_sites_0 : u32 = params_0[i32(0)].y;
    var n_axes_1 : u32 = params_0[i32(0)].z;
    var pair_0 : u32 = thread_0.x;
    if(pair_0 < (params_0[i32(0)].x * n_sites_0))
    {
        var _S1 : u32 = pair_0 / n_sites_0;
        var _S2 : u32 = pair_0 % n_sites_0;
        apart_0[pair_0] = city_block_0(_S1, _S2, n_axes_1);
    }
    return;
}
