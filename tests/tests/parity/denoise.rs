//! Spectral gating: its kernels, and how much noise it removes.

use cera_kernels::kernels::*;
use cera_kernels::pipeline::pieces_of;
use cera_kernels::{Denoiser, Framing, Runner, Stft};
use cera_runtime::GpuOptions;
use cera_tests::support::{Outcome, assert_close, both, gpu, noise, poisoned};

fn positive(seed: u64, len: usize) -> Vec<f32> {
    noise(seed, len).iter().map(|value| value + 1.1).collect()
}

#[test]
fn the_kernels_of_the_gate() -> Outcome {
    for (frames, bins) in [(1, 1), (3, 257), (257, 13), (1031, 2)] {
        let (n_frames, n_bins) = (frames as u32, bins as u32);
        let (power, powers) = &both(&positive(1, frames * bins))?;
        let (floor, floors) = &both(&positive(2, bins))?;
        let at = |frame: usize, later: isize, bin: usize, higher: isize| {
            let frame = frame.saturating_add_signed(later).min(frames - 1);
            powers[frame * bins + bin.saturating_add_signed(higher).min(bins - 1)]
        };

        let (level, params) = (&mut poisoned(frames)?, FrameLevelParams { n_frames, n_bins });
        gpu().launch(FrameLevel { power, noise: floor, level, params })?;
        let mean =
            |row: &[f64]| row.iter().zip(floors).map(|(p, n)| p / n).sum::<f64>() / bins as f64;
        assert_close(&format!("{params:?}"), level, &Vec::from_iter(powers.chunks(bins).map(mean)));

        let (level, levels) = &both(&noise(3, frames))?;
        let counts = |&f: &usize| {
            [f.saturating_sub(2), f, (f + 2).min(frames - 1)].iter().all(|&f| levels[f] > 0.0)
        };
        let quiet = Vec::from_iter((0..frames).filter(counts).filter(|&f| levels[f] <= 0.75));
        let mean = |bin| {
            let each =
                quiet.iter().flat_map(|&f| [-1, 0, 0, 1].map(|higher| at(f, 0, bin, higher)));
            each.sum::<f64>() / (4 * quiet.len()) as f64
        };
        for fewest in [1, 50] {
            let found = &mut poisoned(bins)?;
            let params = NoiseFloorParams { n_frames, n_bins, reach: 2, fewest, limit: 0.75 };
            gpu().launch(NoiseFloor { power, level, noise: found, params })?;
            let expected =
                (0..bins).map(|bin| if quiet.len() < fewest as usize { 0.0 } else { mean(bin) });
            assert_close(&format!("{params:?}"), found, &Vec::from_iter(expected));
        }

        let (spectrum, expected) = &mut both(&noise(4, frames * bins * 2))?;
        let params = SpectralGateParams { n_frames, n_bins, strength: 0.75, least: 0.125 };
        gpu().launch(SpectralGate { power, noise: floor, spectrum, params })?;
        for (index, value) in expected.iter_mut().enumerate() {
            let (frame, bin) = (index / 2 / bins, index / 2 % bins);
            let across = |later| {
                at(frame, later, bin, -1)
                    + 8.0 * at(frame, later, bin, 0)
                    + at(frame, later, bin, 1)
            };
            let smoothed = [-2, -1, -1, 0, 0, 0, 1, 1, 2].map(across).iter().sum::<f64>() / 90.0;
            *value *= (1.0 - 0.75 * floors[bin] / smoothed).max(0.125);
        }
        assert_close(&format!("{params:?}"), spectrum, expected);
    }
    Ok(())
}

fn energy(samples: impl Iterator<Item = f32>) -> f64 {
    samples.map(|sample| f64::from(sample).powi(2)).sum()
}

fn snr(clean: &[f32], other: &[f32]) -> f64 {
    assert_eq!(clean.len(), other.len());
    let error = energy(clean.iter().zip(other).map(|(a, b)| a - b));
    10.0 * (energy(clean.iter().copied()) / error).log10()
}

#[test]
fn speech_in_steady_noise_at_5_db_gains_6_db() -> Outcome {
    let speech = crate::chains::speech()?;
    let white = noise(7, speech.samples.len());
    let mut last = 0.0;
    let dull = Vec::from_iter(white.iter().map(|sample| {
        last = 0.5 * last + sample;
        last
    }));
    let hum =
        Vec::from_iter(white.iter().zip(0..).map(|(hiss, i)| hiss + (i as f32 * 0.017).sin()));
    let denoiser = Denoiser::new(gpu(), speech.rate)?;
    for (name, noise, lead) in [
        ("white", &white, 0),
        ("dull", &dull, 0),
        ("hum", &hum, 0),
        ("after silence", &white, 20_000),
    ] {
        let ratio = energy(speech.samples.iter().copied()) / energy(noise.iter().copied());
        let scale = (ratio / 10f64.powf(0.5)).sqrt() as f32;
        let mut noisy = vec![0.0; lead];
        noisy
            .extend(speech.samples.iter().zip(noise).map(|(sample, noise)| sample + scale * noise));
        let cleaned = denoiser.denoise(&Runner::new(gpu()), &noisy)?;
        let (before, after) =
            (snr(&speech.samples, &noisy[lead..]), snr(&speech.samples, &cleaned[lead..]));
        println!("{name}: {before:.1} dB to {after:.1} dB");
        assert!(
            (before - 5.0).abs() < 0.01 && after >= before + 6.0,
            "{name}: {before} dB to {after} dB"
        );
    }
    Ok(())
}

