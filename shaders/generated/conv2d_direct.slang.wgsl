// cera-generated 1: written by `cargo cera build`; do not edit.
// d5e0ea5f7f481a39a311634c06150616da64445d3acd069b454720260c3d159b
// bindings: [[0,0,"input"],[0,1,"weight"],[0,2,"bias"],[0,3,"result"],[0,4,"params"]]
// defines: {}
// inputs: [{"path":"conv2d_direct.slang","sha256":"8a859b526c94e8bb3f98977f7952552faa5f344e5f0d5ed7d51f7b96bb014edc"}]
// lines: "25 23 21 22 24 29 30 31 32 31 31 32 32 33 33 34 34 35 35 36 36 37 38 38 39 39 40 41 42 42 43 43 44 45 45 47 47 47 48 49 48 49 50 51 52 48 49 50 50 50 51 52 51 52 53 54 55 51 52 54 54 55 56 55 55 57 58 57 58 59 60 61 57 58 59 60 61 60 60 57 57 55 56 57 55 55 51 51 51 48 48 48 67 68 69"
// renamed: {}
// tool: "slangc 2026.14.1"

@binding(4) @group(0) var<storage, read> params_0 : array<vec4<u32>>;
@binding(2) @group(0) var<storage, read> bias_0 : array<f32>;
@binding(0) @group(0) var<storage, read> input_0 : array<f32>;
@binding(1) @group(0) var<storage, read> weight_0 : array<f32>;
@binding(3) @group(0) var<storage, read_write> result_0 : array<f32>;
@compute
@workgroup_size(256, 1, 1)
fn conv2d_direct(@builtin(global_invocation_id) thread_0 : vec3<u32>)
{
    var in_ch_0 : u32 = params_0[i32(0)].x;
    var out_ch_0 : u32 = params_0[i32(0)].y;
    var _S1 : u32 = params_0[i32(0)].z;
    var _S2 : u32 = params_0[i32(0)].w;
    var _S3 : u32 = params_0[i32(1)].x;
    var _S4 : u32 = params_0[i32(1)].y;
    var _S5 : u32 = params_0[i32(1)].z;
    var _S6 : u32 = params_0[i32(1)].w;
    var _S7 : u32 = params_0[i32(2)].x;
    var _S8 : u32 = params_0[i32(2)].y;
    var h_out_0 : u32 = params_0[i32(2)].z;
    var w_out_0 : u32 = params_0[i32(2)].w;
    var groups_0 : u32 = params_0[i32(3)].x;
    var _S9 : u32 = thread_0.x;
    if(_S9 >= (out_ch_0 * h_out_0 * w_out_0))
    {
        return;
    }
    var _S10 : u32 = _S9 % w_out_0;
    var _S11 : u32 = _S9 / w_out_0;
    var _S12 : u32 = _S11 % h_out_0;
    var _S13 : u32 = _S9 / w_out_0;
    var channel_0 : u32 = _S13 / h_out_0;
    var _S14 : u32 = in_ch_0 / groups_0;
    var _S15 : u32 = out_ch_0 / groups_0;
    var _S16 : u32 = channel_0 / _S15;
    var _S17 : f32 = bias_0[channel_0];
    var c_0 : u32 = u32(0);
    var sum_0 : f32 = _S17;
    for(;;)
    {
        if(c_0 < _S14)
        {
        }
        else
        {
            break;
        }
        var _S18 : u32 = _S16 * _S14 + c_0;
        var dy_0 : u32 = u32(0);
        var sum_1 : f32 = sum_0;
        for(;;)
        {
            if(dy_0 < _S3)
            {
            }
            else
            {
                break;
            }
            var row_0 : u32 = _S12 * _S5 + dy_0 - _S7;
            var sum_2 : f32;
            if(row_0 < _S1)
            {
                var dx_0 : u32 = u32(0);
                sum_2 = sum_1;
                for(;;)
                {
                    if(dx_0 < _S4)
                    {
                    }
                    else
                    {
                        break;
                    }
                    var column_0 : u32 = _S10 * _S6 + dx_0 - _S8;
                    if(column_0 < _S2)
                    {
                        sum_2 = sum_2 + input_0[(_S18 * _S1 + row_0) * _S2 + column_0] * weight_0[((channel_0 * _S14 + c_0) * _S3 + dy_0) * _S4 + dx_0];
                    }
                    dx_0 = dx_0 + u32(1);
                }
            }
            else
            {
                sum_2 = sum_1;
            }
            dy_0 = dy_0 + u32(1);
            sum_1 = sum_2;
        }
        c_0 = c_0 + u32(1);
        sum_0 = sum_1;
    }
    result_0[_S9] = sum_0;
    return;
}
