//! A file that gives a buffer its contents. Its size is known before its data is read.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};

use anyhow::{Context, Result, bail, ensure};
use cera_contract::BufferLayout;
use zip::ZipArchive;

use super::numpy::{Decoder, Header, MAGIC};
use super::{Declared, Format, Place};

/// No device binds more, and a pipe may have no end.
const MAX_PIPED: u64 = 1 << 32;

pub struct Input {
    /// With the name of its array, if it is an archive.
    pub place: Place,
    file: File,
    decoder: Option<Decoder>,
    /// The bytes that it gives the buffer.
    pub size: u64,
}

impl Input {
    /// Opens `place` for the buffer `name`, whose shape is `stated`.
    pub fn open(
        mut place: Place,
        name: &str,
        (layout, declared): (&BufferLayout, &Declared),
        stated: Option<&[u64]>,
    ) -> Result<Self> {
        let file =
            seekable(&place).with_context(|| format!("cannot read {}", place.path.display()))?;
        if let Format::Npz(array) = &mut place.format {
            let chosen = choose(&file, array.as_deref(), name);
            *array = Some(chosen.with_context(|| place.path.display().to_string())?);
        }
        let mut input = Input { size: file.metadata()?.len(), place, file, decoder: None };
        // A pipe has no name to tell by.
        let mut start = Vec::new();
        input
            .with_bytes(|bytes, _| Ok(bytes.take(MAGIC.len() as u64).read_to_end(&mut start)?))?;
        let is_raw = input.place.format == Format::Raw && start != MAGIC;
        if !is_raw {
            let header = input.with_bytes(Header::read)?;
            let decoder = Decoder::new(header, layout, declared, stated);
            let decoder = decoder.with_context(|| format!("{} for {name}", input.place))?;
            (input.size, input.decoder) = (decoder.size(), Some(decoder));
        }
        Ok(input)
    }

    /// Writes the bytes that the shader reads.
    pub fn copy_to(&self, buffer: &mut dyn Write) -> Result<()> {
        self.with_bytes(|bytes, size| {
            if let Some(decoder) = &self.decoder {
                Header::read(bytes, size)?;
                decoder.decode(bytes, buffer)?;
            } else {
                let copied = io::copy(&mut bytes.take(self.size), buffer)?;
                ensure!(copied == self.size, "it ends too soon");
            }
            // An archive compares its checksum only at the end.
            ensure!(bytes.read(&mut [0])? == 0, "it is longer than it was said to be");
            Ok(())
        })
    }

    /// Hands `read` the file, or its array if it is an archive, and the size of that.
    fn with_bytes<T>(&self, read: impl FnOnce(&mut dyn Read, u64) -> Result<T>) -> Result<T> {
        let open = || {
            let mut file = BufReader::new(&self.file);
            file.rewind()?;
            let Format::Npz(Some(array)) = &self.place.format else {
                return read(&mut file, self.file.metadata()?.len());
            };
            let mut archive = ZipArchive::new(file)?;
            let mut member = archive.by_name(&format!("{array}.npy"))?;
            let size = member.size();
            read(&mut member, size)
        };
        open().with_context(|| self.place.to_string())
    }
}

/// The file, or a copy of it if it can be read only once.
fn seekable(place: &Place) -> Result<File> {
    let file = File::open(&place.path)?;
    // A file of the system's may say that it is empty, and yet have contents.
    if file.metadata().is_ok_and(|it| it.is_file() && it.len() > 0) {
        return Ok(file);
    }
    let mut copy = tempfile::tempfile()?;
    ensure!(io::copy(&mut file.take(MAX_PIPED), &mut copy)? < MAX_PIPED, "it has 4 GiB or more");
    Ok(copy)
}

/// The array of an archive that is `asked` for, or else the buffer's, or else the only one.
fn choose(file: &File, asked: Option<&str>, buffer: &str) -> Result<String> {
    let archive = ZipArchive::new(BufReader::new(file)).context("it is not an .npz file")?;
    let names = archive.file_names().collect::<Result<Vec<_>, _>>()?;
    let arrays: Vec<&str> = names.iter().filter_map(|name| name.strip_suffix(".npy")).collect();
    let wanted = asked.unwrap_or(buffer);
    match arrays[..] {
        _ if arrays.contains(&wanted) => Ok(wanted.to_owned()),
        [only] if asked.is_none() => Ok(only.to_owned()),
        [] => bail!("it holds no arrays"),
        _ => bail!(
            "it has no array `{wanted}`; choose one of {} as in `--in {buffer}=FILE.npz:{}`",
            arrays.join(", "),
            arrays[0]
        ),
    }
}
