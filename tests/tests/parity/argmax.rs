//! `argmax_f32` and `argmax_rows`, which must agree with the reference exactly.

use cera_kernels::kernels::{ArgmaxF32, ArgmaxF32Params, ArgmaxRows, ArgmaxRowsParams};
use cera_tests::reference::network::argmax;
use cera_tests::support::*;

/// Returns the answer, once both kernels and the reference agree on it.
fn winner(values: &[f32]) -> Outcome<u32> {
    let ((x, wide), n) = (both(values)?, values.len() as u32);
    let expected = argmax(&wide);
    let mut out = gpu().upload(&[u32::MAX])?;
    gpu().launch(ArgmaxF32 { x: &x, out: &mut out, params: ArgmaxF32Params { n } })?;
    assert_eq!(gpu().download(&out)?, [expected], "argmax_f32 of {n}");

    let mut out = gpu().upload(&[u32::MAX])?;
    let params = ArgmaxRowsParams { n_rows: 1, n_cols: n };
    gpu().launch(ArgmaxRows { x: &x, out: &mut out, params })?;
    assert_eq!(gpu().download(&out)?, [expected], "argmax_rows of {n}");
    Ok(expected)
}

/// 1031 copies of `rest`, apart from the given places.
fn field(rest: f32, places: &[(usize, f32)]) -> Vec<f32> {
    let mut values = vec![rest; 1031];
    for &(index, value) in places {
        values[index] = value;
    }
    values
}

#[test]
fn odd_lengths() -> Outcome {
    for n in ODD_SIZES.into_iter().chain([151_936]) {
        let mut values = noise(n.into(), n as usize);
        winner(&values)?;
        winner(&values.iter().map(|value| value - 2.0).collect::<Vec<_>>())?;
        values[n as usize - 1] = 2.0;
        assert_eq!(winner(&values)?, n - 1);
    }
    Ok(())
}

#[test]
fn the_lowest_index_wins_a_tie() -> Outcome {
    assert_eq!(winner(&field(3.0, &[]))?, 0);
    // In one lane, and then with the lower index in the higher lane.
    assert_eq!(winner(&field(0.0, &[(7, 1.0), (263, 1.0)]))?, 7);
    assert_eq!(winner(&field(0.0, &[(200, 1.0), (257, 1.0)]))?, 200);
    assert_eq!(winner(&field(-1.0, &[(5, -0.0), (9, 0.0)]))?, 5);
    Ok(())
}

#[test]
fn infinities_are_ordinary_values() -> Outcome {
    assert_eq!(winner(&field(f32::NEG_INFINITY, &[]))?, 0);
    assert_eq!(winner(&field(f32::NEG_INFINITY, &[(777, f32::MIN)]))?, 777);
    assert_eq!(winner(&field(f32::MAX, &[(300, f32::INFINITY), (900, f32::INFINITY)]))?, 300);
    Ok(())
}

#[test]
fn nan_loses_to_every_number() -> Outcome {
    assert_eq!(winner(&field(f32::NAN, &[]))?, 0);
    assert_eq!(winner(&field(f32::NAN, &[(600, f32::NEG_INFINITY)]))?, 600);
    assert_eq!(winner(&field(0.0, &[(0, f32::NAN), (1, -f32::NAN), (256, 1.0)]))?, 256);
    Ok(())
}

#[test]
fn only_the_first_n_values_count() -> Outcome {
    let x = gpu().upload(&[1.0, 2.0, 9.0])?;
    for (n, expected) in [(2, 1), (0, 0)] {
        let mut out = gpu().upload(&[7, 7])?;
        gpu().launch(ArgmaxF32 { x: &x, out: &mut out, params: ArgmaxF32Params { n } })?;
        assert_eq!(gpu().download(&out)?, [expected, 7]);
    }
    Ok(())
}

#[test]
fn each_row_has_its_own_answer() -> Outcome {
    for (n_rows, n_cols) in ODD_SIZES.into_iter().zip(ODD_SIZES.into_iter().rev()) {
        let params = ArgmaxRowsParams { n_rows, n_cols };
        let (x, wide) = both(&noise(4, params.x_len()?))?;
        let mut out = gpu().upload(&vec![u32::MAX; params.out_len()?])?;
        gpu().launch(ArgmaxRows { x: &x, out: &mut out, params })?;
        let expected: Vec<u32> = wide.chunks(n_cols as usize).map(argmax).collect();
        assert_eq!(gpu().download(&out)?, expected);
    }
    Ok(())
}