#[test]
fn clean_speech_silence_and_tiny_clips_survive() -> Outcome {
    let speech = crate::chains::speech()?;
    let (denoiser, run) = (Denoiser::new(gpu(), speech.rate)?, Runner::new(gpu()));
    let kept = snr(&speech.samples, &denoiser.denoise(&run, &speech.samples)?);
    assert!(kept > 20.0, "clean speech came out at {kept} dB");
    assert_eq!(denoiser.denoise(&run, &[0.0; 3000])?, [0.0; 3000]);
    for len in [0, 1, 100] {
        let cleaned = denoiser.denoise(&run, &noise(1, len))?;
        assert!(cleaned.len() == len && cleaned.iter().all(|sample| sample.is_finite()));
    }
    Ok(())
}

#[test]
fn a_few_weak_frames_in_a_long_sound_are_not_its_noise() -> Outcome {
    // Of 2000 frames, about 15 lie in the one weak stretch. The rest swell and fade.
    let swell =
        |i: usize| if (9000..9600).contains(&i) { 0.01 } else { 1.1 + (i as f32 * 0.01).sin() };
    let sound = Vec::from_iter(noise(1, 64_000).iter().enumerate().map(|(i, x)| x * swell(i)));
    let kept = snr(&sound, &Denoiser::new(gpu(), 1000)?.denoise(&Runner::new(gpu()), &sound)?);
    assert!(kept > 80.0, "it came out at {kept} dB");
    Ok(())
}

#[test]
fn noise_that_leaves_most_bins_empty_is_cut_too() -> Outcome {
    let (denoiser, run) = (Denoiser::new(gpu(), 16_000)?, Runner::new(gpu()));
    let sine =
        |hz: f64, i: usize| (0.5 * (hz * std::f64::consts::TAU * i as f64 / 16e3).sin()) as f32;
    let tones = [60.0, 220.0, 440.0].map(|hz| Vec::from_iter((0..8000).map(|i| sine(hz, i))));
    let pitches = noise(1, 200);
    let rumble =
        |i: usize| pitches.iter().map(|&at| sine(500.0 * f64::from(at + 1.0), i + 99_999)).sum();
    for (case, steady) in tones.into_iter().chain([(0..24_000).map(rumble).collect()]).enumerate() {
        let rest = denoiser.denoise(&run, &steady)?;
        let cut = 10.0 * (energy(steady.into_iter()) / energy(rest.into_iter())).log10();
        assert!(cut > 10.0, "case {case} fell by {cut} dB");
    }
    Ok(())
}

#[test]
fn a_signal_streams_to_the_same_samples_in_the_same_memory() -> Outcome {
    // At this rate a block is 65,536 samples. The last of these is four times as loud as the first.
    let (rate, block) = (1000, 65_536);
    let hiss = noise(1, 4 * block + 1001).into_iter().enumerate();
    let samples =
        Vec::from_iter(hiss.map(|(index, hiss)| hiss * (1 + index / block).min(4) as f32));

    // The sanitizer's shadows would count too.
    let gpu = GpuOptions::new().sanitize(false).open()?;
    let (denoiser, run) = (Denoiser::new(&gpu, rate)?, Runner::new(&gpu).with_block_bytes(1));
    let (mut streamed, mut peaks) = (Vec::new(), Vec::new());
    for piece in denoiser.pieces(&run, pieces_of(&samples))? {
        streamed.extend(piece?);
        peaks.push(gpu.memory().peak);
    }
    assert!(peaks.len() == 4 && peaks[1] == peaks[2], "{peaks:?}");
    assert!(streamed == denoiser.denoise(&Runner::new(&gpu), &samples)?);
    for (before, after) in samples.chunks_exact(block).zip(streamed.chunks(block)) {
        assert!(energy(after.iter().copied()) < energy(before.iter().copied()) / 10.0);
    }
    Ok(())
}

#[test]
fn blocks_that_are_edited_differently_fade_into_each_other() -> Outcome {
    let stft = Stft::new(gpu(), Framing { n_fft: 64, hop: 16 })?;
    let (run, mut is_muted) = (Runner::new(gpu()).with_block_bytes(4000), false);
    let out = stft.filter(&run, &[1.0; 1000], |spectrum| {
        is_muted = !is_muted;
        if is_muted {
            gpu().clear(&mut spectrum.values)?;
        }
        Ok(())
    })?;
    assert!(out.contains(&0.0) && out.iter().any(|&sample| sample > 0.99));
    assert!(out.windows(2).all(|pair| (pair[0] - pair[1]).abs() < 0.1));
    Ok(())
}
