//! The command line's tests, in one binary.

mod build;
