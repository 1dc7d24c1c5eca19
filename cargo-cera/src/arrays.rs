//! A buffer as a file: NumPy's `.npy`, or else its raw bytes.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cera_contract::{BufferLayout, Scalar, Type};
use npyz::{DType, Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};

/// NumPy itself refuses longer headers.
const MAX_HEADER: usize = 10_000;
/// The parser of headers takes time that is exponential in their nesting.
const MAX_NESTING: i32 = 5;
/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// What a file holds.
pub struct Array {
    /// The bytes as the shader reads them.
    pub bytes: Vec<u8>,
    /// The shape that a `.npy` file states.
    pub shape: Option<Vec<u64>>,
}

fn is_npy(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

/// Reads the contents of a buffer with `layout`.
pub fn read(path: &Path, layout: &BufferLayout) -> Result<Array> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    if !is_npy(path) {
        return Ok(Array { bytes, shape: None });
    }
    from_npy(&bytes, layout).with_context(|| path.display().to_string())
}

/// Decodes a `.npy` file. Its values must have the buffer's scalar type: nothing is converted.
pub fn from_npy(file: &[u8], layout: &BufferLayout) -> Result<Array> {
    check_header(file)?;
    let mut data = file;
    let header = NpyHeader::from_reader(&mut data).context("its .npy header cannot be read")?;
    let (dtype, shape) = (header.dtype(), header.shape().to_vec());
    let item = dtype
        .num_bytes()
        .filter(|_| !header.uses_pickled_array())
        .context("it holds Python objects")?;
    let size = shape.iter().try_fold(item as u64, |size, &extent| size.checked_mul(extent));
    ensure!(
        size == Some(data.len() as u64),
        "it is damaged: shape {shape:?} of {} does not fit its {} bytes of data",
        dtype.descr(),
        data.len()
    );
    ensure!(
        header.order() == Order::C || shape.iter().filter(|&&extent| extent > 1).count() < 2,
        "it is in Fortran order; save `np.ascontiguousarray(a)` instead"
    );

    let mut bytes = data.to_vec();
    let Some(scalar) = scalar_of(layout) else { return Ok(Array { bytes, shape: Some(shape) }) };
    match &dtype {
        DType::Plain(found) if found.to_string()[1..] == *type_code(scalar) => {
            if found.endianness() == Endianness::Big {
                bytes.chunks_exact_mut(item).for_each(<[u8]>::reverse);
            }
        }
        _ => bail!(
            "it holds {}, but the buffer holds {scalar}; save `a.astype('<{}')` instead",
            dtype.descr(),
            type_code(scalar)
        ),
    }
    if has_threes(layout) && shape.last() == Some(&3) {
        bytes = bytes
            .chunks_exact(3 * item)
            .flat_map(|three| three.iter().copied().chain(vec![0; item]))
            .collect();
    }
    Ok(Array { bytes, shape: Some(shape) })
}

/// Refuses what would make the parser of headers slow, or overflow.
fn check_header(file: &[u8]) -> Result<()> {
    let header = match *file {
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _, a, b, ref rest @ ..] => {
            rest.get(..u16::from_le_bytes([a, b]).into())
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', _, _, a, b, c, d, ref rest @ ..] => {
            rest.get(..u32::from_le_bytes([a, b, c, d]) as usize)
        }
        _ => bail!("it is not a .npy file; for raw bytes, give it another extension"),
    };
    let header = header.context("it ends inside its .npy header")?;
    ensure!(header.len() <= MAX_HEADER, "its .npy header is longer than {MAX_HEADER} bytes");
    let (mut depth, mut quote) = (0, None);
    let mut product = Some(1u64);
    for &byte in header {
        match (byte, quote) {
            (b'\\', _) => bail!("its .npy header holds an escape"),
            (b'\'' | b'"', None) => quote = Some(byte),
            (_, Some(open)) if open == byte => quote = None,
            (b'(' | b'[' | b'{', None) => depth += 1,
            (b')' | b']' | b'}', None) => depth -= 1,
            _ => {}
        }
        ensure!(depth <= MAX_NESTING, "its .npy header is nested more than {MAX_NESTING} deep");
    }
    let shape =
        header.windows(5).rposition(|word| word == b"shape").map_or(header, |at| &header[at..]);
    for digits in shape.split(|byte| !byte.is_ascii_digit()).filter(|digits| !digits.is_empty()) {
        let extent = str::from_utf8(digits).ok().and_then(|digits| digits.parse::<u64>().ok());
        product =
            product.zip(extent).and_then(|(product, extent)| product.checked_mul(extent.max(1)));
    }
    product.map(drop).context("it is damaged: its shape overflows")
}

