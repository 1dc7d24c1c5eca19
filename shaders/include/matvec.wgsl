// A matrix times one vector. A workgroup of 64 makes four outputs, so that each invocation has
// four loads of weights in flight for each load of the vector.
//
// The including shader declares `x` and `weight` as arrays of `vec4<f32>`, and `params.n_in`.
// If it defines LAYER_NORM, the vector is normalised first, with `gain`, `shift` and
// `params.eps`. Every workgroup then repeats that work, which costs less than another launch.
#pragma once
#include "unroll.wgsl"

var<workgroup> shares: array<vec4<f32>, 64>;
var<workgroup> eighths: array<vec4<f32>, 8>;

// The sum over the workgroup. Each array is read before a barrier that comes ahead of its next
// write, so calls can follow each other directly.
fn total(thread: u32, share: vec4<f32>) -> vec4<f32> {
    shares[thread] = share;
    workgroupBarrier();
    if thread < 8u {
        var eighth = vec4(0.0);
        UNROLL_4(i, eighth += shares[i * 16u + thread] + shares[i * 16u + 8u + thread];)
        eighths[thread] = eighth;
    }
    workgroupBarrier();
    var sum = vec4(0.0);
    UNROLL_4(i, sum += eighths[i] + eighths[i + 4u];)
    return sum;
}

// Rows `first` to `first + 3` of the product, of which those from `rows` on are meaningless.
fn four_products(thread: u32, first: u32, rows: u32) -> vec4<f32> {
    let quads = params.n_in / 4u;
#ifdef LAYER_NORM
    let average = vec4(1.0 / f32(params.n_in));
    var sum = vec4(0.0);
    for (var quad = thread; quad < quads; quad += 64u) {
        sum += x[quad];
    }
    let mean = dot(total(thread, sum), average);
    var squares = vec4(0.0);
    for (var quad = thread; quad < quads; quad += 64u) {
        let centred = x[quad] - mean;
        squares += centred * centred;
    }
    let scale = inverseSqrt(dot(total(thread, squares), average) + params.eps);
#endif

    var products = vec4(0.0);
    for (var quad = thread; quad < quads; quad += 64u) {
#ifdef LAYER_NORM
        let input = (x[quad] - mean) * scale * gain[quad] + shift[quad];
#else
        let input = x[quad];
#endif
        UNROLL_4(i, products[i] += dot(input, weight[min(first + i, rows - 1u) * quads + quad]);)
    }
    return total(thread, products);
}
