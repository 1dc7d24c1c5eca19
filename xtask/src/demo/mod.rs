//! `cargo xtask demo`.

mod voice;

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::{cargo, shaders, vulkan};

#[derive(clap::Args)]
pub struct Args {
    /// An audio file to use in place of the generated clip. It is also transcribed, which
    /// downloads whisper-tiny (150 MB) the first time.
    clip: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let folder = cargo::root().join("target").join("demo");
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let clip = match &args.clip {
        Some(clip) => {
            // Better now than after minutes of compiling.
            File::open(clip).with_context(|| format!("cannot read {}", clip.display()))?;
            std::path::absolute(clip)?
        }
        None => {
            let clip = folder.join("clip.wav");
            voice::write(&clip).with_context(|| format!("cannot write {}", clip.display()))?;
            clip
        }
    };

    shaders::run(&shaders::Args::default())?;
    let driver = vulkan::provide()?;
    let audio = |command: &str| {
        println!("\n== cera-audio {command}");
        let mut program = driver.program("cera-audio");
        program.arg(command).arg(&clip);
        program
    };
    let [npy, png, wav] = ["mel.npy", "mel.png", "roundtrip.wav"].map(|name| folder.join(name));
    cargo::run(audio("mel").arg("--npy").arg(npy).arg("--png").arg(&png))?;
    cargo::run(&mut audio("encode"))?;
    cargo::run(audio("roundtrip").arg(&wav))?;
    println!("\nSpectrogram:          {}\nResynthesised audio:  {}", png.display(), wav.display());
    if args.clip.is_some() {
        cargo::run(audio("transcribe").arg("--times"))?;
    }
    Ok(())
}
