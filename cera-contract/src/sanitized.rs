//! An instrumented kernel, and the layout of the buffer in which it keeps its findings.

use serde::{Deserialize, Serialize};

use crate::Program;

/// A kernel that checks its own memory accesses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sanitized {
    /// The instrumented kernel. It has one more binding, the last: the [`state`] buffer of `u32`s.
    /// It also has one more override, the last: 1 if a binding has [`UNWRITTEN`](state::UNWRITTEN)
    /// bits, and else 0, which compiles those checks out.
    pub program: Program,
    /// How each of the original bindings is watched, if it is.
    pub shadows: Vec<Option<Shadow>>,
    /// The words that name one invocation in a binding's shadow.
    pub cell_words: u32,
    /// The fewest bytes of workgroup memory that one cell stands for, if any is watched.
    pub shared_cell_size: Option<u32>,
    /// The words in such a cell.
    pub shared_cell_words: u32,
    /// The accesses that a finding can name.
    pub sites: Vec<Site>,
    /// The barriers at which arrivals are counted.
    pub barriers: Vec<Site>,
    /// The line of each of the contract's [`assumes`](crate::Contract::assumes).
    pub assumptions: Vec<Site>,
}

/// How a buffer is watched. Its bytes are divided into *cells*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shadow {
    /// The bytes in a cell.
    pub cell_size: u32,
    /// Whether the kernel reads what the buffer held before the launch.
    pub reads_contents: bool,
    /// Whether it needs [`WRITERS`](state::WRITERS).
    pub has_writers: bool,
    /// Whether it has a use for [`READERS`](state::READERS).
    pub has_readers: bool,
    /// Whether each launch must write all of it.
    pub is_covered: bool,
}

/// One line of the user's source, and the access on it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    /// The file, relative to the kernel's own folder.
    pub file: String,
    /// The line, from 1. It is 0 if the compiler kept none.
    pub line: u32,
    /// The text of that line.
    pub source: String,
    /// The buffer or variable. A barrier has none.
    pub variable: String,
    /// Whether the access writes.
    pub writes: bool,
    /// Whether an index that is out of bounds here is an `i32`.
    pub signed: bool,
    /// Of the variable's elements: the byte at which the first starts, and their stride.
    pub elements: (u32, u32),
}

/// The words of a sanitized kernel's state buffer. Its shadows follow them.
///
/// An invocation's *number* is its workgroup's, times [`THREADS`](state::THREADS), plus its local
/// index. A site's *mark* is its place, from 1, among the sites that use the same variable and
/// likewise write or not. It is 0 where that takes more than [`MARK_BITS`](state::MARK_BITS).
pub mod state {
    shared! {
        /// Set by the first invocation that finds a fault, which then fills in the next words.
        CLAIMED = 0;
        /// Which fault it is: [`OUT_OF_BOUNDS`] or one of those after it.
        KIND = 1;
        /// Its place in [`sites`](super::Sanitized::sites).
        SITE = 2;
        /// The index that is out of bounds, or else the byte in the variable.
        INDEX = 3;
        /// The length that the index exceeds, or else the other invocation's number.
        DETAIL = 4;
        /// The mark of the other invocation's site.
        MARK = 5;
        /// The invocation's number.
        INVOCATION = 6;
        /// Three words: the workgroup count. They stay zero if no workgroup runs.
        GRID = 7;
        /// From the host: the invocations in a workgroup.
        THREADS = 10;
        /// From the host: how many workgroups have a *slot*. They are the first and the last ones.
        SLOTS = 11;
        /// From the host: the first word of the slots' shadows of workgroup memory.
        SHARED_BASE = 12;
        /// From the host: the cells in one such shadow.
        SHARED_CELLS = 13;
        /// From the host: the first of two words for each slot and barrier. One counts the arrivals.
        /// The other has the most by one invocation, above [`LOCAL_BITS`] of its local index.
        ARRIVALS = 14;
        /// From the host: [`BINDING_WORDS`] for each binding.
        BINDINGS = 15;

        /// Of a binding: the length of the code's runtime array.
        LEN = 0;
        /// Of a binding: the first word of its cells' last writers. Zero stands for none yet.
        WRITERS = 1;
        /// Of a binding: the first word of two readers for each cell, or 0 if there was no room.
        READERS = 2;
        /// Of a binding: the first word of a bit for each cell that holds something unwritten when
        /// the launch starts, or 0 if none does.
        UNWRITTEN = 3;
        /// How many of those words there are.
        BINDING_WORDS = 4;

        /// The bits of a mark.
        MARK_BITS = 4;
        /// The bits of a local invocation index.
        LOCAL_BITS = 11;
        /// An invocation's arrivals at a barrier are counted up to this.
        MOST_ARRIVALS = 2_097_151;

        /// An index is out of bounds.
        OUT_OF_BOUNDS = 1;
        /// An element of a `write` buffer is read before the launch has written it.
        READ_BEFORE_WRITE = 2;
        /// An element is read that nothing has ever written.
        UNWRITTEN_READ = 3;
        /// An element of a buffer is used after another invocation wrote it, in no fixed order.
        AFTER_BUFFER_WRITE = 4;
        /// An element of a buffer is written after another invocation read it, in no fixed order.
        AFTER_BUFFER_READ = 5;
        /// Workgroup memory is used after another invocation wrote it, with no barrier between.
        AFTER_SHARED_WRITE = 6;
        /// Workgroup memory is written after another invocation read it, with no barrier between.
        AFTER_SHARED_READ = 7;
    }
}
