//! A compute kernel's contract as data.
//!
//! A [`Contract`] says which buffers a kernel takes, how long they are, how its params are packed
//! and how many workgroups it needs. The compiler derives it from a shader's header. The macro,
//! the runtime and the CLI all evaluate it here, so they cannot disagree.
//!
//! Only what the manual shows through `cera_runtime::contract` is a public promise.
//!
//! ```
//! use cera_contract::Expr;
//!
//! let groups: Expr = "ceil(rows * cols / 256)".parse()?;
//! let value = groups.eval_with(&[("rows", 80), ("cols", 300)])?;
//! assert_eq!(value, 94);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

/// Defines constants, and lists them for the shader that shares them.
macro_rules! shared {
    ($($(#[$doc:meta])* $name:ident = $value:literal;)*) => {
        $($(#[$doc])* pub const $name: u32 = $value;)*

        /// Each constant's name and value.
        pub const ALL: &[(&str, u32)] = &[$((stringify!($name), $value)),*];
    };
}

mod arguments;
mod assumption;
mod binding;
mod contract;
mod error;
mod expr;
mod floats;
mod located;
mod mismatch;
mod plan;
pub mod print;
mod program;
mod sanitized;
mod scalars;
mod scope;
mod shape;
mod solve;
mod types;
mod verdict;
mod views;

pub use arguments::{Argument, ArgumentKind};
pub use assumption::Assumption;
pub use binding::{
    Access, Binding, BufferLayout, BufferSpace, Resource, Sample, Texture, TextureDimension,
};
pub use contract::{Block, Contract, Definition, Feature, Override, Params, ParamsLocation};
pub use error::{Error, Violation};
pub use expr::{Env, EvalError, Expr, Float, Op, ParseError};
pub use located::{Located, SourceLine, SourceMap};
pub use mismatch::Mismatch;
pub use plan::Plan;
pub use program::{Emitted, Folded, MatrixUse, Printing, Program, Specialisable, Steering, Word};
pub use sanitized::{Sanitized, Shadow, Site, state};
pub use scalars::{Leaf, Step};
pub use scope::Scope;
pub use shape::{Places, Shape, Strided};
pub use solve::{Given, Role, Signature, Solver};
pub use types::{Field, Scalar, Struct, Type};
pub use verdict::{Property, Verdict};
pub use views::{Digit, Elements, InPlace, Views};
