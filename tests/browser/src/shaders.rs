//! The browser's own compiler judges each of our shaders.

use anyhow::{Result, bail, ensure};
use cera_kernels::kernels::*;
use cera_kernels::ops::{Argmax, CORE, Op};
use cera_runtime::contract::{Feature, Program, Scalar, Scope, Type};
use cera_runtime::{Bound, Buffer, Call, Error, Gpu, Kernel, wgpu};

/// The kernels that need nothing that the browser lacks.
fn kernels(gpu: &Gpu) -> Result<Vec<(String, Kernel)>> {
    let all: Vec<(String, Program)> =
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/programs.json")))?;
    let is_allowed = |(_, kernel): &(String, Kernel)| {
        !matches!(
            gpu.check_support(kernel),
            Err(Error::Unsupported { feature: Feature::F16 | Feature::CooperativeMatrix, .. })
        )
    };
    let all = all.into_iter().map(|(name, program)| (name, Kernel::new(program)));
    let allowed: Vec<_> = all.filter(is_allowed).collect();
    ensure!(allowed.len() >= 40, "only {} kernels were found", allowed.len());
    Ok(allowed)
}

pub async fn every_kernel_launches() -> Result<()> {
    let first = Gpu::new_async().await?;
    let mut faults = Vec::new();
    for (name, kernel) in kernels(&first)? {
        // Some tiles need larger workgroups than the browser has.
        if matches!(first.check_support(&kernel), Err(Error::Limit { .. })) {
            continue;
        }
        let gpu = Gpu::from_wgpu(first.device().clone(), first.queue().clone());
        let outcome = async {
            launch_somehow(&gpu, &kernel)?;
            anyhow::Ok(gpu.wait_async().await?)
        };
        faults.extend(outcome.await.err().map(|error| format!("{name}: {error}")));
    }
    ensure!(faults.is_empty(), faults.join("\n"));
    Ok(())
}

/// Launches it with 4 for each integer, or with 8 for one of them if its contract needs that.
fn launch_somehow(gpu: &Gpu, kernel: &Kernel) -> Result<()> {
    let (contract, fields) = (kernel.contract(), kernel.contract().arguments());
    for larger in (0..=fields.len()).rev() {
        let mut block = vec![0; contract.arguments_size()];
        for (index, argument) in fields.iter().enumerate() {
            if argument.field.ty == Type::Scalar(Scalar::U32) {
                block[argument.field.offset as usize] = if index == larger { 8 } else { 4 };
            }
        }
        let (scope, mut buffers) = (Scope::new(contract, &block, &[]), Vec::new());
        for binding in &contract.bindings {
            let len = scope.needed_len(&binding.name).ok().flatten().unwrap_or(64);
            let size = binding.buffer().map_or(0, |layout| layout.byte_size(len.into()));
            buffers.push(gpu.zeros::<u8>(size as usize)?);
        }
        let bindings: Vec<_> = buffers.iter_mut().map(|buffer| Bound::output(buffer)).collect();
        match gpu.launch(Call::new(kernel, &block, &bindings)) {
            Err(Error::Contract(_)) => {}
            _ if scope.dispatch().is_ok_and(|groups| groups.contains(&0)) => {}
            outcome => return Ok(outcome?),
        }
    }
    bail!("its contract accepts none of the arguments that were tried")
}

/// This reaches the texts that no test launches: the folded ones, and those beyond a limit.
pub async fn every_text_is_accepted() -> Result<()> {
    let gpu = Gpu::new_async().await?;
    let mut faults = Vec::new();
    for (name, kernel) in kernels(&gpu)? {
        let Program { contract, plain, folded, .. } = kernel.program();
        let directives = contract.browser_directives();
        for text in folded.iter().map(|folded| &folded.wgsl).chain([plain]) {
            let source = wgpu::ShaderSource::Wgsl(format!("{directives}{text}").into());
            let scope = gpu.device().push_error_scope(wgpu::ErrorFilter::Validation);
            drop(
                gpu.device()
                    .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            );
            faults.extend(scope.pop().await.map(|error| format!("{name}: {error}")));
        }
    }
    ensure!(faults.is_empty(), faults.join("\n"));
    Ok(())
}

/// A tiled operation, and one that uses subgroups.
pub async fn tuned_kernels_agree_with_the_core() -> Result<()> {
    let gpu = &Gpu::new_async().await?;
    let wave = |len: usize| gpu.upload(&Vec::from_iter((0..len).map(|i| (i as f32 * 1.7).sin())));
    let (x, bias) = (&wave(5 * 200)?, &wave(200)?);

    let (weight, params) =
        (&wave(200 * 200)?, LinearRowsParams { n_rows: 5, n_in: 200, n_out: 200 });
    agree(gpu, 1000, &["tile32", "tile128"], |out, name| {
        LinearRows { x, weight, bias, out, params }.launch_as(gpu, name)
    })
    .await?;

    let mut values = vec![0.0; 5000];
    (values[3333], values[4444]) = (1.0, 1.0);
    let (x, params) = (&gpu.upload(&values)?, ArgmaxF32Params { n: 5000 });
    let (out, scratch) = (&mut gpu.zeros(1)?, &mut gpu.zeros(Argmax::SCRATCH_LEN)?);
    ensure!(Argmax { x, out, scratch, params }.launch_as(gpu, "parts")?);
    ensure!(gpu.download_async(out).await? == [3333]);
    Ok(())
}

async fn agree(
    gpu: &Gpu,
    len: usize,
    names: &[&str],
    launch: impl Fn(&mut Buffer<f32>, &str) -> cera_runtime::Result<bool>,
) -> Result<()> {
    let result = async |name| {
        let mut out = gpu.zeros(len)?;
        ensure!(launch(&mut out, name)?, "{name} cannot run");
        Ok(gpu.download_async(&out).await?)
    };
    let core = result(CORE).await?;
    ensure!(core.iter().any(|value| value.abs() > 0.1));
    for name in names {
        let tuned = result(name).await?;
        ensure!(tuned.iter().zip(&core).all(|(a, b)| (a - b).abs() < 1e-3), "{name} differs");
    }
    Ok(())
}
