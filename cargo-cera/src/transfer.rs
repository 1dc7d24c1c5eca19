//! A buffer on the device as a stream, so that the host never holds more than a piece of it.

use std::io::{self, BufReader, Read, Write};

use anyhow::{Result, ensure};
use cera_runtime::{Buffer, Gpu};

/// The bytes that go to or from the device at a time. It is a whole number of words.
const PIECE: usize = 4 << 20;

/// Fills `buffer` with what `produce` writes, which must be all of it.
pub fn fill(
    gpu: &Gpu,
    buffer: &mut Buffer<u8>,
    produce: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let mut upload = Upload { gpu, buffer, sent: 0, piece: Vec::new() };
    produce(&mut upload)?;
    ensure!(upload.sent == upload.buffer.len(), "its contents are shorter than the buffer");
    Ok(())
}

/// The bytes of `buffer`.
pub fn contents<'a>(gpu: &'a Gpu, buffer: &'a Buffer<u8>) -> impl Read + 'a {
    BufReader::with_capacity(PIECE.min(buffer.len()), Download { gpu, buffer, received: 0 })
}

struct Upload<'a> {
    gpu: &'a Gpu,
    buffer: &'a mut Buffer<u8>,
    sent: usize,
    piece: Vec<u8>,
}

impl Upload<'_> {
    fn send(&mut self) -> cera_runtime::Result<()> {
        let end = self.sent + self.piece.len();
        self.gpu.write(&mut self.buffer.slice_mut(self.sent..end)?, &self.piece)?;
        self.sent = end;
        self.piece.clear();
        // wgpu keeps its own copy until the device has taken it.
        self.gpu.wait()
    }
}

impl Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = PIECE.min(self.buffer.len() - self.sent) - self.piece.len();
        let taken = room.min(bytes.len());
        self.piece.extend_from_slice(&bytes[..taken]);
        if taken == room && room > 0 {
            self.send().map_err(io::Error::other)?;
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Download<'a> {
    gpu: &'a Gpu,
    buffer: &'a Buffer<u8>,
    received: usize,
}

impl Read for Download<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = bytes.len().min(PIECE).min(self.buffer.len() - self.received);
        if count > 0 {
            let piece = self.buffer.slice(self.received..self.received + count);
            let piece = piece.and_then(|piece| self.gpu.download(&piece));
            bytes[..count].copy_from_slice(&piece.map_err(io::Error::other)?);
            self.received += count;
        }
        Ok(count)
    }
}
