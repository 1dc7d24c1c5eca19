//! Infers from a kernel's table of accesses what its header would say.
//!
//! `read` makes a `model` of the table, `grid` finds the dispatch, `reach` how far each index goes, and `shape`
//! one shape for each buffer. `requires` has what those rest on, and `spell` writes it all down.
//!
//! The result is a guess: it supposes that nothing wraps, and compares sizes by trying a few. The
//! caller has it checked and proved.
//!
//! This crate is a part of `cargo cera draft`. Its interface may change in any release.

#![forbid(unsafe_code)]

mod algebra;
mod bindings;
mod condition;
mod grid;
mod idioms;
mod model;
mod names;
mod reach;
mod read;
mod regions;
mod requires;
mod shape;
mod spell;
mod symbols;

use cera_contract::{Access, Assumption, Binding, Contract, Definition, Expr, Property, Shape};
use cera_ir::Nest;
use cera_ir::index::{self, Poly};

use crate::algebra::common_factor;
use crate::bindings::{Sized, Sizer};
use crate::condition::Condition;
use crate::model::Model;
use crate::names::Names;
use crate::shape::Shaper;
use crate::spell::Speller;

/// A least length of more characters than this is no use to a reader, and most likely too large.
const LONGEST_BOUND: usize = 160;

/// The lines of a header.
#[derive(Clone, Debug)]
pub struct Inferred {
    /// For each of the contract's bindings, what its line says.
    pub bindings: Vec<Line>,
    /// The values that the code does not determine.
    pub host: Vec<String>,
    /// The code's names for values that the other lines use.
    pub definitions: Vec<Definition>,
    /// What the shapes, the dispatch and the code's divisions need.
    pub requires: Vec<Expr>,
    /// Bounds on the buffers whose elements are indices.
    pub assumes: Vec<Assumption>,
    /// The workgroups along each axis.
    pub dispatch: [Expr; 3],
    /// Whether the code folds the one count to two axes.
    pub is_folded: bool,
    /// The params that were taken for a count of workgroups by their name alone.
    pub guessed: Vec<String>,
    /// Further conditions, to be added only if a launch that breaks one refutes the property.
    pub remedies: Vec<(Property, Vec<Expr>)>,
}

/// What a header says of one binding.
#[derive(Clone, Debug)]
pub struct Line {
    /// What the kernel does with it.
    pub access: Access,
    /// Its size.
    pub extent: Extent,
    /// The places of the indices that the size follows from.
    pub uses: Vec<naga::Span>,
}

/// What is known of a binding's size.
#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    /// Nothing need be said: its type has one size, or it is a texture whose size does not matter.
    Plain,
    /// This holds all that the code uses.
    Shape(Shape),
    /// The index at this place has no bound that a header could state.
    Unbounded(naga::Span),
}

/// What inference is told beside the code.
#[derive(Clone, Copy, Debug)]
pub struct Setting<'a> {
    /// Names that no new value may have.
    pub reserved: &'a [String],
    /// The code's name for the workgroup's id.
    pub group_name: Option<&'a str>,
    /// Without this, a count of workgroups that no guard on a store fixes is left to the host.
    pub guesses: bool,
}

/// Infers a header for `nest`, whose `contract` so far has only its params and its bindings, each
/// with the access that the code makes of it.
pub fn infer(nest: &Nest, contract: &Contract, setting: Setting) -> Inferred {
    let Setting { reserved, group_name, guesses } = setting;
    let _span = tracing::info_span!("infer", kernel = contract.name).entered();
    let (mut model, mut names) = (read::read(nest, contract), Names::new(contract, reserved));
    names.name_measured(&mut model);
    let grid = grid::infer(&mut model, &mut names, group_name, guesses);
    let reached = bindings::reach(&mut model, &mut names, contract, &grid);

    let scattered: Vec<bool> = (0..contract.bindings.len()).map(|it| model.scatters(it)).collect();
    let (sums, divisors) = factors(&model, &reached.strides());
    let Model {
        algebra, uses, names: locals, written_first, divisors: divisions, measured, ..
    } = &mut model;
    let shaper = Shaper { algebra, sums, divisors, counts: &grid.counts, hoped: Vec::new() };
    let mut sizer = Sizer { shaper, uses, needed: Vec::new(), remedies: Vec::new() };
    divisions.iter().for_each(|(divisor, facts)| sizer.divides_by(divisor, facts));
    let forms = sizer.forms(contract, &reached, measured);
    sizer.reserve_signs();
    let Sizer { shaper, mut needed, mut remedies, .. } = sizer;
    remedies.extend(shaper.hoped.iter().map(|it| (Property::Bounds, vec![it.clone()])));
    needed.extend(grid.steps.iter().cloned().map(Condition::Positive));
    needed.extend(shaper.exact_quotients());
    let needed = shaper.independent(needed);

    let mut speller = Speller { shaper: &shaper, names: &mut names, locals, defined: Vec::new() };
    name_slowest_digits(&mut speller, &forms);
    let bindings =
        forms.iter().zip(&contract.bindings).enumerate().map(|(place, (form, binding))| {
            let access = access(binding, form, scattered[place], written_first.contains(&place));
            let own = uses.iter().filter(|it| it.memory.place() == Some(place));
            let uses: Vec<naga::Span> = own.map(|it| it.span).collect();
            Line { access, extent: extent(&mut speller, form, &uses), uses }
        });
    let bindings = bindings.collect();
    let dispatch = grid.counts.each_ref().map(|count| speller.expr(count));
    let assumes = reached
        .assumed
        .iter()
        .map(|it| speller.assumption(&contract.bindings[it.place].name, it))
        .collect();
    let requires = speller.conditions(&needed);
    let remedies =
        remedies.iter().map(|(property, group)| (*property, speller.conditions(group))).collect();
    let definitions = speller.defined.into_iter().map(|it| it.1).collect();
    let host = shaper.algebra.symbols().filter(|it| names.hosts.contains(&it.0));
    Inferred {
        bindings,
        host: host.map(|it| it.1.to_owned()).collect(),
        definitions,
        requires,
        assumes,
        dispatch,
        is_folded: grid.is_folded,
        guessed: grid.guessed,
        remedies,
    }
}

