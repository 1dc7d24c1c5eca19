//! Sizes from shapes: `x [rows][dim]` and a tensor of `[4, 576]` give `rows = 4` and `dim = 576`.
//!
//! Each axis of a given binding is an equation, `expression = extent`. [`Solver::new`] puts the
//! equations in an order in which each has one unknown, and needs no extent for that, so the macro
//! knows which values are left to the caller. [`Solver::solve`] follows that order, and then checks
//! every axis, whether or not it was used.

mod isolate;
mod signature;

use isolate::{Isolated, Unknowns};
pub use signature::{Role, Signature};

use crate::{ArgumentKind, Contract, Error, Expr, Mismatch, Op, Scope, Shape, Type, Violation};

/// What is known of the size of one binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Given<'a> {
    /// Nothing.
    Nothing,
    /// Its number of elements or texels.
    Len(usize),
    /// Its extents, slowest first.
    Axes(&'a [usize]),
}

impl Given<'_> {
    /// The number of elements.
    pub fn count(self) -> Option<u64> {
        match self {
            Given::Nothing => None,
            Given::Len(len) => Some(len as u64),
            Given::Axes(axes) => Some(axes.iter().fold(1, |n, &by| n.saturating_mul(by as u64))),
        }
    }
}

/// The way from the shapes of some bindings to the arguments that they determine.
///
/// ```
/// use cera_contract::{Contract, Given, Solver};
///
/// let contract: Contract = serde_json::from_str(
///     r#"{ "name": "pairs", "entry": "main", "workgroup_size": ["1", "1", "1"], "host": ["n"],
///          "dispatch": ["n", "1", "1"], "bindings": [{ "group": 0, "index": 0, "name": "x",
///          "access": "read", "buffer": { "space": "storage", "element": "f32", "stride": 4,
///          "code_stride": 4, "min_size": 4, "shape": { "axes": ["n + 1", "2"] } } }] }"#,
/// )?;
/// let (given, mut arguments) = ([Given::Axes(&[5, 2])], [0; 4]);
/// let solver = Solver::new(&contract, &given, &[]);
/// assert!(solver.solves("n"));
/// solver.solve(&contract, &given, &mut arguments)?;
/// assert_eq!(arguments, 4u32.to_le_bytes());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Solver {
    equations: Vec<Equation>,
    /// Each with the equation that it is from, in the order of solving.
    steps: Vec<(usize, Isolated)>,
}

/// `value` is the extent of an axis of a binding, or with no axis its number of elements.
#[derive(Clone, Debug)]
struct Equation {
    binding: usize,
    axis: Option<usize>,
    value: Expr,
}

