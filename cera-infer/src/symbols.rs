//! The values that a header can name: params, members of uniforms, and overrides.

use cera_contract::{BufferSpace, Contract, Expr, Op, Type};
use cera_ir::index::Poly;

use crate::algebra::{Algebra, Role};

/// The integers of a type that a header can name, with their offsets.
fn members(name: &str, ty: &Type) -> Vec<(String, u32)> {
    let integers = ty.scalars().take(1024).filter(|it| it.scalar.integer_range().is_some());
    let named = integers.map(|leaf| (leaf.name(name), leaf.offset));
    named.filter(|(name, _)| !name.contains('[')).collect()
}

/// The integers that a header can name in the variable at `slot`, or in the immediates.
pub fn members_at(contract: &Contract, slot: Option<(u32, u32)>) -> Vec<(String, u32)> {
    if contract.params.as_ref().is_some_and(|params| params.location.slot() == slot) {
        let each = contract.param_fields().iter().flat_map(|field| {
            let inner = members(&field.name, &field.ty).into_iter();
            inner.map(|(name, offset)| (name, field.offset + offset))
        });
        return each.collect();
    }
    let uniform = contract.bindings.iter().find_map(|binding| {
        let layout = binding.buffer().filter(|_| Some((binding.group, binding.index)) == slot)?;
        let is_whole = layout.space == BufferSpace::Uniform && layout.min_size <= layout.stride;
        is_whole.then(|| members(&binding.name, &layout.element))
    });
    uniform.unwrap_or_default()
}

/// All that a header can name, in the order of the declarations.
pub fn symbols(contract: &Contract) -> Vec<Role> {
    let params = contract.params.iter().map(|params| params.location.slot());
    let slots = params.chain(contract.bindings.iter().map(|it| Some((it.group, it.index))));
    let members = slots.flat_map(|slot| members_at(contract, slot));
    let overrides = contract.overrides.iter().filter(|it| it.ty.integer_range().is_some());
    (members.map(|(name, _)| Role::Symbol(name, None)))
        .chain(overrides.map(|it| Role::Symbol(it.name.clone(), it.default.map(|it| it as i128))))
        .collect()
}

/// One axis of the workgroup's size, which is made of overrides.
pub fn size(algebra: &mut Algebra, contract: &Contract, expr: &Expr) -> Poly {
    match expr {
        Expr::Int(value) => (*value).into(),
        Expr::Wrap(_, inner) => size(algebra, contract, inner),
        Expr::Symbol(name) if let Some(value) = contract.definition(name) => {
            size(algebra, contract, value)
        }
        Expr::Symbol(name) if let Some(it) = algebra.symbols().find(|it| it.1 == name) => {
            it.0.into()
        }
        Expr::Binary(op @ (Op::Add | Op::Mul | Op::Div), a, b) => {
            let [a, b] = [a, b].map(|it| size(algebra, contract, it));
            match op {
                Op::Add => a + b,
                Op::Mul => a * b,
                _ => algebra.floor(&a, &b),
            }
        }
        _ => algebra.the(Role::Symbol(format!("({expr})"), None)).into(),
    }
}
