//! `cera-audio`, run as a user would.

use std::fs;
use std::process::{Command, Output};

use cera_audio::Clip;
use cera_kernels::{EncoderSize, EncoderWeights};
use tempfile::TempDir;

use crate::reading::distance_from_tone;
use crate::wav::Wav;
use crate::weights;

/// A working directory that starts with `in.wav`.
struct Folder(TempDir);

impl Folder {
    fn with(input: &[u8]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("in.wav", input);
        folder
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    /// A `␣` in `line` is a space inside an argument.
    fn run(&self, line: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cera-audio"));
        let words = line.split(' ').map(|word| word.replace('␣', " "));
        command.current_dir(&self.0).args(words).output().unwrap()
    }

    #[track_caller]
    fn succeeds(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn refuses(&self, line: &str, reason: &str) {
        let output = self.run(line);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{line}: {message}");
        assert!(message.contains(reason), "{line}: {message}");
    }
}

fn field<'a>(report: &'a str, label: &str) -> &'a str {
    let value = report.lines().find_map(|line| line.trim().strip_prefix(label)?.strip_prefix(':'));
    value.unwrap_or_else(|| panic!("no {label} in {report}")).trim()
}

#[test]
fn every_wav_form_survives_the_round_trip() {
    for form in Wav::forms() {
        let folder = Folder::with(&form.bytes());
        folder.succeeds("roundtrip in.wav out.wav");
        let clip = Clip::read(folder.0.path().join("out.wav")).unwrap();
        assert_eq!((clip.rate, clip.samples.len()), (form.rate, form.len), "{form:?}");
        assert!(distance_from_tone(&clip, 0) <= form.step(), "{form:?}");
    }
}

#[test]
fn names_may_have_spaces_accents_and_a_leading_dash() {
    let folder = Folder::with(&Wav::PLAIN.bytes());
    fs::create_dir(folder.0.path().join("-mes données")).unwrap();
    folder.succeeds("roundtrip -- in.wav -été␣1.wav");
    folder.succeeds("denoise ./-été␣1.wav -- -mes␣données/-ü.wav");
    folder.succeeds("mel --npy=-ñ␣.npy --png ./-mes␣données/-.png -- -mes␣données/-ü.wav");
    assert!(folder.read("-ñ .npy").starts_with(b"\x93NUMPY"));
    assert!(folder.read("-mes données/-.png").starts_with(b"\x89PNG"));
    folder.refuses("encode --weights=-pas␣là in.wav", "cannot read -pas là");
    folder.refuses("transcribe --model=-mes␣données -- -été␣1.wav", "-mes données");
    // Without `--` the name reads as a flag, and the message says how to pass it.
    let advice = String::from_utf8(folder.run("mel -x.wav").stderr).unwrap();
    assert!(advice.contains("use '-- -x"), "{advice}");
}

#[test]
fn mel_writes_the_array_and_the_picture() {
    let folder = Folder::with(&Wav::PLAIN.bytes());
    let report =
        folder.succeeds("mel in.wav --npy m.npy --png m.png --n-fft 400 --hop 100 --n-mel 40");
    assert!(!field(&report, "adapter").is_empty());
    for stage in ["upload", "frames", "spectrum", "power", "log-mel", "download"] {
        assert!(field(&report, stage).ends_with(" ms"));
    }

    let npy = folder.read("m.npy");
    let npy = npyz::NpyFile::new(&npy[..]).unwrap();
    assert_eq!(npy.shape(), [40, 31]);
    let values: Vec<f32> = npy.into_vec().unwrap();
    // 440 Hz is mel 6.6, and the bands' peaks are 1.1 mel apart.
    let loudest = (0..40).max_by(|a, b| values[a * 31 + 15].total_cmp(&values[b * 31 + 15]));
    assert_eq!(loudest, Some(5));

    let mut png =
        png::Decoder::new(std::io::Cursor::new(folder.read("m.png"))).read_info().unwrap();
    assert_eq!(png.info().size(), (31, 40));
    let mut pixels = vec![0; 31 * 40];
    png.next_frame(&mut pixels).unwrap();
    assert_eq!((0..40).max_by_key(|row| pixels[row * 31 + 15]), Some(39 - 5));

    assert_eq!(field(&folder.succeeds("mel in.wav --rate 8000"), "shape"), "[80][10]");
}

#[test]
fn encode_says_where_its_weights_came_from() {
    let folder = Folder::with(&Wav::PLAIN.bytes());
    let weights = EncoderWeights::seeded(EncoderSize::small(80), 5).unwrap();
    folder.write("w.safetensors", &weights::serialize(&weights::tensors(&weights)));

    let [default, seeded, loaded] = ["", " --seed 5", " --weights w.safetensors"]
        .map(|flags| folder.succeeds(&format!("encode in.wav{flags}")));
    assert!(field(&default, "weights").starts_with("seeded random numbers (seed 0)"));
    assert_eq!(field(&loaded, "weights"), "from w.safetensors");
    assert_eq!(field(&loaded, "tokens"), field(&seeded, "tokens"));
    assert_ne!(field(&default, "tokens"), field(&seeded, "tokens"));

    folder.refuses("encode in.wav --weights w.safetensors --n-mel 40", "are for 73 to 80 bands");
    folder.refuses("encode in.wav --weights in.wav", "in.wav: not a whole safetensors file");
}

#[test]
fn empty_and_one_sample_clips_work() {
    for len in [0, 1] {
        let folder = Folder::with(&Wav { len, ..Wav::PLAIN }.bytes());
        assert_eq!(
            field(&folder.succeeds("mel in.wav --npy m.npy --png m.png"), "shape"),
            "[80][1]"
        );
        assert_eq!(field(&folder.succeeds("encode in.wav"), "steps"), "1");
        folder.succeeds("roundtrip in.wav out.wav");
        assert_eq!(Clip::read(folder.0.path().join("out.wav")).unwrap().samples.len(), len);
    }
}

#[test]
fn a_broken_input_is_explained_and_leaves_the_output_alone() {
    let whole = Wav::PLAIN.bytes();
    let inputs: [(&[u8], &str); 5] = [
        (b"", "in.wav: the file is empty"),
        (b"Dear reader, this is a letter.", "in.wav: not a WAV, FLAC, MP3 or Ogg Vorbis file"),
        (include_bytes!("../../Cargo.toml"), "in.wav: not a WAV"),
        (&whole[..30], "in.wav: truncated"),
        (&whole[..2000], "in.wav: truncated: its header promises 3001 samples"),
    ];
    for (input, reason) in inputs {
        let folder = Folder::with(input);
        folder.write("out", b"earlier");
        for line in
            ["mel in.wav --npy out", "encode in.wav", "roundtrip in.wav out", "denoise in.wav out"]
        {
            folder.refuses(line, reason);
        }
        assert_eq!(folder.read("out"), b"earlier");
        assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 2);
    }
}

#[test]
fn wrong_settings_and_paths_are_explained() {
    let folder = Folder::with(&Wav::PLAIN.bytes());
    folder.refuses("mel absent.wav", "cannot read absent.wav");
    folder.refuses("mel in.wav --hop 0", "hop is 0");
    folder.refuses("mel in.wav --n-fft 0", "n_fft is 0");
    folder.refuses("mel in.wav --n-mel 0", "n_mel is 0");
    folder.refuses("mel in.wav --rate 0", "resample to is 0");
    folder.refuses("mel in.wav --npy ./in.wav", "is the input");
    folder.refuses("mel in.wav --npy absent/m.npy", "cannot write absent/m.npy");
    folder.refuses("roundtrip in.wav out.wav --hop 512", "overlap too little");
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 1);
}
