//! What the parity tests here share with those of `cera-audio`.

#![allow(missing_docs)]

pub mod reference;
pub mod support;
