//! `cera-audio roundtrip`.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::PathBuf;

use anyhow::Result;
use cera_audio::write_wav;
use cera_kernels::{Runner, Stft};

use crate::options::{FrameOptions, Source};
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// The WAV file to write: one channel of 32-bit floats, with the input's rate and length.
    #[arg(value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    frames: FrameOptions,
}

pub fn run(args: &Args) -> Result<()> {
    let mut audio = args.source.open()?;
    let gpu = report::gpu()?;
    let run = Runner::new(&gpu).timed();
    let (stft, rate) = (Stft::new(&gpu, args.frames.framing())?, audio.rate());

    // What has been read and has not come back yet.
    let pending = RefCell::new(VecDeque::<f32>::new());
    let read = |count| audio.read(count).inspect(|piece| pending.borrow_mut().extend(piece));
    let (mut signal, mut noise) = (0.0, 0.0);
    let pieces = stft.filter_pieces(&run, read, |_| Ok(()))?.inspect(|piece| {
        let Ok(piece) = piece else { return };
        for (before, after) in pending.borrow_mut().drain(..piece.len()).zip(piece) {
            signal += f64::from(before).powi(2);
            noise += f64::from(before - after).powi(2);
        }
    });
    let samples = write_wav(&args.output, rate, pieces)?;
    args.source.report(samples, rate);
    report::times(&run);
    if noise == 0.0 {
        report::line("SNR", "exact");
    } else {
        report::line("SNR", format!("{:.1} dB", 10.0 * (signal / noise).log10()));
    }
    report::line("wrote", args.output.display());
    Ok(())
}
