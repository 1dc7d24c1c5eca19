//! Opens a record that was made when the code's values were computed by the header's arithmetic.
//!
//! Such a record is about the contract in which nothing wraps and every `/` rounds down. It is
//! true of exactly those launches in which that makes no difference, so it gains that as limits.

use cera_contract::{Contract, Expr, Op, Resource, Shape};

use crate::CheckedKernel;
use crate::back::wgsl;
use crate::front::{Language, first_reading};
use crate::passes;

/// `contract` in the header's arithmetic, and the conditions on which the two agree. There are
/// none if they are the same.
pub(super) fn unwrapped(contract: &Contract) -> (Contract, Vec<Expr>) {
    let (mut plain, mut conditions) = (contract.clone(), Vec::new());
    let shapes = plain.bindings.iter_mut().filter_map(|binding| match &mut binding.resource {
        Resource::Buffer(layout) => layout.shape.as_mut(),
        _ => None,
    });
    let expressions = (plain.definitions.iter_mut().map(|definition| &mut definition.value))
        .chain(&mut plain.workgroup_size)
        .chain(&mut plain.requires)
        .chain(shapes.flat_map(Shape::expressions_mut))
        .chain(plain.dispatch.iter_mut().flatten());
    for expr in expressions {
        let exact = std::mem::replace(expr, erased(expr));
        let agree = (exact != *expr).then(|| Expr::binary(Op::Eq, exact, expr.clone()));
        conditions.extend(agree.filter(|agree| !conditions.contains(agree)));
    }
    // The check requires a stated workgroup size to be the code's only where they read differently.
    let mut stated = contract.requires.iter();
    plain.requires.retain(|plain| {
        stated.next() == Some(plain) || !matches!(plain, Expr::Binary(Op::Eq, a, b) if a == b)
    });
    (plain, conditions)
}

fn erased(expr: &Expr) -> Expr {
    match expr {
        Expr::Wrap(_, inner) => erased(inner),
        Expr::Binary(Op::TruncDiv, a, b) => Expr::binary(Op::Div, erased(a), erased(b)),
        Expr::Binary(Op::TruncRem, a, b) => Expr::binary(Op::Rem, erased(a), erased(b)),
        Expr::Binary(op, a, b) => Expr::binary(*op, erased(a), erased(b)),
        leaf => leaf.clone(),
    }
}

/// The text by which a proof of the first release knows `kernel`, if that is in GLSL.
pub(super) fn first_fingerprint(kernel: &CheckedKernel) -> Option<String> {
    let unit = kernel.unit();
    let code =
        unit.spirv.as_ref().filter(|_| Language::of(unit.file.path()) == Some(Language::Glsl))?;
    let text = |whole| {
        let module = passes::lower(&whole, unit, kernel.entry(), kernel.contract())?.module;
        wgsl::fingerprint(&module).map_or_else(|| wgsl::write(&module), Ok)
    };
    kernel.guarded(|| first_reading(code).map(text).transpose()).ok()?
}
