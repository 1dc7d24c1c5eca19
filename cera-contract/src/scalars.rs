//! The one walk over the scalars of a type.

use std::fmt;
use std::iter::once;

use crate::{Scalar, Type};

/// One scalar within a [`Type`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leaf<'a> {
    /// Its type.
    pub scalar: Scalar,
    /// Its first byte within the whole.
    pub offset: u32,
    /// The way to it from the whole.
    pub path: Vec<Step<'a>>,
}

impl Leaf<'_> {
    /// How WGSL names it within a value called `whole`: `size.x`, `dims[2]`.
    pub fn name(&self, whole: &str) -> String {
        once(whole.to_owned()).chain(self.path.iter().map(Step::to_string)).collect()
    }
}

/// From a value to one of its parts. It prints as WGSL spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step<'a> {
    /// A struct's member, or a vector's component.
    Member(&'a str),
    /// An array's element, or a matrix's column.
    Index(u32),
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Step::Member(name) => write!(f, ".{name}"),
            Step::Index(index) => write!(f, "[{index}]"),
        }
    }
}

type Leaves<'a> = Box<dyn Iterator<Item = Leaf<'a>> + 'a>;

impl Type {
    /// Its scalars in memory order, so a matrix goes column by column. They are made on demand.
    ///
    /// ```
    /// use cera_contract::{Scalar, Type};
    ///
    /// let matrix = Type::Matrix { scalar: Scalar::F32, columns: 2, rows: 3 };
    /// let fourth = matrix.scalars().nth(3).unwrap();
    /// assert_eq!((fourth.name("m").as_str(), fourth.offset), ("m[1].x", 16));
    /// ```
    pub fn scalars(&self) -> impl Iterator<Item = Leaf<'_>> {
        leaves(self)
    }
}

fn leaves(ty: &Type) -> Leaves<'_> {
    match *ty {
        Type::Scalar(scalar) => Box::new(once(Leaf { scalar, offset: 0, path: Vec::new() })),
        Type::Vector { scalar, len } => components(scalar, len),
        Type::Matrix { scalar, columns, rows } => Box::new((0..columns).flat_map(move |column| {
            within(components(scalar, rows), Step::Index(column), column * ty.size() / columns)
        })),
        Type::Array { ref element, len, stride } => Box::new((0..len).flat_map(move |index| {
            within(leaves(element), Step::Index(index), index.saturating_mul(stride))
        })),
        Type::Struct(ref whole) => {
            Box::new((whole.fields.iter()).flat_map(|field| {
                within(leaves(&field.ty), Step::Member(&field.name), field.offset)
            }))
        }
    }
}

fn components<'a>(scalar: Scalar, len: u32) -> Leaves<'a> {
    Box::new((0..len).zip(["x", "y", "z", "w"]).map(move |(index, name)| Leaf {
        scalar,
        offset: index * scalar.size(),
        path: vec![Step::Member(name)],
    }))
}

/// The leaves of a part that starts at `offset`, as leaves of the whole.
fn within<'a>(part: Leaves<'a>, step: Step<'a>, offset: u32) -> impl Iterator<Item = Leaf<'a>> {
    part.map(move |mut leaf| {
        leaf.path.insert(0, step);
        Leaf { offset: leaf.offset.saturating_add(offset), ..leaf }
    })
}