/// The bytes of a file for `path` that holds `bytes`. `axes` is its shape in elements.
pub fn encode(
    path: &Path,
    bytes: Vec<u8>,
    layout: &BufferLayout,
    mut axes: Vec<u64>,
) -> Result<Vec<u8>> {
    if !is_npy(path) {
        return Ok(bytes);
    }
    let (code, item) =
        scalar_of(layout).map_or(("u1", 1), |scalar| (type_code(scalar), scalar.size() as usize));
    let mut bytes = bytes;
    match layout.element {
        _ if layout.head.is_some() => axes = vec![(bytes.len() / item) as u64],
        Type::Scalar(_) if layout.stride as usize == item => {}
        Type::Vector { len, .. } if layout.stride == len.next_power_of_two() * item as u32 => {
            axes.push(len.into())
        }
        Type::Matrix { columns, rows, .. } if layout.stride == layout.element.size() => {
            axes.extend([columns, rows].map(u64::from))
        }
        _ => axes.push(u64::from(layout.stride) / item as u64),
    }
    if has_threes(layout) && axes.last() == Some(&3) {
        bytes = bytes.chunks_exact(4 * item).flat_map(|four| &four[..3 * item]).copied().collect();
    }
    let dtype = DType::Plain(format!("{}{code}", if item == 1 { '|' } else { '<' }).parse()?);
    let mut file = Vec::with_capacity(bytes.len() + 128);
    WriteOptions::new_header_only()
        .dtype(dtype)
        .shape(&axes)
        .writer(&mut file)
        .write_header_only()?;
    file.extend(bytes);
    Ok(file)
}

/// Writes every file whole, or leaves them all as they were.
pub fn write_all(files: &[(&Path, Vec<u8>)]) -> Result<()> {
    let failed = |path: &Path| format!("cannot write {}", path.display());
    let mut staged = Vec::new();
    for (path, bytes) in files {
        // A rename would replace a pipe or a device with a plain file.
        if path.exists() && !path.is_file() {
            fs::write(path, bytes).with_context(|| failed(path))?;
            continue;
        }
        let target = followed(path).with_context(|| failed(path))?;
        let folder = target.parent().unwrap_or(&target);
        ensure!(folder.is_dir(), "{}: there is no folder {}", failed(path), folder.display());
        let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
        let file = file.and_then(|mut file| {
            // First, so that what is private is at no time readable by others.
            if let Ok(old) = fs::metadata(&target) {
                file.as_file().set_permissions(old.permissions())?;
            }
            file.as_file_mut().write_all(bytes).map(|()| file)
        });
        staged.push((file.with_context(|| failed(path))?, target));
    }
    staged.into_iter().try_for_each(|(file, target)| {
        file.persist(&target).map(drop).with_context(|| failed(&target))
    })
}

/// Where the links at `path` end, whether or not a file is there yet.
fn followed(path: &Path) -> Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        match fs::read_link(&path) {
            Ok(next) => path = path.parent().unwrap_or(&path).join(next),
            Err(_) => return Ok(path),
        }
    }
    bail!("its links form a cycle")
}

/// Whether the buffer is all groups of three scalars, each in the room of four.
fn has_threes(layout: &BufferLayout) -> bool {
    let padded = match layout.element {
        Type::Vector { scalar, len: 3 } => 4 * scalar.size(),
        Type::Matrix { rows: 3, .. } => layout.element.size(),
        _ => return false,
    };
    layout.head.is_none() && layout.stride == padded
}

/// The one scalar type that a buffer is made of, if there is one.
fn scalar_of(layout: &BufferLayout) -> Option<Scalar> {
    fn of(ty: &Type) -> Option<Scalar> {
        match ty {
            Type::Scalar(scalar) | Type::Vector { scalar, .. } | Type::Matrix { scalar, .. } => {
                Some(*scalar)
            }
            Type::Array { element, .. } => of(element),
            Type::Struct(inner) => common(inner.fields.iter().map(|field| &field.ty)),
        }
    }
    fn common<'a>(mut types: impl Iterator<Item = &'a Type>) -> Option<Scalar> {
        let first = of(types.next()?)?;
        types.all(|ty| of(ty) == Some(first)).then_some(first)
    }
    let head = layout.head.iter().flat_map(|head| &head.fields).map(|field| &field.ty);
    common(head.chain([&layout.element]))
}

fn type_code(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::U8 => "u1",
        Scalar::I8 => "i1",
        Scalar::U16 => "u2",
        Scalar::I16 => "i2",
        Scalar::F16 => "f2",
        Scalar::U32 | Scalar::Bool => "u4",
        Scalar::I32 => "i4",
        Scalar::F32 => "f4",
        Scalar::U64 => "u8",
        Scalar::I64 => "i8",
        Scalar::F64 => "f8",
    }
}

#[cfg(all(test, unix))]
mod tests {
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
        write_all(&[(&link, vec![1]), (&dangling, vec![2])]).unwrap();
        assert!(write_all(&[(&link, vec![3]), (&cycle, vec![4])]).is_err());
        assert_eq!([&old, &new].map(|path| fs::read(path).unwrap()), [[1], [2]]);
        assert_eq!(fs::metadata(&old).unwrap().permissions().mode() & 0o777, 0o640);
        assert!(link.is_symlink() && dangling.is_symlink());
    }
}
