//! Reads naga's IR.

use naga::valid::ModuleInfo;
use naga::{
    Block, Expression, Function, Handle, ImageQuery, Literal, Module, SampleLevel, Scalar,
    Statement, TypeInner,
};

/// Every function of `module`, the entry points last.
pub fn functions(module: &Module) -> impl Iterator<Item = &Function> {
    let plain = module.functions.iter().map(|(_, function)| function);
    plain.chain(module.entry_points.iter().map(|entry| &entry.function))
}

/// Every function of `module` and its types, in the order of [`functions`].
pub fn typed_functions<'a>(
    module: &'a Module,
    info: &'a ModuleInfo,
) -> impl Iterator<Item = (&'a Function, &'a naga::valid::FunctionInfo)> {
    let plain = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    let entries = module.entry_points.iter().enumerate();
    plain.chain(entries.map(|(index, entry)| (&entry.function, info.get_entry_point(index))))
}

/// The blocks directly inside `statement`.
pub fn blocks(statement: &Statement) -> Vec<&Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        _ => Vec::new(),
    }
}

/// The operands of `expression`.
pub fn operands(expression: &Expression) -> impl Iterator<Item = Handle<Expression>> {
    let mut copy = expression.clone();
    let handles: Vec<_> = of_expression(&mut copy).into_iter().map(|it| *it).collect();
    handles.into_iter()
}

/// The value of `expression`, if it is an integer literal or a constant that holds one.
pub fn integer(module: &Module, expression: &Expression) -> Option<i128> {
    match *expression {
        Expression::Literal(Literal::U32(value)) => Some(value.into()),
        Expression::Literal(Literal::I32(value)) => Some(value.into()),
        Expression::Constant(handle) => {
            integer(module, &module.global_expressions[module.constants[handle].init])
        }
        Expression::ZeroValue(ty) => {
            matches!(module.types[ty].inner, TypeInner::Scalar(Scalar::U32 | Scalar::I32))
                .then_some(0)
        }
        _ => None,
    }
}

/// The offset and type of part `index` of a value of type `ty`.
pub fn part(module: &Module, ty: &TypeInner, index: u32) -> Option<(u32, TypeInner)> {
    match *ty {
        _ if ty.components().is_some_and(|len| index >= len) => None,
        TypeInner::Vector { scalar, .. } => {
            Some((index.checked_mul(scalar.width.into())?, TypeInner::Scalar(scalar)))
        }
        TypeInner::Matrix { rows, scalar, .. } => {
            let stride = u32::from(rows).next_power_of_two() * u32::from(scalar.width);
            Some((index.checked_mul(stride)?, TypeInner::Vector { size: rows, scalar }))
        }
        TypeInner::Array { base, stride, .. } => {
            Some((index.checked_mul(stride)?, module.types[base].inner.clone()))
        }
        TypeInner::Struct { ref members, .. } => {
            let member = members.get(index as usize)?;
            Some((member.offset, module.types[member.ty].inner.clone()))
        }
        _ => None,
    }
}

/// The global that is bound at `slot` (group and index), or the immediates for `None`.
pub fn global_at(
    module: &Module,
    slot: Option<(u32, u32)>,
) -> Option<Handle<naga::GlobalVariable>> {
    let mut globals = module.global_variables.iter();
    let found = globals.find(|(_, global)| match slot {
        Some(_) => global.binding.as_ref().map(|binding| (binding.group, binding.binding)) == slot,
        None => global.space == naga::AddressSpace::Immediate,
    });
    found.map(|(handle, _)| handle)
}

type Operand<'a> = &'a mut Handle<Expression>;

/// The operands of `expression`.
fn of_expression(expression: &mut Expression) -> Vec<Operand<'_>> {
    use Expression as E;
    match expression {
        E::Compose { components, .. } => components.iter_mut().collect(),
        E::AccessIndex { base: a, .. }
        | E::Splat { value: a, .. }
        | E::Swizzle { vector: a, .. }
        | E::Load { pointer: a }
        | E::Unary { expr: a, .. }
        | E::Derivative { expr: a, .. }
        | E::Relational { argument: a, .. }
        | E::As { expr: a, .. }
        | E::Bitcast { expr: a, .. }
        | E::ArrayLength(a)
        | E::RayQueryVertexPositions { query: a, .. }
        | E::RayQueryGetIntersection { query: a, .. }
        | E::HitObjectQuery { hit_object: a, .. } => vec![a],
        E::Access { base: a, index: b } | E::Binary { left: a, right: b, .. } => vec![a, b],
        E::Select { condition: a, accept: b, reject: c }
        | E::CooperativeMultiplyAdd { a, b, c } => {
            vec![a, b, c]
        }
        E::Math { arg, arg1, arg2, arg3, .. } => with([arg], [arg1, arg2, arg3]),
        E::CooperativeLoad { data, .. } => vec![&mut data.pointer, &mut data.stride],
        E::ImageSample {
            image,
            sampler,
            coordinate,
            array_index,
            offset,
            level,
            depth_ref,
            ..
        } => {
            let mut operands = with([image, sampler, coordinate], [array_index, offset, depth_ref]);
            match level {
                SampleLevel::Auto | SampleLevel::Zero => {}
                SampleLevel::Exact(level) | SampleLevel::Bias(level) => operands.push(level),
                SampleLevel::Gradient { x, y } => operands.extend([x, y]),
            }
            operands
        }
        E::ImageLoad { image, coordinate, array_index, sample, level } => {
            with([image, coordinate], [array_index, sample, level])
        }
        E::ImageQuery { image, query: ImageQuery::Size { level } } => with([image], [level]),
        E::ImageQuery { image, .. } => vec![image],
        E::Literal(_)
        | E::Constant(_)
        | E::Override(_)
        | E::ZeroValue(_)
        | E::FunctionArgument(_)
        | E::GlobalVariable(_)
        | E::LocalVariable(_)
        | E::CallResult(_)
        | E::AtomicResult { .. }
        | E::WorkGroupUniformLoadResult { .. }
        | E::RayQueryProceedResult
        | E::SubgroupBallotResult
        | E::SubgroupOperationResult { .. } => Vec::new(),
    }
}

fn with<'a, const N: usize, const M: usize>(
    always: [Operand<'a>; N],
    optional: [&'a mut Option<Handle<Expression>>; M],
) -> Vec<Operand<'a>> {
    always.into_iter().chain(optional.into_iter().flatten()).collect()
}
