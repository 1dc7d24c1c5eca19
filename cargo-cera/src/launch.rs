//! One launch, put together from the command line.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use cera_compiler::Diagnostic;
use cera_contract::{Binding, BufferLayout, Contract, Scope};
use cera_runtime::{Bound, Buffer, Call, Gpu, Kernel};

use crate::arrays;
use crate::report::Reporter;
use crate::select::{Selection, assignment};
use crate::set::Arguments;

/// The flags of a command that launches a kernel.
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// A buffer's contents: a `.npy` file, or anything else as raw bytes.
    #[arg(long = "in", value_name = "NAME=FILE", value_parser = assignment::<PathBuf>)]
    inputs: Vec<(String, PathBuf)>,
    /// A buffer's element count, where the header does not fix it.
    #[arg(long = "len", value_name = "NAME=N", value_parser = assignment::<u32>)]
    lens: Vec<(String, u32)>,
}

/// A launch that has met its contract. No device has been opened yet.
pub struct Launch {
    pub kernel: Kernel,
    arguments: Vec<u8>,
    /// For each binding, its element count and what `--in` gave it.
    pub buffers: Vec<(u64, Option<Vec<u8>>)>,
}

impl Launch {
    /// `sanitize` also compiles the instrumented form. With `needs_inputs`, `--in` must give every
    /// buffer that is only read.
    pub fn new(
        args: &Args,
        sanitize: bool,
        needs_inputs: bool,
        reporter: &mut Reporter,
    ) -> Result<Self> {
        let compiled = args.selection.kernel()?;
        reporter.findings(compiled.warnings());
        let contract = compiled.contract();
        let Arguments { bytes: arguments, unset, unused, .. } =
            Arguments::new(contract, &args.selection.set)?;
        reporter.findings(&unused);
        if !unset.is_empty() {
            let flags: Vec<String> = unset.iter().map(|name| format!("--set {name}=…")).collect();
            let error = Diagnostic::error(format!(
                "{} has no value for {}",
                contract.name,
                unset.join(", ")
            ));
            bail!(error.help(format!("add {}", flags.join(" "))));
        }
        check_names(contract, "--in", &args.inputs)?;
        check_names(contract, "--len", &args.lens)?;

        let scope = Scope::new(contract, &arguments, &[]);
        let buffers = contract
            .bindings
            .iter()
            .map(|binding| contents(args, contract, &scope, binding, needs_inputs, reporter));
        let buffers: Vec<_> = buffers.collect::<Result<_>>()?;
        let lens: Vec<u64> = buffers.iter().map(|(len, _)| *len).collect();
        Scope::new(contract, &arguments, &lens)
            .plan()
            .map_err(|error| Diagnostic::error(error.to_string()))?;

        // SAFETY: the compiler derived both from one kernel.
        let mut kernel =
            unsafe { Kernel::with_ending_loops(compiled.program()?, compiled.loops_end_if()) };
        if sanitize {
            kernel = kernel.with_sanitized(Ok(compiled.sanitized()?));
        }
        Ok(Launch { kernel, arguments, buffers })
    }

    /// The values of the contract's symbols.
    pub fn scope(&self) -> Scope<'_> {
        Scope::new(self.kernel.contract(), &self.arguments, &[])
    }

    /// Each binding's buffer on `gpu`: its contents, or zeros.
    pub fn upload(&self, gpu: &Gpu) -> Result<Vec<Buffer<u8>>> {
        let bindings = self.kernel.contract().bindings.iter().zip(&self.buffers);
        let buffers = bindings.map(|(binding, (len, bytes))| {
            let buffer = match bytes {
                Some(bytes) => gpu.upload(bytes),
                None => gpu.zeros(usize::try_from(layout(binding)?.byte_size(*len))?),
            };
            buffer.with_context(|| format!("cannot make the buffer {}", binding.name))
        });
        buffers.collect()
    }

    /// Hands the launch on `buffers` to `work`.
    pub fn with_call<T>(&self, buffers: &mut [Buffer<u8>], work: impl FnOnce(Call<'_>) -> T) -> T {
        let bindings: Vec<Bound> = buffers.iter_mut().map(|buffer| Bound::output(buffer)).collect();
        work(Call::new(&self.kernel, &self.arguments, &bindings))
    }
}

