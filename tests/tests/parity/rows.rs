//! The kernels that work on the rows of a matrix.

use cera_kernels::kernels::*;
use cera_tests::reference::{network, transpose};
use cera_tests::support::*;

fn shapes() -> impl Iterator<Item = (u32, u32)> {
    ODD_SIZES.into_iter().zip(ODD_SIZES.into_iter().rev()).chain([(1, 1)])
}

fn check_layernorm(rows: u32, n: u32, [src_stride, dst_stride]: [u32; 2], mean: f32) -> Outcome {
    const UNTOUCHED: f32 = 0.75;
    let params = LayernormBatchParams { n, eps: 1e-5, src_stride, dst_stride, N: rows };
    let (src, x) = both(&noise(1, params.src_len()?).iter().map(|x| x + mean).collect::<Vec<_>>())?;
    let (weight, scale) = both(&noise(2, n as usize))?;
    let (bias, shift) = both(&noise(3, n as usize))?;
    let (mut dst, mut expected) = both(&vec![UNTOUCHED; params.dst_len()?])?;
    gpu().launch(LayernormBatch {
        src: &src,
        dst: &mut dst,
        weight: &weight,
        bias: &bias,
        params,
    })?;
    for (from, to) in x.chunks(src_stride as usize).zip(expected.chunks_mut(dst_stride as usize)) {
        let row = network::layernorm(&from[..n as usize], &scale, &shift, 1e-5);
        to[..row.len()].copy_from_slice(&row);
    }
    assert_close(&format!("layernorm_batch {params:?}"), &dst, &expected);
    Ok(())
}

#[test]
fn layernorm_on_dense_and_strided_rows() -> Outcome {
    for (rows, n) in shapes() {
        check_layernorm(rows, n, [n, n], 0.0)?;
        check_layernorm(rows, n, [n + 3, n + 7], 0.0)?;
    }
    Ok(())
}

#[test]
fn layernorm_far_from_zero() -> Outcome {
    check_layernorm(3, 257, [257, 257], 30.0)
}

#[test]
fn layernorm_on_more_rows_than_one_dispatch_axis_holds() -> Outcome {
    check_layernorm(70_000, 5, [5, 6], 0.0)
}

#[test]
fn moments_gathered_in_pieces_normalise_rows() -> Outcome {
    for (n_rows, n_cols) in shapes() {
        // The slope gives each piece a different mean.
        let sloped = |(i, x)| x - 5.0 + (i as u32 % n_cols) as f32 / 100.0;
        let values = noise(1, (n_rows * n_cols) as usize).into_iter().enumerate().map(sloped);
        let (mut x, wide) = both(&values.collect::<Vec<_>>())?;
        let mut moments = gpu().zeros(2 * n_rows as usize)?;
        for first in (0..n_cols).step_by(300) {
            let count = 300.min(n_cols - first);
            let params = RowMomentsParams { n_rows, n_cols, first, count, seen: first };
            gpu().launch(RowMoments { x: &x, moments: &mut moments, params })?;
        }
        let rows = || wide.chunks(n_cols as usize);
        let expected: Vec<f64> = rows().flat_map(network::mean_and_variance).collect();
        assert_close(&format!("row_moments {n_rows}x{n_cols}"), &moments, &expected);

        let params = NormalizeRowsParams { n_rows, n_cols, eps: 1e-5 };
        gpu().launch(NormalizeRows { x: &mut x, moments: &moments, params })?;
        let expected: Vec<f64> = rows().flat_map(|row| network::standardise(row, 1e-5)).collect();
        assert_close(&format!("normalize_rows {params:?}"), &x, &expected);
    }
    Ok(())
}

#[test]
fn linear() -> Outcome {
    for (n_rows, n_in, n_out) in [(1, 1, 1), (3, 1031, 257), (257, 255, 13), (255, 1, 7)] {
        let params = LinearRowsParams { n_rows, n_in, n_out };
        let (x, rows) = both(&noise(1, params.x_len()?))?;
        let (weight, units) = both(&noise(2, params.weight_len()?))?;
        let (bias, offsets) = both(&noise(3, params.bias_len()?))?;
        let mut out = poisoned(params.out_len()?)?;
        gpu().launch(LinearRows { x: &x, weight: &weight, bias: &bias, out: &mut out, params })?;
        let rows = rows.chunks(n_in as usize);
        let expected: Vec<f64> =
            rows.flat_map(|row| network::linear(row, &units, &offsets)).collect();
        assert_close(&format!("linear_rows {params:?}"), &out, &expected);
    }
    Ok(())
}

#[test]
fn transposition_is_exact() -> Outcome {
    for (n_rows, n_cols) in shapes() {
        let params = TransposeMatrixParams { n_rows, n_cols };
        let (src, wide) = both(&noise(1, params.src_len()?))?;
        let mut dst = poisoned(params.dst_len()?)?;
        gpu().launch(TransposeMatrix { src: &src, dst: &mut dst, params })?;
        assert_eq!(widen(&gpu().download(&dst)?), transpose(&wide, n_cols as usize));
    }
    Ok(())
}

#[test]
fn relu_is_exact() -> Outcome {
    for n in ODD_SIZES {
        let (mut x, wide) = both(&noise(n.into(), n as usize))?;
        gpu().launch(Relu { x: &mut x, params: ReluParams { n } })?;
        assert_eq!(widen(&gpu().download(&x)?), network::relu(&wide));
    }
    Ok(())
}
