//! What a launch must meet for the shapes to hold: the `Requires:` lines.

use cera_ir::index::{Definition, Poly};

use crate::algebra::{is_zero, rising};
use crate::condition::Condition;
use crate::shape::{Form, Shaper};

impl Shaper<'_> {
    /// The values that are positive if `poly` is. With `is_implied`, also those of which the
    /// converse does not hold.
    fn positives(&self, poly: &Poly, is_implied: bool, found: &mut Vec<Poly>) {
        for factor in self.factors(poly) {
            let atom = factor.as_atom();
            match atom
                .map(|atom| (self.algebra.rounded_up(atom), self.algebra.terms.definition(atom)))
            {
                Some((Some((whole, _)), _)) => self.positives(&whole, is_implied, found),
                Some((_, Definition::Quotient(whole, _)))
                    if atom.is_some_and(|it| self.algebra.exact.contains(&it)) =>
                {
                    self.positives(whole, is_implied, found);
                }
                Some((_, Definition::Quotient(whole, _))) if is_implied => {
                    self.positives(whole, is_implied, found);
                    found.push(factor);
                }
                _ if is_implied && factor.offset() < 0 && factor.terms().len() == 2 => {
                    self.positives(&(&factor - factor.offset()), is_implied, found);
                    found.push(factor);
                }
                _ if self.algebra.terms.range(&factor).lo > 0 => {}
                _ if let Some((false, _)) = atom.and_then(|it| self.algebra.extreme(it)) => {}
                _ => found.push(factor),
            }
        }
    }

    /// The factors of `needed` that must be positive, and that neither `facts` nor the mere running
    /// of the grid shows to be.
    pub fn unshown(&self, needed: &[Poly], facts: &[Poly]) -> Vec<Poly> {
        let (mut shown, mut wanted) = (Vec::new(), Vec::new());
        let ends = facts.iter().map(|fact| self.algebra.split(fact));
        let ends = ends.filter(|(_, varying)| is_zero(&rising(varying))).map(|it| it.0 + 1);
        ends.chain(self.counts.iter().cloned())
            .for_each(|end| self.positives(&end, true, &mut shown));
        needed.iter().for_each(|poly| self.positives(poly, false, &mut wanted));
        wanted.retain(|it| !shown.contains(it));
        wanted
    }

    /// `conditions` without those that say a value is positive which another shows to be.
    pub fn independent(&self, mut conditions: Vec<Condition>) -> Vec<Condition> {
        let mut implied = Vec::new();
        for condition in &conditions {
            if let Condition::Positive(poly) = condition {
                let mut found = Vec::new();
                self.positives(poly, true, &mut found);
                implied.extend(found.into_iter().filter(|it| it != poly).map(Condition::Positive));
            }
        }
        conditions.retain(|it| !implied.contains(it));
        conditions
    }

    /// That each quotient which was taken to be exact is so.
    pub fn exact_quotients(&self) -> impl Iterator<Item = Condition> {
        self.algebra.exact.iter().filter_map(|&atom| match self.algebra.terms.definition(atom) {
            Definition::Quotient(whole, by) => Some(Condition::Multiple(whole.clone(), by.clone())),
            _ => None,
        })
    }

    /// That each axis of `form` that was rounded up is whole, so that every element is reached.
    pub fn whole(&self, form: &Form) -> Vec<Condition> {
        let atoms = form.axes.iter().flat_map(|axis| axis.0.atoms());
        let rounded = atoms.filter_map(|atom| self.algebra.rounded_up(atom));
        rounded.map(|(whole, by)| Condition::Multiple(whole, by)).collect()
    }
}

/// That each stride of a view steps beyond all that follows it.
pub fn apart(form: &Form) -> Vec<Condition> {
    let (mut span, mut conditions) = (Poly::from(1), Vec::new());
    for (extent, stride) in form.axes.iter().rev() {
        let Some(stride) = stride else {
            span = span * extent;
            continue;
        };
        let alone = Condition::AtMost(extent.clone(), 1.into());
        conditions.push(Condition::Either(
            [alone, Condition::AtMost(span.clone(), stride.clone())].into(),
        ));
        span = (extent - 1) * stride + span;
    }
    conditions
}
