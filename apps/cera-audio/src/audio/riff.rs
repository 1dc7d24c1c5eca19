//! The sizes in a WAV file's header that its writer could not fill in.

use std::io::{self, Read};
use std::ops::RangeInclusive;

/// The size for which the decoder reads on until the file ends.
const UNKNOWN: u32 = u32::MAX;
/// A program that writes to a pipe cannot go back to fill in the size. Many leave one of these
/// instead, just under 2 GiB, and write on past it.
const PLACEHOLDERS: RangeInclusive<u32> = 0x7fff_0000..=0x8000_0000;
/// The most bytes that are held in search of the samples.
const LONGEST_HEADER: u64 = 16 << 20;

/// A file's first bytes, which tell its format.
pub(super) struct Start {
    pub bytes: Vec<u8>,
    pub is_wav: bool,
    /// A WAV file of unknown size ends wherever its bytes do.
    pub open_ended: bool,
}

/// Reads a file's start, and marks the sizes in it that cannot be trusted as unknown.
pub(super) fn read_start(file: impl Read) -> io::Result<Start> {
    let mut file = file.take(LONGEST_HEADER);
    let mut more = |bytes: &mut Vec<u8>, count: u64| file.by_ref().take(count).read_to_end(bytes);
    let mut start = Start { bytes: Vec::new(), is_wav: false, open_ended: false };
    let bytes = &mut start.bytes;
    more(bytes, 12)?;
    let [b'R', b'I', b'F', b'F', size @ .., b'W', b'A', b'V', b'E'] = &mut bytes[..] else {
        return Ok(start);
    };
    start.is_wav = true;
    // Many programs get the outer size wrong, and the chunks inside have their own.
    size.fill(0xff);

    while more(bytes, 8)? == 8 {
        let at = bytes.len() - 4;
        let size = u32::from_le_bytes(std::array::from_fn(|i| bytes[at + i]));
        if bytes[..at].ends_with(b"data") {
            // A recorder that is cut off leaves 0. Samples then follow, and no chunk's name.
            more(bytes, 4)?;
            let is_name = bytes[at + 4..].iter().all(|byte| matches!(byte, b' '..=b'~'));
            start.open_ended =
                size == UNKNOWN || PLACEHOLDERS.contains(&size) || size == 0 && !is_name;
            if start.open_ended {
                bytes[at..at + 4].copy_from_slice(&UNKNOWN.to_le_bytes());
            }
            break;
        }
        more(bytes, u64::from(size).next_multiple_of(2))?;
    }
    Ok(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A stream that is long enough to show it takes minutes to decode.
    #[test]
    fn the_decoder_is_not_told_to_stop_at_a_placeholder() {
        let header = |outer: u32, size: u32| {
            let [outer, size] = [outer, size].map(u32::to_le_bytes);
            [b"RIFF", &outer[..], b"WAVEJUNK\x01\0\0\0x\0data", &size, &[1, 2, 3, 4]].concat()
        };
        for (size, told) in [(0x7fff_f000, UNKNOWN), (0x8000_0000, UNKNOWN), (4, 4)] {
            assert_eq!(read_start(&header(9, size)[..]).unwrap().bytes, header(UNKNOWN, told));
        }
    }
}
