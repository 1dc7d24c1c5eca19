//! A [`Work`] with its buffers on one `Gpu`, and its launches.

use cera_kernels::kernels::*;
use cera_kernels::ops::{self, Argmax};
use cera_runtime::{Bound, Buffer, Call, Gpu, Result, wgpu};

use crate::work::{Operation, Work};

/// Typed params, with the sizes of these names in `$work`, and then its floats.
macro_rules! params {
    ($work:expr, $params:ident { $($size:ident),* $(; $float:ident)? }) => {
        $params {
            $($size: $work.size(stringify!($size)),)*
            $($float: $work.float(stringify!($float)),)?
        }
    };
}

pub struct Loaded<'a> {
    pub gpu: &'a Gpu,
    work: &'a Work,
    arguments: Vec<u8>,
    inputs: Vec<Buffer<f32>>,
    out: Buffer<f32>,
    /// The output of an argmax, in place of `out`.
    index: Buffer<u32>,
    scratch: Buffer<u32>,
}

impl<'a> Loaded<'a> {
    /// It waits for the uploads, so that no time includes them.
    pub fn new(gpu: &'a Gpu, work: &'a Work, inputs: &[Vec<f32>]) -> anyhow::Result<Self> {
        let loaded = Self {
            gpu,
            work,
            arguments: work.arguments()?,
            inputs: inputs.iter().map(|values| gpu.upload(values)).collect::<Result<_>>()?,
            out: gpu.zeros(work.lens()?.1)?,
            index: gpu.zeros(1)?,
            scratch: gpu.zeros(Argmax::SCRATCH_LEN)?,
        };
        gpu.wait()?;
        Ok(loaded)
    }

    fn with_call<T>(&mut self, act: impl FnOnce(&Gpu, Call<'_>) -> Result<T>) -> Result<T> {
        let mut bindings: Vec<_> = self.inputs.iter().map(|input| Bound::input(input)).collect();
        let output = match self.work.operation {
            Operation::Argmax => Bound::output(&mut self.index),
            _ => Bound::output(&mut self.out),
        };
        bindings.insert(self.work.output_place(), output);
        act(self.gpu, Call::new(self.work.kernel(), &self.arguments, &bindings))
    }

    /// Queues the plain kernel.
    pub fn launch(&mut self) -> Result<()> {
        self.with_call(|gpu, call| gpu.launch(call))
    }

    /// The schedule that [`launch`](Self::launch) runs now.
    pub fn schedule(&mut self) -> Result<Option<&'static str>> {
        self.with_call(|gpu, call| Ok(gpu.route(call)?.schedule))
    }

    /// Queues the fastest hand-written kernel and names it, unless none beats the plain one.
    pub fn tune(&mut self) -> Result<Option<&'static str>> {
        let (gpu, work, out) = (self.gpu, self.work, &mut self.out);
        let (first, rest) = (&self.inputs[0], &self.inputs[1..]);
        let name = match work.operation {
            Operation::Conv => {
                #[rustfmt::skip]
                let params = params!(work, Conv2dDirectParams {
                    in_ch, out_ch, h_in, w_in, kh, kw, stride_h, stride_w, pad_h_lo, pad_w_lo,
                    h_out, w_out, groups
                });
                let (weight, bias) = (&rest[0], &rest[1]);
                ops::tune(gpu, Conv2dDirect { input: first, weight, bias, out, params })
            }
            Operation::Argmax => {
                let params = params!(work, ArgmaxF32Params { n });
                let (out, scratch) = (&mut self.index, &mut self.scratch);
                ops::tune(gpu, Argmax { x: first, out, scratch, params })
            }
            Operation::Linear => {
                let params = params!(work, LinearRowsParams { n_rows, n_in, n_out });
                let (weight, bias) = (&rest[0], &rest[1]);
                ops::tune(gpu, LinearRows { x: first, weight, bias, out, params })
            }
            _ => return Ok(None),
        };
        Ok(Some(name?).filter(|name| *name != ops::CORE))
    }

    /// The plain kernel's buffers, in the order of its bindings.
    pub fn raw(&self) -> Vec<&wgpu::Buffer> {
        let mut buffers: Vec<_> = self.inputs.iter().map(Buffer::raw).collect();
        let is_index = self.work.operation == Operation::Argmax;
        let output = if is_index { self.index.raw() } else { self.out.raw() };
        buffers.insert(self.work.output_place(), output);
        buffers
    }

    /// Fills the output with what no check accepts.
    pub fn poison(&mut self) -> Result<()> {
        let poison = vec![f32::NAN; self.out.len()];
        self.gpu.write(&mut self.out, &poison)?;
        self.gpu.write(&mut self.index, &[u32::MAX])?;
        self.gpu.flush()
    }

    pub fn result(&self) -> Result<Vec<f32>> {
        match self.work.operation {
            Operation::Argmax => Ok(vec![self.gpu.download(&self.index)?[0] as f32]),
            _ => self.gpu.download(&self.out),
        }
    }
}
