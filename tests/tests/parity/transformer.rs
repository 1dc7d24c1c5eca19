//! The kernels of the transformer: products, attention, and the handling of tokens.

use cera_kernels::kernels::*;
use cera_tests::reference::transformer::{self as reference, HEAD};
use cera_tests::support::{
    Outcome, assert_close, assert_within, both, gpu, noise, poisoned, widen,
};

const EPS: f32 = 1e-5;

fn random(seed: u64, len: u32) -> Outcome<(cera_runtime::Buffer<f32>, Vec<f64>)> {
    both(&noise(seed, len as usize))
}

fn sum(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

#[test]
fn linear_with_each_epilogue() -> Outcome {
    for (rows, n_in, n_out) in
        [(1, 4, 4), (95, 20, 60), (97, 52, 68), (257, 132, 12), (3, 1028, 132)]
    {
        let case = |name| format!("{name} {rows}×{n_in}→{n_out}");
        let ((x, xs), (weight, weights)) = (&random(1, rows * n_in)?, &random(2, n_out * n_in)?);
        let (bias, biases) = &random(3, n_out)?;
        let expected = reference::linear(xs, weights, biases);

        let y = &mut poisoned(expected.len())?;
        gpu().launch(Linear { x, weight, bias, y, params: LinearParams { rows, n_in, n_out } })?;
        assert_close(&case("linear"), y, &expected);

        let y = &mut poisoned(expected.len())?;
        gpu().launch(LinearGelu {
            x,
            weight,
            bias,
            y,
            params: LinearGeluParams { rows, n_in, n_out },
        })?;
        assert_close(&case("linear gelu"), y, &reference::gelu(&expected));

        let (y, before) = &mut random(4, rows * n_out)?;
        gpu().launch(LinearAdd {
            x,
            weight,
            bias,
            y,
            params: LinearAddParams { rows, n_in, n_out },
        })?;
        assert_close(&case("linear_add"), y, &sum(before, &expected));
    }
    Ok(())
}

#[test]
fn gelu_is_as_exact_as_f32_allows() -> Outcome {
    let sweep = (-6000..6000).map(|step| step as f32 / 500.0);
    let inputs = Vec::from_iter(sweep.chain([-1e30, -1e3, 1e3, 1e30]));
    let identity = Vec::from_iter((0..16).map(|i| f32::from(i % 5 == 0)));
    let (x, weight, bias) = (&gpu().upload(&inputs)?, &gpu().upload(&identity)?, &gpu().zeros(4)?);
    let y = &mut poisoned(inputs.len())?;
    let params = LinearGeluParams { rows: inputs.len() as u32 / 4, n_in: 4, n_out: 4 };
    gpu().launch(LinearGelu { x, weight, bias, y, params })?;

    let inputs = widen(&inputs);
    let results = widen(&gpu().download(y)?).into_iter().zip(reference::gelu(&inputs));
    let errors = Vec::from_iter(results.zip(&inputs).map(|((y, exact), x)| (y - exact) / x.abs()));
    for (error, x) in errors.iter().zip(&inputs).filter(|(_, x)| **x != 0.0) {
        assert!(error.abs() < 1.5e-7, "Φ({x}) is off by {error:e}");
    }
    Ok(())
}

#[test]
fn conv1d_gelu() -> Outcome {
    for (t_in, n_in, n_out, taps, stride, pad) in
        [(1, 4, 4, 3, 1, 1), (257, 20, 68, 3, 2, 1), (101, 12, 8, 4, 1, 0), (13, 8, 12, 5, 3, 6)]
    {
        let params = Conv1dGeluParams { t_in, n_in, n_out, taps, stride, pad };
        let ((x, xs), (weight, weights)) =
            (&random(1, t_in * n_in)?, &random(2, n_out * taps * n_in)?);
        let (bias, biases) = &random(3, n_out)?;
        let y = &mut poisoned(params.y_len()?)?;
        gpu().launch(Conv1dGelu { x, weight, bias, y, params })?;

        let padding = vec![0.0; (pad * n_in) as usize];
        let padded = [&padding[..], xs, &padding].concat();
        let patches = padded.windows((taps * n_in) as usize).step_by((stride * n_in) as usize);
        let sums = reference::linear(&patches.collect::<Vec<_>>().concat(), weights, biases);
        assert_close(&format!("{params:?}"), y, &reference::gelu(&sums));
    }
    Ok(())
}

#[test]
fn matvec_with_each_epilogue() -> Outcome {
    for (n_in, n_out) in [(4, 1), (252, 13), (260, 257), (1028, 7)] {
        let ((x, xs), (weight, weights)) = (&random(1, n_in)?, &random(2, n_out * n_in)?);
        let (bias, biases) = &random(3, n_out)?;
        let expected = reference::linear(xs, weights, biases);

        let y = &mut poisoned(expected.len())?;
        gpu().launch(Matvec { x, weight, bias, y, params: MatvecParams { n_in, n_out } })?;
        assert_close(&format!("matvec {n_in}→{n_out}"), y, &expected);

        let (y, before) = &mut random(4, n_out)?;
        gpu().launch(MatvecAdd { x, weight, bias, y, params: MatvecAddParams { n_in, n_out } })?;
        assert_close(&format!("matvec_add {n_in}→{n_out}"), y, &sum(before, &expected));
    }
    Ok(())
}

#[test]
fn matvec_after_layer_norm() -> Outcome {
    for (n_in, position, capacity) in [(4, 0, 1), (52, 2, 5), (260, 2, 3)] {
        let (n_out, eps) = (3 * n_in, EPS);
        let offset: Vec<f32> = noise(1, n_in as usize).iter().map(|value| value + 3.0).collect();
        let ((x, xs), (gain, gains), (shift, shifts)) =
            (&both(&offset)?, &random(2, n_in)?, &random(3, n_in)?);
        let ((weight, weights), (bias, biases)) = (&random(4, n_out * n_in)?, &random(5, n_out)?);
        let expected = reference::linear(&reference::norm(xs, gains, shifts), weights, biases);

        let (y, params) = (&mut poisoned(expected.len())?, NormMatvecParams { n_in, n_out, eps });
        gpu().launch(NormMatvec { x, gain, shift, weight, bias, y, params })?;
        assert_close(&format!("{params:?}"), y, &expected);

        let (y, params) =
            (&mut poisoned(expected.len())?, NormMatvecGeluParams { n_in, n_out, eps });
        gpu().launch(NormMatvecGelu { x, gain, shift, weight, bias, y, params })?;
        assert_close(&format!("{params:?}"), y, &reference::gelu(&expected));

        let (query, (cache, cached)) =
            (&mut poisoned(n_in as usize)?, &mut random(6, capacity * 2 * n_in)?);
        let params = NormQkvParams { n_in, position, capacity, eps };
        gpu().launch(NormQkv { x, gain, shift, weight, bias, query, cache, params })?;
        let (asked, kept) = expected.split_at(n_in as usize);
        cached[position as usize * kept.len()..][..kept.len()].copy_from_slice(kept);
        assert_close(&format!("{params:?} query"), query, asked);
        assert_close(&format!("{params:?} cache"), cache, cached);
    }
    Ok(())
}

/// Scaled by 4, a few keys take nearly all the weight.
const SCALES: [f32; 2] = [1.0, 4.0];

fn scaled(seed: u64, len: usize, scale: f32) -> Vec<f32> {
    noise(seed, len).iter().map(|value| value * scale).collect()
}

#[test]
fn attention_over_all_rows() -> Outcome {
    for ((rows, heads), scale) in
        [(1, 1), (19, 2), (64, 1), (67, 3), (257, 1)].into_iter().zip(SCALES.into_iter().cycle())
    {
        let (params, width) = (AttentionParams { rows, heads }, heads as usize * HEAD);
        let (qkv, values) = &both(&scaled(1, params.qkv_len()?, scale))?;
        let y = &mut poisoned(params.y_len()?)?;
        gpu().launch(Attention { qkv, y, params })?;

        let rows = || values.chunks(3 * width);
        let cache: Vec<f64> = rows().flat_map(|row| &row[width..]).copied().collect();
        let expected: Vec<f64> =
            rows().flat_map(|row| reference::attend(&row[..width], &cache)).collect();
        assert_close(&format!("{params:?}"), y, &expected);
    }
    Ok(())
}

#[test]
fn attention_of_one_query() -> Outcome {
    for ((n_keys, heads), scale) in
        [(1, 1), (63, 2), (65, 3), (257, 1), (1031, 2)].into_iter().zip(SCALES.into_iter().cycle())
    {
        let params = AttendChunksParams { n_keys, capacity: n_keys + 3, heads };
        let (query, asked) = &both(&scaled(1, params.query_len()?, scale))?;
        let mut rows = scaled(2, n_keys as usize * 2 * asked.len(), scale);
        let expected = reference::attend(asked, &widen(&rows));
        // Rows that are not yet in use must have no effect.
        rows.resize(params.cache_len()?, f32::NAN);
        let cache = &gpu().upload(&rows)?;

        let (partial, log_mass) =
            (&mut poisoned(params.partial_len()?)?, &mut poisoned(params.log_mass_len()?)?);
        gpu().launch(AttendChunks { query, cache, partial, log_mass, params })?;
        let (y, chunks) = (&mut poisoned(asked.len())?, n_keys.div_ceil(64));
        gpu().launch(AttendMerge {
            partial,
            log_mass,
            y,
            params: AttendMergeParams { chunks, heads },
        })?;
        assert_close(&format!("{params:?}"), y, &expected);
    }
    Ok(())
}

#[test]
fn add_assign() -> Outcome {
    for n in cera_tests::support::ODD_SIZES {
        let ((x, xs), (y, ys)) = (&random(1, n)?, &mut random(2, n)?);
        gpu().launch(AddAssign { x, y, params: AddAssignParams { n } })?;
        assert_close(&format!("add_assign {n}"), y, &sum(xs, ys));
    }
    Ok(())
}

#[test]
fn a_stored_token_is_embedded_only_by_its_part_of_the_table() -> Outcome {
    let (position, capacity, first, rows, width) = (2, 5, 10, 7, 257);
    let ((table, entries), (places, offsets)) =
        (&random(1, rows * width)?, &random(2, capacity * width)?);
    let row =
        |values: &[f64], index: u32| values[(index * width) as usize..][..width as usize].to_vec();
    for token in [0, 9, 10, 16, 17, u32::MAX] {
        let (chosen, tokens) = (&gpu().upload(&[token])?, &mut gpu().upload(&[11; 5])?);
        gpu().launch(StoreToken {
            chosen,
            tokens,
            params: StoreTokenParams { position, capacity },
        })?;
        assert_eq!(gpu().download(tokens)?, [11, 11, token, 11, 11]);

        let (x, expected) = &mut random(3, width)?;
        let params = EmbedTokenParams { position, capacity, first, rows, width };
        gpu().launch(EmbedToken { tokens, table, places, x, params })?;
        if (first..first + rows).contains(&token) {
            *expected = sum(&row(entries, token - first), &row(offsets, position));
        }
        assert_close(&format!("embed_token {token}"), x, expected);
    }
    Ok(())
}

#[test]
fn token_odds() -> Outcome {
    for (n, parts, token) in [(1, 1, 0), (257, 3, 256), (5000, 2, 77)] {
        let mut values = scaled(1, n as usize, 8.0);
        values[1..].iter_mut().step_by(7).for_each(|logit| *logit = -1e30);
        let ((logits, values), chosen) = (&both(&values)?, &gpu().upload(&[token])?);
        let odds = &mut gpu().zeros(3 * parts as usize)?;
        let params = TokenOddsParams { n, position: 1, capacity: 3, parts };
        gpu().launch(TokenOdds { logits, chosen, odds, params })?;
        let rows = gpu().download(odds)?;
        let rows = Vec::from_iter(rows.chunks(parts as usize).map(|row| row.iter().sum::<f32>()));
        let expected: f64 = values.iter().map(|logit| (logit - values[token as usize]).exp()).sum();
        assert_within(&format!("{params:?}"), &rows, &[0.0, expected, 0.0], 1e-5 * expected);
    }
    Ok(())
}

#[test]
fn gumbel_noise_makes_the_argmax_a_draw_from_the_softmax() -> Outcome {
    let (values, temperature, draws) = ([0.0f32, 1.0, -1e30, 0.5], 0.5, 20_000);
    let logits = &gpu().upload(&values.repeat(draws))?;
    let draw = |seed| -> Outcome<Vec<f32>> {
        let noisy = &mut poisoned(4 * draws)?;
        let params = GumbelNoiseParams { n: 4 * draws as u32, seed, temperature };
        gpu().launch(GumbelNoise { logits, noisy, params })?;
        Ok(gpu().download(noisy)?)
    };
    let noisy = draw(1)?;
    assert!(noisy.iter().all(|value| value.is_finite()) && noisy != draw(2)?);

    let mut shares = [0.0; 4];
    for four in noisy.chunks(4) {
        shares[(0..4).max_by(|&a, &b| four[a].total_cmp(&four[b])).unwrap()] += 1.0 / draws as f32;
    }
    let weights = values.map(|logit| f64::from(logit / temperature).exp());
    let expected = weights.map(|weight| weight / weights.iter().sum::<f64>());
    assert_within("shares of the draws", &shares, &expected, 0.01);
    Ok(())
}

#[test]
fn whisper_features() -> Outcome {
    // The last is so quiet that the fixed floor is the higher one.
    for (n_mel, n_frames, shift) in [(1, 1, 0.0), (17, 257, 0.0), (13, 31, -30.0)] {
        let levels: Vec<f32> =
            scaled(1, n_mel * n_frames, 20.0).iter().map(|ln| ln + shift).collect();
        let (mel, levels) = &both(&levels)?;
        let (at, peak) = levels
            .iter()
            .zip(0..)
            .map(|(ln, at)| (at, *ln))
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap();
        let (loudest, features) = (&gpu().upload(&[at])?, &mut poisoned(levels.len())?);
        let params = WhisperFeaturesParams { n_mel: n_mel as u32, n_frames: n_frames as u32 };
        gpu().launch(WhisperFeatures { mel, loudest, features, params })?;

        let floor = (peak.exp() * 1e-8).max(1e-10);
        let feature = |at: usize| {
            (levels[at % n_mel * n_frames + at / n_mel].exp().max(floor).log10() + 4.0) / 4.0
        };
        assert_close(
            &format!("{params:?}"),
            features,
            &Vec::from_iter((0..levels.len()).map(feature)),
        );
    }
    Ok(())
}
