//! What the compiler hands to the runtime.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Contract, Scalar};

/// A checked kernel, ready to launch: its contract and its shader in each form that a launch may need.
///
/// Every text is WGSL with a single compute entry point, so a pipeline need not name it. Each
/// declares exactly the contract's bindings and params, a storage buffer as `read` unless its
/// [`Access`](crate::Access) writes, and gives each override its `@id`. A host adds
/// [`Contract::browser_directives`] for a browser.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// The contract.
    pub contract: Contract,
    /// The shader as written.
    pub plain: Cow<'static, str>,
    /// The shader for dispatches beyond the device's limit, and for views. Without one, they are refused.
    pub folded: Option<Folded>,
    /// What that shader can do with views.
    #[serde(default)]
    pub views: crate::Views,
    /// The shader whose params can be pipeline constants. Absent if it reads no integer param.
    pub specialisable: Option<Specialisable>,
    /// The workgroup memory that the entry point uses, in bytes. It may depend on overrides.
    pub workgroup_memory: crate::Expr,
    /// The cooperative matrices that the device must have.
    pub matrices: Vec<MatrixUse>,
    /// The shader with the lines of its source. The interpreter runs it in the place of `plain`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub located: Option<Box<crate::Located>>,
    /// What decides how long it runs.
    pub steering: Steering,
    /// The kernel with its prints and asserts, if it has any. The texts above have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub printing: Option<Box<Printing>>,
    /// What `cargo cera tune --emit` has stored for exactly this code and contract.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub schedules: Vec<Emitted>,
}

/// A kernel under a schedule, which is right for one shape only. It keeps within WebGPU's limits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Emitted {
    /// The schedule's name.
    pub name: String,
    /// The shape, as the runtime spells it.
    pub shape: String,
    /// The workgroups to dispatch.
    pub grid: [u32; 3],
    /// The text.
    pub wgsl: String,
}

/// A kernel that records what it prints, and the asserts that fail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Printing {
    /// It has one more binding, the last: the [log](crate::print::log).
    pub program: Program,
    /// The prints and asserts, by the numbers that the log has for them.
    pub sites: Vec<crate::print::Site>,
}

/// A cooperative product of `m × k` by `k × n`, or as much of one as a single matrix tells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatrixUse {
    /// The rows of the left matrix and of the sums.
    pub m: Option<u32>,
    /// The columns of the right matrix and of the sums.
    pub n: Option<u32>,
    /// The length of each sum.
    pub k: Option<u32>,
    /// The type of the left and the right matrix.
    pub inputs: Option<Scalar>,
    /// The type of the sums.
    pub sums: Option<Scalar>,
}

/// The data on which it may depend whether a loop runs, and how often. Any other data can be
/// replaced without making a launch longer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Steering {
    /// The names of the bindings whose contents count.
    pub bindings: Vec<String>,
    /// Whether any float does, and so perhaps a float among the params.
    pub floats: bool,
}

/// A shader that runs on a grid with any sides, and shows the user's code the grid that was asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Folded {
    /// The text.
    pub wgsl: Cow<'static, str>,
    /// The index, in group 0, of an added uniform array of `vec4<u32>`. The first has the workgroup
    /// count that was asked for, and later ones the [views](crate::Views).
    pub index: u32,
}

impl Folded {
    /// The grid to dispatch for `groups`, with at most `limit` workgroups on each axis.
    ///
    /// It is `None` if no such grid can number its workgroups in a `u32`.
    pub fn grid(groups: [u32; 3], limit: u32) -> Option<[u32; 3]> {
        let total = groups.iter().try_fold(1u32, |n, &by| n.checked_mul(by))?;
        if total == 0 || limit == 0 {
            return (total == 0).then_some([0; 3]);
        }
        let z = total.div_ceil(limit).div_ceil(limit);
        let y = total.div_ceil(z).div_ceil(limit);
        let x = total.div_ceil(z).div_ceil(y);
        let fits = z <= limit && u64::from(x) * u64::from(y) * u64::from(z) <= 1 << 32;
        fits.then_some([x, y, z])
    }
}

/// A shader in which each integer word of the params can be fixed when the pipeline is made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Specialisable {
    /// The text. With no added override set, it behaves as [`Program::plain`] does.
    pub wgsl: Cow<'static, str>,
    /// The words that can be fixed.
    pub words: Cow<'static, [Word]>,
}

/// A word of the params that a [`Specialisable`] shader can take from overrides instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Word {
    /// Its first byte in the params.
    pub offset: u32,
    /// The `@id` of a `bool` override: true to use the value below, false to read the params.
    pub fixed_id: u16,
    /// The `@id` of a `u32` override that holds the word's bits.
    pub value_id: u16,
}
