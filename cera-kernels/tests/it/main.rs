//! Files and the command line. The kernels' numbers are checked by the workspace's parity tests.

mod cli;
mod reading;
mod wav;
mod weights;
