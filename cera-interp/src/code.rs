//! The flat code that a kernel is compiled to.
//!
//! A *lane* is one invocation of a workgroup, and a *register* holds one scalar for each lane. Every
//! op runs in all the lanes that are *active*. Calls are inlined. A value or a private variable takes
//! consecutive registers, one for each of its scalars.
//!
//! ```text
//! var s = 0.0;         0  Copy r1 ← r-1
//! if i < n {           1  Map r2 ← less(r0, r-2)
//!                      2  Branch to 5 unless r2      the other lanes wait at 5
//!     s += x[i];       3  Load r3 ← x[r0]
//! }                    4  Map r1 ← add(r1, r3)
//! ```
//!
//! Registers below 0 hold what is the same all through a launch: literals, overrides, params and
//! lengths. The others are allocated as a stack.

use std::ops::Range;

use cera_contract::print;
use naga::{BallotFindBitOrder, Barrier, BuiltIn, CollectiveOperation, Scalar, Span, TypeInner};

use crate::maps::Map;
use crate::scalar::Combine;

pub type Reg = i32;

/// The lanes of a subgroup, unless a launch asks for fewer.
pub const SUBGROUP: usize = 32;

/// One entry point.
#[derive(Default)]
pub struct Code {
    /// What a launch puts into registers below 0. The others there start as zeros.
    pub constants: Vec<(Reg, Constant)>,
    /// Computes the rest of the registers below 0, once.
    pub prologue: Vec<Op>,
    /// The lengths of arrays that overrides decide. No pipeline is made unless each is positive.
    pub override_lengths: Vec<Int>,
    /// The entry point's inputs. No op changes their registers.
    pub inputs: Vec<(Reg, BuiltIn)>,
    pub body: Vec<Op>,
    /// The registers that are used.
    pub registers: Range<Reg>,
    /// The blocks of the params.
    pub blocks: Vec<cera_contract::Block>,
    /// The contract's bindings, then those blocks, then the variables in workgroup memory.
    pub variables: Vec<Variable>,
    /// The span of each access to a variable.
    pub sites: Vec<Span>,
    /// For each loop, the registers that it changes and that can change its course.
    pub loops: Vec<Vec<Range<Reg>>>,
    /// Each print and assert, unless its format is not one that cera wrote.
    pub prints: Vec<Option<print::Site>>,
    /// Whether a loop may wait for what another workgroup writes.
    pub may_wait: bool,
}

pub enum Constant {
    Bits(u64),
    /// So many bytes at this offset of the argument block.
    Argument(u32, u8),
    /// So many bytes at this offset of the params.
    Param(u64, u8),
    /// The length of the array that starts at `offset` of a variable and runs to its end.
    Length {
        variable: usize,
        offset: u64,
        stride: u32,
    },
}

/// Memory outside the registers, or a sampler.
pub struct Variable {
    pub name: String,
    pub space: Space,
    /// The width of the narrowest scalar that the code uses in it, and at most 4.
    pub narrowest: u8,
    /// The first access that writes it.
    pub written: Option<Span>,
    pub updates: Updates,
    /// Whether the code updates it with `atomicCompareExchangeWeak`.
    pub is_swapped: bool,
}

/// Each space has its own barrier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Workgroup,
    Buffer,
    Texture,
}

/// The atomic updates of some memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Updates {
    None,
    /// All are this operation on 32-bit integers, and no result is used. So their order is free.
    Commute(Combine, Scalar),
    Ordered,
}

impl Updates {
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            _ if self == other => self,
            _ => Self::Ordered,
        }
    }
}

/// A register with an integer of any type.
#[derive(Clone, Copy)]
pub struct Int {
    pub reg: Reg,
    pub ty: Scalar,
}

/// What a pointer refers to. Its indices are checked when it is used.
#[derive(Clone)]
pub struct Place {
    pub root: Root,
    /// The part of the offset that is constant: registers or bytes, as the root says.
    pub offset: u64,
    pub indices: Vec<Index>,
    /// The end of its name, after the last index.
    pub name: String,
    /// The size of the vector, if it is one component of one.
    pub vector: Option<u8>,
}

