//! The number of workgroups along each axis.
//!
//! The best evidence is a guard on the stores: `64*group + lane < n` asks for `ceil(n / 64)`. A
//! larger digit in the same guard, another id or a loop's lap, takes over where this id ends. Failing
//! that come the guards on loads, the stride of the next axis, and a clamp. What is left is named.

use cera_ir::index::{Atom, Definition, Poly, Substitution};

use crate::algebra::{Algebra, Role, common_factor, is_short, is_zero, quotient, rising};
use crate::model::{Memory, Model, Use};
use crate::names::Names;

/// Names for a count of workgroups along each axis.
const GROUPS: [&[&str]; 3] = [&["groups", "groups_x"], &["groups_y"], &["groups_z"]];

/// A kernel's dispatch.
pub struct Grid {
    pub counts: [Poly; 3],
    /// Whether the code makes one id of those along x and y, whatever their counts.
    pub is_folded: bool,
    /// The counts that must not be 0, as a loop steps by them.
    pub steps: Vec<Poly>,
    /// The params that were taken for a count by their name alone.
    pub guessed: Vec<String>,
}

/// What one guard says of a count.
enum Limit {
    Count(Poly),
    /// A loop steps by the size of the grid, so any count will do.
    Any,
}

/// Finds the dispatch, and puts it in the place of `num_workgroups` throughout `model`. Unless it
/// `guesses`, only the guards on stores are evidence.
pub fn infer(
    model: &mut Model,
    names: &mut Names,
    group_name: Option<&str>,
    guesses: bool,
) -> Grid {
    let (steps, guessed) = Default::default();
    let mut grid = Grid { counts: [1, 1, 1].map(Poly::from), is_folded: false, steps, guessed };
    let folds = unfold(model, 1);
    if folds {
        unfold(model, 2);
    }
    for axis in 0..3 {
        let id = model.algebra.the(Role::Group(axis));
        let mut finder = Finder { model, names, grid: &mut grid, axis, id, group_name, guesses };
        let (count, is_guarded) = finder.count();
        grid.is_folded |= folds && axis == 0 && is_guarded;
        grid.counts[axis] = count.clone();
        let groups = model.algebra.the(Role::Groups(axis));
        replace(model, groups, count);
    }
    grid.is_folded &= grid.counts[2] == 1.into();
    grid
}

/// Takes the id along `axis` as 0, if it only ever counts whole rows of the grid along x.
fn unfold(model: &mut Model, axis: usize) -> bool {
    let [next, width] = [Role::Group(axis), Role::Groups(0)].map(|role| model.algebra.the(role));
    let polys: Vec<Poly> = model.bound_uses().flat_map(|it| parts(&model.algebra, it)).collect();
    let terms = polys.iter().flat_map(Poly::terms).filter(|term| term.0.contains(&next));
    let folds = terms.clone().next().is_some() && terms.clone().all(|it| it.0.contains(&width));
    if folds {
        replace(model, next, 0.into());
        model.read.remove(&next);
    }
    folds
}

/// The index and the facts of a use, and all that their atoms are made of.
fn parts(algebra: &Algebra, it: &Use) -> Vec<Poly> {
    let mut polys = [&it.facts[..], std::slice::from_ref(&it.index)].concat();
    let support = polys.iter().flat_map(|poly| algebra.terms.poly_support(poly));
    for atom in support.collect::<Vec<_>>() {
        if let Definition::Quotient(a, b)
        | Definition::Remainder(a, b)
        | Definition::Choice(_, a, b) = algebra.terms.definition(atom)
        {
            polys.extend([a.clone(), b.clone()]);
        }
    }
    polys
}

fn replace(model: &mut Model, atom: Atom, value: Poly) {
    let mut substitution = Substitution::of([(atom, value)]);
    let uses = model.uses.iter_mut().flat_map(|it| it.facts.iter_mut().chain([&mut it.index]));
    for poly in uses.chain(model.names.iter_mut().map(|it| &mut it.0)) {
        *poly = substitution.poly(&mut model.algebra.terms, poly);
    }
}

struct Finder<'a> {
    model: &'a mut Model,
    names: &'a mut Names,
    grid: &'a mut Grid,
    axis: usize,
    id: Atom,
    group_name: Option<&'a str>,
    guesses: bool,
}

