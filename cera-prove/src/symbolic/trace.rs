//! What a run leaves for the proofs that are about more than one invocation: the table of accesses
//! to shared memory, and the barriers and loops between them.
//!
//! **Origins.** For each [`Memory`], a state knows what last happened that bears on ordering: the
//! start, a barrier, or the back edge of a loop with a barrier in it. That is its *origin*. Where
//! paths meet there are several, each with its condition.
//!
//! ```text
//! tile[l] = 0;                     Start
//! for (…) {
//!     v = tile[l + 1];             Start if count = 0,  Again(loop) if count > 0
//!     workgroupBarrier();
//!     tile[l] = v;                 Barrier(0), which is also the origin on the loop's back edge
//! }
//! ```
//!
//! **Uniformity.** An atom is *uniform* if it is the same for any two invocations of a workgroup
//! that are in the same iteration of each loop. The run notes what each atom is computed from, and
//! [`Trace::finish`] finds those that no invocation's own id or unknown data leads to.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use cera_ir::index::{Atom, Cond, Poly, Terms};
use naga::{Barrier, GlobalVariable, Handle, Span};

use crate::logic::Context;

/// The kinds of memory, each of which has its own barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Workgroup,
    Storage,
    Texture,
}

impl Memory {
    pub const ALL: [Memory; 3] = [Memory::Workgroup, Memory::Storage, Memory::Texture];

    pub fn barrier(self) -> Barrier {
        [Barrier::WORK_GROUP, Barrier::STORAGE, Barrier::TEXTURE][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    Start,
    /// This one of [`Trace::barriers`].
    Barrier(usize),
    /// The back edge of this one of [`Trace::loops`].
    Again(usize),
}

/// Each origin that a state may have, with a condition that holds if it does.
pub type Origins = Vec<(Origin, Cond)>;

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Mode {
    pub fn writes(self) -> bool {
        matches!(self, Mode::Write | Mode::AtomicWrite)
    }
}

/// One step from a variable to a place in it.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Member(u32),
    /// An index into an array, a matrix or an axis of a texture, and the extent that it is below.
    Element(Poly, Poly),
    /// The same, into a vector. A store to one lane may write the others back.
    Lane(Poly, Poly),
}

/// One use of memory that other invocations can see.
#[derive(Clone, Debug)]
pub struct Access {
    pub span: Span,
    pub global: Handle<GlobalVariable>,
    pub memory: Memory,
    pub mode: Mode,
    pub steps: Vec<Step>,
    pub context: Context,
    /// What is taken for granted: that the indices which are not proved to be in range are.
    pub in_range: Vec<Cond>,
    /// Whether a whole subgroup makes it together, to some of the places that `steps` can be.
    pub is_collective: bool,
    /// The loops around it, outermost first.
    pub loops: Vec<usize>,
    pub origins: Origins,
}

impl Access {
    /// All that is known when it is made.
    pub fn known(&self) -> Context {
        self.context.with(self.in_range.iter().copied())
    }

    /// Whether it is the same access as `other`, as far as any proof can tell.
    pub fn is_like(&self, other: &Access) -> bool {
        (self.span, self.mode, &self.steps, &self.origins, &self.loops, &self.context.path)
            == (
                other.span,
                other.mode,
                &other.steps,
                &other.origins,
                &other.loops,
                &other.context.path,
            )
    }

    /// Its first index, if that is into an array of `len` elements.
    pub fn index_in(&self, len: &Poly) -> Option<&Poly> {
        match self.steps.iter().find(|step| matches!(step, Step::Element(..)))? {
            Step::Element(index, extent) if extent == len => Some(index),
            _ => None,
        }
    }

