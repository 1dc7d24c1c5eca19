//! Settles, by its symbols, whether text that may be a shape is one.

use cera_contract::{Expr, Field, Scalar, Type};

use super::Symbols;
use crate::header::{Candidate, Certainty, Doubt};

impl Symbols<'_> {
    /// Whether `name` is a symbol that an expression could hold.
    pub fn is_integer(&self, name: &str) -> bool {
        match self.param(name) {
            Some(scalar) => scalar.integer_range().is_some(),
            None => self.is_known(name) || (self.header.mentions(name) && !self.is_part(name)),
        }
    }

    /// Whether the header has `name` only as the `x` of `size.x`.
    fn is_part(&self, name: &str) -> bool {
        matches!(name, "x" | "y" | "z" | "w") && !self.header.in_shapes(name)
    }

    /// Whether a doubt's names are all symbols.
    pub fn confirm(&self, doubt: &Doubt) -> bool {
        doubt.symbols.iter().all(|name| self.is_integer(name))
    }

    /// Whether some text that may be a shape is one.
    pub fn accepts(&self, candidate: &Candidate) -> bool {
        let mut names = candidate.shape.expressions().flat_map(Expr::symbols);
        let is_float =
            |name| self.param(name).is_some_and(|scalar| scalar.integer_range().is_none());
        let is_buffer = |name| self.header.bindings.iter().any(|line| line.name == name);
        // One symbol is enough to show that `[batch, n]` lists no parts, as `[re, im]` does.
        let lists_extents = candidate.leads
            && candidate.span.text().starts_with('[')
            && candidate
                .shape
                .axes
                .iter()
                .flat_map(Expr::symbols)
                .any(|name| self.is_integer(name));
        match candidate.certainty.min(if lists_extents {
            Certainty::Likely
        } else {
            Certainty::Possible
        }) {
            Certainty::Firm => true,
            Certainty::Likely => {
                names.all(|name| !is_float(name) && (self.is_known(name) || !is_buffer(name)))
            }
            Certainty::Possible => names.all(|name| {
                !is_float(name)
                    && (self.is_known(name)
                        || self.header.mentions(name)
                        || self.as_product(name).is_some())
            }),
        }
    }

    /// `candidate`, with what follows its `from` as the offset if that holds a symbol.
    pub fn with_offset(&self, candidate: &Candidate) -> Candidate {
        let mut names = candidate.offset.iter().flat_map(|offset| offset.value.symbols());
        let mut candidate = candidate.clone();
        if names.any(|name| self.is_integer(name) || self.is_in_uniform(name)) {
            candidate.take_offset();
        }
        candidate
    }

    /// Whether a shape after a declaration is made of known symbols. `[M×K]` may be written of the
    /// params `m` and `k`, if neither capital means anything else.
    pub fn adopt(&self, candidate: &mut Candidate) -> bool {
        (candidate.certainty, candidate.leads) = (Certainty::Possible, false);
        if self.accepts(candidate) {
            return true;
        }
        let lower = |leaf: &Expr| {
            if let Expr::Symbol(name) = leaf {
                Some(Expr::symbol(name.to_lowercase()))
            } else {
                None
            }
        };
        let all_unknown = candidate
            .shape
            .expressions()
            .flat_map(Expr::symbols)
            .all(|name| !self.is_known(name) && !self.header.mentions(name));
        candidate.shape.expressions_mut().for_each(|part| *part = part.substitute(&lower));
        all_unknown && self.accepts(candidate)
    }

    /// Whether the shapes in a line of prose can be trusted. An integer param that they leave out
    /// may be an offset or a stride, and then they describe the mathematics, not the buffers.
    pub fn is_whole_story(&self, line: &[(String, Candidate)]) -> bool {
        let used = || line.iter().flat_map(|(_, found)| &found.shape.axes).flat_map(Expr::symbols);
        let is_covered = |field: &Field| {
            field.ty == Type::Scalar(Scalar::F32) || used().any(|name| name == field.name)
        };
        line.iter().all(|(_, found)| self.accepts(found)) && self.fields.iter().all(is_covered)
    }
}
