//! The flags of the commands that launch a kernel.

use std::path::PathBuf;

use crate::pictures::Size;
use crate::select::{KernelArgs, assignment};

/// The kernel, and what its bindings are given.
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    pub selection: KernelArgs,
    /// A buffer's contents: a `.npy` or `.npz` file, `FILE.npz:ARRAY`, or a file of raw bytes. A
    /// texture's: a `.png` file. Their shapes give the sizes that `--set` leaves out.
    #[arg(long = "in", value_name = "NAME=FILE", value_parser = assignment::<PathBuf>)]
    pub inputs: Vec<(String, PathBuf)>,
    /// A buffer's element count, where the header does not fix it.
    #[arg(long = "len", value_name = "NAME=N", value_parser = assignment::<u32>)]
    pub lens: Vec<(String, u32)>,
    /// A texture's width and height, where the header does not fix them.
    #[arg(long = "size", value_name = "NAME=WxH", value_parser = assignment::<Size>)]
    pub sizes: Vec<(String, Size)>,
}
