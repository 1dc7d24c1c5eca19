//! What a scheduler is told, and how it says no.

/// One launch. A scheduled kernel is right for no other.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    /// Each variable that holds params.
    pub params: Vec<Params>,
    /// The `@id` and the value of each override that the launch sets.
    pub overrides: Vec<(u16, f64)>,
    /// The workgroup count, before any folding.
    pub dispatch: [u32; 3],
    /// The workgroup size.
    pub workgroup_size: [u32; 3],
    /// The group, the index and the bytes of each buffer whose size follows from the rest.
    pub sizes: Vec<((u32, u32), u64)>,
}

/// Where some of a kernel's params are, and what is known of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Params {
    /// The group and the index, or `None` for immediates.
    pub slot: Option<(u32, u32)>,
    /// The byte offset and the bits of each integer that is fixed. The others are read.
    pub words: Vec<(u32, u32)>,
}

/// What the device allows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// The invocations of a workgroup, all along x.
    pub invocations: u32,
    /// The workgroup memory.
    pub workgroup_bytes: u32,
    /// The workgroups along one axis.
    pub workgroups: u32,
}

impl Default for Limits {
    /// Those of every WebGPU device.
    fn default() -> Self {
        Limits { invocations: 256, workgroup_bytes: 16 << 10, workgroups: 65_535 }
    }
}

/// Why a kernel has no schedule, or not the one that was asked for.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub(crate) String);

pub(crate) fn refuse<T>(reason: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal(reason.into()))
}
