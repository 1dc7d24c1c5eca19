//! The way from a variable, an argument or a value to one of its parts.

use naga::{Expression, Function, GlobalVariable, Handle, Module, TypeInner};

type Value = Handle<Expression>;

/// One access: `part` is `whole[index]`, or a member of `whole`.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub whole: Value,
    pub index: Index,
    pub part: Value,
}

#[derive(Clone, Copy)]
pub(crate) enum Index {
    Fixed(u32),
    /// An expression, which may still be a constant.
    Computed(Value),
}

/// The access that `part` is, if it is one.
pub(crate) fn access(function: &Function, part: Value) -> Option<Step> {
    let (whole, index) = match function.expressions[part] {
        Expression::AccessIndex { base, index } => (base, Index::Fixed(index)),
        Expression::Access { base, index } => (base, Index::Computed(index)),
        _ => return None,
    };
    Some(Step { whole, index, part })
}

/// The accesses that lead to `part`, from the last back to the one at its [`root`].
pub(crate) fn steps(function: &Function, part: Value) -> impl Iterator<Item = Step> {
    std::iter::successors(access(function, part), |step| access(function, step.whole))
}

/// What `part` is a part of, and which is itself no part.
pub(crate) fn root(function: &Function, part: Value) -> Value {
    steps(function, part).last().map_or(part, |step| step.whole)
}

/// The global, the byte offset in it and the type that `pointer` refers to, if every index on the
/// way is constant.
pub(crate) fn fixed_place(
    module: &Module,
    function: &Function,
    pointer: Value,
) -> Option<(Handle<GlobalVariable>, u32, TypeInner)> {
    let Expression::GlobalVariable(global) = function.expressions[root(function, pointer)] else {
        return None;
    };
    let (mut offset, mut ty) =
        (0u32, module.types[module.global_variables[global].ty].inner.clone());
    for step in steps(function, pointer).collect::<Vec<_>>().into_iter().rev() {
        let index = match step.index {
            Index::Fixed(index) => index,
            Index::Computed(index) => {
                super::integer(module, &function.expressions[index])?.try_into().ok()?
            }
        };
        let (within, part) = super::part(module, &ty, index)?;
        (offset, ty) = (offset.checked_add(within)?, part);
    }
    Some((global, offset, ty))
}
