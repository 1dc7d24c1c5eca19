//! The files that a run writes: each whole, or none of them.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cera_files::{Draft, is_special, resolve};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{Format, Place};

/// Where each buffer goes. `T` names a buffer.
pub struct Outputs<T>(Vec<Target<T>>);

struct Target<T> {
    /// As the user spelt it.
    shown: PathBuf,
    path: PathBuf,
    /// Only an archive has several.
    parts: Vec<(T, Format)>,
    /// Whether it is an input too, whose other arrays stay.
    is_updated: bool,
}

impl<T> Outputs<T> {
    /// Each output comes with its buffer's name, and so does each of the `inputs`.
    pub fn new(outputs: Vec<(T, &str, Place)>, inputs: &[(&str, &Place)]) -> Result<Self> {
        let mut targets: Vec<Target<T>> = Vec::new();
        for (buffer, name, Place { path: shown, mut format }) in outputs {
            let path = resolve(&shown).with_context(|| failed(&shown))?;
            let mut inputs =
                inputs.iter().filter(|it| resolve(&it.1.path).is_ok_and(|it| it == path));
            let is_updated = inputs.clone().next().is_some();
            if format == Format::Npz(None) {
                format = match inputs.find(|input| input.0 == name) {
                    Some((_, Place { format: read @ Format::Npz(_), .. })) => read.clone(),
                    _ => Format::Npz(Some(name.to_owned())),
                };
            }
            match targets.iter_mut().find(|target| target.path == path) {
                Some(target) => {
                    let differs = |it: &(T, Format)| matches!((&it.1, &format), (Format::Npz(a), Format::Npz(b)) if a != b);
                    ensure!(
                        target.parts.iter().all(differs),
                        "two outputs go to {}",
                        shown.display()
                    );
                    target.parts.push((buffer, format));
                }
                None => {
                    targets.push(Target { shown, path, parts: vec![(buffer, format)], is_updated })
                }
            }
        }
        Ok(Outputs(targets))
    }

    /// Writes the files. `produce` writes one binding, in any format but an archive.
    pub fn write(&self, produce: &Produce<T>) -> Result<()> {
        let staged = self.0.iter().map(|it| it.stage(produce).with_context(|| failed(&it.shown)));
        let mut staged: Vec<_> =
            staged.collect::<Result<Vec<_>>>()?.into_iter().zip(&self.0).collect();
        // What cannot be taken back, and is the likeliest to fail, goes first.
        staged.sort_by_key(|(_, target)| !is_special(&target.path));
        staged
            .into_iter()
            .try_for_each(|(file, it)| file.commit().with_context(|| failed(&it.shown)))
    }
}

type Produce<'a, T> = dyn Fn(&T, &Format, &mut dyn Write) -> Result<()> + 'a;

impl<T> Target<T> {
    fn stage(&self, produce: &Produce<T>) -> Result<Draft> {
        Draft::following(&self.path, |file| {
            let mut file = BufWriter::new(file);
            match &self.parts[..] {
                [(buffer, format @ (Format::Raw | Format::Npy | Format::Png))] => {
                    produce(buffer, format, &mut file)?
                }
                _ => self.archive(&mut file, produce)?,
            }
            Ok(file.flush()?)
        })
    }

    fn archive(&self, file: impl Write + Seek, produce: &Produce<T>) -> Result<()> {
        let (mut archive, mut written) = (ZipWriter::new(file), Vec::new());
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        for (buffer, format) in &self.parts {
            let Format::Npz(Some(array)) = format else { continue };
            let member = format!("{array}.npy");
            archive.start_file(&member, options.large_file(true))?;
            produce(buffer, format, &mut archive)?;
            written.push(member);
        }
        if self.is_updated && self.path.is_file() {
            let mut old = ZipArchive::new(BufReader::new(File::open(&self.path)?))?;
            let replaced: Vec<_> = written.iter().filter_map(|it| old.index_for_name(it)).collect();
            for index in (0..old.len()).filter(|index| !replaced.contains(index)) {
                archive.raw_copy_file(old.by_index_raw(index)?)?;
            }
        }
        archive.finish()?;
        Ok(())
    }
}

fn failed(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn writing_keeps_permissions_and_follows_links() {
        let dir = tempfile::tempdir().unwrap();
        let [old, link, new, dangling, cycle] =
            ["old", "link", "new", "dangling", "cycle"].map(|name| dir.path().join(name));
        fs::write(&old, "before").unwrap();
        fs::set_permissions(&old, fs::Permissions::from_mode(0o640)).unwrap();
        for (to, from) in [("old", &link), ("new", &dangling), ("cycle", &cycle)] {
            symlink(to, from).unwrap();
        }
        let write = |files: [(u8, &PathBuf); 2]| {
            let outputs = files.map(|(byte, path)| (byte, "", Place::new(path).unwrap()));
            Outputs::new(outputs.into(), &[])?.write(&|&byte, _, file| {
                ensure!(byte > 0, "there is nothing to write");
                Ok(file.write_all(&[byte])?)
            })
        };
        write([(1, &link), (2, &dangling)]).unwrap();
        for failing in [(4, &cycle), (4, &old), (0, &new)] {
            assert!(write([(3, &link), failing]).is_err());
        }
        assert_eq!([&old, &new].map(|path| fs::read(path).unwrap()), [[1], [2]]);
        assert_eq!(fs::metadata(&old).unwrap().permissions().mode() & 0o777, 0o640);
        assert!(link.is_symlink() && dangling.is_symlink());
    }
}
