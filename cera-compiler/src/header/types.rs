//! Type names, as WGSL, Slang, GLSL, Metal and Rust spell them.

use cera_contract::{Expr, Scalar, Type};

use super::cursor::{Cursor, is_any};
use crate::source::Span;

const SCALARS: [(&str, Scalar); 24] = [
    ("f32", Scalar::F32),
    ("u32", Scalar::U32),
    ("i32", Scalar::I32),
    ("f16", Scalar::F16),
    ("u16", Scalar::U16),
    ("i16", Scalar::I16),
    ("f64", Scalar::F64),
    ("u64", Scalar::U64),
    ("i64", Scalar::I64),
    ("float32", Scalar::F32),
    ("float16", Scalar::F16),
    ("float64", Scalar::F64),
    ("uint32", Scalar::U32),
    ("uint64", Scalar::U64),
    ("uint16", Scalar::U16),
    ("int32", Scalar::I32),
    ("int64", Scalar::I64),
    ("int16", Scalar::I16),
    ("fp32", Scalar::F32),
    ("fp16", Scalar::F16),
    ("float", Scalar::F32),
    ("half", Scalar::F16),
    ("uint", Scalar::U32),
    ("int", Scalar::I32),
];

/// Generic types that only hold their argument.
const HOLDERS: [&str; 6] =
    ["array", "atomic", "StructuredBuffer", "RWStructuredBuffer", "ConstantBuffer", "Buffer"];

/// The type that a binding line states.
#[derive(Clone, Debug)]
pub(crate) struct StatedType {
    /// What an element may be. There are several in `f32|f16`, for a shader with variants.
    pub elements: Vec<Element>,
    /// The length in `array<u32, 8>` or `uint4 x 2`.
    pub count: Option<Expr>,
    pub span: Span,
}

/// One element's type.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Element {
    /// A scalar, vector or matrix.
    Known(Type),
    /// A format that no shader type holds, such as `q4_0` or `u8`.
    /// A value takes at least so many bits.
    Packed(u32),
    Texture,
    Sampler,
    /// A struct or an alias.
    Named(String),
}

impl StatedType {
    /// Whether it is a type beyond doubt, and not just some word.
    pub fn is_builtin(&self) -> bool {
        !matches!(self.elements[0], Element::Named(_)) || self.span.text().contains('<')
    }
}

/// Reads a type. Any word may be a struct's name, so the caller judges those.
pub(super) fn read(cursor: &mut Cursor<'_>) -> Option<StatedType> {
    let start = *cursor;
    let (first, mut count) = cursor.attempt(|cursor| element(cursor, 0))?;
    let mut elements = vec![first];
    while let Some(other) = cursor.attempt(|cursor| {
        cursor.eat_any(&["|", "/", "or"]).then_some(())?;
        element(cursor, 0).filter(|(other, _)| matches!(other, Element::Known(_)))
    }) {
        elements.push(other.0);
    }
    count = count.or_else(|| {
        cursor.attempt(|cursor| {
            let length = cursor.rest().chars().next().filter(|c| "xX×*".contains(*c))?.len_utf8();
            cursor.advance(length);
            cursor.number().filter(|_| !cursor.sees(&["×", "*", "x"])).map(Expr::from)
        })
    });
    Some(StatedType { elements, count, span: cursor.span_since(start) })
}

