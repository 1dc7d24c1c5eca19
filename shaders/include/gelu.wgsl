#pragma once

// x·Φ(x), the exact form rather than the one with tanh. WGSL has no erf, so Φ is two minimax fits,
// each within 2e-8. Their errors, unlike those of rounding, repeat in every row and add up.
fn gelu(x: vec4<f32>) -> vec4<f32> {
    // Up to 1.25, Φ - 1/2 is an odd polynomial.
    let s = x * x;
    let high = -0.0011893272 + s * (0.00011738294 + s * (-1.0256087e-5 + s * 7.1096287e-7));
    let middle = 0.5 + x * (0.3989423 + s * (-0.066490576 + s * (0.009974519 + s * high)));

    // From there to 8, the logarithm of the tail is a polynomial. Further out the tail is nothing.
    let t = abs(x) - 1.25;
    let bend = -0.02351696 + t * (0.003815557 + t * (-0.0004271065 + t * 2.1899245e-5));
    let level = -3.2426386 + t * (-2.4941466 + t * (-0.5971924 + t * bend));
    let tail = select(vec4(0.0), exp2(level), t < vec4(6.75));

    return x * select(select(1.0 - tail, tail, x < vec4(0.0)), middle, t < vec4(0.0));
}
