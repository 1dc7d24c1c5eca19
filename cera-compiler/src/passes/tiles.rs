//! Keeps each cooperative load and store inside its array.
//!
//! naga checks only the pointer, which is a tile's first element. A tile is `lines` lines of `run`
//! elements, `stride` elements apart, so in an array of `len` it fits when
//!
//! ```text
//! run <= len,   first <= len - run,   stride <= (len - run - first) / (lines - 1)
//! ```
//!
//! in which nothing wraps. Arrays directly within arrays count as one. A store that does not fit is
//! dropped. A load that does not fit gives values from within the array, or none that it read.
//! Nothing is clamped: a clamped pointer or stride would lose the alignment that the hardware needs.

use cera_contract::MatrixUse;
use naga::BinaryOperator::{Add, Divide, Less, LessEqual, LogicalAnd, Multiply, Subtract};
use naga::valid::FunctionInfo;
use naga::{
    AddressSpace, ArraySize, Block, CooperativeData, CooperativeRole, Expression, Function, Handle,
    MathFunction, Module, Scalar, ScalarKind, Span, Statement, SwitchCase, SwitchValue, TypeInner,
};

use crate::Diagnostic;
use crate::front::LineMap;
use crate::ir::{self, Body, Rewrite};

type Value = Handle<Expression>;

/// Repairs what naga's WGSL reader leaves: a store that comes before the `Emit` of its own
/// arguments, and a matrix whose type the module does not list, which the writer then fails to enable.
pub(super) fn mend(module: &mut Module) -> Result<(), Diagnostic> {
    if !has_tiles(module) {
        return Ok(());
    }
    ir::functions_mut(module).for_each(|function| emit_first(&mut function.body));
    let info = ir::infer_types(module)?;
    let types = ir::typed_functions(module, &info).flat_map(|(function, info)| {
        function.expressions.iter().map(|(value, _)| info[value].ty.inner_with(&module.types))
    });
    let matrices = types.filter(|ty| matches!(ty, TypeInner::CooperativeMatrix { .. }));
    for matrix in matrices.cloned().collect::<Vec<_>>() {
        ir::add_type(module, matrix);
    }
    Ok(())
}

fn emit_first(block: &mut Block) {
    let mut statements: Vec<_> = std::mem::take(block).span_into_iter().collect();
    for at in 0..statements.len() {
        match &mut statements[at..] {
            [
                (Statement::CooperativeStore { target, data }, _),
                (Statement::Emit(range), _),
                ..,
            ] => {
                let arguments = [*target, data.pointer, data.stride];
                if range.clone().any(|value| arguments.contains(&value)) {
                    statements.swap(at, at + 1);
                }
            }
            [(statement, _), ..] => ir::blocks_mut(statement).into_iter().for_each(emit_first),
            [] => {}
        }
    }
    statements.into_iter().for_each(|(statement, span)| block.push(statement, span));
}

fn has_tiles(module: &Module) -> bool {
    let mut expressions = ir::functions(module).flat_map(|function| function.expressions.iter());
    module.types.iter().any(|(_, ty)| matches!(ty.inner, TypeInner::CooperativeMatrix { .. }))
        || expressions.any(|(_, it)| matches!(it, Expression::CooperativeLoad { .. }))
}

/// The matrices and the products that the device must have.
pub(super) fn uses(module: &Module) -> Result<Vec<MatrixUse>, Diagnostic> {
    let mut uses = Vec::new();
    if !has_tiles(module) {
        return Ok(uses);
    }
    let info = ir::infer_types(module)?;
    for (function, info) in ir::typed_functions(module, &info) {
        let of = |value: Value| matrix_use(info[value].ty.inner_with(&module.types));
        for (value, expression) in function.expressions.iter() {
            let used = match *expression {
                Expression::CooperativeMultiplyAdd { a, c, .. } => {
                    of(a).zip(of(c)).map(|(a, c)| MatrixUse { k: a.k, inputs: a.inputs, ..c })
                }
                _ => of(value),
            };
            uses.extend(used.filter(|used| !uses.contains(used)));
        }
    }
    Ok(uses)
}

