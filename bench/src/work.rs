//! One kernel at one shape. Its contract gives the lengths, the packing and the dispatch.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use cera_kernels::kernels::{
    ArgmaxF32, Conv2dDirect, LayernormBatch, LinearRows, MelProject, OverlapAdd,
};
use cera_runtime::contract::{Plan, Scalar, Scope, Type};
use cera_runtime::{Kernel, kernel};
use serde::Serialize;

#[kernel("matmul.wgsl")]
struct Matmul;
#[kernel("matvec.comp")]
struct Matvec;
#[kernel("transpose.slang")]
struct Transpose;
#[kernel("blur.wgsl")]
struct Blur;
#[kernel("nbody.wgsl")]
struct Nbody;
#[kernel("softmax.wgsl")]
struct Softmax;
#[kernel("distances.slang")]
struct Distances;

/// What is computed. The peer's script has a function of each name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Conv,
    Mel,
    Layernorm,
    OverlapAdd,
    Argmax,
    Linear,
    Matmul,
    Matvec,
    Transpose,
    Blur,
    Nbody,
    Softmax,
    Distances,
}

impl Operation {
    /// The plainly written kernel.
    pub fn kernel(self) -> &'static Kernel {
        match self {
            Self::Conv => Conv2dDirect::kernel(),
            Self::Mel => MelProject::kernel(),
            Self::Layernorm => LayernormBatch::kernel(),
            Self::OverlapAdd => OverlapAdd::kernel(),
            Self::Argmax => ArgmaxF32::kernel(),
            Self::Linear => LinearRows::kernel(),
            Self::Matmul => Matmul::kernel(),
            Self::Matvec => Matvec::kernel(),
            Self::Transpose => Transpose::kernel(),
            Self::Blur => Blur::kernel(),
            Self::Nbody => Nbody::kernel(),
            Self::Softmax => Softmax::kernel(),
            Self::Distances => Distances::kernel(),
        }
    }
}

#[derive(Clone, Serialize)]
pub struct Work {
    pub operation: Operation,
    /// The kernel's arguments, by their names in its header.
    sizes: BTreeMap<&'static str, u32>,
    floats: BTreeMap<&'static str, f32>,
    /// For the tables.
    #[serde(skip)]
    pub shape: String,
}

impl Work {
    /// Its shape reads as its `sizes`, in their order.
    pub fn new(operation: Operation, sizes: &[(&'static str, u32)]) -> Self {
        let shape = sizes.iter().map(|(_, size)| size.to_string()).collect::<Vec<_>>().join("×");
        Self { operation, sizes: sizes.iter().copied().collect(), floats: BTreeMap::new(), shape }
    }

    pub fn with_float(mut self, name: &'static str, value: f32) -> Self {
        self.floats.insert(name, value);
        self
    }

    pub fn described(self, shape: String) -> Self {
        Self { shape, ..self }
    }

    pub fn size(&self, name: &str) -> u32 {
        self.sizes[name]
    }

    pub fn float(&self, name: &str) -> f32 {
        self.floats[name]
    }

    pub fn kernel(&self) -> &'static Kernel {
        self.operation.kernel()
    }

    /// The argument block of an untyped launch.
    pub fn arguments(&self) -> Result<Vec<u8>> {
        let contract = self.kernel().contract();
        let mut block = vec![0; contract.arguments_size()];
        for field in contract.arguments().into_iter().map(|argument| argument.field) {
            let word = match field.ty {
                Type::Scalar(Scalar::F32) => self.floats.get(&*field.name).map(|it| it.to_bits()),
                _ => self.sizes.get(&*field.name).copied(),
            };
            let word = word.with_context(|| format!("`{}` has no value", field.name))?;
            block[field.offset as usize..][..4].copy_from_slice(&word.to_le_bytes());
        }
        Ok(block)
    }

    /// The place of the one output among the bindings.
    pub fn output_place(&self) -> usize {
        let bindings = &self.kernel().contract().bindings;
        bindings.iter().position(|it| it.access.writes()).expect("each kernel has an output")
    }

    /// The lengths of the inputs, in the order of their bindings, and of the output.
    pub fn lens(&self) -> Result<(Vec<usize>, usize)> {
        let (contract, arguments) = (self.kernel().contract(), self.arguments()?);
        let (scope, mut lens) = (Scope::new(contract, &arguments, &[]), Vec::new());
        for binding in &contract.bindings {
            lens.push(scope.needed_len(&binding.name)?.context("a buffer has no shape")? as usize);
        }
        let output = lens.remove(self.output_place());
        Ok((lens, output))
    }

    /// The params and the workgroups, for host code that does without a launcher.
    pub fn plan(&self) -> Result<Plan> {
        let (mut lens, output) = self.lens()?;
        lens.insert(self.output_place(), output);
        let lens: Vec<u64> = lens.into_iter().map(|len| len as u64).collect();
        Ok(Scope::new(self.kernel().contract(), &self.arguments()?, &lens).plan()?)
    }
}
