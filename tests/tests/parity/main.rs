//! Every kernel, and both audio chains, against references that run in `f64` on the CPU.
//!
//! The binary holds its own fixtures, so it can be copied alone to a machine with another GPU.
//! `--nocapture` prints each measured error.

mod argmax;
mod chains;
mod conv;
mod denoise;
mod rows;
mod spectral;
mod transformer;
mod tuned;
