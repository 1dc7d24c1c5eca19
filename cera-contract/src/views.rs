//! How a kernel runs on *views*: parts of buffers that start anywhere, and that may share memory.

use serde::{Deserialize, Serialize};

use crate::{Expr, Scope};

/// What the [folded](crate::Folded) text of a program can do with views.
///
/// With its `switch` on, it finds a binding's view somewhere inside the bound range. A `vec4<u32>`
/// in its added uniform tells where: the first element, the last index to let through, and the length.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Views {
    /// The `@id` of a `bool` override.
    pub switch: u16,
    /// For each of the contract's bindings, its elements, if it can be moved so.
    pub elements: Vec<Option<Elements>>,
    /// The inputs that can be the very memory of an output.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub in_place: Vec<InPlace>,
}

impl Views {
    /// The `vec4<u32>`s of the added uniform before that of the first binding.
    pub const FIRST: u32 = 4;

    /// Those of the binding at `place`.
    pub fn elements(&self, place: usize) -> Option<Elements> {
        *self.elements.get(place)?
    }
}

/// The array that a binding is in the folded text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Elements {
    /// The bytes from one to the next.
    pub stride: u32,
    /// Bindings of one kind have one type, so the variable of either can serve both.
    pub kind: u32,
}

/// An input of which an invocation reads only what no other writes to the output, and only before it
/// writes that itself. This is so in a launch in which each of the `numbers` is unique.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InPlace {
    /// The input's place among the bindings.
    pub input: usize,
    /// The output's.
    pub output: usize,
    /// Each is a sum of digits, and is *unique* if it determines them all, even modulo 2³².
    pub numbers: Vec<Vec<Digit>>,
}

/// A term `stride*d`, for some `d` in `0..count`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digit {
    /// What it is multiplied by.
    pub stride: Expr,
    /// How many values it takes, at most.
    pub count: Expr,
}

impl InPlace {
    /// Whether it holds of the direct launch that `scope` describes.
    pub fn holds(&self, scope: &Scope<'_>) -> bool {
        self.numbers.iter().all(|digits| span(digits, scope).is_some_and(|span| span < 1 << 32))
    }
}

/// How far apart two values of a number can be, if each stride is beyond all that the smaller add up to.
fn span(digits: &[Digit], scope: &Scope<'_>) -> Option<i128> {
    let value = |Digit { stride, count }: &Digit| {
        Some((stride.eval(scope).ok()?.checked_abs()?, count.eval(scope).ok()?))
    };
    let mut digits: Vec<_> = digits.iter().map(value).collect::<Option<_>>()?;
    digits.retain(|&(_, count)| count > 1);
    digits.sort_unstable();
    digits.into_iter().try_fold(0, |span: i128, (stride, count)| {
        span.checked_add(stride.checked_mul(count - 1)?).filter(|_| stride > span)
    })
}
