// cera-generated 1: written by `cargo cera build`; do not edit.
// b929776343ed08f55122c882b3718434e31bd57b2242bebb556d66906d251266
// bindings: [[0,0,"x"],[0,1,"params"]]
// defines: {}
// inputs: [{"path":"scale.slang","sha256":"54ee37edb8abbb414153dff762bccceaed448f39d3a60085692a75e09930a960"},{"path":"gain.h","sha256":"5f13b4676eb53fb1689c1508948241a80cb3dfde4f8037a303a00cf6c8a1e741"}]
// lines: "11 10 15 16 17 18 16 16 17 16 16 17 18"
// renamed: {}
// tool: "slangc 2026.14.1"

@binding(1) @group(0) var<storage, read> params_0 : array<vec4<u32>>;
@binding(0) @group(0) var<storage, read_write> x_0 : array<f32>;
@compute
@workgroup_size(64, 1, 1)
fn scale(@builtin(global_invocation_id) id_0 : vec3<u32>)
{
    var _S1 : u32 = id_0.x;
    if(_S1 < (params_0[i32(0)].x))
    {
        x_0[_S1] = x_0[_S1] * 2.0f;
    }
    return;
}
