//! Lets a binding be a *view*, which starts at any element of the range that is bound.
//!
//! ```text
//! y[i].v[j] = x[k];        if i <= y_last {
//!                              y[y_first + min(i, y_last)].v[min(j, 3)] = x[x_first + min(k, x_last)];
//!                          }
//! ```
//!
//! An index is limited before the start is added, so none wraps into the bytes around the view. The
//! inner ones are limited too, as a device may keep them only within the bound range. `arrayLength`
//! gives the view's length. While an override is off, the start is 0 and the limit is none, and a
//! driver drops it all.
//!
//! Each binding becomes a bare runtime array: a struct of one member is unwrapped, and a value of a
//! fixed size is the array's element. So the runtime can let one variable serve two bindings. What
//! cannot be moved stays as it is: a struct with a head, a uniform, an array that is used whole, and
//! the memory of cooperative matrices, which has an alignment of its own.

use std::collections::{HashMap, HashSet};

use cera_contract::{Contract, Elements, Views};
use cera_ir::operands;
use naga::BinaryOperator::{Add, LessEqual};
use naga::proc::Layouter;
use naga::{
    AddressSpace, ArraySize, Expression, Function, GlobalVariable, Handle, Literal, MathFunction,
    Module, Override, Scalar, Statement, Type, TypeInner, VectorSize,
};

use crate::ir::{self, Body, Rewrite};

type Value = Handle<Expression>;

/// A binding that can be moved.
#[derive(Clone, Copy)]
struct Movable {
    place: u32,
    element: Handle<Type>,
    stride: u32,
    /// How many structs are around its array. Without an array, it is one element.
    wrappers: Option<usize>,
}

/// Moves each binding that it can by its entry in the uniform `table`.
pub(super) fn offset(
    module: &mut Module,
    contract: &Contract,
    table: Handle<GlobalVariable>,
) -> Option<Views> {
    let mut layouter = Layouter::default();
    layouter.update(module.to_ctx()).ok()?;
    let bindings = contract.bindings.iter().zip(0..).filter_map(|(binding, place)| {
        let global = ir::global_at(module, Some((binding.group, binding.index)))?;
        Some((global, movable(module, &layouter, global, place)?))
    });
    let bindings: Vec<_> = bindings.collect();
    let movable: HashMap<_, _> = bindings.iter().copied().collect();
    let (switch, id) = ir::add_override(module, "cera_has_views".into(), Literal::Bool(false))?;
    let uvec4 = ir::uvec(module, VectorSize::Quad);

    let rewritten = ir::functions(module).map(|function| {
        let (views, indices) = Default::default();
        let movable = &movable;
        let mut pass = Pass { module, function, movable, table, switch, uvec4, views, indices };
        ir::rewrite(function, &mut pass)
    });
    let rewritten = rewritten.collect();
    ir::replace_functions(module, rewritten);

    let mut elements = vec![None; contract.bindings.len()];
    for &(global, Movable { place, element, stride, .. }) in &bindings {
        let is_alike = |other: &&Movable| {
            let (a, b) = (&module.types[element].inner, &module.types[other.element].inner);
            let is_unnamed = !matches!(a, TypeInner::Struct { .. });
            other.stride == stride && (other.element == element || is_unnamed && a == b)
        };
        let kind = bindings.iter().map(|it| &it.1).find(is_alike)?.place;
        elements[place as usize] = Some(Elements { stride, kind });
        let array = TypeInner::Array { base: element, size: ArraySize::Dynamic, stride };
        let ty = ir::add_type(module, array);
        let global = &mut module.global_variables[global];
        // No word of WGSL's own is spelt so, and the runtime can replace this one wherever it stands.
        global.name = Some(format!("cera_{}", global.name.as_deref().unwrap_or("buffer")));
        global.ty = ty;
    }
    Some(Views { switch: id, elements, in_place: Vec::new() })
}

