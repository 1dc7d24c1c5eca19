//! Decoding and resampling, which need no GPU.

use cera_audio::{AudioReader, Clip};
use cera_kernels::Result;

use crate::wav::{Wav, data_start, tone};

/// `scripts/audio_fixtures.py` makes these: 16,000 samples of the tone at 8 kHz.
const COMPRESSED: [(&str, &[u8], f64); 3] = [
    ("flac", include_bytes!("../fixtures/tone.flac"), 1e-4),
    ("mp3", include_bytes!("../fixtures/tone.mp3"), 0.08),
    ("ogg", include_bytes!("../fixtures/tone.ogg"), 0.03),
];

/// The file has no extension, so its contents must decide the format.
fn with_reader<T>(bytes: &[u8], work: impl FnOnce(AudioReader) -> Result<T>) -> Result<T> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    work(AudioReader::open(&file)?)
}

fn read(bytes: &[u8]) -> Result<Clip> {
    with_reader(bytes, AudioReader::into_clip)
}

/// The largest distance from the tone, apart from `margin` samples at each end.
pub fn distance_from_tone(clip: &Clip, margin: usize) -> f64 {
    (margin..clip.samples.len() - margin)
        .map(|index| (f64::from(clip.samples[index]) - tone(index, clip.rate)).abs())
        .fold(0.0, f64::max)
}

#[test]
fn compressed_formats_keep_length_and_alignment() {
    for (name, bytes, tolerance) in COMPRESSED {
        let clip = read(bytes).unwrap();
        assert_eq!((clip.rate, clip.samples.len()), (8_000, 16_000), "{name}");
        assert!(distance_from_tone(&clip, 1_000) < tolerance, "{name}");
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let wav = Wav::PLAIN.bytes();
    let samples = &wav[..data_start(&wav) + 2 * Wav::PLAIN.len];
    for (name, bytes, _) in COMPRESSED.into_iter().chain([("wav", samples, 0.0)]) {
        for len in (0..100).chain((100..bytes.len()).step_by(97)).chain([bytes.len() - 1]) {
            assert!(read(&bytes[..len]).is_err(), "{name} cut at {len} of {}", bytes.len());
        }
        let refusal = read(&bytes[..bytes.len() * 9 / 10]).unwrap_err().to_string();
        assert!(refusal.contains("truncated"), "{name}: {refusal}");
    }
}

#[test]
fn a_damaged_header_never_panics() {
    for form in [Wav::PLAIN, Wav { extensible: true, channels: 2, ..Wav::PLAIN }] {
        let whole = Wav { len: 50, ..form }.bytes();
        for at in 0..data_start(&whole) {
            for (width, value) in [(1, 0), (1, 1), (1, 0x80), (2, 0), (2, 0xff), (4, 0), (4, 0xff)]
            {
                let mut bytes = whole.clone();
                bytes[at..at + width].fill(value);
                if let Ok(clip) = read(&bytes) {
                    assert!(clip.rate > 0 && clip.samples.len() <= bytes.len());
                }
            }
        }
    }
}

#[test]
fn sizes_that_a_writer_could_not_fill_in_are_ignored() {
    let whole = Wav::PLAIN.bytes();
    let start = data_start(&whole);
    for placeholder in [0, u32::MAX, 0x7fff_f000, 0x7fff_ffff] {
        let mut bytes = whole[..start + 2 * Wav::PLAIN.len].to_vec();
        bytes[4..8].fill(0);
        bytes[start - 4..start].copy_from_slice(&placeholder.to_le_bytes());
        assert_eq!(read(&bytes).unwrap(), read(&whole).unwrap());
    }
}

#[test]
fn a_sample_that_is_not_finite_is_refused_with_its_time() {
    let mut bytes = Wav { bits: 32, float: true, ..Wav::PLAIN }.bytes();
    let at = data_start(&bytes) + 4 * 1600;
    bytes[at..at + 4].copy_from_slice(&f32::NAN.to_le_bytes());
    let refusal = read(&bytes).unwrap_err().to_string();
    assert!(refusal.ends_with("a sample is NaN at 0.100 s"), "{refusal}");
}

#[test]
fn resampling_keeps_the_tone_in_place() {
    for (from, to) in [(44_100, 16_000), (48_000, 16_000), (8_000, 16_000), (11_111, 22_050)] {
        for len in [0, 1, from as usize / 3] {
            let bytes = Wav { bits: 32, float: true, rate: from, len, ..Wav::PLAIN }.bytes();
            let clip = with_reader(&bytes, |reader| reader.resampled(to)?.into_clip()).unwrap();
            assert_eq!(clip.samples.len(), (len * to as usize).div_ceil(from as usize));
            assert!(len < 2 || distance_from_tone(&clip, 1_000) < 1e-4, "{from} to {to}");
        }
    }
}

#[test]
fn reading_in_pieces_gives_the_same_samples() {
    let bytes = Wav::PLAIN.bytes();
    let whole = with_reader(&bytes, |reader| reader.resampled(12_000)?.into_clip()).unwrap();
    let pieces = with_reader(&bytes, |reader| {
        let mut reader = reader.resampled(12_000)?;
        (0..4).map(|_| reader.read(1_000)).collect::<Result<Vec<_>>>()
    });
    let pieces = pieces.unwrap();
    assert_eq!(pieces.iter().map(Vec::len).collect::<Vec<_>>(), [1_000, 1_000, 251, 0]);
    assert_eq!(pieces.concat(), whole.samples);
}