fn element(cursor: &mut Cursor<'_>, depth: usize) -> Option<(Element, Option<Expr>)> {
    // Rust's `[f32; n]`.
    if depth == 0 && cursor.eat("[") {
        let (inner, _) = element(cursor, 1).filter(|_| cursor.eat(";"))?;
        return Some((inner, Some(cursor.expr().ok().filter(|_| cursor.eat("]"))?)));
    }
    let name = cursor.name().filter(|_| depth < 8)?;
    let lower = name.to_ascii_lowercase();
    let generic = cursor.touches() && cursor.eat("<");
    if lower.trim_start_matches("rw").starts_with("texture") || lower.starts_with("image2d") {
        if generic {
            cursor.advance(cursor.rest().find('>')? + 1);
        }
        return Some((Element::Texture, None));
    }
    if generic && is_any(name, &["var", "storage", "uniform"]) {
        return None;
    }
    if !generic {
        let element = match builtin(&lower, None) {
            Some(ty) => Element::Known(ty),
            None if lower.starts_with("sampler") => Element::Sampler,
            None => match packed_bits(name).filter(|_| !is_any(name, &["halves", "nibbles"])) {
                Some(bits) => Element::Packed(bits),
                None => Element::Named(name.to_owned()),
            },
        };
        return Some((element, None));
    }
    let (inner, _) = element(cursor, depth + 1)?;
    let mut inside = cursor.take(cursor.rest().find('>')?);
    cursor.advance(inside.rest().len() + 1);
    let count = match inside.eat(",") && is_any(name, &["array"]) {
        true => Some(inside.expr().ok().filter(|_| inside.is_done())?),
        false => None,
    };
    match inner {
        inner if is_any(name, &HOLDERS) => Some((inner, count)),
        Element::Known(Type::Scalar(scalar)) => {
            Some((Element::Known(builtin(&lower, Some(scalar))?), None))
        }
        inner => Some((inner, None)),
    }
}

/// The scalar, vector or matrix called `name`, whose type argument is `of`.
fn builtin(name: &str, of: Option<Scalar>) -> Option<Type> {
    let name = name.strip_suffix("_t").unwrap_or(name).replace("double", "f64");
    let dimensions = |text: &str, scalar| {
        let size = |digit: u8| (b'2'..=b'4').contains(&digit).then(|| u32::from(digit - b'0'));
        match *text.as_bytes() {
            [] => Some(Type::Scalar(scalar)),
            [len] | [b'x', len] => Some(Type::Vector { scalar, len: size(len)? }),
            [columns, b'x', rows] => {
                Some(Type::Matrix { scalar, columns: size(columns)?, rows: size(rows)? })
            }
            _ => None,
        }
    };
    let spelled =
        |&(prefix, scalar): &(&str, Scalar)| dimensions(name.strip_prefix(prefix)?, scalar);
    if let Some(ty) = SCALARS.iter().find_map(spelled) {
        return Some(ty);
    }
    let (prefix, rest) = name.split_once("vec").or_else(|| name.split_once("mat"))?;
    let size = rest.trim_end_matches(['f', 'h', 'u', 'i']);
    let scalar = match (prefix, &rest[size.len()..]) {
        ("", "") => of.unwrap_or(Scalar::F32),
        ("", "f") => Scalar::F32,
        ("", "h") | ("f16", "") => Scalar::F16,
        ("", "u") | ("u", "") => Scalar::U32,
        ("", "i") | ("i", "") => Scalar::I32,
        ("d", "") => Scalar::F64,
        _ => return None,
    };
    match dimensions(size, scalar)? {
        Type::Scalar(_) => None,
        Type::Vector { scalar, len } if name.contains("mat") => {
            Some(Type::Matrix { scalar, columns: len, rows: len })
        }
        ty => Some(ty),
    }
}

/// The bits of one value, if `word` names a format that is packed into words: `q4_0`, `int8`, `bf16`.
pub(super) fn packed_bits(word: &str) -> Option<u32> {
    let lower = word.to_ascii_lowercase();
    let quantised = lower.trim_start_matches('i').strip_prefix('q');
    match lower.as_str() {
        "u8" | "i8" | "int8" | "uint8" | "fp8" | "bytes" | "uchar" => Some(8),
        "int4" | "i4" | "u4" | "nf4" | "fp4" | "nibbles" => Some(4),
        "f16" | "fp16" | "bf16" | "float16" | "halves" | "u16" | "i16" => Some(16),
        _ => quantised?.chars().next()?.to_digit(10).filter(|&bits| bits > 0),
    }
}