#[derive(Clone)]
pub enum Root {
    Registers(Range<Reg>),
    Variable(usize),
}

#[derive(Clone)]
pub struct Index {
    pub value: Int,
    /// Holds the length.
    pub len: Reg,
    pub stride: u64,
    pub span: Span,
    /// The part of the place's name between the index before and this one.
    pub name: String,
}

pub enum Op {
    /// The first `arity` of `from` count.
    Map {
        map: Map,
        to: Reg,
        from: [Reg; 4],
        arity: u8,
        ty: Scalar,
        result: Scalar,
    },
    Copy {
        to: Reg,
        from: Reg,
        len: u32,
    },
    Zero {
        to: Reg,
        len: u32,
    },
    /// Checks the operands of an integer division.
    Divides {
        a: Reg,
        b: Reg,
        ty: Scalar,
        span: Span,
    },
    /// The lanes in which `on` is `when` go on at `to`, which is further down.
    Branch {
        on: Reg,
        when: bool,
        to: usize,
    },
    Jump {
        to: usize,
    },
    /// Comes before the first op of a loop.
    Enter {
        id: usize,
    },
    /// The last op of a loop, which goes back to its first.
    Repeat {
        id: usize,
        to: usize,
        span: Span,
    },
    Load(Box<Transfer>),
    Store(Box<Transfer>),
    Atomic(Box<Atomic>),
    Barrier(Barrier, Span),
    Subgroup {
        op: Collective,
        to: Reg,
        from: Reg,
        len: u32,
        ty: Scalar,
    },
    Tile(Box<Tile>),
    Product(Box<Product>),
    Texel(Box<Texel>),
    Query {
        variable: usize,
        query: Query,
        to: Reg,
        len: u32,
    },
    Sample(Box<Sample>),
    Print {
        id: usize,
        arguments: Vec<Reg>,
        span: Span,
    },
    /// A step of a trace. Only watched code has it.
    Step(Span, Vec<Set>),
    /// Looks for a NaN or an infinity. Only watched code has it.
    Finite(Box<Finite>),
}

/// A load or a store.
pub struct Transfer {
    pub place: Place,
    /// The first register of the value.
    pub value: Reg,
    /// The byte offset and the type of each of its scalars.
    pub scalars: Vec<(u32, Scalar)>,
    pub is_atomic: bool,
    pub access: Access,
}

/// What every use of a variable has.
#[derive(Clone, Copy)]
pub struct Access {
    /// Its place in [`Code::sites`].
    pub site: u32,
    /// Whether the end of a loop can depend on what it reads.
    pub decides: bool,
}

pub struct Atomic {
    pub place: Place,
    pub combine: Combine,
    pub ty: Scalar,
    pub value: Reg,
    pub compare: Option<Reg>,
    /// Takes the old value. With `compare`, the next takes whether it was replaced.
    pub result: Option<Reg>,
    /// Whether what the place held matters.
    pub reads: bool,
    pub access: Access,
}

#[derive(Clone, Copy)]
pub enum Collective {
    /// Gives four registers.
    Ballot,
    /// Takes four registers.
    FindBit(BallotFindBitOrder),
    Fold(Combine, CollectiveOperation),
    First,
    /// Takes the value of the lane that the function makes of a lane's own number and its operand.
    Gather(fn(u64, u64) -> u64, Reg),
}

/// A load or a store of a cooperative matrix. Element `e` of it, counted row by row, is in lane
/// `e % 32` of register `e / 32`.
pub struct Tile {
    /// Of the first element. It ends in an index.
    pub place: Place,
    pub stride: Int,
    pub row_major: bool,
    pub rows: usize,
    pub columns: usize,
    pub ty: Scalar,
    pub value: Reg,
    pub stores: bool,
    pub access: Access,
}

/// `a * b + c` of cooperative matrices.
pub struct Product {
    pub to: Reg,
    pub operands: [(Reg, Scalar); 3],
    /// The rows of `a`, the columns of `b`, and the length of each sum.
    pub sizes: [usize; 3],
    pub span: Span,
}

