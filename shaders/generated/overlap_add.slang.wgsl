// cera-generated 1: written by `cargo cera build`; do not edit.
// bc082d38c63764b0a997e9e0592a00c3ec8086f6623becf110ef6d06d36843d3
// bindings: [[0,0,"time_domain"],[0,1,"hann"],[0,2,"result"],[0,3,"params"]]
// defines: {}
// inputs: [{"path":"overlap_add.slang","sha256":"16f42eb1ce4b05bf9cf925615d30db7a1c3e86c3af4b9fedbe002f8fa9588384"}]
// lines: "19 17 16 18 25 26 27 28 27 27 28 28 29 29 30 32 33 34 34 34 34 34 38 39 38 39 40 41 42 38 39 40 41 42 43 45 45 45 41 38 38 48 49 50 51 52 48 48 48 49 50"
// renamed: {}
// tool: "slangc 2026.14.1"

@binding(3) @group(0) var<storage, read> params_0 : array<vec4<u32>>;
@binding(1) @group(0) var<storage, read> hann_0 : array<f32>;
@binding(0) @group(0) var<storage, read> time_domain_0 : array<f32>;
@binding(2) @group(0) var<storage, read_write> result_0 : array<f32>;
@compute
@workgroup_size(256, 1, 1)
fn overlap_add(@builtin(global_invocation_id) thread_0 : vec3<u32>)
{
    var n_fft_0 : u32 = params_0[i32(0)].y;
    var hop_0 : u32 = params_0[i32(0)].z;
    var _S1 : u32 = thread_0.x;
    if(_S1 >= (params_0[i32(0)].x * hop_0))
    {
        return;
    }
    var newest_0 : u32 = _S1 / hop_0;
    var _S2 : u32 = _S1 % hop_0;
    var _S3 : u32 = n_fft_0 / hop_0;
    var _S4 : u32 = min(newest_0, _S3) + u32(1);
    var age_0 : u32 = u32(0);
    var sum_0 : f32 = 0.0f;
    var energy_0 : f32 = 0.0f;
    for(;;)
    {
        if(age_0 < _S4)
        {
        }
        else
        {
            break;
        }
        var tap_0 : u32 = age_0 * hop_0 + _S2;
        if(tap_0 < n_fft_0)
        {
            var weight_0 : f32 = hann_0[tap_0];
            var energy_1 : f32 = energy_0 + weight_0 * weight_0;
            sum_0 = sum_0 + weight_0 * time_domain_0[(newest_0 - age_0) * n_fft_0 + tap_0];
            energy_0 = energy_1;
        }
        age_0 = age_0 + u32(1);
    }
    if(energy_0 > 9.99999993922529029e-09f)
    {
    }
    else
    {
        energy_0 = 1.0f;
    }
    result_0[_S1] = sum_0 / energy_0;
    return;
}
