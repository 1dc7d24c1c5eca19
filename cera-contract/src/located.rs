//! A kernel's code with the way back to the user's lines, which the interpreter reports by.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Property;

/// A kernel as WGSL whose every statement is known by the line that it came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Located {
    /// The text. Each name of the user's is followed by [`NAME_END`](Self::NAME_END), and perhaps
    /// by a number that tells it from another.
    pub wgsl: String,
    /// Leads from that text to the source.
    pub map: SourceMap,
}

impl Located {
    /// What marks the end of a name, which WGSL's writer would otherwise change unseen.
    pub const NAME_END: &str = "_cera";
}

/// Leads from the bytes of a text that naga has read to the user's source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceMap {
    /// The lines that anything refers to. The other fields have their places.
    pub lines: Vec<SourceLine>,
    /// In order: the byte at which each piece of the text starts, and its line if it has one.
    pub pieces: Vec<(u32, Option<u32>)>,
    /// What the `cera: allow` comments excuse, and on which line.
    pub allowed: Vec<(Property, u32)>,
    /// The `write` buffers whose coverage is excused, on a line that writes or declares them.
    pub sparse: Vec<String>,
    /// The line of each of the contract's [`assumes`](crate::Contract::assumes).
    pub assumptions: Vec<u32>,
    /// Whether the source's language fills workgroup memory with zeros.
    pub zeroes_workgroup_memory: bool,
}

/// One line of the user's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceLine {
    /// The file, relative to the kernel's own folder.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// Its text, without the white space around it.
    pub source: String,
}

impl SourceMap {
    /// The place in [`lines`](Self::lines) of what starts at `byte`.
    pub fn place_of(&self, byte: usize) -> Option<u32> {
        self.pieces[..self.pieces.partition_point(|piece| piece.0 as usize <= byte)].last()?.1
    }

    /// The bytes of the text in which a property is excused.
    pub fn allowed_ranges(&self) -> impl Iterator<Item = (Property, Range<u32>)> {
        self.allowed.iter().flat_map(|&(property, line)| {
            let ends = self.pieces.iter().skip(1).map(|next| next.0).chain([u32::MAX]);
            let on_line = self.pieces.iter().zip(ends).filter(move |(it, _)| it.1 == Some(line));
            on_line.map(move |(piece, end)| (property, piece.0..end))
        })
    }
}
