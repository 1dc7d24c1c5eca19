//! The elements of buffers and textures that some workgroups have used.

use std::collections::HashMap;
use std::ops::Range;

use cera_contract::Binding;
use naga::Span;

use crate::launch::Texture;
use crate::memory::Pages;

/// What a run has used of each binding. An element of a buffer is one that its `BufferLayout`
/// counts, and that of a texture is the texel `(z*height + y)*width + x`. Sampling uses none.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// For each binding, by rising element: its first use, and whether it is wholly written.
    bindings: Vec<Vec<(u64, Touch, bool)>>,
}

/// The first use of an element, or the first that writes it if any does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Touch {
    /// Whether it is a store or an atomic update.
    pub writes: bool,
    /// The global id of the invocation.
    pub invocation: [u32; 3],
    /// The statement, or the expression that loads.
    pub span: Span,
}

impl Footprint {
    /// Whether every byte of the element but its padding was stored to or atomically updated.
    pub fn is_written(&self, binding: usize, element: u64) -> bool {
        let all = self.of(binding);
        all.binary_search_by_key(&element, |it| it.0).is_ok_and(|place| all[place].2)
    }

    /// The elements of `binding` that were used, in rising order.
    pub fn touched(&self, binding: usize) -> impl Iterator<Item = (u64, Touch)> {
        self.of(binding).iter().map(|&(element, touch, _)| (element, touch))
    }

    fn of(&self, binding: usize) -> &[(u64, Touch, bool)] {
        self.bindings.get(binding).map_or(&[], Vec::as_slice)
    }

    /// Adds the next binding.
    pub(crate) fn add(&mut self, touches: HashMap<u64, Touch>, is_written: impl Fn(u64) -> bool) {
        let all =
            touches.into_iter().map(|(at, touch)| (at, touch, touch.writes && is_written(at)));
        let mut all: Vec<_> = all.collect();
        all.sort_by_key(|it| it.0);
        self.bindings.push(all);
    }
}

/// How the bytes of a binding divide into elements.
pub(crate) struct Elements<'a> {
    binding: &'a Binding,
    head: u64,
    stride: u64,
    /// The bytes that are bound.
    len: u64,
}

impl<'a> Elements<'a> {
    pub fn new(binding: &'a Binding, texture: Option<Texture>, len: u64) -> Self {
        let (head, stride) = match binding.buffer() {
            Some(layout) => (layout.head_size(), layout.stride),
            None => (0, texture.map_or(1, |texture| texture.texel_size())),
        };
        Elements { binding, head: head.into(), stride: stride.max(1).into(), len }
    }

    /// Those that have some of `bytes`.
    pub fn among(&self, bytes: Range<u64>) -> Range<u64> {
        let [start, end] =
            [bytes.start, bytes.end.min(self.len)].map(|it| it.saturating_sub(self.head));
        start / self.stride..end.div_ceil(self.stride)
    }

    /// Tells whether `pages`, in which the binding starts at `start`, has all of an element.
    pub fn written(self, pages: &'a Pages, start: u64) -> impl Fn(u64) -> bool {
        let scalars: Vec<(u64, u64)> = match self.binding.buffer() {
            Some(it) => {
                it.element.scalars().map(|it| (it.offset.into(), it.scalar.size().into())).collect()
            }
            None => vec![(0, self.stride)],
        };
        move |element| {
            let first = start + self.head + element * self.stride;
            scalars.iter().all(|&(offset, len)| pages.has(first + offset, len))
        }
    }
}
