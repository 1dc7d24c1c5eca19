//! `conv2d_direct` in each of its forms.

use cera_kernels::kernels::{Conv2dDirect, Conv2dDirectParams};
use cera_tests::reference::network::{Axis, conv};
use cera_tests::support::*;

pub fn params([in_ch, out_ch, groups]: [u32; 3], h: Axis, w: Axis) -> Conv2dDirectParams {
    Conv2dDirectParams {
        in_ch,
        out_ch,
        h_in: h.size as u32,
        w_in: w.size as u32,
        kh: h.taps as u32,
        kw: w.taps as u32,
        stride_h: h.stride as u32,
        stride_w: w.stride as u32,
        pad_h_lo: h.pad.0 as u32,
        pad_w_lo: w.pad.0 as u32,
        h_out: h.outputs() as u32,
        w_out: w.outputs() as u32,
        groups,
    }
}

fn check(channels: [u32; 3], h: Axis, w: Axis) -> Outcome {
    let params = params(channels, h, w);
    let (input, x) = both(&noise(1, params.input_len()?))?;
    let (weight, filters) = both(&noise(2, params.weight_len()?))?;
    let (bias, offsets) = both(&noise(3, params.bias_len()?))?;
    let mut out = poisoned(params.out_len()?)?;
    gpu().launch(Conv2dDirect {
        input: &input,
        weight: &weight,
        bias: &bias,
        out: &mut out,
        params,
    })?;
    let expected = conv(&x, &filters, &offsets, h, w, params.groups as usize);
    assert_close(&format!("conv2d_direct {params:?}"), &out, &expected);
    Ok(())
}

#[test]
fn regular() -> Outcome {
    for size in ODD_SIZES {
        check([1, 5, 1], Axis::new(7, 3, 2, (1, 1)), Axis::new(size as usize, 3, 2, (1, 1)))?;
    }
    check([3, 7, 1], Axis::new(17, 5, 3, (0, 0)), Axis::new(19, 3, 1, (1, 1)))
}

#[test]
fn grouped() -> Outcome {
    check([6, 9, 3], Axis::new(11, 3, 1, (1, 1)), Axis::new(13, 3, 2, (1, 1)))?;
    check([10, 2, 2], Axis::new(5, 2, 1, (0, 0)), Axis::new(257, 3, 1, (2, 0)))
}

#[test]
fn depthwise() -> Outcome {
    check([257, 257, 257], Axis::new(5, 3, 2, (1, 1)), Axis::new(7, 3, 2, (1, 1)))?;
    check([5, 15, 5], Axis::new(13, 3, 1, (1, 1)), Axis::new(11, 3, 1, (1, 1)))
}

#[test]
fn pointwise() -> Outcome {
    check([255, 257, 1], Axis::new(3, 1, 1, (0, 0)), Axis::new(5, 1, 1, (0, 0)))?;
    check([1, 1, 1], Axis::FLAT, Axis::FLAT)
}

#[test]
fn one_dimensional() -> Outcome {
    for size in ODD_SIZES {
        check([7, 7, 7], Axis::FLAT, Axis::new(size as usize, 9, 1, (4, 4)))?;
    }
    check([13, 11, 1], Axis::FLAT, Axis::new(255, 3, 2, (1, 1)))
}

#[test]
fn even_filters_and_uneven_padding() -> Outcome {
    check([3, 3, 3], Axis::FLAT, Axis::new(257, 8, 1, (3, 4)))?;
    check([2, 3, 1], Axis::new(7, 4, 1, (1, 2)), Axis::new(11, 2, 2, (0, 1)))?;
    // Padding wider than the filter leaves outputs that hold the bias alone.
    check([2, 3, 1], Axis::new(3, 2, 1, (5, 0)), Axis::new(3, 2, 1, (0, 5)))
}

#[test]
fn groups_that_do_not_divide_the_channels_are_refused() {
    let refusal = check([8, 5, 2], Axis::FLAT, Axis::FLAT).unwrap_err().to_string();
    assert!(refusal.contains("out_ch") && refusal.contains("groups"), "{refusal}");
}
