//! Reads `model.safetensors` a tensor at a time, so the host never holds the whole model.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use cera_runtime::bytemuck::{Pod, cast_slice_mut};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::Metadata;

use crate::{Error, Result};

/// The file starts with its header's length, in this many bytes.
const PREFIX: u64 = 8;
const LONGEST_HEADER: u64 = 100_000_000;

/// A `model.safetensors` of floats, as `transformers` saves it.
pub struct Checkpoint {
    path: PathBuf,
    file: File,
    header: Metadata,
    /// Where the tensors' bytes start.
    data: u64,
}

impl Checkpoint {
    /// Reads the file's header.
    pub fn open(path: &Path) -> Result<Self> {
        let unreadable = |source| Error::Read { path: path.to_owned(), source };
        let damaged = |problem: String| Error::Malformed {
            path: path.to_owned(),
            problem: format!("not a whole safetensors file: {problem}"),
        };
        let mut file = File::open(path).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        let mut prefix = [0; PREFIX as usize];
        if size >= PREFIX {
            file.read_exact(&mut prefix).map_err(unreadable)?;
        }
        let length = u64::from_le_bytes(prefix);
        if length > LONGEST_HEADER || PREFIX + length > size {
            return Err(damaged(format!("its {size} bytes do not start with a header")));
        }
        let mut header = vec![0; length as usize];
        file.read_exact(&mut header).map_err(unreadable)?;
        let header: Metadata =
            serde_json::from_slice(&header).map_err(|error| damaged(error.to_string()))?;
        let data = PREFIX + length;
        let promised = data.saturating_add(header.data_len() as u64);
        if promised != size {
            return Err(damaged(format!(
                "it has {size} bytes, and its header promises {promised}"
            )));
        }
        Ok(Self { path: path.to_owned(), file, header, data })
    }

    /// The values of the tensor `model.{name}`, which must have `shape`.
    pub fn tensor(&self, name: &str, shape: &[u32]) -> Result<Vec<f32>> {
        let name = format!("model.{name}");
        let malformed = |problem: String| Error::Malformed { path: self.path.clone(), problem };
        let info =
            self.header.info(&name).ok_or_else(|| malformed(format!("has no tensor `{name}`")))?;
        if !info.shape.iter().copied().eq(shape.iter().map(|&extent| extent as usize)) {
            let has = &info.shape;
            return Err(malformed(format!(
                "`{name}` has the shape {has:?}, and config.json needs {shape:?}"
            )));
        }
        let (start, count) = (info.data_offsets.0, info.shape.iter().product());
        match info.dtype {
            Dtype::F32 => self.read(start, vec![0.0; count]),
            Dtype::F16 => Ok(self.read(start, vec![f16::ZERO; count])?.to_f32_vec()),
            Dtype::BF16 => Ok(self.read(start, vec![bf16::ZERO; count])?.to_f32_vec()),
            other => Err(malformed(format!("`{name}` holds {other}, needs F32, F16 or BF16"))),
        }
    }

    /// The file is little-endian, as is every host that wgpu runs on.
    fn read<T: Pod>(&self, start: usize, mut values: Vec<T>) -> Result<Vec<T>> {
        let mut file = &self.file;
        file.seek(SeekFrom::Start(self.data + start as u64))
            .and_then(|_| file.read_exact(cast_slice_mut(&mut values)))
            .map_err(|source| Error::Read { path: self.path.clone(), source })?;
        Ok(values)
    }
}
