//! WAV files built byte by byte, in the forms that programs write.

use std::f64::consts::TAU;

/// Sample `index` of the test tone.
pub fn tone(index: usize, rate: u32) -> f64 {
    0.4 * (TAU * 440.0 * index as f64 / f64::from(rate)).sin()
}

#[derive(Clone, Copy, Debug)]
pub struct Wav {
    pub bits: u16,
    pub float: bool,
    pub extensible: bool,
    pub channels: u16,
    pub rate: u32,
    pub len: usize,
}

impl Wav {
    pub const PLAIN: Self =
        Self { bits: 16, float: false, extensible: false, channels: 1, rate: 16_000, len: 3001 };

    /// Every encoding, plain and extensible, at several rates and numbers of channels.
    pub fn forms() -> impl Iterator<Item = Self> {
        let encodings = [(8, false), (16, false), (24, false), (32, false), (32, true), (64, true)];
        let layouts = [(false, 1, 8_000), (false, 2, 44_100), (true, 1, 11_111), (true, 6, 96_000)];
        encodings.into_iter().flat_map(move |(bits, float)| {
            let form = move |(extensible, channels, rate)| Self {
                bits,
                float,
                extensible,
                channels,
                rate,
                ..Self::PLAIN
            };
            layouts.map(form)
        })
    }

    /// How far rounding may move a sample.
    pub fn step(&self) -> f64 {
        0.5f64.powi(i32::from(self.bits) - 1).max(1e-6)
    }

    /// A file whose channels differ and average to the tone, with other chunks around its samples.
    pub fn bytes(&self) -> Vec<u8> {
        let mut data = Vec::new();
        for index in 0..self.len {
            for channel in 0..self.channels {
                let gain = 2.0 * f64::from(channel + 1) / f64::from(self.channels + 1);
                data.extend(self.encode(gain * tone(index, self.rate)));
            }
        }
        let chunks = [
            b"WAVE".to_vec(),
            chunk(b"JUNK", b"odd"),
            chunk(b"fmt ", &self.format()),
            chunk(b"LIST", &[&b"INFO"[..], &chunk(b"INAM", b"tone\0")].concat()),
            chunk(b"data", &data),
            chunk(b"note", b"after the samples"),
        ];
        chunk(b"RIFF", &chunks.concat())
    }

    fn format(&self) -> Vec<u8> {
        let tag: u16 = if self.float { 3 } else { 1 };
        let frame_bytes = self.channels * self.bits / 8;
        let mut format = Vec::new();
        format.extend((if self.extensible { 0xfffe } else { tag }).to_le_bytes());
        format.extend(self.channels.to_le_bytes());
        format.extend(self.rate.to_le_bytes());
        format.extend((self.rate * u32::from(frame_bytes)).to_le_bytes());
        format.extend(frame_bytes.to_le_bytes());
        format.extend(self.bits.to_le_bytes());
        if self.extensible {
            format.extend(22u16.to_le_bytes());
            format.extend(self.bits.to_le_bytes());
            // No speaker positions.
            format.extend(0u32.to_le_bytes());
            format.extend(tag.to_le_bytes());
            format.extend(b"\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71");
        }
        format
    }

    fn encode(&self, sample: f64) -> Vec<u8> {
        let level = (sample * 2f64.powi(i32::from(self.bits) - 1)).round() as i64;
        match (self.float, self.bits) {
            (true, 32) => (sample as f32).to_le_bytes().into(),
            (true, _) => sample.to_le_bytes().into(),
            (false, 8) => vec![(level + 128) as u8],
            (false, bits) => level.to_le_bytes()[..usize::from(bits / 8)].into(),
        }
    }
}

fn chunk(id: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [&id[..], &(body.len() as u32).to_le_bytes(), body, &[0][..body.len() % 2]].concat()
}

/// Where the samples of a file start. The four bytes before them hold their size.
pub fn data_start(bytes: &[u8]) -> usize {
    bytes.windows(4).position(|id| id == b"data").unwrap() + 8
}
