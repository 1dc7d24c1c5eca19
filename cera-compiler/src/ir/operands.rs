//! The expression handles inside each expression and statement. naga keeps its own lists private.
//!
//! Ray tracing is left out: `passes` refuses a module that uses it.

use naga::{AtomicFunction, Expression, GatherMode, Handle, ImageQuery, SampleLevel, Statement};

type Operand<'a> = &'a mut Handle<Expression>;

/// The operands of `expression`.
pub(super) fn of_expression(expression: &mut Expression) -> Vec<Operand<'_>> {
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

/// The operands and the result of a statement that holds no block.
pub(super) fn of_statement(statement: &mut Statement) -> Vec<Operand<'_>> {
    use Statement as S;
    match statement {
        S::Return { value } => with([], [value]),
        S::Store { pointer: a, value: b }
        | S::WorkGroupUniformLoad { pointer: a, result: b }
        | S::SubgroupCollectiveOperation { argument: a, result: b, .. }
        | S::SubgroupBallotFindBit { argument: a, result: b, .. } => vec![a, b],
        S::ImageStore { image, coordinate, array_index, value }
        | S::ImageAtomic { image, coordinate, array_index, value, .. } => {
            with([image, coordinate, value], [array_index])
        }
        S::Atomic { pointer, fun: AtomicFunction::Exchange { compare }, value, result } => {
            with([pointer, value], [compare, result])
        }
        S::Atomic { pointer, value, result, .. } => with([pointer, value], [result]),
        S::Call { arguments, result, .. } => arguments.iter_mut().chain(result).collect(),
        S::SubgroupBallot { result, predicate } => with([result], [predicate]),
        S::SubgroupGather { mode, argument, result } => match mode {
            GatherMode::BroadcastFirst | GatherMode::QuadSwap(_) => vec![argument, result],
            GatherMode::Broadcast(lane)
            | GatherMode::Shuffle(lane)
            | GatherMode::ShuffleDown(lane)
            | GatherMode::ShuffleUp(lane)
            | GatherMode::ShuffleXor(lane)
            | GatherMode::QuadBroadcast(lane) => vec![lane, argument, result],
        },
        S::CooperativeStore { target, data } => vec![target, &mut data.pointer, &mut data.stride],
        S::DebugPrintf { arguments, .. } => arguments.iter_mut().collect(),
        S::Emit(_)
        | S::Block(_)
        | S::If { .. }
        | S::Switch { .. }
        | S::Loop { .. }
        | S::Break
        | S::Continue
        | S::Kill
        | S::ControlBarrier(_)
        | S::MemoryBarrier(_)
        | S::RayQuery { .. }
        | S::RayPipelineFunction(_)
        | S::HitObject { .. } => Vec::new(),
    }
}

fn with<'a, const N: usize, const M: usize>(
    always: [Operand<'a>; N],
    optional: [&'a mut Option<Handle<Expression>>; M],
) -> Vec<Operand<'a>> {
    always.into_iter().chain(optional.into_iter().flatten()).collect()
}