fn movable(
    module: &Module,
    layouter: &Layouter,
    global: Handle<GlobalVariable>,
    place: u32,
) -> Option<Movable> {
    let &GlobalVariable { space: AddressSpace::Storage { .. }, ty, .. } =
        &module.global_variables[global]
    else {
        return None;
    };
    let (mut inner, mut wrappers) = (&module.types[ty].inner, 0);
    while let TypeInner::Struct { members, .. } = inner
        && let [only] = &members[..]
    {
        (inner, wrappers) = (&module.types[only.ty].inner, wrappers + 1);
    }
    let found = match *inner {
        TypeInner::Array { base, stride, .. } => {
            Movable { place, element: base, stride, wrappers: Some(wrappers) }
        }
        _ if inner.is_dynamically_sized(&module.types) => return None,
        _ => Movable { place, element: ty, stride: layouter[ty].size, wrappers: None },
    };
    let is_natural = layouter[found.element].to_stride() == found.stride;
    let mut functions = ir::functions(module);
    (is_natural && functions.all(|it| is_only_indexed(it, global, found.wrappers))).then_some(found)
}

/// Whether `function` reaches the array in `global` only by an index or for its length.
fn is_only_indexed(
    function: &Function,
    global: Handle<GlobalVariable>,
    wrappers: Option<usize>,
) -> bool {
    let is_inside = |pointer: Value| {
        function.expressions[ir::root(function, pointer)] == Expression::GlobalVariable(global)
    };
    let all = function.expressions.iter().map(|(handle, _)| handle);
    let is_whole = |&it: &Value| {
        is_inside(it) && wrappers.is_some_and(|most| ir::steps(function, it).count() <= most)
    };
    let whole: HashSet<Value> = all.filter(is_whole).collect();
    let in_expressions = function.expressions.iter().all(|(_, expression)| match expression {
        Expression::Access { .. } | Expression::AccessIndex { .. } | Expression::ArrayLength(_) => {
            true
        }
        Expression::CooperativeLoad { data, .. } => !is_inside(data.pointer),
        _ => ir::operands(expression).all(|operand| !whole.contains(&operand)),
    });
    in_expressions
        && ir::statements(&function.body).all(|(statement, _)| match statement {
            Statement::CooperativeStore { data, .. } => !is_inside(data.pointer),
            Statement::Store { .. } | Statement::Call { .. } => {
                let mut copy = statement.clone();
                operands::of_statement(&mut copy).into_iter().all(|it| !whole.contains(it))
            }
            _ => true,
        })
}

struct Pass<'a> {
    module: &'a Module,
    function: &'a Function,
    movable: &'a HashMap<Handle<GlobalVariable>, Movable>,
    table: Handle<GlobalVariable>,
    switch: Handle<Override>,
    uvec4: Handle<Type>,
    /// The table's entry for each binding that the function uses.
    views: HashMap<Handle<GlobalVariable>, Value>,
    /// For each of the original's pointers to an element: its index, and the last of its view.
    indices: HashMap<Value, [Value; 2]>,
}