/// A use of one texel.
pub struct Texel {
    pub variable: usize,
    /// Those of x, y, and z or the layer that the texture has.
    pub coordinates: Vec<Int>,
    pub level: Option<Int>,
    pub sample: Option<Int>,
    pub action: TexelAction,
    /// The first of four registers, or the only one for an atomic.
    pub value: Reg,
    pub access: Access,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TexelAction {
    Load,
    Store,
    Update(Combine, Scalar),
}

#[derive(Clone, Copy)]
pub enum Query {
    Size(Option<Int>),
    Levels,
    /// The layers, over so many for each.
    Layers(u32),
    Samples,
}

/// Fills four registers from a texture and a sampler.
pub struct Sample {
    pub texture: usize,
    pub sampler: usize,
    pub to: Reg,
    /// The first of `axes` registers, as are `offset` and the gradients.
    pub coordinates: Reg,
    pub axes: usize,
    pub is_cube: bool,
    pub layer: Option<Int>,
    pub offset: Option<Reg>,
    pub level: Level,
    /// The channel to take of each of four texels.
    pub gather: Option<usize>,
    pub reference: Option<Reg>,
    pub clamps_to_edge: bool,
}

#[derive(Clone, Copy)]
pub enum Level {
    Zero,
    Exact(Reg, Scalar),
    Gradients(Reg, Reg),
}

/// Something that a step of a trace sets.
pub struct Set {
    /// Only its name counts.
    pub place: Place,
    pub value: Reg,
    pub ty: TypeInner,
}

pub struct Finite {
    /// The floats to look at.
    pub values: Vec<(Reg, Scalar)>,
    pub origin: Origin,
    pub span: Span,
}

pub enum Origin {
    /// They are computed from these.
    Operands(Vec<(Reg, Scalar)>),
    /// They are read there or written there, as the verb says.
    Memory(&'static str, Place),
}

impl Place {
    /// All of `root`.
    pub fn new(root: Root, name: &str) -> Self {
        Place { root, offset: 0, indices: Vec::new(), name: name.to_owned(), vector: None }
    }

    pub fn variable(&self) -> Option<usize> {
        match self.root {
            Root::Variable(variable) => Some(variable),
            Root::Registers(_) => None,
        }
    }
}

impl Op {
    /// The registers that it may change.
    pub fn outputs(&self) -> Range<Reg> {
        let (first, len) = match self {
            Op::Map { to, .. } => (*to, 1),
            Op::Subgroup { op: Collective::Ballot, to, .. } => (*to, 4),
            Op::Copy { to, len, .. }
            | Op::Zero { to, len }
            | Op::Subgroup { to, len, .. }
            | Op::Query { to, len, .. } => (*to, *len as usize),
            Op::Load(load) => (load.value, load.scalars.len()),
            Op::Store(store) => match &store.place.root {
                Root::Registers(all) => return all.clone(),
                Root::Variable(_) => (0, 0),
            },
            Op::Atomic(atomic) => {
                atomic.result.map_or((0, 0), |to| (to, 1 + usize::from(atomic.compare.is_some())))
            }
            Op::Tile(tile) if !tile.stores => (tile.value, tile.rows * tile.columns / SUBGROUP),
            Op::Product(product) => (product.to, product.sizes[0] * product.sizes[1] / SUBGROUP),
            Op::Texel(texel) if texel.action == TexelAction::Load => (texel.value, 4),
            Op::Sample(sample) => (sample.to, 4),
            _ => (0, 0),
        };
        first..first + len as Reg
    }
}

impl Space {
    /// The barrier that orders it, and its name.
    pub fn barrier(self) -> (Barrier, &'static str) {
        match self {
            Space::Workgroup => (Barrier::WORK_GROUP, "workgroupBarrier"),
            Space::Buffer => (Barrier::STORAGE, "storageBarrier"),
            Space::Texture => (Barrier::TEXTURE, "textureBarrier"),
        }
    }
}
