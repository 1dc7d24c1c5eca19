//! The kernels between samples and spectra.

use cera_kernels::kernels::*;
use cera_kernels::tables;
use cera_tests::reference::signal::{self, Dft};
use cera_tests::support::*;

/// Halved, these have every radix, prime factors that have none, and the longest length.
const FFT_SIZES: [u32; 12] = [2, 4, 6, 14, 286, 400, 510, 512, 514, 882, 1280, 2048];
const DFT_SIZES: [u32; 7] = [1, 2, 13, 255, 257, 400, 2050];

fn sizes() -> impl Iterator<Item = (&'static str, u32)> {
    FFT_SIZES.map(|n| ("fft", n)).into_iter().chain(DFT_SIZES.map(|n| ("dft", n)))
}

#[test]
fn framing_mirrors_at_both_ends() -> Outcome {
    for n_samples in ODD_SIZES.into_iter().chain([2, 3]) {
        for (n_frames, n_fft, hop, origin) in [(1, 1, 1, 0), (13, 255, 97, 0), (5, 400, 257, 11)] {
            let params = FrameWindowParams { n_samples, n_frames, n_fft, hop, origin };
            let (samples, x) = both(&noise(1, n_samples as usize))?;
            let (window, weights) = both(&noise(2, n_fft as usize))?;
            let mut frames = poisoned(params.frames_len()?)?;
            gpu().launch(FrameWindow {
                samples: &samples,
                window: &window,
                frames: &mut frames,
                params,
            })?;
            let frame = |f| signal::frame(&x, &weights, (origin + f * hop) as usize);
            let expected: Vec<f64> = (0..n_frames).flat_map(frame).collect();
            assert_close(&format!("frame_window {params:?}"), &frames, &expected);
        }
    }
    Ok(())
}

#[test]
fn forward_transforms() -> Outcome {
    for (method, n_fft) in sizes() {
        let (n_frames, n) = (3, n_fft as usize);
        let params = DftForwardParams { n_frames, n_fft };
        let (frames, x) = both(&noise(1, params.frames_len()?))?;
        let mut out = poisoned(params.spectrum_len()?)?;
        let (frames, twiddles, spectrum) =
            (&frames, &gpu().upload(&tables::twiddles(n_fft))?, &mut out);
        if method == "fft" {
            let params = FftForwardParams { n_frames, n_fft };
            gpu().launch(FftForward { frames, twiddles, spectrum, params })?;
        } else {
            gpu().launch(DftForward { frames, twiddles, spectrum, params })?;
        }
        let dft = Dft::new(n);
        let expected: Vec<f64> = x.chunks(n).flat_map(|frame| dft.forward(frame)).collect();
        assert_close(&format!("{method}_forward {n_fft}"), &out, &expected);
    }
    Ok(())
}

#[test]
fn inverse_transforms() -> Outcome {
    for (method, n_fft) in sizes() {
        let (n_frames, n) = (2, n_fft as usize);
        let params = DftInverseParams { n_frames, n_fft };
        // Scaled so that the samples are about 1, whatever the length.
        let bins = noise(1, params.spectrum_len()?).into_iter().map(|x| x * (n as f32).sqrt());
        let (spectrum, bins) = both(&bins.collect::<Vec<_>>())?;
        let mut out = poisoned(params.frames_len()?)?;
        let (spectrum, twiddles, frames) =
            (&spectrum, &gpu().upload(&tables::twiddles(n_fft))?, &mut out);
        if method == "fft" {
            let params = FftInverseParams { n_frames, n_fft };
            gpu().launch(FftInverse { spectrum, twiddles, frames, params })?;
        } else {
            gpu().launch(DftInverse { spectrum, twiddles, frames, params })?;
        }
        let dft = Dft::new(n);
        let expected: Vec<f64> = bins.chunks(n / 2 * 2 + 2).flat_map(|f| dft.inverse(f)).collect();
        assert_close(&format!("{method}_inverse {n_fft}"), &out, &expected);
    }
    Ok(())
}

#[test]
fn power() -> Outcome {
    for n_bins in ODD_SIZES {
        let params = PowerSpectrumParams { n_frames: 1 + n_bins % 7, n_bins };
        let (spectrum, bins) = both(&noise(1, params.spectrum_len()?))?;
        let mut power = poisoned(params.power_len()?)?;
        gpu().launch(PowerSpectrum { spectrum: &spectrum, power: &mut power, params })?;
        assert_close(&format!("power_spectrum {params:?}"), &power, &signal::power(&bins));
    }
    Ok(())
}

#[test]
fn mel_projection() -> Outcome {
    for (n_mel, n_frames, n_bins) in [(1, 1, 1), (13, 255, 257), (257, 3, 255), (7, 1031, 13)] {
        let params = MelProjectParams { n_mel, n_frames, n_bins, eps: 1e-10 };
        let positive = |seed, len| noise(seed, len).iter().map(|x| x * x).collect::<Vec<_>>();
        let mut frames = positive(1, params.power_len()?);
        // A silent frame shows the floor.
        frames[..n_bins as usize].fill(0.0);
        let (power, frames) = both(&frames)?;
        let (filters, bands) = both(&positive(2, params.filters_len()?))?;
        let mut mel = poisoned(params.mel_len()?)?;
        gpu().launch(MelProject { power: &power, filters: &filters, mel: &mut mel, params })?;
        let expected = signal::mel_project(&frames, &bands, n_bins as usize, 1e-10);
        assert_within(&format!("mel_project {params:?}"), &gpu().download(&mel)?, &expected, 2e-5);
    }
    Ok(())
}

fn check_overlap_add(n_frames: u32, window: &[f32], hop: u32) -> Outcome {
    let params = OverlapAddParams { n_frames, n_fft: window.len() as u32, hop };
    let (time_domain, frames) = both(&noise(1, params.time_domain_len()?))?;
    let (hann, window) = both(window)?;
    let mut out = poisoned(params.out_len()?)?;
    gpu().launch(OverlapAdd { time_domain: &time_domain, hann: &hann, out: &mut out, params })?;
    let expected = signal::overlap_add(&frames, &window, hop as usize);
    assert_close(&format!("overlap_add {params:?}"), &out, &expected);
    Ok(())
}

#[test]
fn overlap_add() -> Outcome {
    let shapes =
        [(1, 1, 1), (1, 255, 257), (257, 13, 1), (13, 257, 31), (255, 400, 160), (7, 1280, 320)];
    for (n_frames, n_fft, hop) in shapes {
        // Hann's first weights test the floor. They also make the first samples huge, which would
        // hide errors elsewhere, so a flatter window runs too.
        let hann = tables::hann(n_fft);
        check_overlap_add(n_frames, &hann, hop)?;
        check_overlap_add(n_frames, &hann.iter().map(|w| w + 0.5).collect::<Vec<_>>(), hop)?;
    }
    Ok(())
}

#[test]
fn overlap_add_with_more_workgroups_than_one_dispatch_axis_holds() -> Outcome {
    let window: Vec<f32> = tables::hann(353).iter().map(|w| w + 0.5).collect();
    check_overlap_add(53_125, &window, 320)
}