impl Equation {
    fn extent(&self, given: &[Given<'_>]) -> i128 {
        match (given[self.binding], self.axis) {
            // A scalar has no axis, and stands for `[1]`.
            (Given::Axes(axes), Some(axis)) => axes.get(axis).map_or(1, |&extent| extent as i128),
            (whole, _) => whole.count().unwrap_or(0).into(),
        }
    }
}

impl Solver {
    /// `given` has an item for each of [`Contract::bindings`], of which only the kind counts here.
    /// `set` names the [arguments](Contract::arguments) whose values the caller gives.
    ///
    /// An override that no shape determines counts as set, and so does a vector or a struct that
    /// shapes determine only in part.
    pub fn new(contract: &Contract, given: &[Given<'_>], set: &[&str]) -> Self {
        let (equations, arguments) = (equations(contract, given), contract.arguments());
        let mut open: Vec<_> =
            arguments.iter().filter(|it| !set.contains(&it.field.name.as_str())).collect();
        loop {
            let names: Vec<_> = open.iter().map(|it| it.field.name.as_str()).collect();
            let steps = order(&equations, Unknowns::new(contract, given, &names));
            let before = open.len();
            open.retain(|it| {
                match steps.iter().filter(|(_, step)| root(&step.symbol) == it.field.name).count() {
                    0 => !matches!(it.kind, ArgumentKind::Override { .. }),
                    solved => solved == scalars(&it.field.ty),
                }
            });
            if open.len() == before {
                return Solver { equations, steps };
            }
        }
    }

    /// Whether the shapes determine the argument `name`.
    pub fn solves(&self, name: &str) -> bool {
        self.steps.iter().any(|(_, step)| root(&step.symbol) == name)
    }

    /// Writes what the shapes determine into `arguments`, which holds every other value, and checks
    /// each axis. `given` has the kinds that [`new`](Self::new) was shown.
    pub fn solve(
        &self,
        contract: &Contract,
        given: &[Given<'_>],
        arguments: &mut [u8],
    ) -> Result<(), Error> {
        let refuse = |violation| Error { kernel: contract.name.clone(), violation };
        let needed = (contract.arguments_size(), contract.bindings.len());
        if (arguments.len(), given.len()) != needed {
            let given = (arguments.len(), given.len());
            return Err(refuse(Violation::Malformed { given, needed }.into()));
        }
        let mismatch = |binding: usize, mismatch| {
            let shape = match given[binding] {
                Given::Axes(axes) => axes.iter().map(|&extent| extent as u64).collect(),
                whole => Vec::from_iter(whole.count()),
            };
            let name = contract.bindings[binding].name.clone();
            refuse(Violation::Shape { name, shape, mismatch }.into())
        };
        for Equation { binding, .. } in self.equations.iter().filter(|it| it.axis == Some(0)) {
            if let (Given::Axes(axes), Some(shape)) =
                (given[*binding], contract.bindings[*binding].any_shape())
                && axes.len() != shape.axes.len()
                && !(axes.is_empty() && shape.axes == [Expr::Int(1)])
            {
                return Err(mismatch(*binding, Mismatch::Rank { needs: shape.clone() }));
            }
        }

        let lens: Vec<u64> = given.iter().map(|it| it.count().unwrap_or(0)).collect();
        for (equation, step) in &self.steps {
            let equation = &self.equations[*equation];
            let (scope, extent) = (Scope::new(contract, arguments, &lens), equation.extent(given));
            let found = step.value(&scope, extent)?.zip(contract.locate(&step.symbol));
            let Some((value, (ty, offset))) = found.filter(|(value, (ty, _))| {
                ty.integer_range().is_some_and(|range| range.contains(value))
            }) else {
                let (symbol, axis) = (step.symbol.clone(), equation.value.clone());
                return Err(mismatch(
                    equation.binding,
                    Mismatch::Unsolved { symbol, axis, extent },
                ));
            };
            let size = ty.size() as usize;
            arguments[offset as usize..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        }

        let scope = Scope::new(contract, arguments, &lens);
        for equation in &self.equations {
            let what = || format!("an extent of {}", contract.bindings[equation.binding].name);
            if scope.within(&equation.value, 0..=i128::MAX, &what)? != equation.extent(given) {
                return Err(mismatch(equation.binding, self.differs(&scope, equation)));
            }
        }
        Ok(())
    }

    fn differs(&self, scope: &Scope<'_>, equation: &Equation) -> Mismatch {
        let contract = scope.contract;
        let mut used: Vec<&str> = equation.value.symbols().collect();
        for definition in contract.definitions.iter().rev() {
            if used.contains(&definition.name.as_str()) {
                used.extend(definition.value.symbols());
            }
        }
        let steps = self.steps.iter().filter(|(_, step)| used.contains(&step.symbol.as_str()));
        let sources = steps.map(|(from, step)| {
            let Equation { binding, axis, .. } = self.equations[*from];
            (step.symbol.clone(), contract.bindings[binding].name.clone(), axis)
        });
        let shown = match &equation.value {
            Expr::Symbol(name) => contract.definition(name).unwrap_or(&equation.value),
            other => other,
        };
        let (value, mut working) = (equation.value.clone(), scope.working(shown));
        // The working starts with the expression, which the message has already.
        if let Some(rest) = working.strip_prefix(&format!("{value} = ")) {
            working = rest.to_owned();
        }
        Mismatch::Extent { axis: equation.axis, value, working, sources: sources.collect() }
    }
}

fn equations(contract: &Contract, given: &[Given<'_>]) -> Vec<Equation> {
    let mut equations = Vec::new();
    for (binding, (declared, given)) in contract.bindings.iter().zip(given).enumerate() {
        let Some(shape) = declared.any_shape().filter(|shape| !shape.at_least) else { continue };
        match given {
            Given::Nothing => {}
            Given::Axes(_) if !is_flat(shape) => {
                let axes = shape.axes.iter().cloned().zip(0..);
                equations.extend(axes.map(|(value, n)| Equation { binding, axis: Some(n), value }));
            }
            _ => equations.push(Equation { binding, axis: None, value: shape.count() }),
        }
    }
    equations
}

/// Whether it gives only a number of elements, as `[rows*cols]` does.
fn is_flat(shape: &Shape) -> bool {
    matches!(shape.axes.as_slice(), [] | [Expr::Binary(Op::Mul, ..)])
}

/// Takes the plainest equation that has one unknown, until there is none.
fn order(equations: &[Equation], mut unknowns: Unknowns<'_>) -> Vec<(usize, Isolated)> {
    let mut steps = Vec::new();
    loop {
        let ready = equations.iter().enumerate();
        let ready = ready.filter_map(|(index, it)| Some((index, unknowns.isolate(&it.value)?)));
        let Some(step) = ready.min_by_key(|(_, step)| step.rank()) else { return steps };
        unknowns.learn(&step.1.symbol);
        steps.push(step);
    }
}

/// The argument that `size.x` is a part of.
fn root(symbol: &str) -> &str {
    symbol.split_once('.').map_or(symbol, |(root, _)| root)
}

/// How many symbols would determine a value of `ty`. No symbol names a part of an array or a matrix.
fn scalars(ty: &Type) -> usize {
    match ty {
        Type::Scalar(_) | Type::Array { .. } | Type::Matrix { .. } => 1,
        Type::Vector { len, .. } => *len as usize,
        Type::Struct(item) => item.fields.iter().map(|field| scalars(&field.ty)).sum(),
    }
}
