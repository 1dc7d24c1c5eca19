// cera-generated 1: written by `cargo cera build`; do not edit.
// c3eb4f846f10d60e3ce6022440a600be8f930e1c8409806dde1fea5cc189004f
// bindings: [[0,0,"x"],[0,1,"y"],[0,2,"params"]]
// defines: {}
// inputs: [{"path":"scale.slang","sha256":"5839365d84f0b2f158dd7a98a275898a95cf18e39230a8669892081c860ad2f6"}]
// lines: "14 15 16 17 18 - 19 18 17 23 24 25 26 25 25 26 26 25 27 28"
// renamed: {}
// tool: "slangc 2026.14.1"

struct Params_std140_0
{
    @align(16) n_0 : u32,
    @align(4) gain_0 : f32,
};

@binding(2) @group(0) var<uniform> params_0 : Params_std140_0;
@binding(1) @group(0) var<storage, read_write> y_0 : array<f32>;
@binding(0) @group(0) var<storage, read> x_0 : array<f32>;
@compute
@workgroup_size(64, 1, 1)
fn scale(@builtin(global_invocation_id) id_0 : vec3<u32>)
{
    var _S1 : u32 = id_0.x;
    if(_S1 < (params_0.n_0))
    {
        y_0[_S1] = x_0[_S1] * params_0.gain_0;
    }
    return;
}
