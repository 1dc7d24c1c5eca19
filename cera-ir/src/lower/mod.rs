//! From a [`Nest`] back to naga's IR: one entry point with no calls.
//!
//! Each φ becomes a variable, which jumps store to. naga can only `break` out of the innermost loop
//! or `switch`, so a jump that goes further raises its target's flag, and each op on the way tests it:
//!
//! ```text
//! block B1 {                  left = false;
//!   loop L1() {               switch 0 { default {
//!     if %c { leave B1 }          loop { if c { left = true; break; } }
//!   }                             if left { break; }
//! }                           } }
//! ```

mod ops;

use std::collections::HashMap;

use naga::{
    Binding, Block, Expression, Function, FunctionArgument, Handle, Literal, LocalVariable, Module,
    Scalar, Span, Statement, SwitchCase, SwitchValue, Type, TypeInner, VectorSize,
};

use crate::{Def, Kind, Nest, OpId, RegionId, Target, Value, has_axes};

/// A module that computes the same bits as the one that `nest` was lifted from.
pub fn lower(nest: &Nest) -> Module {
    let mut module = nest.module.clone();
    let mut add = |inner| module.types.insert(Type { name: None, inner }, Span::UNDEFINED);
    let (flag, ids) = (
        add(TypeInner::Scalar(Scalar::BOOL)),
        add(TypeInner::Vector { size: VectorSize::Tri, scalar: Scalar::U32 }),
    );
    let mut lowering = Lowering {
        nest,
        function: std::mem::take(&mut module.entry_points[0].function),
        module,
        span: Span::UNDEFINED,
        flag,
        values: vec![None; nest.values.len()],
        is_constant: vec![false; nest.values.len()],
        variables: vec![None; nest.variables.len()],
        phis: HashMap::new(),
        blocks: Vec::new(),
        breakable: Vec::new(),
    };
    lowering.inputs(ids);
    lowering.region(nest.body);
    let Lowering { mut module, function, .. } = lowering;
    module.entry_points[0].function = function;
    tracing::debug!(entry = module.entry_points[0].name, pass = "lower", "ran a pass");
    module
}

struct Lowering<'a> {
    nest: &'a Nest,
    module: Module,
    /// Its `body` is the innermost block that is open.
    function: Function,
    span: Span,
    /// The type `bool`.
    flag: Handle<Type>,
    /// By value, its expression.
    values: Vec<Option<Handle<Expression>>>,
    /// By value that an op defines, whether naga would work it out while it compiles.
    is_constant: Vec<bool>,
    /// By variable, a pointer to it.
    variables: Vec<Option<Handle<Expression>>>,
    /// A pointer to each φ's variable.
    phis: HashMap<Value, Handle<Expression>>,
    /// For each open block within the body, the number of expressions when it began.
    blocks: Vec<usize>,
    /// The enclosing ops that a `break` leaves, the innermost last.
    breakable: Vec<Breakable>,
}

struct Breakable {
    op: OpId,
    /// A pointer to its flag, if a jump from deeper inside needs one.
    flag: Option<Handle<Expression>>,
    /// The flags of the outer ops that jumps go through this one to.
    passing: Vec<Handle<Expression>>,
}

