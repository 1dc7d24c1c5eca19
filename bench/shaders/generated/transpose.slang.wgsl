// cera-generated 1: written by `cargo cera build`; do not edit.
// 49e63df7371e1af0ea4768a5ab1cfaf66b438d0f03b6997d0129ebd00138d72b
// bindings: [[0,0,"upright"],[0,1,"turned"],[0,2,"params"]]
// defines: {}
// inputs: [{"path":"transpose.slang","sha256":"557f7c0b6017aab2c21fe16a8ede9847956d7c501a0e3d753ff0c7334cb385ca"}]
// lines: "11 10 9 15 16 17 18 17 17 18 18 19 20 20 21 18 23 24"
// renamed: {}
// tool: "slangc 2026.14.1"

@binding(2) @group(0) var<storage, read> params_0 : array<vec2<u32>>;
@binding(1) @group(0) var<storage, read_write> turned_0 : array<f32>;
@binding(0) @group(0) var<storage, read> upright_0 : array<f32>;
@compute
@workgroup_size(256, 1, 1)
fn transpose_plainly(@builtin(global_invocation_id) thread_0 : vec3<u32>)
{
    var height_0 : u32 = params_0[i32(0)].x;
    var width_0 : u32 = params_0[i32(0)].y;
    var _S1 : u32 = thread_0.x;
    if(_S1 < (height_0 * width_0))
    {
        var row_0 : u32 = _S1 / width_0;
        var column_0 : u32 = _S1 % width_0;
        turned_0[column_0 * height_0 + row_0] = upright_0[row_0 * width_0 + column_0];
    }
    return;
}
