//! The types of random programs, and how each language spells them.

use std::rc::Rc;

use crate::Language;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Float,
    Int,
    Uint,
    Bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// A scalar, or a vector of this length.
    Num(Kind, u32),
    /// How many vectors of floats it has, and their length.
    Matrix(u32, u32),
    Array(Rc<Type>, u32),
    Struct(Rc<Struct>),
}

#[derive(Debug, PartialEq)]
pub struct Struct {
    pub name: String,
    /// They are called `m0`, `m1`, ….
    pub members: Vec<Type>,
}

pub const UINT: Type = Type::Num(Kind::Uint, 1);
pub const BOOL: Type = Type::Num(Kind::Bool, 1);

impl Type {
    pub fn name(&self, language: Language) -> String {
        match (self, language) {
            (&Type::Num(kind, len), _) => crate::built_ins::type_name(
                language,
                ['f', 'i', 'u', 'b'][kind as usize],
                len as usize,
            ),
            (Type::Matrix(count, len), Language::Wgsl) => format!("mat{count}x{len}f"),
            (Type::Matrix(count, len), Language::Glsl) => format!("mat{count}x{len}"),
            (Type::Matrix(count, len), Language::Slang) => format!("float{count}x{len}"),
            (Type::Array(element, len), Language::Wgsl) => {
                format!("array<{}, {len}>", element.name(language))
            }
            (Type::Array(element, len), Language::Slang) => {
                format!("Array<{}, {len}>", element.name(language))
            }
            (Type::Array(element, len), Language::Glsl) => {
                let element = element.name(language);
                let (base, inner) = element.split_at(element.find('[').unwrap_or(element.len()));
                format!("{base}[{len}]{inner}")
            }
            (Type::Struct(it), _) => it.name.clone(),
        }
    }

    /// The type of each of its parts.
    pub fn parts(&self) -> Vec<Type> {
        match self {
            Type::Num(_, 1) => Vec::new(),
            &Type::Num(kind, len) => vec![Type::Num(kind, 1); len as usize],
            &Type::Matrix(count, len) => vec![Type::Num(Kind::Float, len); count as usize],
            Type::Array(element, len) => vec![Type::clone(element); *len as usize],
            Type::Struct(it) => it.members.clone(),
        }
    }

    /// Whether it is or holds a `wanted`.
    pub fn holds(&self, wanted: &Type) -> bool {
        self == wanted || self.parts().iter().any(|part| part.holds(wanted))
    }

    pub fn scalars(&self) -> usize {
        self.parts().iter().map(Type::scalars).sum::<usize>().max(1)
    }
}
