//! The contract's expressions and launch validation, with no compiler and no GPU.

mod expr;
mod plan;
mod print;
mod solve;
