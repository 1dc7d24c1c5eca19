//! Turns `(n + 2*pad) * 4 = extent` into `n = extent / 4 - 2*pad`, by undoing each operator on the
//! way from the root to the one unknown. The way leads through definitions.

use super::{Given, root};
use crate::{Contract, Error, Expr, Op, Scope};

/// A symbol, and how it follows from an extent.
#[derive(Clone, Debug)]
pub(super) struct Isolated {
    pub symbol: String,
    /// From the outside in, each with the operand that is known.
    way: Vec<(Undo, Expr)>,
    /// Whether it takes a quotient to be exact, though no `Requires:` says so.
    is_least: bool,
}

/// What gives the unknown operand from the result and the known one.
#[derive(Clone, Copy, Debug)]
enum Undo {
    Add,
    Subtract,
    SubtractFrom,
    Multiply,
    Divide,
    DivideInto,
}

impl Isolated {
    /// The lower, the more it is to be preferred.
    pub fn rank(&self) -> (bool, usize) {
        (self.is_least, self.way.len())
    }

    /// The symbol's value, unless none or every one gives `extent`.
    pub fn value(&self, scope: &Scope<'_>, extent: i128) -> Result<Option<i128>, Error> {
        let exact = |a: i128, b| (a.checked_rem(b)? == 0).then(|| a / b);
        let mut value = extent;
        for (undo, known) in &self.way {
            let known = scope.within(known, i128::MIN..=i128::MAX, &|| self.symbol.clone())?;
            let inner = match undo {
                Undo::Add => value.checked_add(known),
                Undo::Subtract => value.checked_sub(known),
                Undo::SubtractFrom => known.checked_sub(value),
                Undo::Multiply => value.checked_mul(known),
                Undo::Divide => exact(value, known),
                Undo::DivideInto => exact(known, value),
            };
            let Some(inner) = inner else { return Ok(None) };
            value = inner;
        }
        Ok(Some(value))
    }
}

/// The symbols that have no value yet.
pub(super) struct Unknowns<'a> {
    contract: &'a Contract,
    given: &'a [Given<'a>],
    /// The arguments that are not set.
    open: &'a [&'a str],
    solved: Vec<String>,
    /// The [`count`](Self::count) of each definition.
    in_definitions: Vec<usize>,
}

impl<'a> Unknowns<'a> {
    pub fn new(contract: &'a Contract, given: &'a [Given<'a>], open: &'a [&'a str]) -> Self {
        let (solved, in_definitions) = Default::default();
        let mut unknowns = Unknowns { contract, given, open, solved, in_definitions };
        unknowns.recount();
        unknowns
    }

    pub fn learn(&mut self, symbol: &str) {
        self.solved.push(symbol.to_owned());
        self.recount();
    }

    fn recount(&mut self) {
        self.in_definitions.clear();
        for definition in &self.contract.definitions {
            self.in_definitions.push(self.count(&definition.value));
        }
    }

    /// How often unknowns occur in `expr`, with 2 for any more.
    fn count(&self, expr: &Expr) -> usize {
        let Unknowns { contract, given, open, solved, in_definitions } = self;
        let of = |leaf: &Expr| match leaf {
            Expr::Symbol(name) => match contract.definitions.iter().position(|it| it.name == *name)
            {
                Some(index) => in_definitions.get(index).copied().unwrap_or(2),
                None => (open.contains(&root(name)) && !solved.contains(name)).into(),
            },
            Expr::Len(name) => {
                let len = contract.binding(name).and_then(|(index, _)| given.get(index)?.count());
                len.is_none().into()
            }
            _ => 0,
        };
        expr.leaves().map(of).sum::<usize>().min(2)
    }

    /// The one unknown of `expr`, if the value of `expr` determines it.
    pub fn isolate(&self, mut expr: &'a Expr) -> Option<Isolated> {
        if self.count(expr) != 1 {
            return None;
        }
        let (mut way, mut is_least) = (Vec::new(), false);
        loop {
            expr = match expr {
                Expr::Symbol(name) => match self.contract.definition(name) {
                    Some(value) => value,
                    None => return Some(Isolated { symbol: name.clone(), way, is_least }),
                },
                Expr::Wrap(_, inner) => inner,
                Expr::Binary(op, left, right) => {
                    let is_left = self.count(left) == 1;
                    let undo = match (op, is_left) {
                        (Op::Add, _) => Undo::Subtract,
                        (Op::Sub, true) => Undo::Add,
                        (Op::Sub, false) => Undo::SubtractFrom,
                        (Op::Mul, _) => Undo::Divide,
                        (Op::Div | Op::TruncDiv | Op::CeilDiv, _) if self.divides(right, left) => {
                            if is_left {
                                Undo::Multiply
                            } else {
                                Undo::DivideInto
                            }
                        }
                        (Op::Div | Op::TruncDiv, true) if self.constant(right).is_some() => {
                            is_least = true;
                            Undo::Multiply
                        }
                        _ => return None,
                    };
                    let (unknown, known) = if is_left { (left, right) } else { (right, left) };
                    way.push((undo, (**known).clone()));
                    unknown
                }
                _ => return None,
            };
        }
    }

    fn constant(&self, expr: &Expr) -> Option<i128> {
        expr.eval(&Scope::new(self.contract, &[], &[])).ok()
    }

    /// Whether a `Requires:` says that `divisor` leaves no remainder of `dividend`.
    fn divides(&self, divisor: &Expr, dividend: &Expr) -> bool {
        let is_multiple = |modulus: &Expr| {
            let both = self.constant(modulus).zip(self.constant(divisor));
            modulus == divisor || both.is_some_and(|(a, b)| a.checked_rem(b) == Some(0))
        };
        let mut conditions: Vec<&Expr> = self.contract.requires.iter().collect();
        while let Some(condition) = conditions.pop() {
            let Expr::Binary(op, left, right) = condition else { continue };
            match (op, &**left, &**right) {
                (Op::And, left, right) => conditions.extend([left, right]),
                (Op::Eq, Expr::Binary(Op::Rem | Op::TruncRem, of, modulus), Expr::Int(0))
                    if **of == *dividend && is_multiple(modulus) =>
                {
                    return true;
                }
                _ => {}
            }
        }
        false
    }
}
