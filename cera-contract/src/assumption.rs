//! What a header takes for granted of a buffer's contents.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Env, EvalError, Expr};

/// One condition of an `Assumes:` line. It holds of every element when a launch starts.
///
/// A plain launch does not check it, so nothing that drops a check may rest on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assumption {
    /// The buffer that it is about. Its elements are integers, or vectors of them.
    pub buffer: String,
    /// The condition, in which the symbol `buffer` stands for each integer in that buffer.
    pub condition: Expr,
}

impl Assumption {
    /// Whether an element may be `value` in the launch that `scope` describes.
    pub fn admits(&self, scope: &dyn Env, value: i128) -> bool {
        let element = Element { scope, name: &self.buffer, value };
        self.condition.eval(&element).is_ok_and(|holds| holds != 0)
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.condition.fmt(f)
    }
}

/// A launch's symbols, and one element under its buffer's name.
struct Element<'a> {
    scope: &'a dyn Env,
    name: &'a str,
    value: i128,
}

impl Env for Element<'_> {
    fn symbol(&self, name: &str) -> Result<i128, EvalError> {
        if name == self.name { Ok(self.value) } else { self.scope.symbol(name) }
    }

    fn buffer_len(&self, name: &str) -> Result<i128, EvalError> {
        self.scope.buffer_len(name)
    }
}