fn matrix_use(ty: &TypeInner) -> Option<MatrixUse> {
    use cera_contract::Scalar::{F16, F32, F64, I32, U32};
    let TypeInner::CooperativeMatrix { columns, rows, scalar, role } = *ty else { return None };
    let (rows, columns) = (Some(rows as u32), Some(columns as u32));
    let scalar = Some(match scalar {
        Scalar::F16 => F16,
        Scalar::F32 => F32,
        Scalar::I32 => I32,
        Scalar::U32 => U32,
        _ => F64,
    });
    let any = MatrixUse::default();
    Some(match role {
        CooperativeRole::A => MatrixUse { m: rows, k: columns, inputs: scalar, ..any },
        CooperativeRole::B => MatrixUse { k: rows, n: columns, inputs: scalar, ..any },
        CooperativeRole::C => MatrixUse { m: rows, n: columns, sums: scalar, ..any },
    })
}

/// A mended `module` with its tiles bounded, or `None` if it has none.
pub(super) fn bound(module: &Module, lines: &LineMap) -> Result<Option<Module>, Diagnostic> {
    if !has_tiles(module) {
        return Ok(None);
    }
    let info = ir::infer_types(module)?;
    let (mut new, mut rewritten) = (module.clone(), Vec::new());
    for (function, info) in ir::typed_functions(module, &info) {
        let mut pass = Pass { module, new: &mut new, function, info, refusal: None };
        rewritten.push(ir::rewrite(function, &mut pass));
        if let Some((reason, span)) = pass.refusal {
            let error = Diagnostic::error(format!("a cooperative matrix {reason}"));
            return Err(error.label(lines.locate(span), "here"));
        }
    }
    ir::replace_functions(&mut new, rewritten);
    Ok(Some(new))
}

struct Pass<'a> {
    module: &'a Module,
    new: &'a mut Module,
    function: &'a Function,
    info: &'a FunctionInfo,
    /// What is wrong with the first tile that cannot be bounded.
    refusal: Option<(String, Span)>,
}

/// One load or store, in the new function's values.
struct Tile {
    array: Value,
    /// The way from `array` to the first element.
    indices: Vec<Value>,
    stride: Value,
    fits: Value,
    /// Whether the array is known to hold one line.
    holds_a_line: bool,
    /// Whether it is known to hold the whole tile at its start. The stride can then stay a constant.
    holds_it: bool,
}

impl Tile {
    /// Its place, with each index and a doubtful stride passed through `change`. Each gets a `let`, as
    /// WGSL that computes them within a store meets the reader's fault again.
    fn data(
        &self,
        body: &mut Body,
        row_major: bool,
        change: impl Fn(&mut Body, Value) -> Value,
    ) -> CooperativeData {
        let pointer = self.indices.iter().fold(self.array, |base, &index| {
            let index = change(body, index);
            let index = body.name("tile_at", index);
            body.add(Expression::Access { base, index })
        });
        let stride = if self.holds_it { self.stride } else { change(body, self.stride) };
        CooperativeData { pointer, stride: body.name("tile_stride", stride), row_major }
    }
}

