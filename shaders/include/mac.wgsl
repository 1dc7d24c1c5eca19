#pragma once

// `sum + b * a`, as sixteen fused multiply-adds and no separate addition.
fn mac(sum: vec4<f32>, b: mat4x4<f32>, a: vec4<f32>) -> vec4<f32> {
    let two = fma(b[1], a.yyyy, fma(b[0], a.xxxx, sum));
    return fma(b[3], a.wwww, fma(b[2], a.zzzz, two));
}
