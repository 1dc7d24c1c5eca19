//! The header of a `.npy` file: a Python literal that gives the dtype, the order and the shape.

use std::fmt;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};

use super::number::Number;

/// How every `.npy` file starts.
pub const MAGIC: &[u8; 6] = b"\x93NUMPY";
const MAX_BYTES: u32 = 1 << 20;
/// Two levels of brackets for each level of a shader's types, and a few around them.
const MAX_NESTING: usize = 72;
/// As many as NumPy has.
const MAX_AXES: usize = 64;

#[derive(Clone, Debug)]
pub enum Dtype {
    Number(Number),
    /// The named fields, and the size with any padding.
    Record(Vec<Field>, usize),
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub offset: usize,
    pub shape: Vec<u64>,
    pub dtype: Dtype,
}

impl Dtype {
    pub fn size(&self) -> usize {
        match self {
            Dtype::Number(number) => number.size,
            Dtype::Record(_, size) => *size,
        }
    }

    /// The bytes of an array of `shape`. Its axes that are not 0 can be multiplied in any order.
    pub fn bytes(&self, shape: &[u64]) -> Result<usize> {
        let times = |bytes: usize, &by: &u64| bytes.checked_mul(usize::try_from(by.max(1)).ok()?);
        let most =
            shape.iter().try_fold(self.size().max(1), times).context("its shape overflows")?;
        Ok(if shape.contains(&0) || self.size() == 0 { 0 } else { most })
    }

    /// A record with each field right after the last.
    pub fn packed(fields: impl IntoIterator<Item = (String, Vec<u64>, Dtype)>) -> Result<Self> {
        let (mut placed, mut offset) = (Vec::new(), 0usize);
        for (name, shape, dtype) in fields {
            let end = offset.checked_add(dtype.bytes(&shape)?).context("its dtype overflows")?;
            // NumPy writes the gaps of an aligned dtype as fields with no name.
            placed.extend((!name.is_empty()).then_some(Field { name, offset, shape, dtype }));
            offset = end;
        }
        Ok(Dtype::Record(placed, offset))
    }
}

/// As `np.dtype` takes it, without the padding.
impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = match self {
            Dtype::Number(number) => return write!(f, "'{number}'"),
            Dtype::Record(fields, _) => fields,
        };
        let fields = fields.iter().map(|Field { name, shape, dtype, .. }| match shape[..] {
            [] => format!("('{name}', {dtype})"),
            _ => format!("('{name}', {dtype}, {})", tuple(shape)),
        });
        write!(f, "[{}]", fields.collect::<Vec<_>>().join(", "))
    }
}

/// A shape as Python writes it.
pub fn tuple(shape: &[u64]) -> String {
    match shape {
        [only] => format!("({only},)"),
        _ => format!("({})", shape.iter().map(u64::to_string).collect::<Vec<_>>().join(", ")),
    }
}

#[derive(Clone, Debug)]
pub struct Header {
    pub dtype: Dtype,
    pub shape: Vec<u64>,
    /// Whether the first axis is the fastest.
    pub is_fortran: bool,
}

impl Header {
    /// Reads the header of a file of `size` bytes, and checks that the data fills the rest.
    pub fn read(file: &mut dyn Read, size: u64) -> Result<Self> {
        let mut take = |count: u32| {
            let mut bytes = vec![0; count as usize];
            file.read_exact(&mut bytes).map(|()| bytes).context("it ends inside its .npy header")
        };
        let start = take(8).ok().filter(|start| start.starts_with(MAGIC));
        let version = start.context("it is not a .npy file; for raw bytes, name it `.bin`")?[6];
        ensure!((1..=3).contains(&version), "it is a .npy file of the unknown version {version}");
        let width = if version == 1 { 2 } else { 4 };
        let length = take(width)?.iter().rev().fold(0, |sum, &byte| sum << 8 | u32::from(byte));
        ensure!(length <= MAX_BYTES, "its .npy header is longer than {MAX_BYTES} bytes");
        let text = match version {
            3 => String::from_utf8(take(length)?).context("its .npy header is not UTF-8")?,
            _ => take(length)?.into_iter().map(char::from).collect(),
        };

        let header = Header::parse(&text)?;
        let data = size.saturating_sub((8 + width + length).into());
        ensure!(
            header.dtype.bytes(&header.shape)? as u64 == data,
            "it is damaged: shape {} of {} does not fit its {data} bytes of data",
            tuple(&header.shape),
            header.dtype
        );
        Ok(header)
    }

