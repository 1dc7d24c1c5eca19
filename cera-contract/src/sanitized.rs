//! An instrumented kernel, and the layout of the buffer in which it keeps its findings.

use serde::{Deserialize, Serialize};

use crate::Program;

/// A kernel that checks its own memory accesses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sanitized {
    /// The instrumented kernel. It has one more binding, the last: the [`state`] buffer of `u32`s.
    pub program: Program,
    /// For each of the original bindings, the bytes that one cell of its shadow stands for, if it
    /// has a shadow. A cell is zero until something writes those bytes.
    pub cell_sizes: Vec<Option<u32>>,
    /// The words in each cell of a binding's shadow.
    pub cell_words: u32,
    /// The fewest bytes of workgroup memory that one cell of two words stands for, if any is watched.
    pub shared_cell_size: Option<u32>,
    /// The accesses that a finding can name.
    pub sites: Vec<Site>,
}

/// One access in the user's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    /// The file, relative to the kernel's own folder.
    pub file: String,
    /// The line, from 1. It is 0 if the compiler kept none.
    pub line: u32,
    /// The text of that line.
    pub source: String,
    /// The buffer or variable.
    pub variable: String,
    /// Whether the access writes.
    pub writes: bool,
    /// Whether an index that is out of bounds here is an `i32`.
    pub signed: bool,
    /// Of the variable's elements: the byte at which the first starts, and their stride.
    pub elements: (u32, u32),
}

/// The words of a sanitized kernel's state buffer. Its shadows follow them.
pub mod state {
    /// Defines the constants, and lists them for the shader that shares them.
    macro_rules! shared {
        ($($(#[$doc:meta])* $name:ident = $value:literal;)*) => {
            $($(#[$doc])* pub const $name: u32 = $value;)*

            /// Each constant's name and value.
            pub const ALL: &[(&str, u32)] = &[$((stringify!($name), $value)),*];
        };
    }

    shared! {
        /// Set by the first invocation that finds a fault, which then fills in the next words.
        CLAIMED = 0;
        /// Which fault it is: [`OUT_OF_BOUNDS`] or one of those after it.
        KIND = 1;
        /// Its place in [`sites`](super::Sanitized::sites).
        SITE = 2;
        /// The index that is out of bounds, or else the byte in the variable.
        INDEX = 3;
        /// The length that the index exceeds, or else the other invocation's number plus one.
        DETAIL = 4;
        /// The invocation's number: its workgroup's, times [`THREADS`], plus its local index.
        INVOCATION = 5;
        /// The workgroup count in x, and in the next word in y.
        GRID = 6;
        /// From the host: the invocations in a workgroup.
        THREADS = 8;
        /// From the host: the first word of the shadows of workgroup memory.
        SHARED_BASE = 9;
        /// From the host: the cells in one workgroup's shadow.
        SHARED_CELLS = 10;
        /// From the host: how many workgroups have a shadow. They are the first and the last ones.
        SHARED_SLOTS = 11;
        /// From the host, two words for each binding: the length of the code's runtime array, and
        /// the first word of its shadow.
        BINDINGS = 12;

        /// An index is out of bounds.
        OUT_OF_BOUNDS = 1;
        /// An element of a `write` buffer is read before anything wrote it.
        UNWRITTEN_READ = 2;
        /// An element of a buffer is used while another invocation writes it.
        BUFFER_RACE = 3;
        /// Workgroup memory is used after another invocation wrote it, with no barrier between.
        AFTER_SHARED_WRITE = 4;
        /// Workgroup memory is written after another invocation read it, with no barrier between.
        AFTER_SHARED_READ = 5;
    }
}
