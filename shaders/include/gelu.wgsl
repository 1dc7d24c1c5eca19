#pragma once

// x·Φ(x), the exact form rather than the one with tanh. WGSL has no erf, so the normal
// distribution's tail is formula 7.1.26 of Abramowitz and Stegun, which is within 1e-7.
fn gelu(x: vec4<f32>) -> vec4<f32> {
    let z = abs(x) * 0.70710678;
    let t = 1.0 / (1.0 + 0.3275911 * z);
    let series = 0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)));
    let tail = 0.5 * t * series * exp(-z * z);
    return x * select(1.0 - tail, tail, x < vec4(0.0));
}