    pub fn indices(&self) -> impl Iterator<Item = &Poly> {
        self.steps.iter().filter_map(|step| match step {
            Step::Member(_) => None,
            Step::Element(index, _) | Step::Lane(index, _) => Some(index),
        })
    }
}

/// A place that all invocations of a workgroup, or of a subgroup, must reach together.
#[derive(Clone, Debug)]
pub struct Meeting {
    pub span: Span,
    pub context: Context,
    pub is_of_subgroup: bool,
    pub loops: Vec<usize>,
}

/// A loop that was run once, for any iteration.
#[derive(Clone, Debug)]
pub struct Repetition {
    /// The atoms that were made for it.
    pub atoms: Range<Atom>,
    /// The number of iterations before this one.
    pub count: Atom,
    /// What the barriers in it order.
    pub barriers: Barrier,
    /// What holds on its back edge.
    pub back: Context,
    /// The length of the path to the loop.
    pub depth: usize,
    /// By [`Memory`], the origins on its back edge.
    pub origins: [Origins; 3],
    /// If it has barriers: each variable with no formula, and its value in the next iteration.
    pub successors: Vec<(Atom, Poly)>,
}

impl Repetition {
    /// The branches that take an iteration to the back edge.
    pub fn onward(&self) -> &[Cond] {
        let path = &self.back.path;
        if path.last() == Some(&Cond::FALSE) {
            &[Cond::FALSE]
        } else {
            &path[self.depth.min(path.len())..]
        }
    }
}

/// All that [a value which the run does not follow](super::unknowns) is computed from.
#[derive(Clone, Default)]
pub struct Inputs {
    pub integers: Vec<Poly>,
    /// Its loads from buffers that the code writes, each with its indices that are no constants.
    pub changing: Vec<(Handle<GlobalVariable>, Vec<Poly>)>,
}

#[derive(Default)]
pub struct Trace {
    pub accesses: Vec<Access>,
    pub barriers: Vec<Meeting>,
    pub loops: Vec<Repetition>,
    /// The id of the subgroup and the lane in it, where the code asks for them.
    pub subgroup: Option<Atom>,
    pub lane: Option<Atom>,
    /// The loads from workgroup memory that are uniform only if there is no race.
    pub(super) broadcasts: BTreeSet<Atom>,
    /// Each variable of a loop that has no formula, and what it starts as.
    pub starts: HashMap<Atom, Poly>,
    /// In a run beyond the dispatch: the free atoms that ops give, with their inputs if those are known.
    pub unknowns: HashMap<Atom, Option<Inputs>>,
    /// The free atoms that are uniform if all these are.
    pub(super) sources: HashMap<Atom, Vec<Atom>>,
    /// The free atoms that are not uniform.
    varying: HashSet<Atom>,
    /// The free atoms that are not the same throughout the launch.
    moving: HashSet<Atom>,
    /// What [`is_fixed`](Self::is_fixed) has answered.
    fixed: RefCell<HashMap<Atom, bool>>,
}

impl Trace {
    /// Sorts the atoms, given the ids of the workgroup and those within it.
    pub(super) fn finish(&mut self, terms: &Terms, group_id: &[Poly], local_id: &[Poly]) {
        let locals = (0..terms.horizon().0).map(Atom).filter(|&atom| terms.is_local(atom));
        self.moving = locals.collect();
        let own = local_id.iter().flat_map(Poly::atoms).chain(self.subgroup).chain(self.lane);
        let mut pending: Vec<Atom> = own.collect();
        self.moving.extend(pending.iter().copied());
        pending.extend(self.moving.iter().filter(|atom| !self.sources.contains_key(atom)));
        self.moving.extend(group_id.iter().flat_map(Poly::atoms));

        let mut uses: HashMap<Atom, Vec<Atom>> = HashMap::new();
        for (&atom, sources) in &self.sources {
            sources.iter().for_each(|&source| uses.entry(source).or_default().push(atom));
        }
        let mut spread = |mut pending: Vec<Atom>| {
            let mut reached = Vec::new();
            while let Some(atom) = pending.pop() {
                reached.push(atom);
                pending.extend(uses.remove(&atom).into_iter().flatten());
            }
            reached
        };
        self.varying.extend(spread(pending));
        let broadcasts = spread(self.broadcasts.iter().copied().collect());
        self.broadcasts = broadcasts.into_iter().filter(|it| !self.varying.contains(it)).collect();
    }

    /// Whether `atom` is uniform only if workgroup memory has no race.
    pub fn is_broadcast(&self, atom: Atom) -> bool {
        self.broadcasts.contains(&atom)
    }

    /// Whether `atom` is free, and may differ within a workgroup.
    pub fn varies(&self, atom: Atom) -> bool {
        self.varying.contains(&atom)
    }

    /// Whether `atom` is free, and may differ within the launch.
    pub fn moves(&self, atom: Atom) -> bool {
        self.moving.contains(&atom)
    }

    /// Whether `atom`, free or defined, is the same throughout the launch.
    pub fn is_fixed(&self, terms: &Terms, atom: Atom) -> bool {
        let find = || !terms.poly_support(&atom.into()).into_iter().any(|atom| self.moves(atom));
        *self.fixed.borrow_mut().entry(atom).or_insert_with(find)
    }
}
