//! Has no code: its manifest is the point.
//!
//! Cargo builds a crate again whenever a feature differs anywhere below it, and macros, programs and
//! tests each ask for other features. This crate asks for them all, so that naga and wgpu are built
//! once. A feature that is missing here costs minutes and changes no result: a clean
//! `cargo test` then leaves two `libnaga-*.rlib` in the target folder.
