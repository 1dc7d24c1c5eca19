//! One launch, put together from the command line.

use anyhow::{Context, Result, bail, ensure};
use cera_compiler::Diagnostic;
use cera_compiler::internal::driver;
use cera_contract::{Binding, BufferLayout, BufferSpace, Contract, Scope};
use cera_runtime::{Bound, Buffer, Call, Gpu, Kernel, wgpu};

use crate::contents::{Contents, Elements, Source};
use crate::launch_flags::Args;
use crate::pictures;
use crate::report::Reporter;
use crate::set::Arguments;
use crate::sizes::{self, Extent};
use crate::{assumed, schedules, transfer};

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
    /// What `--set` gives, and what the shapes do.
    pub settings: Vec<(String, String)>,
    /// One for each binding.
    pub contents: Vec<Contents>,
    lens: Vec<u64>,
}

/// What a binding is given on the device.
pub enum Object {
    Buffer(Buffer<u8>),
    Texture(wgpu::TextureView),
    Sampler(wgpu::Sampler),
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
        check_names(contract, "--in", &args.inputs)?;
        check_names(contract, "--len", &args.lens)?;
        check_names(contract, "--size", &args.sizes)?;
        let is_short = !Arguments::new(contract, &args.selection.set)?.unset().is_empty();
        let sources = contract.bindings.iter().map(|it| Source::open(args, &compiled, it));
        let sources: Vec<_> = sources.collect::<Result<_>>()?;
        // Given all values, a file that does not suit is refused later, with the shape that it needs.
        let extents = sources.iter().map(|it| match it.extent() {
            Err(_) if !is_short => Ok(Extent::Unknown),
            extent => extent,
        });
        let extents: Vec<_> = extents.collect::<Result<_>>()?;
        let settings = sizes::solve(contract, &args.selection.set, &extents)?;
        let given = Arguments::new(contract, &settings)?;
        let (mut arguments, unset) = (given.bytes.clone(), given.missing());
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
        for (Binding { name, access, .. }, source) in contract.bindings.iter().zip(&sources) {
            let has_input = args.inputs.iter().any(|it| it.0 == *name);
            ensure!(
                has_input || access.writes() || matches!(source, Source::Sampler) || !needs_inputs,
                "{} reads {name}; add --in {name}=FILE",
                contract.name
            );
        }

        let known: Vec<u64> = extents.iter().map(|it| it.given().count().unwrap_or(0)).collect();
        let scope = Scope::new(contract, &arguments, &known);
        let contents = sources.into_iter().zip(&contract.bindings);
        let contents = contents.map(|(source, binding)| source.settle(contract, &scope, binding));
        let mut contents: Vec<_> = contents.collect::<Result<_>>()?;
        let lens: Vec<u64> = contents.iter().map(Contents::count).collect();
        let scope = Scope::new(contract, &arguments, &lens);
        scope.plan().map_err(|error| Diagnostic::error(error.to_string()))?;
        for (binding, contents) in contract.bindings.iter().zip(&mut contents) {
            if let Contents::Buffer(contents @ Elements { input: None, len: 1.., .. }) = contents {
                contents.assumed = assumed::values(contract, &scope, binding)?;
            }
        }

        if let Form::Scheduled(name) = form {
            let program = schedules::program(&compiled, &given, name)?;
            // It has a grid of its own, in place of any `workgroups` at their end.
            arguments.truncate(program.contract.arguments_size());
            return Ok(Launch {
                kernel: Kernel::new(program),
                arguments,
                settings,
                contents,
                lens,
            });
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
        Ok(Launch { kernel, arguments, settings, contents, lens })
    }

    /// The values of the contract's symbols.
    pub fn scope(&self) -> Scope<'_> {
        Scope::new(self.kernel.contract(), &self.arguments, &self.lens)
    }

    /// Each binding's object on `gpu`: its contents, or else zeros or one value that is assumed.
    pub fn upload(&self, gpu: &Gpu) -> Result<Vec<Object>> {
        let contract = self.kernel.contract();
        let bindings = contract.bindings.iter().zip(&self.contents);
        // All that the device would refuse of a buffer comes first, while nothing is allocated.
        gpu.check_support(&self.kernel)?;
        let sizes = contract.bindings.iter().zip(&self.lens).map(|(binding, &len)| {
            binding.buffer().map_or(Ok(0), |layout| bindable_size(gpu, binding, layout, len))
        });
        let sizes: Vec<usize> =
            sizes.collect::<Result<_>>().with_context(|| contract.name.clone())?;
        let objects = bindings.zip(sizes).map(|((binding, contents), size)| {
            Ok(match contents {
                Contents::Buffer(elements) => Object::Buffer(buffer(gpu, binding, elements, size)?),
                Contents::Texture(picture) => Object::Texture(
                    picture
                        .upload(gpu)
                        .with_context(|| format!("cannot make the texture {}", binding.name))?,
                ),
                Contents::Sampler => Object::Sampler(pictures::sampler(gpu)),
            })
        });
        objects.collect()
    }

    /// Hands the launch on `objects` to `work`.
    pub fn with_call<T>(&self, objects: &mut [Object], work: impl FnOnce(Call<'_>) -> T) -> T {
        let bindings = objects.iter_mut().map(|object| match object {
            Object::Buffer(buffer) => Bound::output(buffer),
            Object::Texture(view) => Bound::texture(view),
            Object::Sampler(sampler) => Bound::sampler(sampler),
        });
        work(Call::new(&self.kernel, &self.arguments, &bindings.collect::<Vec<_>>()))
    }
}

fn buffer(gpu: &Gpu, binding: &Binding, elements: &Elements, size: usize) -> Result<Buffer<u8>> {
    let name = &binding.name;
    let mut buffer = gpu.zeros(size).with_context(|| format!("cannot make the buffer {name}"))?;
    if let Some(input) = &elements.input {
        transfer::fill(gpu, &mut buffer, |bytes| input.copy_to(bytes))
            .with_context(|| format!("cannot fill the buffer {name}"))?;
    } else if let Some(values) = &elements.assumed {
        let layout = layout(binding)?;
        transfer::fill(gpu, &mut buffer, |bytes| {
            assumed::write(layout, elements.len, || values[0], bytes)
        })?;
    }
    Ok(buffer)
}

/// The layout of a binding, which must be a buffer.
pub fn layout(binding: &Binding) -> Result<&BufferLayout> {
    binding.buffer().with_context(|| format!("{} is no buffer", binding.name))
}

/// The bytes of `len` elements, if `gpu` can bind so many.
fn bindable_size(gpu: &Gpu, binding: &Binding, layout: &BufferLayout, len: u64) -> Result<usize> {
    let limits = gpu.device().limits();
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
