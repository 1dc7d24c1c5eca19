//! Between NumPy's arrays and a shader's buffers, a piece at a time. Nothing here opens a file.
//!
//! `header` reads what the file holds, and `form` says the same of the shader's type. `plan` pairs
//! the two up, number by number, and serves both directions.

mod decode;
mod form;
mod header;
mod number;
mod plan;

use std::io::{Read, Write};

use anyhow::Result;
use cera_contract::BufferLayout;

pub use self::decode::Decoder;
pub use self::form::Declared;
use self::form::{Cell, Form};
use self::header::Dtype;
pub use self::header::{Header, MAGIC};
use self::plan::{Bytes, Plan};

/// About how many bytes are converted at a time.
const CHUNK: usize = 1 << 18;

/// The elements of a buffer, and their counterparts in a file.
struct Elements {
    plan: Plan,
    count: u64,
    stride: Bytes,
}

impl Elements {
    fn is_verbatim(&self) -> bool {
        self.stride.file == self.stride.buffer && self.plan.verbatim() == Some(self.stride.file)
    }

    /// The first element and the length of each chunk.
    fn chunks(&self) -> impl Iterator<Item = (u64, usize)> {
        let most = (CHUNK / self.stride.file.max(self.stride.buffer).max(1)).max(1);
        let count = self.count;
        (0..count)
            .step_by(most)
            .map(move |first| (first, (count - first).min(most as u64) as usize))
    }
}

/// The dtype that has the shader's own scalars.
fn own_dtype(form: &Form) -> Result<Dtype> {
    form.dtype(&|scalar| Dtype::Number(scalar.into()))
}

/// Writes `buffer` as a `.npy` file. `axes` is its shape in elements.
pub fn encode(
    buffer: &mut dyn Read,
    layout: &BufferLayout,
    declared: &Declared,
    axes: &[u64],
    file: &mut dyn Write,
) -> Result<()> {
    let form = Form::element(layout, declared);
    let dtype = own_dtype(&form)?;
    let stride = Bytes { file: dtype.bytes(&form.shape())?, buffer: layout.stride as usize };
    let count = if axes.contains(&0) { 0 } else { axes.iter().product() };
    let elements = Elements { plan: Plan::new(&form, &dtype)?, count, stride };
    let mut header = Header { dtype, shape: [axes, &form.shape()].concat(), is_fortran: false };

    let (mut from, mut to) = (vec![0; layout.head_size() as usize], Vec::new());
    if let Some(head) = layout.head.as_ref().map(|head| Form::record(head, 0, declared))
        && let Cell::Record(fields) = &head.cell
    {
        let dtype = own_dtype(&head)?;
        to.resize(dtype.size(), 0);
        buffer.read_exact(&mut from)?;
        Plan::new(&head, &dtype)?.encode(&from, &mut to);
        let fields =
            fields.iter().map(|(name, _, it)| Ok((name.clone(), it.shape(), own_dtype(it)?)));
        let tail = (declared.tail.clone(), header.shape, header.dtype);
        let whole = Dtype::packed(fields.chain([Ok(tail)]).collect::<Result<Vec<_>>>()?)?;
        header = Header { dtype: whole, shape: Vec::new(), is_fortran: false };
    }
    file.write_all(&[header.to_bytes(), to.clone()].concat())?;

    for (_, count) in elements.chunks() {
        from.resize(count * stride.buffer, 0);
        buffer.read_exact(&mut from)?;
        if elements.is_verbatim() {
            file.write_all(&from)?;
            continue;
        }
        to.resize(count * stride.file, 0);
        for at in 0..count {
            elements.plan.encode(&from[at * stride.buffer..], &mut to[at * stride.file..]);
        }
        file.write_all(&to)?;
    }
    Ok(())
}
