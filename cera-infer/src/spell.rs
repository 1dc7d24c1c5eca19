//! Writes polynomials as a header's expressions, in the code's own names.

use cera_contract::{self as contract, Assumption, Expr, Op, Shape, Strided};
use cera_ir::index::{Atom, Definition, Poly};

use crate::algebra::{Role, is_zero, kept, quotient, rising};
use crate::bindings::Assumed;
use crate::condition::Condition;
use crate::names::Names;
use crate::shape::{Form, Shaper};

/// Spells the lines of one header.
pub struct Speller<'a> {
    pub shaper: &'a Shaper<'a>,
    pub names: &'a mut Names,
    /// The code's names for values.
    pub locals: &'a [(Poly, String)],
    /// The values that have a `Where:` line. Each uses only those before it.
    pub defined: Vec<(Poly, contract::Definition)>,
}

impl Speller<'_> {
    pub fn shape(&mut self, form: &Form) -> Shape {
        let axes = form.axes.iter().map(|axis| self.expr(&axis.0)).collect();
        let strided = form.is_view().then(|| Strided {
            strides: form.axes.iter().map(|it| it.1.as_ref().map(|it| self.expr(it))).collect(),
            offset: self.expr(&form.from),
        });
        Shape { axes, at_least: form.at_least || strided.is_some(), strided }
    }

    pub fn assumption(&mut self, buffer: &str, assumed: &Assumed) -> Assumption {
        let op = if assumed.is_end { Op::Le } else { Op::Lt };
        let mut condition =
            Expr::binary(op, Expr::symbol(buffer), self.expr(&assumed.bound.into()));
        if assumed.is_signed {
            let lowest = Expr::binary(Op::Le, Expr::Int(0), Expr::symbol(buffer));
            condition = Expr::binary(Op::And, lowest, condition);
        }
        Assumption { buffer: buffer.to_owned(), condition }
    }

    /// Each of `conditions`, once.
    pub fn conditions(&mut self, conditions: &[Condition]) -> Vec<Expr> {
        let mut all: Vec<Expr> = Vec::new();
        for condition in conditions.iter().map(|it| self.condition(it)) {
            all.extend((!all.contains(&condition)).then_some(condition));
        }
        all
    }

    fn condition(&mut self, condition: &Condition) -> Expr {
        match condition {
            // `n - 1 > 0` reads better as `n > 1`.
            Condition::Positive(a) => {
                Expr::binary(Op::Gt, self.expr(&rising(a)), self.expr(&rising(&-a)))
            }
            Condition::Multiple(a, b) => {
                let rest = Expr::binary(Op::Rem, self.expr(a), self.expr(b));
                Expr::binary(Op::Eq, rest, Expr::Int(0))
            }
            Condition::AtMost(a, b) => {
                let [low, high] = [a - b, b - a].map(|it| rising(&it));
                let (op, left, right) = match low.constant() {
                    Some(_) => (Op::Ge, high, low),
                    None if b.as_atom().is_some() => (Op::Le, a.clone(), b.clone()),
                    None => (Op::Le, low, high),
                };
                Expr::binary(op, self.expr(&left), self.expr(&right))
            }
            Condition::Equal(a, b) => Expr::binary(Op::Eq, self.expr(a), self.expr(b)),
            Condition::Either(both) => {
                Expr::binary(Op::Or, self.condition(&both[0]), self.condition(&both[1]))
            }
        }
    }

    /// Gives `poly` a `Where:` line, under the first of `wishes` that is free.
    pub fn define(&mut self, poly: &Poly, wishes: &[&str]) {
        if matches!(self.expr(poly), Expr::Binary(..)) {
            let (value, name) = (self.expr(poly), self.names.take(wishes));
            self.defined.push((poly.clone(), contract::Definition { name, value }));
        }
    }

    pub fn expr(&mut self, poly: &Poly) -> Expr {
        if let Some((_, known)) = self.defined.iter().find(|it| it.0 == *poly) {
            return Expr::symbol(&known.name);
        }
        let factors = self.shaper.factors(poly);
        if let [.., last] = &factors[..]
            && factors.len() > 1
        {
            let mut factors: Vec<Expr> = factors.iter().map(|it| self.expr(it)).collect();
            factors.rotate_right(usize::from(last.constant().is_some()));
            return Expr::product(factors);
        }
        let value = match (poly.constant(), poly.as_atom()) {
            (Some(number), _) => return Expr::Int(number),
            (_, Some(atom)) => self.atom(atom),
            _ => self.sum(poly),
        };
        // A compiler's temporaries start with an underscore, or are `v` and a number.
        let is_users = |name: &str| {
            name.starts_with(char::is_alphabetic)
                && name.strip_prefix('v').is_none_or(|it| it.parse::<u32>().is_err())
                && name.chars().all(|c| c == '_' || c.is_alphanumeric())
        };
        let mut locals = self.locals.iter().filter(|it| it.0 == *poly && is_users(&it.1));
        match locals
            .next()
            .filter(|it| matches!(value, Expr::Binary(..)) && self.names.claim(&it.1))
        {
            Some((_, name)) => {
                let definition = contract::Definition { name: name.clone(), value };
                self.defined.push((poly.clone(), definition));
                Expr::symbol(name)
            }
            None => value,
        }
    }

    /// Terms that share a stride are gathered: `(rows - 1)*stride + n`.
    fn sum(&mut self, poly: &Poly) -> Expr {
        let (mut rest, mut parts) = (poly.clone(), Vec::new());
        while let Some((monomial, by)) = rest
            .terms()
            .iter()
            .max_by_key(|it| (it.1 > 0 && (!it.0.is_empty() || parts.is_empty()), it.0.len()))
        {
            let (term, sign) = (Poly::term(monomial, *by), by.signum());
            let gathered = monomial.iter().map(|atom| kept(&rest, |it, _| it.contains(atom)));
            let is_pair = |it: &Poly| {
                let common = crate::algebra::common_factor(&[it]);
                it.terms().len() == 2
                    && it != poly
                    && quotient(it, &common).is_some_and(|it| it.offset() != 0)
            };
            let part = gathered.filter(|_| sign > 0).find(is_pair).unwrap_or(term);
            parts.push((sign, self.expr(&(&part * sign))));
            rest = rest - part;
        }
        let first = parts.first().filter(|it| it.0 < 0).map(|_| (1, Expr::Int(0)));
        let parts = first.into_iter().chain(parts);
        let sum = parts.reduce(|(_, sum), (sign, part)| {
            (1, Expr::binary(if sign > 0 { Op::Add } else { Op::Sub }, sum, part))
        });
        debug_assert!(is_zero(&rest));
        sum.map_or(Expr::Int(0), |it| it.1)
    }

    fn atom(&mut self, atom: Atom) -> Expr {
        let algebra = &*self.shaper.algebra;
        let (op, a, b) = match (algebra.terms.definition(atom), algebra.role(atom)) {
            (_, Some(Role::Symbol(name, _))) => return Expr::symbol(name),
            _ if let Some((a, b)) = algebra.rounded_up(atom) => (Op::CeilDiv, a, b),
            _ if let Some((is_min, [a, b])) = algebra.extreme(atom) => {
                (if is_min { Op::Min } else { Op::Max }, a, b)
            }
            (Definition::Quotient(a, b), _) => (Op::Div, a.clone(), b.clone()),
            (Definition::Remainder(a, b), _) => (Op::Rem, a.clone(), b.clone()),
            _ => unreachable!("only what is fixed is spelt"),
        };
        Expr::binary(op, self.expr(&a), self.expr(&b))
    }
}
