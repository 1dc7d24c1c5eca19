// cera-generated 1: written by `cargo cera build`; do not edit.
// 59e8116205191a2781084a80f48342d57f547cb990bb97e991b911684d4d7921
// bindings: [[0,0,"power"],[0,1,"filters"],[0,2,"mel"],[0,3,"params"]]
// defines: {}
// inputs: [{"path":"mel_project.slang","sha256":"7a11ab561725866600fcd8386de581ddce98d0e1ad75c04029228ebc9079971d"}]
// lines: "17 15 14 16 21 22 23 24 23 23 24 25 25 26 26 27 28 29 29 29 31 32 31 32 33 34 35 31 32 32 31 31 31 33 34 35"
// renamed: {}
// tool: "slangc 2026.14.1"

@binding(3) @group(0) var<storage, read> params_0 : array<vec4<u32>>;
@binding(1) @group(0) var<storage, read> filters_0 : array<f32>;
@binding(0) @group(0) var<storage, read> power_0 : array<f32>;
@binding(2) @group(0) var<storage, read_write> mel_0 : array<f32>;
@compute
@workgroup_size(256, 1, 1)
fn mel_project(@builtin(global_invocation_id) thread_0 : vec3<u32>)
{
    var n_frames_0 : u32 = params_0[i32(0)].y;
    var _S1 : u32 = params_0[i32(0)].z;
    var eps_0 : f32 = (bitcast<f32>((params_0[i32(0)].w)));
    var _S2 : u32 = thread_0.x;
    if(_S2 >= (params_0[i32(0)].x * n_frames_0))
    {
        return;
    }
    var _S3 : u32 = _S2 / n_frames_0;
    var _S4 : u32 = _S2 % n_frames_0;
    var bin_0 : u32 = u32(0);
    var energy_0 : f32 = 0.0f;
    for(;;)
    {
        if(bin_0 < _S1)
        {
        }
        else
        {
            break;
        }
        var energy_1 : f32 = energy_0 + filters_0[_S3 * _S1 + bin_0] * power_0[_S4 * _S1 + bin_0];
        bin_0 = bin_0 + u32(1);
        energy_0 = energy_1;
    }
    mel_0[_S2] = log(energy_0 + eps_0);
    return;
}
