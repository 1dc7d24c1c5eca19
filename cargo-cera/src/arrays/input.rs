//! A file that gives a buffer its contents. Its size is known before its data is read.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};

use anyhow::{Context, Result, bail, ensure};
use cera_contract::BufferLayout;
use zip::ZipArchive;

use super::numpy::{Decoder, Header, MAGIC};
use super::{Declared, Format, Place};
use crate::sizes::Extent;

/// No device binds more, and a pipe may have no end.
const MAX_PIPED: u64 = 1 << 32;

pub struct Input {
    /// With the name of its array, if it is an archive.
    pub place: Place,
    file: File,
    header: Option<Header>,
    decoder: Option<Decoder>,
    /// The bytes that it gives the buffer.
    pub size: u64,
}

impl Input {
    /// Opens `place` for the buffer `name`. It is raw bytes until it is [fitted](Self::fit).
    pub fn open(mut place: Place, name: &str) -> Result<Self> {
        ensure!(
            place.format != Format::Png,
            "{place}: a .png file is for a texture, and {name} is a buffer"
        );
        let file =
            seekable(&place).with_context(|| format!("cannot read {}", place.path.display()))?;
        if let Format::Npz(array) = &mut place.format {
            let chosen = choose(&file, array.as_deref(), name);
            *array = Some(chosen.with_context(|| place.path.display().to_string())?);
        }
        let mut input =
            Input { size: file.metadata()?.len(), place, file, header: None, decoder: None };
        // A pipe has no name to tell by.
        let mut start = Vec::new();
        input
            .with_bytes(|bytes, _| Ok(bytes.take(MAGIC.len() as u64).read_to_end(&mut start)?))?;
        let is_raw = input.place.format == Format::Raw && start != MAGIC;
        input.header = (!is_raw).then(|| input.with_bytes(Header::read)).transpose()?;
        Ok(input)
    }

    /// Its elements, with their axes if it has as many as the header's `rank`.
    pub fn extent(
        &self,
        layout: &BufferLayout,
        declared: &Declared,
        rank: usize,
    ) -> Result<Extent> {
        let Some(header) = &self.header else {
            return Ok(layout.len_of(self.size).map_or(Extent::Unknown, Extent::Len));
        };
        let axes = header.shape.get(..rank).filter(|_| layout.head.is_none());
        let decoder = Decoder::new(header.clone(), layout, declared, axes)
            .or_else(|_| Decoder::new(header.clone(), layout, declared, None));
        let len = layout.len_of(decoder.with_context(|| self.place.to_string())?.size());
        Ok(match (axes.filter(|axes| Some(axes.iter().product()) == len), len) {
            (Some(axes), _) => Extent::Axes(axes.iter().map(|&extent| extent as usize).collect()),
            (None, len) => len.map_or(Extent::Unknown, Extent::Len),
        })
    }

    /// Checks that it suits the buffer `name`, whose shape is `stated`.
    pub fn fit(
        &mut self,
        name: &str,
        (layout, declared): (&BufferLayout, &Declared),
        stated: Option<&[u64]>,
    ) -> Result<()> {
        if let Some(header) = self.header.clone() {
            let decoder = Decoder::new(header, layout, declared, stated);
            let decoder = decoder.with_context(|| format!("{} for {name}", self.place))?;
            (self.size, self.decoder) = (decoder.size(), Some(decoder));
        }
        Ok(())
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
