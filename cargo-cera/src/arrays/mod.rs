//! A buffer as a file: NumPy's `.npy`, an array of an `.npz`, or else its raw bytes.

mod declared;
mod input;
mod numpy;
mod output;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

pub use self::declared::declared;
pub use self::input::Input;
pub use self::numpy::{Declared, encode};
pub use self::output::Outputs;

/// Numbers written out in digits.
const TEXT: [&str; 6] = ["csv", "tsv", "txt", "json", "jsonl", "tab"];
/// Numbers among other things, or compressed.
const CONTAINERS: [&str; 18] = [
    "arrow",
    "bz2",
    "feather",
    "gz",
    "h5",
    "hdf5",
    "mat",
    "ods",
    "parquet",
    "pickle",
    "pkl",
    "pt",
    "safetensors",
    "wav",
    "xls",
    "xlsx",
    "xz",
    "zst",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Format {
    Raw,
    Npy,
    /// For a texture.
    Png,
    /// With the name of the array, if one is given.
    Npz(Option<String>),
}

/// The file that an `--in` or an `--out` names.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub path: PathBuf,
    pub format: Format,
}

impl Place {
    /// Reads `FILE` or `FILE.npz:ARRAY`. A format whose bytes are not its values is refused.
    pub fn new(given: &Path) -> Result<Self> {
        let extension = |path: &Path| Some(path.extension()?.to_str()?.to_ascii_lowercase());
        if let Some((file, array)) = given.to_str().and_then(|text| text.rsplit_once(':'))
            && extension(file.as_ref()).as_deref() == Some("npz")
        {
            return Ok(Place { path: file.into(), format: Format::Npz(Some(array.to_owned())) });
        }
        let (shown, raw) = (given.display(), "for raw bytes, name the file `.bin`");
        let format = match extension(given).as_deref() {
            Some("npy") => Format::Npy,
            Some("png") => Format::Png,
            Some("npz") => Format::Npz(None),
            Some(text) if TEXT.contains(&text) => bail!(
                "{shown}: a .{text} file is text, which is neither read nor written; use a .npy \
                 file, as from `np.save('a.npy', np.loadtxt('a.csv', delimiter=','))`, or {raw}"
            ),
            Some(other) if CONTAINERS.contains(&other) => bail!(
                "{shown}: a .{other} file is neither read nor written; use a .npy file, or {raw}"
            ),
            _ => Format::Raw,
        };
        Ok(Place { path: given.to_owned(), format })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.format {
            Format::Npz(Some(array)) => write!(f, "{}:{array}", self.path.display()),
            _ => write!(f, "{}", self.path.display()),
        }
    }
}
