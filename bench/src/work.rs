//! One operation on one shape: its sizes, and its launches.

use cera_kernels::kernels::*;
use cera_kernels::ops::{self, Argmax, Op};
use cera_runtime::{Buffer, Gpu, Kernel, Result, wgpu};

#[derive(Clone, Copy, Debug)]
pub enum Work {
    Conv(Conv2dDirectParams),
    Mel(MelProjectParams),
    Layernorm(LayernormBatchParams),
    OverlapAdd(OverlapAddParams),
    Argmax(ArgmaxF32Params),
    Linear(LinearRowsParams),
}

impl Work {
    /// The operation's name in the peer's script.
    pub fn operation(&self) -> &'static str {
        match self {
            Self::Conv(_) => "conv",
            Self::Mel(_) => "mel",
            Self::Layernorm(_) => "layernorm",
            Self::OverlapAdd(_) => "overlap_add",
            Self::Argmax(_) => "argmax",
            Self::Linear(_) => "linear",
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Conv(p) => format!(
                "{}→{}, {}×{}, filter {}×{}, stride {}",
                p.in_ch, p.out_ch, p.h_in, p.w_in, p.kh, p.kw, p.stride_w
            ),
            Self::Mel(p) => format!("{} bands, {} frames, {} bins", p.n_mel, p.n_frames, p.n_bins),
            Self::Layernorm(p) => format!("{}×{}", p.N, p.n),
            Self::OverlapAdd(p) => format!("{} frames of {}, hop {}", p.n_frames, p.n_fft, p.hop),
            Self::Argmax(p) => p.n.to_string(),
            Self::Linear(p) => format!("{}×{}×{}", p.n_rows, p.n_in, p.n_out),
        }
    }

    /// The core kernel.
    pub fn kernel(&self) -> &'static Kernel {
        match self {
            Self::Conv(_) => Conv2dDirect::kernel(),
            Self::Mel(_) => MelProject::kernel(),
            Self::Layernorm(_) => LayernormBatch::kernel(),
            Self::OverlapAdd(_) => OverlapAdd::kernel(),
            Self::Argmax(_) => ArgmaxF32::kernel(),
            Self::Linear(_) => LinearRows::kernel(),
        }
    }

    /// The core kernel's params and workgroups, as a person would copy them from its header.
    pub fn by_hand(&self) -> (Vec<u32>, u32) {
        let spread = |words, outputs: u32| (words, outputs.div_ceil(256));
        match *self {
            Self::Conv(p) => {
                let sizes = [p.in_ch, p.out_ch, p.h_in, p.w_in, p.kh, p.kw, p.stride_h, p.stride_w];
                let rest = [p.pad_h_lo, p.pad_w_lo, p.h_out, p.w_out, p.groups, 0, 0, 0];
                spread([sizes, rest].concat(), p.out_ch * p.h_out * p.w_out)
            }
            Self::Mel(p) => {
                spread(vec![p.n_mel, p.n_frames, p.n_bins, p.eps.to_bits()], p.n_mel * p.n_frames)
            }
            Self::Layernorm(p) => (vec![p.n, p.eps.to_bits(), p.src_stride, p.dst_stride], p.N),
            Self::OverlapAdd(p) => spread(vec![p.n_frames, p.n_fft, p.hop, 0], p.n_frames * p.hop),
            Self::Argmax(p) => (vec![p.n, 0], 1),
            Self::Linear(p) => spread(vec![p.n_rows, p.n_in, p.n_out, 0], p.n_rows * p.n_out),
        }
    }

    /// The lengths of the inputs, in the order of their bindings, and of the output.
    pub fn lens(&self) -> Result<(Vec<usize>, usize)> {
        Ok(match self {
            Self::Conv(p) => (vec![p.input_len()?, p.weight_len()?, p.bias_len()?], p.out_len()?),
            Self::Mel(p) => (vec![p.power_len()?, p.filters_len()?], p.mel_len()?),
            Self::Layernorm(p) => {
                (vec![p.src_len()?, p.weight_len()?, p.bias_len()?], p.dst_len()?)
            }
            Self::OverlapAdd(p) => (vec![p.time_domain_len()?, p.hann_len()?], p.out_len()?),
            Self::Argmax(p) => (vec![p.x_len()?], 1),
            Self::Linear(p) => (vec![p.x_len()?, p.weight_len()?, p.bias_len()?], p.out_len()?),
        })
    }

    /// The multiply-adds that one output needs.
    pub fn terms(&self) -> u32 {
        match self {
            Self::Conv(p) => p.in_ch / p.groups * p.kh * p.kw,
            Self::Mel(p) => p.n_bins,
            Self::Layernorm(_) => 3,
            Self::OverlapAdd(p) => p.n_fft.div_ceil(p.hop),
            Self::Argmax(p) => p.n / 2,
            Self::Linear(p) => p.n_in,
        }
    }
}