impl Rewrite for Pass<'_> {
    fn expression(&mut self, body: &mut Body, old: Value, new: Expression) -> Value {
        let Expression::CooperativeLoad { columns, rows, role, data } =
            self.function.expressions[old]
        else {
            return body.add(new);
        };
        let Some(tile) = self.tile(body, old, data) else { return body.add(new) };
        let load = |data| Expression::CooperativeLoad { columns, rows, role, data };
        if tile.holds_a_line {
            // No branch, as this is the load from workgroup memory in a product's inner loop.
            let data = tile.data(body, data.row_major, |body, accept| {
                let reject = body.u32(0);
                body.add(Expression::Select { condition: tile.fits, accept, reject })
            });
            return body.add(load(data));
        }
        let ty = ir::add_type(self.new, self.ty(old).clone());
        let local = naga::LocalVariable { name: Some("tile".to_owned()), ty, init: None };
        let local = body.function.local_variables.append(local, body.span);
        let pointer = body.add(Expression::LocalVariable(local));
        // A subgroup shares the place, so `fits` is uniform. naga cannot tell, and would refuse a
        // load within an `if`; it does not follow a `break`.
        let guarded = body.block(|body| {
            let reject = body.block(|body| body.push(Statement::Break));
            body.push(Statement::If { condition: tile.fits, accept: Block::new(), reject });
            let data = tile.data(body, data.row_major, |_, value| value);
            let value = body.add(load(data));
            body.push(Statement::Store { pointer, value });
        });
        let only = SwitchCase { value: SwitchValue::Default, body: guarded, fall_through: false };
        let selector = body.u32(0);
        body.push(Statement::Switch { selector, cases: vec![only] });
        body.add(Expression::Load { pointer })
    }

    fn statement(&mut self, body: &mut Body, old: &Statement, new: Statement) {
        let &Statement::CooperativeStore { target, data } = old else { return body.push(new) };
        let Some(tile) = self.tile(body, target, data) else { return body.push(new) };
        let target = body.copy_of(self.function, target);
        name_if_computed(body, "tile_values", target);
        let accept = body.block(|body| {
            let data = tile.data(body, data.row_major, |_, value| value);
            body.push(Statement::CooperativeStore { target, data });
        });
        body.push(Statement::If { condition: tile.fits, accept, reject: Block::new() });
    }
}

