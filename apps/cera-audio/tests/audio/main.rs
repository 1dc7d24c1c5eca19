//! Files, Whisper and the command line. The kernels' numbers are checked by the workspace's parity tests.

mod cli;
mod hub;
mod reading;
mod transcribe;
mod wav;
mod weights;
mod whisper;