/// `write` is for a binding of which every element is written, and none read before.
fn access(binding: &Binding, form: &Sized, is_scattered: bool, is_written_first: bool) -> Access {
    let is_whole =
        form.as_ref().is_ok_and(|it| it.as_ref().is_none_or(|it| !it.at_least && !is_scattered));
    match binding.access {
        Access::Write if !is_whole && binding.buffer().is_some() => Access::ReadWrite,
        Access::ReadWrite if is_whole && is_written_first => Access::Write,
        access => access,
    }
}

fn extent(speller: &mut Speller, form: &Sized, uses: &[naga::Span]) -> Extent {
    match form {
        Ok(Some(form)) => match (speller.shape(form), uses.last()) {
            (shape, Some(&last)) if form.at_least && shape.to_string().len() > LONGEST_BOUND => {
                Extent::Unbounded(last)
            }
            (shape, _) => Extent::Shape(shape),
        },
        Ok(None) => Extent::Plain,
        Err(span) => Extent::Unbounded(*span),
    }
}

/// The sums that may be factors of a size, and what varying values are divided by.
fn factors(model: &Model, strides: &[Poly]) -> (Vec<Poly>, Vec<Poly>) {
    let algebra = &model.algebra;
    let atoms = (0..algebra.terms.horizon().0).map(index::Atom).filter(|&it| !algebra.is_fixed(it));
    let divisors = atoms.filter_map(|atom| match algebra.terms.definition(atom) {
        index::Definition::Quotient(_, by) if algebra.all_fixed(by) => Some(by.clone()),
        _ => None,
    });
    let mut divisors: Vec<Poly> = divisors.collect();
    divisors.sort();
    divisors.dedup();
    let named = model.names.iter().map(|it| &it.0).filter(|it| algebra.all_fixed(it));
    let sums = divisors.iter().chain(strides).chain(named).filter(|it| it.terms().len() > 1);
    let mut sums: Vec<Poly> =
        sums.filter_map(|it| algebra::quotient(it, &common_factor(&[it]))).collect();
    sums.retain(|it| it.terms().last().is_some_and(|term| term.1 > 0));
    sums.sort_by_key(|it| (it.terms().len(), it.clone()));
    sums.dedup();
    (sums, divisors)
}

/// Names each long extent, as `ceil(n / (h*w))` is, after the code's name for its digit.
fn name_slowest_digits(speller: &mut Speller, forms: &[Sized]) {
    let algebra = &*speller.shaper.algebra;
    let extents = forms.iter().flatten().flatten().flat_map(|form| &form.axes).map(|it| &it.0);
    for extent in extents {
        let Some((_, by)) = extent.as_atom().and_then(|it| algebra.rounded_up(it)) else {
            continue;
        };
        let is_digit = |poly: &Poly| {
            let definition = poly.as_atom().map(|atom| algebra.terms.definition(atom));
            matches!(definition, Some(index::Definition::Quotient(_, own)) if *own == by)
                && !algebra.all_fixed(poly)
        };
        let digit = speller.locals.iter().find(|it| is_digit(&it.0));
        let wishes = digit.map(|it| names::counts_of(&it.1)).unwrap_or_default();
        if by.constant().is_none() {
            speller.define(extent, &[wishes.first().map_or("outer", String::as_str)]);
        }
    }
}
