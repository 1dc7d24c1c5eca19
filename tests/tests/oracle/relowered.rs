//! Each kernel of `shaders/`, lifted to the middle IR and lowered again, gives the bits that it gave.
//! On the CPU it gives the same integers, and floats that are close.
//!
//! `CERA_ORACLE_SHADERS=FOLDER` runs the kernels of a folder, each with its variants, which take
//! a software adapter long to compile.

use std::error::Error;
use std::path::{Path, PathBuf};

use cera_compiler::Selection;
use cera_runtime::bytemuck::pod_collect_to_vec;
use cera_runtime::contract::{ArgumentKind, Contract, Scalar, Scope};
use cera_runtime::{Bound, Buffer, Call, FindingKind, Kernel};

use crate::cases::noise;
use crate::for_all;
use crate::ours::{Compiled, Route, gpu, gpu_for};

/// The most elements of a buffer, and the length of one that the header gives no shape.
const LEN: u32 = 1 << 16;
/// Launches that are tried for one that writes something.
const TRIES: usize = 100;

/// The argument block and the contents of each buffer.
#[derive(Clone, PartialEq)]
struct Launch(Vec<u8>, Vec<Vec<u8>>);

/// A launch at random sizes, if the contract admits them and they are small.
///
/// Noise is a poor index, so buffers of integers hold 1 if `small_integers` is set.
fn draw(contract: &Contract, rng: &mut fastrand::Rng, small_integers: bool) -> Option<Launch> {
    let mut block = vec![0; contract.arguments_size()];
    for argument in contract.arguments() {
        for leaf in argument.field.ty.scalars() {
            let number = match argument.kind {
                ArgumentKind::Override { default: Some(value) } => value,
                ArgumentKind::Workgroups => 1.0,
                _ => rng.choice([1, 1, 2, 3, 4, 8, 12, 37, 64, 128]).unwrap().into(),
            };
            let bytes = match leaf.scalar {
                Scalar::F32 => u64::from((number as f32).to_bits()),
                _ => number as u64,
            };
            let (at, size) = (argument.field.offset + leaf.offset, leaf.scalar.size() as usize);
            block[at as usize..][..size].copy_from_slice(&bytes.to_le_bytes()[..size]);
        }
    }
    let scope = Scope::new(contract, &block, &[]);
    let groups: u64 = scope.dispatch().ok()?.into_iter().map(u64::from).product();
    if scope.unmet_requirement().is_some() || !(1..=64).contains(&groups) {
        return None;
    }
    let buffers = contract.bindings.iter().map(|binding| {
        let (layout, len) =
            (binding.buffer()?, scope.needed_len(&binding.name).ok()?.unwrap_or(LEN));
        let size = (1..=LEN).contains(&len).then(|| layout.byte_size(len.into()))?;
        let (size, first) = (size.next_multiple_of(4) as usize, layout.element.scalars().next()?);
        let is_small = small_integers && first.scalar.integer_range().is_some();
        Some(if is_small {
            1u32.to_le_bytes().repeat(size / 4)
        } else {
            noise(Some(binding.index), size)
        })
    });
    let buffers = buffers.collect::<Option<_>>()?;
    Some(Launch(block, buffers))
}

fn run(
    kernel: &Kernel,
    route: Route,
    Launch(block, contents): &Launch,
) -> cera_runtime::Result<Launch> {
    let gpu = gpu_for(kernel, route);
    let buffers = contents.iter().map(|bytes| gpu.upload(bytes));
    let mut buffers: Vec<Buffer<u8>> = buffers.collect::<Result<_, _>>()?;
    let bound: Vec<Bound<'_>> = buffers.iter_mut().map(|it| Bound::output(it)).collect();
    gpu.launch(Call::new(kernel, block, &bound))?;
    let contents = buffers.iter().map(|buffer| gpu.download(buffer));
    Ok(Launch(block.clone(), contents.collect::<Result<_, _>>()?))
}