/// How a launch is made.
#[derive(Clone, Copy)]
pub enum Way {
    /// The core kernel, through its launcher.
    Core,
    /// [`ops::launch`].
    Default,
    /// [`ops::tune`].
    Tuned,
}

/// A [`Work`] with its buffers.
pub struct Loaded {
    work: Work,
    inputs: Vec<Buffer<f32>>,
    out: Buffer<f32>,
    index: Buffer<u32>,
    scratch: Buffer<u32>,
}

impl Loaded {
    pub fn new(gpu: &Gpu, work: Work, inputs: &[Vec<f32>]) -> Result<Self> {
        Ok(Self {
            work,
            inputs: inputs.iter().map(|values| gpu.upload(values)).collect::<Result<_>>()?,
            out: gpu.zeros(work.lens()?.1)?,
            index: gpu.zeros(1)?,
            scratch: gpu.zeros(Argmax::SCRATCH_LEN)?,
        })
    }

    /// Queues the operation, and names the implementation if one was measured.
    pub fn launch(&mut self, gpu: &Gpu, way: Way) -> Result<&'static str> {
        let (first, rest, out) = (&self.inputs[0], &self.inputs[1..], &mut self.out);
        match self.work {
            Work::Conv(params) => {
                let (weight, bias) = (&rest[0], &rest[1]);
                way.launch(gpu, Conv2dDirect { input: first, weight, bias, out, params })
            }
            Work::Mel(params) => {
                way.launch(gpu, MelProject { power: first, filters: &rest[0], mel: out, params })
            }
            Work::Layernorm(params) => {
                let (weight, bias) = (&rest[0], &rest[1]);
                way.launch(gpu, LayernormBatch { src: first, dst: out, weight, bias, params })
            }
            Work::OverlapAdd(params) => {
                way.launch(gpu, OverlapAdd { time_domain: first, hann: &rest[0], out, params })
            }
            Work::Argmax(params) => {
                let (out, scratch) = (&mut self.index, &mut self.scratch);
                way.launch(gpu, Argmax { x: first, out, scratch, params })
            }
            Work::Linear(params) => {
                let (weight, bias) = (&rest[0], &rest[1]);
                way.launch(gpu, LinearRows { x: first, weight, bias, out, params })
            }
        }
    }

    /// The core kernel's buffers, in the order of its bindings.
    pub fn raw(&self) -> Vec<&wgpu::Buffer> {
        let mut buffers: Vec<_> = self.inputs.iter().map(Buffer::raw).collect();
        match self.work {
            Work::Argmax(_) => buffers.push(self.index.raw()),
            Work::Layernorm(_) => buffers.insert(1, self.out.raw()),
            _ => buffers.push(self.out.raw()),
        }
        buffers
    }

    /// Fills the output with what no check accepts.
    pub fn poison(&mut self, gpu: &Gpu) -> Result<()> {
        let poison = vec![f32::NAN; self.out.len()];
        gpu.write(&mut self.out, &poison)?;
        gpu.write(&mut self.index, &[u32::MAX])?;
        gpu.flush()
    }

    pub fn result(&self, gpu: &Gpu) -> Result<Vec<f32>> {
        match self.work {
            Work::Argmax(_) => Ok(vec![gpu.download(&self.index)?[0] as f32]),
            _ => gpu.download(&self.out),
        }
    }
}

impl Way {
    fn launch(self, gpu: &Gpu, mut op: impl Op) -> Result<&'static str> {
        match self {
            Self::Core => op.launch_as(gpu, ops::CORE).map(|_| ops::CORE),
            Self::Default => ops::launch(gpu, op).map(|()| "default"),
            Self::Tuned => ops::tune(gpu, op),
        }
    }
}
