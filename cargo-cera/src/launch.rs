//! One launch, put together from the command line.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use cera_compiler::Diagnostic;
use cera_compiler::internal::driver;
use cera_contract::{Binding, BufferLayout, BufferSpace, Contract, Scope};
use cera_runtime::{Bound, Buffer, Call, Gpu, Kernel};

use crate::arrays::{self, Declared, Input, Place};
use crate::report::Reporter;
use crate::select::{KernelArgs, assignment};
use crate::set::Arguments;
use crate::{assumed, schedules, transfer};

/// The flags of a command that launches a kernel.
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    pub selection: KernelArgs,
    /// A buffer's contents: a `.npy` or `.npz` file, `FILE.npz:ARRAY`, or a file of raw bytes.
    #[arg(long = "in", value_name = "NAME=FILE", value_parser = assignment::<PathBuf>)]
    inputs: Vec<(String, PathBuf)>,
    /// A buffer's element count, where the header does not fix it.
    #[arg(long = "len", value_name = "NAME=N", value_parser = assignment::<u32>)]
    lens: Vec<(String, u32)>,
}

/// What a kernel is compiled for.
#[derive(Clone, Copy, PartialEq)]
pub enum Form<'a> {
    Plain,
    Sanitized,
    Interpreted,
    Traced,
    /// Interpreted, under the schedule of this name.
    Scheduled(&'a str),
}

/// A launch that has met its contract. No device has been opened yet.
pub struct Launch {
    pub kernel: Kernel,
    arguments: Vec<u8>,
    /// One for each binding.
    pub buffers: Vec<Contents>,
}

/// What a buffer will hold.
pub struct Contents {
    /// Its element count.
    pub len: u64,
    pub input: Option<Input>,
    pub declared: Declared,
    /// With no input: some values that meet what the header assumes, if it assumes anything.
    pub assumed: Option<Vec<i128>>,
}

impl Launch {
    /// With `needs_inputs`, `--in` must give every
    /// buffer that is only read.
    pub fn new(
        args: &Args,
        form: Form<'_>,
        needs_inputs: bool,
        reporter: &mut Reporter,
    ) -> Result<Self> {
        let traced = (form == Form::Traced).then(|| args.selection.kernel_with_locals()).flatten();
        let compiled = traced.map_or_else(|| args.selection.kernel(), Ok)?;
        reporter.findings(compiled.warnings());
        let contract = compiled.contract();
        let given = Arguments::new(contract, &args.selection.set)?;
        let (mut arguments, unset) = (given.bytes.clone(), &given.unset);
        reporter.findings(&given.unused);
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
            .map(|binding| contents(args, &compiled, &scope, binding, needs_inputs));
        let mut buffers: Vec<_> = buffers.collect::<Result<_>>()?;
        let lens: Vec<u64> = buffers.iter().map(|contents| contents.len).collect();
        let scope = Scope::new(contract, &arguments, &lens);
        scope.plan().map_err(|error| Diagnostic::error(error.to_string()))?;
        for (binding, contents) in contract.bindings.iter().zip(&mut buffers) {
            if contents.input.is_none() && contents.len > 0 {
                contents.assumed = assumed::values(contract, &scope, binding)?;
            }
        }

        if let Form::Scheduled(name) = form {
            let program = schedules::program(&compiled, &given, name)?;
            // It has a grid of its own, in place of any `workgroups` at their end.
            arguments.truncate(program.contract.arguments_size());
            return Ok(Launch { kernel: Kernel::new(program), arguments, buffers });
        }
        let program = driver::program(&compiled)?;
        let kernel = if matches!(form, Form::Interpreted | Form::Traced) {
            let (module, map) = driver::interpretable(&compiled);
            Kernel::new(program).with_module(module, map)
        } else {
            // SAFETY: the compiler derived both from one kernel.
            unsafe { Kernel::with_ending_loops(program, driver::loops_end_if(&compiled)) }
        };
        let kernel = match form {
            Form::Sanitized => kernel.with_sanitized(Ok(driver::sanitized(&compiled)?)),
            _ => kernel,
        };
        Ok(Launch { kernel, arguments, buffers })
    }