impl Rewrite for Pass<'_> {
    fn begin(&mut self, body: &mut Body) {
        for (old, expression) in self.function.expressions.iter() {
            let Expression::GlobalVariable(global) = *expression else { continue };
            let Some(movable) = self.movable.get(&global) else { continue };
            if !self.views.contains_key(&global) {
                let view = self.view(body, movable.place);
                self.views.insert(global, view);
            }
            if movable.wrappers.is_none() {
                let base = body.add(Expression::GlobalVariable(global));
                let index = body.part(self.views[&global], 0);
                let element = body.add(Expression::Access { base, index });
                body.replace(old, element);
            }
        }
    }

    fn expression(&mut self, body: &mut Body, old: Value, new: Expression) -> Value {
        if let Expression::ArrayLength(array) = self.function.expressions[old]
            && let Some((view, _)) = self.around_array(array)
        {
            let (reject, accept) = (body.add(new), body.part(view, 2));
            let condition = body.add(Expression::Override(self.switch));
            return body.add(Expression::Select { condition, accept, reject });
        }
        let Some(step) = ir::access(self.function, old) else { return body.add(new) };
        let base = body.copy_of(self.function, step.whole);
        let index = match (self.around_array(step.whole), step.index) {
            (Some((_, 1..)), _) => return base,
            (Some((view, _)), index) => {
                let (index, last) = (self.unsigned(body, index), body.part(view, 1));
                self.indices.insert(old, [index, last]);
                let (first, index) = (body.part(view, 0), min(body, index, last));
                body.binary(Add, first, index)
            }
            (None, ir::Index::Fixed(_)) => return body.add(new),
            (None, index) => {
                let whole = self.stored_type(step.whole);
                let Some(count) = whole.as_ref().and_then(cera_ir::part_count) else {
                    return body.add(new);
                };
                let (index, last) = (self.unsigned(body, index), body.u32(count - 1));
                min(body, index, last)
            }
        };
        body.add(Expression::Access { base, index })
    }

    fn statement(&mut self, body: &mut Body, old: &Statement, new: Statement) {
        // A store behind the view is dropped, where the limit alone would spoil its last element.
        if let Statement::Store { pointer, .. } | Statement::Atomic { pointer, result: None, .. } =
            *old
            && let Some(&[index, last]) =
                ir::steps(self.function, pointer).find_map(|step| self.indices.get(&step.part))
        {
            let condition = body.binary(LessEqual, index, last);
            let accept = body.block(|body| body.push(new));
            return body.push(Statement::If { condition, accept, reject: naga::Block::new() });
        }
        body.push(new);
    }
}

impl Pass<'_> {
    fn view(&self, body: &mut Body, place: u32) -> Value {
        let table = body.add(Expression::GlobalVariable(self.table));
        let pointer = body.part(table, Views::FIRST + place);
        let accept = body.add(Expression::Load { pointer });
        let components = [0, u32::MAX, 0, 0].map(|word| body.u32(word)).into();
        let reject = body.add(Expression::Compose { ty: self.uvec4, components });
        let condition = body.add(Expression::Override(self.switch));
        let view = body.add(Expression::Select { condition, accept, reject });
        body.name("view", view)
    }

    /// If `pointer` is to a moved array or a struct around it: its view, and the structs left to open.
    fn around_array(&self, pointer: Value) -> Option<(Value, usize)> {
        let root = &self.function.expressions[ir::root(self.function, pointer)];
        let Expression::GlobalVariable(global) = root else { return None };
        let opened = ir::steps(self.function, pointer).count();
        Some((*self.views.get(global)?, self.movable[global].wrappers?.checked_sub(opened)?))
    }

    /// The type at `pointer`, if that may be inside a view.
    fn stored_type(&self, pointer: Value) -> Option<TypeInner> {
        if let Some(step) = ir::access(self.function, pointer) {
            let index = if let ir::Index::Fixed(index) = step.index { index } else { 0 };
            return Some(ir::part(self.module, &self.stored_type(step.whole)?, index)?.1);
        }
        let ty = match self.function.expressions[pointer] {
            Expression::GlobalVariable(global) if self.movable.contains_key(&global) => {
                self.module.global_variables[global].ty
            }
            Expression::FunctionArgument(at) => {
                match self.module.types[self.function.arguments[at as usize].ty].inner {
                    TypeInner::Pointer { base, space: AddressSpace::Storage { .. } } => base,
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(self.module.types[ty].inner.clone())
    }

    fn unsigned(&self, body: &mut Body, index: ir::Index) -> Value {
        match index {
            ir::Index::Fixed(index) => body.u32(index),
            ir::Index::Computed(index) => {
                let index = body.copy_of(self.function, index);
                body.convert(index, Scalar::U32)
            }
        }
    }
}

fn min(body: &mut Body, arg: Value, other: Value) -> Value {
    let (fun, arg1) = (MathFunction::Min, Some(other));
    body.add(Expression::Math { fun, arg, arg1, arg2: None, arg3: None })
}