impl Finder<'_> {
    /// The count, and whether one more would do no harm.
    fn count(&mut self) -> (Poly, bool) {
        let algebra = &self.model.algebra;
        let has_id = |it: &&Use| {
            let mut polys = it.facts.iter().chain([&it.index]);
            polys.any(|poly| algebra.terms.poly_support(poly).contains(&self.id))
        };
        let uses: Vec<Use> = self.model.bound_uses().filter(has_id).cloned().collect();
        // An id may reach an index by a way that is not followed.
        let is_lost = self.model.read.contains(&self.id)
            && self.model.bound_uses().any(|it| {
                let mut atoms = algebra.terms.poly_support(&it.index).into_iter();
                atoms.any(|atom| algebra.role(atom) == Some(&Role::Unknown))
            });
        if uses.is_empty() && !is_lost {
            return (1.into(), true);
        }
        let limits: Vec<Option<Limit>> = uses.iter().map(|it| self.limit(&it.facts)).collect();
        if limits.iter().any(|it| matches!(it, Some(Limit::Any))) {
            let count = self.named(GROUPS[self.axis]);
            self.grid.steps.push(count.clone());
            return (count, false);
        }
        let counts = |writes: bool| {
            let chosen = uses.iter().zip(&limits).filter(move |it| it.0.writes == writes);
            chosen.map(|(_, limit)| match limit {
                Some(Limit::Count(count)) => Some(count.clone()),
                _ => None,
            })
        };
        let of_stores = counts(true).collect::<Option<Vec<Poly>>>().unwrap_or_default();
        if let Some(count) = self.greatest(of_stores) {
            return (count, limits.iter().all(Option::is_some));
        }
        let of_loads: Vec<Poly> = counts(false).collect::<Option<_>>().unwrap_or_default();
        if self.guesses {
            let hinted = (self.tried(&uses, |it| it.greatest(of_loads)))
                .or_else(|| self.tried(&uses, |it| it.by_texture(&uses)))
                .or_else(|| self.tried(&uses, |it| it.by_stride(&uses)))
                .or_else(|| self.tried(&uses, |it| it.by_clamp(&uses)));
            if let Some(count) = hinted {
                return (count, false);
            }
        }
        (self.undetermined(&uses), false)
    }

    /// The count that `hint` gives, unless some code would then never run.
    fn tried(
        &mut self,
        uses: &[Use],
        hint: impl FnOnce(&mut Self) -> Option<Poly>,
    ) -> Option<Poly> {
        let exact = self.model.algebra.exact.len();
        let count = hint(self).filter(|count| self.reaches_all(uses, count));
        if count.is_none() {
            self.model.algebra.exact.truncate(exact);
        }
        count
    }

    /// Whether no use waits for an id of `count` or more.
    fn reaches_all(&self, uses: &[Use], count: &Poly) -> bool {
        let algebra = &self.model.algebra;
        !uses.iter().flat_map(|it| &it.facts).any(|fact| {
            let (fixed, varying) = algebra.split(fact);
            let is_simple = varying.atoms().all(|it| {
                it == self.id
                    || algebra.is_fixed(it)
                    || matches!(algebra.role(it), Some(Role::Lane(_)))
            });
            let by = self.stride(fact).filter(|_| is_simple);
            by.is_some_and(|by| algebra.typically_at_most(&(by * count + fixed), &0.into()))
        })
    }

    fn greatest(&mut self, counts: Vec<Poly>) -> Option<Poly> {
        counts.into_iter().reduce(|a, b| self.model.algebra.max(&a, &b))
    }

    /// The tightest limit that `facts` put on the id.
    fn limit(&mut self, facts: &[Poly]) -> Option<Limit> {
        let (mut pending, mut best) = (facts.to_vec(), None::<Poly>);
        pending.reverse();
        while let Some(fact) = pending.pop() {
            let algebra = &mut self.model.algebra;
            let (most, varying) = algebra.split(&fact);
            if rising(&-&varying) != -&varying {
                continue;
            }
            let (end, digits) = (most + 1, algebra.digits(&-&varying));
            for (digit, by) in &digits {
                // `a / b < e` is `a < e*b`.
                if let [atom] = digit[..]
                    && let Definition::Quotient(a, b) = algebra.terms.definition(atom).clone()
                    && algebra.all_fixed(&b)
                {
                    let fact = algebra.ceil(&end, by) * b - 1 - a;
                    pending.extend(fact.is_tame().then_some(fact));
                }
            }
            let Some(by) = digits.get(&vec![self.id]) else { continue };
            let mut others = digits.keys().flatten().filter(|&&atom| atom != self.id);
            if others.any(|&atom| algebra.terms.poly_support(&atom.into()).contains(&self.id)) {
                continue;
            }
            let has = |digit: &[Atom], role: &Role| {
                digit.iter().any(|&atom| algebra.role(atom) == Some(role))
            };
            if digits.keys().any(|it| has(it, &Role::Groups(self.axis)) && has(it, &Role::Lap)) {
                return Some(Limit::Any);
            }
            let larger = digits.iter().filter(|(digit, _)| {
                matches!(digit[..], [atom] if atom != self.id
                    && matches!(algebra.role(atom), Some(Role::Group(_) | Role::Lap)))
            });
            // Of two ids with one stride, the later follows a whole workgroup, or else both are
            // terms of a sum.
            let is_wide = self.model.size[self.axis] != 1.into();
            let follows = |digit: &[Atom]| {
                has(digit, &Role::Lap) || is_wide && has(digit, &Role::Group(self.axis + 1))
            };
            let shares = larger.filter_map(|(digit, stride)| {
                quotient(stride, by).filter(|it| *it != 1.into() || follows(digit))
            });
            let share = shares.reduce(|a, b| if algebra.at_most(&a, &b) { a } else { b });
            // Nobody trims the grid for a stencil's edge.
            let end = if is_short(&end) { &end - end.offset() } else { end };
            let count = match (share, algebra.ceil(&end, by)) {
                (Some(share), all) if share.constant() > Some(1) => algebra.terms.min(&all, &share),
                (Some(share), _) => {
                    self.grid.steps.extend(share.constant().is_none().then(|| share.clone()));
                    share
                }
                (None, all) => all,
            };
            if best.as_ref().is_none_or(|best| algebra.at_most(&count, best)) {
                best = Some(count);
            }
        }
        best.map(Limit::Count)
    }

    /// The id's stride in an index.
    fn stride(&self, index: &Poly) -> Option<Poly> {
        self.model.algebra.digits(index).remove(&vec![self.id]).filter(|it| rising(it) == *it)
    }

    /// An id that is a texel's coordinate ends with the texture.
    fn by_texture(&mut self, uses: &[Use]) -> Option<Poly> {
        let mut texels =
            uses.iter().filter(|it| it.writes && matches!(it.memory, Memory::Texture(..)));
        let (memory, by) = texels.find_map(|it| Some((it.memory, self.stride(&it.index)?)))?;
        let end = Poly::from(self.model.measure(memory));
        self.names.name_measured(self.model);
        Some(self.model.algebra.ceil(&end, &by))
    }

    /// In `x[(row*heads + id)*64 + …]`, the id ends at `heads`.
    fn by_stride(&mut self, uses: &[Use]) -> Option<Poly> {
        let stores_first = uses.iter().filter(|it| it.writes).chain(uses);
        let (next, by) = stores_first.into_iter().find_map(|it| {
            let by = self.stride(&it.index)?;
            let [(monomial, _)] = by.terms() else { return None };
            let algebra = &self.model.algebra;
            let siblings = uses.iter().filter(|other| other.memory == it.memory);
            let larger = siblings.flat_map(|other| {
                let (offset, digits) =
                    (algebra.split(&other.index).0, algebra.digits(&other.index));
                let fixed = offset.terms().iter().map(|(monomial, by)| Poly::term(monomial, *by));
                let fixed: Vec<_> = fixed.map(|term| (false, term)).collect();
                digits.into_values().map(|stride| (true, stride)).chain(fixed)
            });
            let is_larger = |(_, stride): &(bool, Poly)| {
                quotient(stride, &Poly::term(monomial, 1)).is_some_and(|it| it.constant().is_none())
            };
            let (strides, offsets): (Vec<_>, Vec<_>) =
                larger.filter(is_larger).partition(|it| it.0);
            strides.first()?;
            let symbols = common_factor(&strides.iter().map(|it| &it.1).collect::<Vec<_>>());
            let symbols = symbols.map_coefficients(|_| 1);
            let all = strides.iter().chain(&offsets).map(|it| &it.1);
            let next = common_factor(
                &all.filter(|it| quotient(it, &symbols).is_some()).collect::<Vec<_>>(),
            );
            let own = quotient(&next, &Poly::term(monomial, 1))?;
            let is_size = |atom| !self.names.is_stride(algebra, atom);
            (own.constant().is_none() && own.atoms().all(is_size)).then_some((next, by))
        })?;
        let common = common_factor(&[&next, &by]);
        let [next, by] = [next, by].map(|it| quotient(&it, &common).expect("it is a factor"));
        Some(self.model.algebra.exactly(&next, &by))
    }

    /// `min(4*id + i, rows - 1)` is a guard in all but name.
    fn by_clamp(&mut self, uses: &[Use]) -> Option<Poly> {
        let algebra = &self.model.algebra;
        let atoms = uses.iter().flat_map(|it| algebra.terms.poly_support(&it.index));
        let facts: Vec<Poly> = (atoms.filter_map(|atom| algebra.extreme(atom)))
            .filter(|(is_min, _)| *is_min)
            .flat_map(|(_, [a, b])| [&a - &b, b - a])
            .filter(|fact| fact.offset() == -1)
            .collect();
        let counts = facts.chunks(1).filter_map(|fact| match self.limit(fact)? {
            Limit::Count(count) => Some(count),
            Limit::Any => None,
        });
        let counts = counts.collect();
        self.greatest(counts)
    }

    /// A count in terms of a value that only the host knows.
    fn undetermined(&mut self, uses: &[Use]) -> Poly {
        let (algebra, size) = (&self.model.algebra, self.model.size[self.axis].clone());
        let polys: Vec<Poly> = uses.iter().flat_map(|it| parts(algebra, it)).collect();
        let is_lane = |digit: &Vec<Atom>| matches!(algebra.role(digit[0]), Some(Role::Lane(_)));
        // How many of the author's units a workgroup has: 64 if the id stands as `64*group + lane`.
        let counts_invocations =
            polys.iter().filter_map(|it| Some((it, self.stride(it)?))).all(|(poly, by)| {
                algebra.digits(poly).iter().any(|(digit, own)| is_lane(digit) && own * &size == by)
            });
        let unit = if counts_invocations && !uses.is_empty() { size } else { 1.into() };

        // `id / (a*b)` is the slowest of several digits, and only that one lacks an end.
        let atoms = polys.iter().flat_map(Poly::atoms);
        let slowest = atoms.filter_map(|atom| match algebra.terms.definition(atom) {
            Definition::Quotient(a, b) if b.constant().is_none() && algebra.all_fixed(b) => {
                (self.stride(a)? == unit && is_zero(&algebra.split(a).0)).then(|| (atom, b.clone()))
            }
            _ => None,
        });
        let slowest = slowest.reduce(|a, b| if algebra.at_most(&a.1, &b.1) { b } else { a });
        let (digit, inner) = match slowest {
            Some((atom, inner)) => (Poly::from(atom), inner),
            None => (self.id.into(), 1.into()),
        };

        let is_own = |poly: &Poly| {
            *poly == digit
                || counts_invocations
                    && inner == 1.into()
                    && poly.terms().len() == 2
                    && self.stride(poly).as_ref() == Some(&unit)
        };
        let own = self.model.names.iter().find(|it| is_own(&it.0)).map(|it| it.1.as_str());
        let own = own.or(self
            .group_name
            .filter(|_| self.axis == 0 && digit == self.id.into() && unit == 1.into()));
        let has_rows = uses
            .iter()
            .filter_map(|it| self.stride(&it.index))
            .any(|by| quotient(&by, &unit).is_some_and(|it| it.constant().is_none()));
        let usual: &[&str] = match (has_rows || inner != 1.into(), unit == 1.into()) {
            (true, _) => &["rows", "planes", "batches"],
            (_, true) => GROUPS[self.axis],
            _ => &["n", "m", "count"],
        };
        let mut wishes = own.map(crate::names::counts_of).unwrap_or_default();
        let guess = self.guesses.then(|| self.names.param_for(self.model, &wishes)).flatten();
        let count = match guess {
            Some((atom, name)) => {
                self.grid.guessed.push(name);
                atom.into()
            }
            None => {
                wishes.truncate(1);
                let wishes = wishes.iter().map(String::as_str).chain(usual.iter().copied());
                self.named(&wishes.collect::<Vec<_>>())
            }
        };
        self.model.algebra.exactly(&(count * inner), &unit)
    }

    fn named(&mut self, wishes: &[&str]) -> Poly {
        self.names.host(&mut self.model.algebra, wishes).into()
    }
}