/// The layout of a binding, which must be a buffer.
pub fn layout(binding: &Binding) -> Result<&BufferLayout> {
    binding.buffer().with_context(|| {
        format!("{} is a texture or a sampler; the command line binds buffers only", binding.name)
    })
}

/// The extents of a buffer of `len` elements: the header's, if they fit.
pub fn axes(scope: &Scope<'_>, binding: &Binding, len: u64) -> Vec<u64> {
    let extents = binding
        .shape()
        .map(|shape| shape.axes.iter().map(|axis| u64::try_from(axis.eval(scope).ok()?).ok()));
    let extents: Option<Vec<u64>> = extents.and_then(Iterator::collect);
    let fits =
        |extents: &Vec<u64>| extents.iter().try_fold(1u64, |n, &by| n.checked_mul(by)) == Some(len);
    extents.filter(fits).unwrap_or_else(|| vec![len])
}

/// Refuses a flag that names no binding, or one binding twice.
pub fn check_names<T>(contract: &Contract, flag: &str, given: &[(String, T)]) -> Result<()> {
    for (position, (name, _)) in given.iter().enumerate() {
        let names: Vec<&str> =
            contract.bindings.iter().map(|binding| binding.name.as_str()).collect();
        ensure!(
            names.contains(&name.as_str()),
            "{flag} {name}: {} has no such buffer; it has {}",
            contract.name,
            names.join(", ")
        );
        ensure!(
            given[..position].iter().all(|(earlier, _)| earlier != name),
            "{flag} {name} is given twice"
        );
    }
    Ok(())
}

fn contents(
    args: &Args,
    contract: &Contract,
    scope: &Scope<'_>,
    binding: &Binding,
    needs_inputs: bool,
    reporter: &mut Reporter,
) -> Result<(u64, Option<Vec<u8>>)> {
    let (kernel, name, layout) = (&contract.name, &binding.name, layout(binding)?);
    let asked = args.lens.iter().find(|(given, _)| given == name).map(|&(_, len)| u64::from(len));
    let Some((_, path)) = args.inputs.iter().find(|(given, _)| given == name) else {
        ensure!(
            binding.access.writes() || !needs_inputs,
            "{kernel} reads {name}; add --in {name}=FILE"
        );
        let stated =
            scope.needed_len(name).map_err(|error| Diagnostic::error(error.to_string()))?;
        let len = asked.or(stated.map(u64::from));
        return Ok((
            len.with_context(|| {
                format!("the header of {kernel} gives no length for {name}; add --len {name}=N")
            })?,
            None,
        ));
    };

    let array = arrays::read(path, layout)?;
    let (size, path) = (array.bytes.len(), path.display());
    let len = layout.len_of(size as u64).with_context(|| {
        let head = layout.head.as_ref().map(|head| format!("a head of {} bytes and ", head.size)).unwrap_or_default();
        format!("{kernel}: {name} has {size} bytes in {path}, which is not {head}a whole number of {} ({} bytes each)", layout.element, layout.stride)
    })?;
    ensure!(
        asked.is_none_or(|asked| asked == len),
        "--len {name} disagrees with {path}, which has {len} elements"
    );
    let expected = axes(scope, binding, len);
    if let Some(shape) =
        array.shape.filter(|shape| shape.len() == expected.len() && *shape != expected)
    {
        let message = format!(
            "{path} has the shape {shape:?}, but the header gives {name} the shape {expected:?}"
        );
        reporter.finding(
            &Diagnostic::warning(message)
                .help("its values are used in the order in which they are stored"),
        );
    }
    Ok((len, Some(array.bytes)))
}