    /// The values of the contract's symbols.
    pub fn scope(&self) -> Scope<'_> {
        Scope::new(self.kernel.contract(), &self.arguments, &[])
    }

    /// Each binding's buffer on `gpu`: its contents, or else zeros or one value that is assumed.
    pub fn upload(&self, gpu: &Gpu) -> Result<Vec<Buffer<u8>>> {
        let contract = self.kernel.contract();
        let bindings = contract.bindings.iter().zip(&self.buffers);
        // All that the device would refuse comes first, while nothing is allocated.
        gpu.check_support(&self.kernel)?;
        let sizes =
            bindings.clone().map(|(binding, contents)| bindable_size(gpu, binding, contents.len));
        let sizes: Vec<usize> =
            sizes.collect::<Result<_>>().with_context(|| contract.name.clone())?;
        let buffers = bindings.zip(sizes).map(|((binding, contents), size)| {
            let made = gpu.zeros(size);
            let mut buffer =
                made.with_context(|| format!("cannot make the buffer {}", binding.name))?;
            if let Some(input) = &contents.input {
                transfer::fill(gpu, &mut buffer, |bytes| input.copy_to(bytes))
                    .with_context(|| format!("cannot fill the buffer {}", binding.name))?;
            } else if let Some(values) = &contents.assumed {
                let layout = layout(binding)?;
                transfer::fill(gpu, &mut buffer, |bytes| {
                    assumed::write(layout, contents.len, || values[0], bytes)
                })?;
            }
            Ok(buffer)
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

/// The bytes of `len` elements, if `gpu` can bind so many.
fn bindable_size(gpu: &Gpu, binding: &Binding, len: u64) -> Result<usize> {
    let (layout, limits) = (layout(binding)?, gpu.device().limits());
    let binds = match layout.space {
        BufferSpace::Storage => {
            (limits.max_storage_buffer_binding_size, "max_storage_buffer_binding_size")
        }
        BufferSpace::Uniform => {
            (limits.max_uniform_buffer_binding_size, "max_uniform_buffer_binding_size")
        }
    };
    let (size, (most, limit)) =
        (layout.byte_size(len), binds.min((limits.max_buffer_size, "max_buffer_size")));
    ensure!(
        size <= most,
        "{} has {len} elements in {size} bytes, but the device's limit `{limit}` is {most}",
        binding.name
    );
    Ok(usize::try_from(size)?)
}

/// The extents that the header gives a buffer.
fn stated_axes(scope: &Scope<'_>, binding: &Binding) -> Option<Vec<u64>> {
    let axes = binding.shape()?.axes.iter();
    axes.map(|axis| u64::try_from(axis.eval(scope).ok()?).ok()).collect()
}

/// The extents of a buffer of `len` elements: the header's, if they fit.
pub fn axes(scope: &Scope<'_>, binding: &Binding, len: u64) -> Vec<u64> {
    let fits =
        |extents: &Vec<u64>| extents.iter().try_fold(1u64, |n, &by| n.checked_mul(by)) == Some(len);
    stated_axes(scope, binding).filter(fits).unwrap_or_else(|| vec![len])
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
    compiled: &cera_compiler::internal::CheckedKernel,
    scope: &Scope<'_>,
    binding: &Binding,
    needs_inputs: bool,
) -> Result<Contents> {
    let (kernel, name, layout) = (&compiled.contract().name, &binding.name, layout(binding)?);
    let declared = arrays::declared(compiled, binding);
    let asked = args.lens.iter().find(|(given, _)| given == name).map(|&(_, len)| u64::from(len));
    let Some((_, path)) = args.inputs.iter().find(|(given, _)| given == name) else {
        ensure!(
            binding.access.writes() || !needs_inputs,
            "{kernel} reads {name}; add --in {name}=FILE"
        );
        let stated =
            scope.needed_len(name).map_err(|error| Diagnostic::error(error.to_string()))?;
        let len = asked.or(stated.map(u64::from)).with_context(|| {
            format!("the header of {kernel} gives no length for {name}; add --len {name}=N")
        })?;
        return Ok(Contents { len, input: None, declared, assumed: None });
    };

    let stated = stated_axes(scope, binding);
    let input = Input::open(Place::new(path)?, name, (layout, &declared), stated.as_deref())?;
    let Input { size, place, .. } = &input;
    let len = layout.len_of(*size).with_context(|| {
        let head = layout.head.as_ref().map(|head| format!("a head of {} bytes and ", head.size));
        format!(
            "{kernel}: {name} has {size} bytes in {place}, which is not {}a whole number of {} ({} bytes each)",
            head.unwrap_or_default(),
            layout.element,
            layout.stride
        )
    })?;
    ensure!(
        asked.is_none_or(|asked| asked == len),
        "--len {name} disagrees with {place}, which has {len} elements"
    );
    Ok(Contents { len, input: Some(input), declared, assumed: None })
}