    fn parse(mut text: &str) -> Result<Self> {
        let Literal::Items(items) = literal(&mut text, 0)? else { bail!(UNREADABLE) };
        ensure!(items.len() == 6 && text.trim().is_empty(), UNREADABLE);
        let value = |key: &str| {
            let mut pairs = items.as_chunks::<2>().0.iter();
            let pair = pairs.find(|pair| matches!(pair[0], Literal::Text(name) if name == key));
            pair.map(|pair| &pair[1]).context(UNREADABLE)
        };
        let is_fortran = match value("fortran_order")? {
            Literal::Word(word @ ("True" | "False")) => *word == "True",
            _ => bail!(UNREADABLE),
        };
        Ok(Header { dtype: dtype(value("descr")?)?, shape: shape(value("shape")?)?, is_fortran })
    }

    /// All that comes before the data.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Header { dtype, shape, is_fortran } = self;
        let (order, shape) = (if *is_fortran { "True" } else { "False" }, tuple(shape));
        let text = format!("{{'descr': {dtype}, 'fortran_order': {order}, 'shape': {shape}, }}");
        let (version, width) = if text.is_ascii() && text.len() < 65_000 { (1, 2) } else { (3, 4) };
        // The data starts at a multiple of 64 bytes, after a line end.
        let length = (8 + width + text.len() + 1).next_multiple_of(64) - 8 - width;
        let padding = " ".repeat(length - text.len() - 1) + "\n";
        let count = &(length as u32).to_le_bytes()[..width];
        [MAGIC, &[version, 0][..], count, text.as_bytes(), padding.as_bytes()].concat()
    }
}

const UNREADABLE: &str = "its .npy header cannot be read";

enum Literal<'a> {
    Text(&'a str),
    /// A number, `True` or `False`.
    Word(&'a str),
    /// A tuple, a list, or a dictionary's keys and values in turn.
    Items(Vec<Literal<'a>>),
}

/// Takes the literal that `text` starts with.
fn literal<'a>(text: &mut &'a str, depth: usize) -> Result<Literal<'a>> {
    ensure!(depth <= MAX_NESTING, "its .npy header is nested more than {MAX_NESTING} deep");
    let start = text.trim_start();
    let close = match start.chars().next().context(UNREADABLE)? {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        quote @ ('\'' | '"') => {
            let inside;
            (inside, *text) = start[1..].split_once(quote).context(UNREADABLE)?;
            ensure!(!inside.contains('\\'), "its .npy header holds an escape");
            return Ok(Literal::Text(inside));
        }
        _ => {
            *text = start.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
            ensure!(text.len() < start.len(), UNREADABLE);
            return Ok(Literal::Word(&start[..start.len() - text.len()]));
        }
    };
    *text = &start[1..];
    let mut items = Vec::new();
    loop {
        if let Some(rest) = text.trim_start().strip_prefix(close) {
            *text = rest;
            return Ok(Literal::Items(items));
        }
        items.push(literal(text, depth + 1)?);
        match text.trim_start().strip_prefix([',', ':']) {
            Some(rest) => *text = rest,
            None => ensure!(text.trim_start().starts_with(close), UNREADABLE),
        }
    }
}

fn shape(literal: &Literal) -> Result<Vec<u64>> {
    let Literal::Items(axes) = literal else { bail!(UNREADABLE) };
    ensure!(axes.len() <= MAX_AXES, "it has more than {MAX_AXES} axes");
    let extent = |axis: &Literal| match axis {
        Literal::Word(digits) => digits.parse().context(UNREADABLE),
        _ => bail!(UNREADABLE),
    };
    axes.iter().map(extent).collect()
}

fn dtype(literal: &Literal) -> Result<Dtype> {
    let field = |field: &Literal| {
        let Literal::Items(parts) = field else { bail!(UNREADABLE) };
        let (name, of, shape) = match &parts[..] {
            [name, of] => (name, of, Vec::new()),
            [name, of, axes] => (name, of, shape(axes)?),
            _ => bail!(UNREADABLE),
        };
        // A field with a title has both, the name last.
        let name = if let Literal::Items(both) = name { both.last() } else { Some(name) };
        let Some(Literal::Text(name)) = name else { bail!(UNREADABLE) };
        let of = match of {
            Literal::Text(code) if name.is_empty() => {
                let gap = code.strip_prefix("|V").and_then(|size| size.parse().ok());
                Dtype::Record(Vec::new(), gap.context(UNREADABLE)?)
            }
            _ => dtype(of).with_context(|| format!("in the field `{name}`"))?,
        };
        Ok(((*name).to_owned(), shape, of))
    };
    match literal {
        Literal::Text(code) => Ok(Dtype::Number(code.parse()?)),
        Literal::Items(fields) => {
            Dtype::packed(fields.iter().map(field).collect::<Result<Vec<_>>>()?)
        }
        Literal::Word(_) => bail!(UNREADABLE),
    }
}