impl Lowering<'_> {
    /// Evaluates `expression` here.
    fn add(&mut self, expression: Expression) -> Handle<Expression> {
        let emit = !expression.needs_pre_emit();
        let handle = self.function.expressions.append(expression, self.span);
        if emit {
            self.push(Statement::Emit(naga::Range::new_from_bounds(handle, handle)));
        }
        handle
    }

    fn push(&mut self, statement: Statement) {
        self.function.body.push(statement, self.span);
    }

    /// A pointer to a new variable.
    fn local(&mut self, ty: Handle<Type>) -> Handle<Expression> {
        let local = LocalVariable { name: None, ty, init: None };
        let local = self.function.local_variables.append(local, self.span);
        self.add(Expression::LocalVariable(local))
    }

    /// Gives the entry point an argument for each built-in. `ids` is the type `vec3<u32>`.
    fn inputs(&mut self, ids: Handle<Type>) {
        let mut arguments = HashMap::new();
        for (index, data) in self.nest.values.iter().enumerate() {
            let Def::BuiltIn(which, axis) = data.def else { continue };
            let base = *arguments.entry(which).or_insert_with(|| {
                let (ty, binding) =
                    (if has_axes(which) { ids } else { data.ty }, Binding::BuiltIn(which));
                self.function.arguments.push(FunctionArgument {
                    name: None,
                    ty,
                    binding: Some(binding),
                });
                self.add(Expression::FunctionArgument(self.function.arguments.len() as u32 - 1))
            });
            let lane = has_axes(which)
                .then(|| self.add(Expression::AccessIndex { base, index: axis as u32 }));
            self.values[index] = Some(lane.unwrap_or(base));
        }
    }

    fn value(&mut self, value: Value) -> Handle<Expression> {
        let Some(handle) = self.values[value.index()] else { return self.add(self.leaf(value)) };
        // What an inner block takes from an outer one is a `let`, whose scope the back end keeps.
        if let [outermost, .., innermost] = self.blocks[..]
            && (outermost..innermost).contains(&handle.index())
            && !self.is_constant[value.index()]
        {
            self.function
                .named_expressions
                .entry(handle)
                .or_insert_with(|| "shared_value".to_owned());
        }
        handle
    }

    /// A value that no op defines.
    fn leaf(&self, value: Value) -> Expression {
        match self.nest[value].def {
            Def::Literal(literal) => Expression::Literal(literal),
            Def::Zero => Expression::ZeroValue(self.nest[value].ty),
            Def::Constant(constant) => Expression::Constant(constant),
            Def::Resource(global) => Expression::GlobalVariable(global),
            _ => unreachable!("a verified nest defines each value before its uses"),
        }
    }

    fn phi(&mut self, phi: Value) -> Handle<Expression> {
        let pointer = self.phis.get(&phi).copied().unwrap_or_else(|| self.local(self.nest[phi].ty));
        self.phis.insert(phi, pointer);
        pointer
    }

    /// Each of `values` has been loaded already, so it does not matter if one is among the `phis`.
    fn store_phis(&mut self, pairs: impl Iterator<Item = (Value, Value)>) {
        for (phi, value) in pairs {
            let (pointer, value) = (self.phi(phi), self.value(value));
            self.push(Statement::Store { pointer, value });
        }
    }

    fn load_phis(&mut self, phis: impl Iterator<Item = Value>) {
        for phi in phis {
            let pointer = self.phi(phi);
            self.values[phi.index()] = Some(self.add(Expression::Load { pointer }));
        }
    }

    fn set_flag(&mut self, pointer: Handle<Expression>, to: bool) {
        let value = self.add(Expression::Literal(Literal::Bool(to)));
        self.push(Statement::Store { pointer, value });
    }

    fn block(&mut self, fill: impl FnOnce(&mut Self)) -> Block {
        let (outer, span) = (std::mem::take(&mut self.function.body), self.span);
        self.blocks.push(self.function.expressions.len());
        fill(self);
        self.blocks.pop();
        self.span = span;
        std::mem::replace(&mut self.function.body, outer)
    }

    fn region(&mut self, region: RegionId) {
        let nest = self.nest;
        let (ops, jump) = (&nest[region].ops, &nest[region].jump);
        for &op in ops {
            self.span = nest[op].span;
            // An `If` whose results are only passed on stores them where they go. So nothing follows
            // it, and a chain of `else if` stays one.
            let passed_to = match (jump.target, &nest[op].kind) {
                (Target::After(to), Kind::If { .. }) if ops.last() == Some(&op) => {
                    Some(to).filter(|_| jump.values == nest[op].results)
                }
                _ => None,
            };
            for (&own, &theirs) in
                nest[op].results.iter().zip(passed_to.iter().flat_map(|&to| &nest[to].results))
            {
                let pointer = self.phi(theirs);
                self.phis.insert(own, pointer);
            }
            match nest[op].kind {
                Kind::If { condition, accept, reject } => {
                    let condition = self.value(condition);
                    let [accept, reject] =
                        [accept, reject].map(|arm| self.block(|this| this.region(arm)));
                    self.push(Statement::If { condition, accept, reject });
                }
                Kind::Block { body } | Kind::Loop { body, .. } => self.breakable(op, body),
                _ => {
                    self.simple(op);
                    continue;
                }
            }
            match passed_to {
                Some(to) => return self.leave(to),
                None => self.load_phis(nest[op].results.iter().copied()),
            }
        }
        let values = jump.values.iter().copied();
        match jump.target {
            Target::After(op) => {
                self.store_phis(nest[op].results.iter().copied().zip(values));
                self.leave(op);
            }
            Target::Repeat(op) => {
                self.store_phis(nest.carried(op).iter().map(|it| it.value).zip(values))
            }
            Target::Return => self.push(Statement::Return { value: None }),
            Target::Unreachable => {}
        }
    }

    /// Goes behind `op`. An `If` is left by reaching the end of its arm.
    fn leave(&mut self, op: OpId) {
        let Some(depth) = self.breakable.iter().position(|it| it.op == op) else { return };
        if depth + 1 < self.breakable.len() {
            let flag = self.breakable[depth].flag.unwrap_or_else(|| self.local(self.flag));
            self.breakable[depth].flag = Some(flag);
            self.set_flag(flag, true);
            let passed = self.breakable[depth + 1..].iter_mut();
            passed.filter(|it| !it.passing.contains(&flag)).for_each(|it| it.passing.push(flag));
        }
        self.push(Statement::Break);
    }

    fn breakable(&mut self, op: OpId, body: RegionId) {
        let carried = self.nest.carried(op);
        self.store_phis(carried.iter().map(|it| (it.value, it.start)));
        self.breakable.push(Breakable { op, flag: None, passing: Vec::new() });
        let body = self.block(|this| {
            this.load_phis(carried.iter().map(|it| it.value));
            this.region(body);
        });
        let Breakable { flag, passing, .. } = self.breakable.pop().expect("it was pushed above");
        flag.into_iter().for_each(|flag| self.set_flag(flag, false));
        let statement = match self.nest[op].kind {
            Kind::Loop { .. } => Statement::Loop { body, continuing: Block::new(), break_if: None },
            _ => Statement::Switch {
                selector: self.add(Expression::Literal(Literal::U32(0))),
                cases: vec![SwitchCase { value: SwitchValue::Default, body, fall_through: false }],
            },
        };
        self.push(statement);
        for pointer in passing {
            let condition = self.add(Expression::Load { pointer });
            let accept = self.block(|this| this.push(Statement::Break));
            self.push(Statement::If { condition, accept, reject: Block::new() });
        }
    }
}
