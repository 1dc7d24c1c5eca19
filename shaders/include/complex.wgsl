// Complex numbers as (real, imaginary).

fn times(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> {
    return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

fn conjugate(a: vec2<f32>) -> vec2<f32> {
    return vec2(a.x, -a.y);
}

// The including shader binds `twiddles`, whose row `k` is exp(-2 pi i k / n_fft). The table comes
// from the host because WGSL's sine and cosine need only be right to 11 bits.
fn twiddle(k: u32) -> vec2<f32> {
    return vec2(twiddles[k * 2u], twiddles[k * 2u + 1u]);
}
