//! `cargo cera draft`.

use anyhow::Result;
use cera_compiler::internal::check;

use crate::report::{Reporter, output};
use crate::select::KernelArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: KernelArgs,
}

pub fn run(args: &Args, _: &mut Reporter) -> Result<()> {
    let shader = args.selection.shader()?;
    let (entry, all) = (args.selection.compile.entry.as_deref(), &shader.unit().entries);
    let entries = match entry {
        None if !all.is_empty() => all,
        name => std::slice::from_ref(shader.entry(name)?),
    };
    Ok(output(check::draft(shader.unit(), entries)?.trim_end())?)
}