impl<'a> Pass<'a> {
    fn ty(&self, value: Value) -> &'a TypeInner {
        self.info[value].ty.inner_with(&self.module.types)
    }

    fn pointee(&self, pointer: Value) -> Option<TypeInner> {
        Some(self.ty(pointer).pointer_base_type()?.inner_with(&self.module.types).clone())
    }

    /// Works out whether the original's `matrix` fits at `data`.
    fn tile(&mut self, body: &mut Body, matrix: Value, data: CooperativeData) -> Option<Tile> {
        let tile = self.measure(body, matrix, data);
        tile.map_err(|reason| _ = self.refusal.get_or_insert((reason, body.span))).ok()
    }

    fn measure(
        &self,
        body: &mut Body,
        matrix: Value,
        data: CooperativeData,
    ) -> Result<Tile, String> {
        let (array, steps) = self.steps(body, data.pointer);
        let space = self.ty(data.pointer).pointer_space();
        let in_memory =
            matches!(space, Some(AddressSpace::Storage { .. } | AddressSpace::WorkGroup));
        let element = self.pointee(data.pointer).and_then(|ty| ty.vector_size_and_scalar());
        let (&TypeInner::CooperativeMatrix { columns, rows, .. }, Some((width, _)), true) =
            (self.ty(matrix), element, in_memory && !steps.is_empty())
        else {
            return Err(
                "must start at an element of an array of scalars or vectors, in a storage \
                        buffer or in workgroup memory"
                    .to_owned(),
            );
        };
        if !matches!(self.ty(data.stride).scalar_kind(), Some(ScalarKind::Uint | ScalarKind::Sint))
        {
            return Err("needs a stride that is an integer".to_owned());
        }
        let (lines, run) = if data.row_major { (rows, columns) } else { (columns, rows) };
        let run = (run as u32).div_ceil(width.map_or(1, u32::from));
        let fixed_len = steps.iter().try_fold(1u32, |len, step| match step.1 {
            ArraySize::Constant(extent) => len.checked_mul(extent.get()),
            _ => None,
        });
        if let Some(len) = fixed_len.filter(|&len| len < run) {
            return Err(format!("has lines of {run} elements, but its array has only {len}"));
        }

        self.name_indices(body, array);
        let array = body.copy_of(self.function, array);
        let (mut conditions, mut flat) = (Vec::new(), None);
        for &(index, size) in &steps {
            let extent = match size {
                ArraySize::Constant(extent) => body.u32(extent.get()),
                ArraySize::Dynamic => body.add(Expression::ArrayLength(array)),
                ArraySize::Pending(extent) => {
                    let extent = body.add(Expression::Override(extent));
                    body.convert(extent, Scalar::U32)
                }
            };
            if steps.len() > 1 {
                conditions.push(body.binary(Less, index, extent));
            }
            flat = Some(flat.map_or((index, extent), |(first, len)| {
                let first = body.binary(Multiply, first, extent);
                (body.binary(Add, first, index), body.binary(Multiply, len, extent))
            }));
        }
        let (first, len) = flat.expect("there is a step");
        let stride = body.copy_of(self.function, data.stride);
        let stride = body.convert(stride, Scalar::U32);
        let fixed_stride = ir::integer(self.module, &self.function.expressions[data.stride]);
        let last_start = fixed_len.zip(fixed_stride).and_then(|(len, stride)| {
            let gaps = u32::try_from(stride).ok()?.checked_mul(lines as u32 - 1)?;
            (len - run).checked_sub(gaps)
        });
        let limits = match last_start {
            Some(last_start) => vec![(first, body.u32(last_start))],
            None => {
                let (run, gaps) = (body.u32(run), body.u32(lines as u32 - 1));
                let room = saturating_sub(body, len, run);
                let slack = saturating_sub(body, room, first);
                vec![(run, len), (first, room), (stride, body.binary(Divide, slack, gaps))]
            }
        };
        conditions.extend(limits.iter().map(|&(value, most)| body.binary(LessEqual, value, most)));
        let fits = conditions.into_iter().reduce(|all, one| body.binary(LogicalAnd, all, one));
        Ok(Tile {
            array,
            indices: steps.into_iter().map(|step| step.0).collect(),
            stride,
            fits: body.name("tile_fits", fits.expect("there are conditions")),
            holds_a_line: fixed_len.is_some(),
            holds_it: last_start.is_some(),
        })
    }

    /// Gives a `let` to each index on the way to the original's `pointer`, as [`Tile::data`] does.
    fn name_indices(&self, body: &mut Body, pointer: Value) {
        for step in ir::steps(self.function, pointer) {
            if let ir::Index::Computed(index) = step.index {
                let index = body.copy_of(self.function, index);
                name_if_computed(body, "tile_in", index);
            }
        }
    }

    /// The original's pointer to the outermost of the arrays that `pointer` leads into, and from
    /// there each new index with the size of its array.
    fn steps(&self, body: &mut Body, pointer: Value) -> (Value, Vec<(Value, ArraySize)>) {
        let Some(step) = ir::access(self.function, pointer) else { return (pointer, Vec::new()) };
        let (base, index) = match step.index {
            ir::Index::Computed(index) => (step.whole, body.copy_of(self.function, index)),
            ir::Index::Fixed(index) => (step.whole, body.u32(index)),
        };
        let Some(TypeInner::Array { size, .. }) = self.pointee(base) else {
            return (pointer, Vec::new());
        };
        let (array, mut steps) = self.steps(body, base);
        steps.push((body.convert(index, Scalar::U32), size));
        (array, steps)
    }
}

fn name_if_computed(body: &mut Body, name: &str, value: Value) {
    if !body.function.expressions[value].needs_pre_emit() {
        body.name(name, value);
    }
}

/// `left - min(left, right)`. Between constants, a difference that wraps would be an error.
fn saturating_sub(body: &mut Body, left: Value, right: Value) -> Value {
    let (fun, arg1) = (MathFunction::Min, Some(right));
    let least = body.add(Expression::Math { fun, arg: left, arg1, arg2: None, arg3: None });
    body.binary(Subtract, left, least)
}
