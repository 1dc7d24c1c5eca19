//! A kernel as inference sees it: its indices, each with the facts that hold there.

use std::collections::BTreeSet;

use cera_ir::index::{Atom, Poly};
use naga::Span;

use crate::algebra::{Algebra, Role};

/// What an index selects from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Memory {
    /// The runtime array of the binding at this place.
    Buffer(usize),
    /// An axis of the texture at this place. The width is axis 0.
    Texture(usize, usize),
    /// An array of this length.
    Array(u32),
}

impl Memory {
    /// Its place among the contract's bindings, if it is one.
    pub fn place(self) -> Option<usize> {
        match self {
            Memory::Buffer(place) | Memory::Texture(place, _) => Some(place),
            Memory::Array(_) => None,
        }
    }
}

/// One index in the code.
#[derive(Clone, Debug, PartialEq)]
pub struct Use {
    pub memory: Memory,
    pub index: Poly,
    /// None of these is negative where it is used.
    pub facts: Vec<Poly>,
    pub writes: bool,
    pub span: Span,
}

/// A kernel as inference sees it.
pub struct Model {
    pub algebra: Algebra,
    pub uses: Vec<Use>,
    /// Each fixed divisor, with the facts where it divides.
    pub divisors: Vec<(Poly, Vec<Poly>)>,
    /// The values that the code has names for.
    pub names: Vec<(Poly, String)>,
    /// The workgroup's size.
    pub size: [Poly; 3],
    /// The symbols and the ids that the code reads.
    pub read: BTreeSet<Atom>,
    /// The lengths and the sizes of textures that the code asks for, as new symbols.
    pub measured: Vec<(Memory, Atom)>,
    /// The bindings of which each element that is read has just been written by the same invocation.
    pub written_first: Vec<usize>,
}

impl Model {
    /// The symbol for the size of `memory`. It gets its name once all are known.
    pub fn measure(&mut self, memory: Memory) -> Atom {
        if let Some(known) = self.measured.iter().find(|it| it.0 == memory) {
            return known.1;
        }
        let atom = self.algebra.free(Role::Symbol(String::new(), None), None);
        self.measured.push((memory, atom));
        atom
    }

    /// Whether the data decide which elements of the binding at `place` are written.
    pub fn scatters(&self, place: usize) -> bool {
        let stores = self.uses.iter().filter(|it| it.writes && it.memory.place() == Some(place));
        let has_data = |poly: &Poly| {
            let mut atoms = self.algebra.terms.poly_support(poly).into_iter();
            atoms.any(|it| matches!(self.algebra.role(it), Some(Role::Unknown | Role::Loaded(_))))
        };
        // The two arms of a branch may store to one place.
        let has_twin =
            |it: &Use| stores.clone().filter(|other| other.index == it.index).count() > 1;
        stores
            .clone()
            .all(|it| has_data(&it.index) || it.facts.iter().any(has_data) && !has_twin(it))
    }

    /// The uses of buffers and textures.
    pub fn bound_uses(&self) -> impl Iterator<Item = &Use> {
        self.uses.iter().filter(|it| it.memory.place().is_some())
    }
}