/// Compares each buffer with the device's. An `f32` may differ by a thousandth of the largest.
fn compare(contract: &Contract, on_cpu: &Launch, on_device: &Launch) -> Result<(), String> {
    for (binding, (ours, theirs)) in contract.bindings.iter().zip(on_cpu.1.iter().zip(&on_device.1))
    {
        let mut scalars = binding.buffer().into_iter().flat_map(|it| it.element.scalars());
        let is_float = scalars.all(|leaf| leaf.scalar == Scalar::F32);
        let [ours, theirs] = [ours, theirs].map(|it| pod_collect_to_vec::<u8, f32>(it));
        let largest =
            theirs.iter().filter(|it| it.is_finite()).fold(0.0, |most, it| it.abs().max(most));
        let agree = |(a, b): (&f32, &f32)| {
            a.to_bits() == b.to_bits()
                || is_float && ((a.is_nan() && b.is_nan()) || (a - b).abs() <= 1e-3 * largest)
        };
        if let Some(at) = ours.iter().zip(&theirs).position(|pair| !agree(pair)) {
            let (name, ours, theirs) = (&binding.name, ours[at], theirs[at]);
            return Err(format!("word {at} of {name} is {ours:e} on the CPU, not {theirs:e}"));
        }
    }
    Ok(())
}

fn check(path: &Path, variant: Option<String>) -> Result<(), Box<dyn Error>> {
    let mut options = Selection { variant, ..Selection::default() };
    options.front.use_generated = std::env::var_os("CERA_ORACLE_SHADERS").is_none();
    let compiled = Compiled::open(path, &options)?;
    let (plain, relowered) = (&compiled.kernel, compiled.relowered()?);
    if !plain.program().matrices.is_empty() && !gpu().supports(plain) {
        eprintln!("{} is not launched: the adapter lacks its cooperative matrices", path.display());
        return Ok(());
    }
    let mut rng = fastrand::Rng::with_seed(1);
    for attempt in 0..TRIES {
        let launch = (0..100_000).find_map(|_| draw(plain.contract(), &mut rng, attempt % 2 == 1));
        let launch = launch.ok_or("no small launch was found that its contract admits")?;
        let done = run(plain, Route::Plain, &launch)?;
        if done != run(&relowered, Route::Plain, &launch)? {
            return Err("it gives other bits".into());
        } else if done != launch && !compiled.suits_the_cpu() {
            return Ok(());
        } else if done != launch {
            match run(plain, Route::Cpu, &launch) {
                Ok(on_cpu) => return Ok(compare(plain.contract(), &on_cpu, &done)?),
                // The draw knows nothing of what the buffers should hold.
                Err(cera_runtime::Error::Cpu(it)) if it.kind == FindingKind::Assumption => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
    Err("no launch was found that writes anything".into())
}

#[test]
fn kernels_give_the_same_bits() {
    let ours = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).with_file_name("shaders");
    let named = std::env::var_os("CERA_ORACLE_SHADERS");
    let folder = named.as_ref().map_or_else(ours, PathBuf::from);
    let mut kernels = Vec::new();
    for path in cera_compiler::build::sources(&folder).unwrap() {
        let source = std::fs::read_to_string(&path).unwrap();
        let variants =
            source.lines().filter_map(|line| line.strip_prefix("// Variant: ")?.split_once(' '));
        let variants = variants.map(|(name, _)| Some(name.to_owned())).filter(|_| named.is_some());
        let is_included = path.parent().is_some_and(|it| it.ends_with("include"));
        let all = std::iter::once(None).chain(variants).filter(|_| !is_included);
        kernels.extend(all.map(|variant| (path.clone(), variant)));
    }
    for_all(&kernels, |(path, variant)| {
        check(path, variant.clone())
            .map_err(|fault| format!("{} {variant:?}: {fault}", path.display()))
    });
}
