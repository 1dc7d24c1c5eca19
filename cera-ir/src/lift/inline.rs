//! The first pass: one region for the entry point and all that it calls.
//!
//! Every variable is still memory here, and no jump carries a value. A pointer is resolved to a
//! [`Place`] as it is made, which is possible because WGSL can neither store nor select one. This
//! is the only code that follows calls and pointers.

use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{
    AddressSpace, AtomicFunction, BinaryOperator, Binding, Block, Expression, Function, Handle,
    Literal, Module, Scalar, Statement, SwitchCase, SwitchValue, Type, TypeInner, UnaryOperator,
};

use super::{Builder, Error, MOST_INLINED};
use crate::{
    Def, Effect, Jump, Kind, OpId, Operator, Place, RegionId, Step, Target, Template, Update,
    Value, Variable, VariableId, operands,
};

/// The module's first entry point.
pub(super) fn inline(module: &Module) -> Result<Builder, Error> {
    let unsupported = |what| Error::Unsupported(what, naga::Span::UNDEFINED);
    let entry = module.entry_points.first().ok_or(unsupported("a module with no entry point"))?;
    if inlined_size(module, &entry.function) > MOST_INLINED {
        return Err(Error::TooLarge);
    }
    let functions = module.functions.iter().map(|(_, function)| function);
    let types = functions.chain([&entry.function]).map(|function| types_of(module, function));
    let types: Vec<Typifier> =
        types.collect::<Option<_>>().ok_or(unsupported("an invalid module"))?;

    let to = Builder::new(declarations(module, entry));
    let mut inliner = Inliner { module, types: &types, to, globals: Vec::new(), left: Vec::new() };
    inliner.globals()?;
    let arguments = entry.function.arguments.iter();
    let arguments =
        arguments.map(|it| inliner.input(it.ty, it.binding.as_ref()).map(Operand::Value));
    let arguments = arguments.collect::<Result<_, _>>()?;
    let types = &types[module.functions.len()];
    let mut frame = inliner.enter(&entry.function, types, arguments, Target::Return, None)?;
    let end = inliner.block(&mut frame, &entry.function.body)?;
    inliner.name(&frame);
    let ops = std::mem::take(&mut inliner.to.open);
    inliner.to.nest.body = inliner.close(ops, end.unwrap_or(Target::Return));
    Ok(inliner.to)
}

/// The expressions and statements of `entry` and of each call, counted before any is copied.
fn inlined_size(module: &Module, entry: &Function) -> usize {
    fn of_block(block: &Block, sizes: &[usize]) -> usize {
        block.iter().fold(block.len(), |sum, statement| match statement {
            Statement::Call { function, .. } => sum.saturating_add(sizes[function.index()]),
            other => (operands::blocks(other).into_iter())
                .fold(sum, |sum, inner| sum.saturating_add(of_block(inner, sizes))),
        })
    }
    let size = |function: &Function, sizes: &[usize]| {
        of_block(&function.body, sizes).saturating_add(function.expressions.len())
    };
    // A valid module lists each function before its callers.
    let mut sizes = Vec::new();
    for (_, function) in module.functions.iter() {
        sizes.push(size(function, &sizes));
    }
    size(entry, &sizes)
}

fn types_of(module: &Module, function: &Function) -> Option<Typifier> {
    let context =
        ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
    let mut types = Typifier::new();
    if let Some((last, _)) = function.expressions.iter().next_back() {
        types.grow(last, &function.expressions, &context).ok()?;
    }
    Some(types)
}

/// `module` without its code.
fn declarations(module: &Module, entry: &naga::EntryPoint) -> Module {
    let function = Function {
        name: entry.function.name.clone(),
        diagnostic_filter_leaf: entry.function.diagnostic_filter_leaf,
        ..Function::default()
    };
    let (name, mesh_info) = (entry.name.clone(), None);
    Module {
        types: module.types.clone(),
        special_types: module.special_types.clone(),
        constants: module.constants.clone(),
        overrides: module.overrides.clone(),
        global_variables: module.global_variables.clone(),
        global_expressions: module.global_expressions.clone(),
        entry_points: vec![naga::EntryPoint { name, function, mesh_info, ..*entry }],
        diagnostic_filters: module.diagnostic_filters.clone(),
        diagnostic_filter_leaf: module.diagnostic_filter_leaf,
        ..Module::default()
    }
}

/// What one of naga's expressions stands for.
#[derive(Clone)]
enum Operand {
    Value(Value),
    Pointer(Place),
}

/// Where code has jumped to, or `None` if control goes on behind it.
type End = Result<Option<Target>, Error>;

struct Inliner<'a> {
    module: &'a Module,
    /// The types of each function's expressions, and then of the entry point's.
    types: &'a [Typifier],
    to: Builder,
    globals: Vec<Operand>,
    /// By op, whether a closed region jumps behind it.
    left: Vec<bool>,
}

/// One call of a function.
struct Frame<'a> {
    function: &'a Function,
    types: &'a Typifier,
    arguments: Vec<Operand>,
    locals: Vec<VariableId>,
    /// Each expression that has been emitted.
    emitted: Vec<Option<Operand>>,
    /// Where a returned value goes.
    result: Option<VariableId>,
    on_return: Target,
    on_break: Target,
    on_continue: Target,
}

fn whole(root: VariableId) -> Place {
    Place { root, path: Vec::new() }
}

impl<'a> Inliner<'a> {
    /// Defines the overrides and the global variables. A private one is the invocation's own.
    fn globals(&mut self) -> Result<(), Error> {
        for (handle, item) in self.module.overrides.iter() {
            let default = item.init.map(|init| self.to.import(init)).transpose()?;
            let value = self.to.pure(Operator::Override(handle), Vec::from_iter(default), item.ty);
            self.to.overrides.push(value);
        }
        for (handle, global) in self.module.global_variables.iter() {
            let (name, ty) = (global.name.clone().unwrap_or_default(), global.ty);
            self.to.span = self.module.global_variables.get_span(handle);
            let operand = match global.space {
                AddressSpace::Handle => Operand::Value(self.to.value(ty, Def::Resource(handle))),
                AddressSpace::Private => {
                    let init = global.init.map(|init| self.to.import(init)).transpose()?;
                    Operand::Pointer(whole(self.declare(name, ty, init)))
                }
                _ if matches!(self.module.types[ty].inner, TypeInner::BindingArray { .. }) => {
                    return Err(Error::Unsupported("an array of buffers", self.to.span));
                }
                space => {
                    let variables = &mut self.to.nest.variables;
                    variables.push(Variable { name, ty, space, global: Some(handle) });
                    Operand::Pointer(whole(VariableId(variables.len() as u32 - 1)))
                }
            };
            self.globals.push(operand);
        }
        Ok(())
    }

    fn declare(&mut self, name: String, ty: Handle<Type>, init: Option<Value>) -> VariableId {
        let (variable, value) =
            (self.to.variable(name, ty), init.unwrap_or_else(|| self.to.zero(ty)));
        self.to.run(Kind::Store { place: whole(variable), value });
        variable
    }

    /// An argument of the entry point.
    fn input(&mut self, ty: Handle<Type>, binding: Option<&Binding>) -> Result<Value, Error> {
        let parts = match (binding, &self.module.types[ty].inner) {
            (Some(&Binding::BuiltIn(which)), TypeInner::Scalar(Scalar::U32)) => {
                return Ok(self.to.built_in(which, 0));
            }
            (Some(&Binding::BuiltIn(which)), TypeInner::Vector { size, scalar: Scalar::U32 }) => {
                (0..*size as usize).map(|axis| self.to.built_in(which, axis)).collect()
            }
            (None, TypeInner::Struct { members, .. }) => (members.iter())
                .map(|member| self.input(member.ty, member.binding.as_ref()))
                .collect::<Result<_, _>>()?,
            _ => return Err(Error::Unsupported("an input of another stage", self.to.span)),
        };
        Ok(self.to.compose(parts, ty))
    }

    /// Begins a call, which gives the function's locals their first values.
    fn enter(
        &mut self,
        function: &'a Function,
        types: &'a Typifier,
        arguments: Vec<Operand>,
        on_return: Target,
        result: Option<VariableId>,
    ) -> Result<Frame<'a>, Error> {
        let mut frame = Frame {
            function,
            types,
            arguments,
            locals: Vec::new(),
            emitted: vec![None; function.expressions.len()],
            result,
            on_return,
            on_break: Target::Unreachable,
            on_continue: Target::Unreachable,
        };
        for (handle, local) in function.local_variables.iter() {
            self.to.span = function.local_variables.get_span(handle);
            let init = local.init.map(|init| self.value(&frame, init)).transpose()?;
            frame.locals.push(self.declare(local.name.clone().unwrap_or_default(), local.ty, init));
        }
        Ok(frame)
    }

    /// Gives the values of a finished call the names of its `let`s.
    fn name(&mut self, frame: &Frame) {
        for (handle, name) in &frame.function.named_expressions {
            if let Some(Operand::Value(value)) = frame.emitted[handle.index()] {
                self.to.name(value, name);
            }
        }
    }

    /// An expression that has been emitted, or is constant and needs no `Emit`.
    fn operand(&mut self, frame: &Frame, handle: Handle<Expression>) -> Result<Operand, Error> {
        match &frame.emitted[handle.index()] {
            Some(operand) => Ok(operand.clone()),
            None => self.evaluate(frame, handle),
        }
    }

    fn value(&mut self, frame: &Frame, handle: Handle<Expression>) -> Result<Value, Error> {
        match self.operand(frame, handle)? {
            Operand::Value(value) => Ok(value),
            Operand::Pointer(_) => Err(Error::Unsupported("a pointer as a value", self.to.span)),
        }
    }

    fn place(&mut self, frame: &Frame, handle: Handle<Expression>) -> Result<Place, Error> {
        match self.operand(frame, handle)? {
            Operand::Pointer(place) => Ok(place),
            Operand::Value(_) => Err(Error::Unsupported("a value as a pointer", self.to.span)),
        }
    }

    fn evaluate(&mut self, frame: &Frame, handle: Handle<Expression>) -> Result<Operand, Error> {
        self.to.charge(1);
        self.to.check_budget()?;
        let expression = &frame.function.expressions[handle];
        let kind = match *expression {
            Expression::Literal(literal) => return Ok(Operand::Value(self.to.literal(literal))),
            Expression::FunctionArgument(at) => return Ok(frame.arguments[at as usize].clone()),
            Expression::GlobalVariable(global) => return Ok(self.globals[global.index()].clone()),
            Expression::LocalVariable(local) => {
                return Ok(Operand::Pointer(whole(frame.locals[local.index()])));
            }
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. }
                if frame.types.get(base, &self.module.types).pointer_space().is_some() =>
            {
                let mut place = self.place(frame, base)?;
                let index = match *expression {
                    Expression::AccessIndex { index, .. } => self.to.literal(Literal::U32(index)),
                    _ => self.value(frame, operands::of(expression)[1])?,
                };
                place.path.push(Step { index, span: frame.function.expressions.get_span(handle) });
                return Ok(Operand::Pointer(place));
            }
            Expression::Load { pointer } => Kind::Load { place: self.place(frame, pointer)? },
            Expression::ArrayLength(array) => Kind::Length { place: self.place(frame, array)? },
            Expression::CooperativeLoad { .. } => {
                let template = Template::Expression(expression.clone());
                self.opaque(frame, Effect::TileRead, template, operands::of(expression))?
            }
            _ => {
                let operands = operands::of(expression).into_iter().map(|it| self.value(frame, it));
                let operands = operands.collect::<Result<_, _>>()?;
                let ty = self.to.resolved(&frame.types[handle]);
                return self.to.expression(expression, operands, ty).map(Operand::Value);
            }
        };
        let ty = self.to.resolved(&frame.types[handle]);
        Ok(Operand::Value(self.to.define(kind, ty)))
    }

    fn opaque(
        &mut self,
        frame: &Frame,
        effect: Effect,
        template: Template,
        handles: Vec<Handle<Expression>>,
    ) -> Result<Kind, Error> {
        let (mut place, mut operands) = (None, Vec::new());
        for handle in handles {
            match self.operand(frame, handle)? {
                Operand::Value(value) => operands.push(value),
                Operand::Pointer(pointer) => place = Some(pointer),
            }
        }
        Ok(Kind::Opaque { effect, template: Box::new(template), place, operands })
    }

    /// Runs a statement that control passes straight through.
    fn simple(&mut self, frame: &mut Frame, statement: &Statement) -> Result<(), Error> {
        let result = operands::result(statement);
        let mut opaque = |effect| {
            let mut copy = statement.clone();
            let handles = operands::of_statement(&mut copy).into_iter().map(|it| *it);
            let handles = handles.filter(|&it| Some(it) != result).collect();
            self.opaque(frame, effect, Template::Statement(copy), handles)
        };
        let kind = match *statement {
            Statement::ImageStore { .. } | Statement::ImageAtomic { .. } => {
                opaque(Effect::TextureWrite)?
            }
            Statement::CooperativeStore { .. } => opaque(Effect::TileWrite)?,
            Statement::DebugPrintf { .. } => opaque(Effect::Print)?,
            Statement::SubgroupBallot { .. }
            | Statement::SubgroupGather { .. }
            | Statement::SubgroupBallotFindBit { .. }
            | Statement::SubgroupCollectiveOperation { .. } => opaque(Effect::Subgroup)?,
            Statement::Store { pointer, value } => {
                Kind::Store { place: self.place(frame, pointer)?, value: self.value(frame, value)? }
            }
            Statement::Atomic { pointer, fun, value, .. } => {
                let mut operands = vec![self.value(frame, value)?];
                let update = match fun {
                    AtomicFunction::Exchange { compare: Some(compare) } => {
                        operands.push(self.value(frame, compare)?);
                        Update::CompareExchange
                    }
                    other => Update::Apply(other),
                };
                Kind::Atomic { place: self.place(frame, pointer)?, update, operands }
            }
            Statement::WorkGroupUniformLoad { pointer, .. } => {
                Kind::UniformLoad { place: self.place(frame, pointer)? }
            }
            Statement::ControlBarrier(memory) => Kind::Barrier { memory, waits: true },
            Statement::MemoryBarrier(memory) => Kind::Barrier { memory, waits: false },
            _ => return Err(Error::Unsupported("this statement", self.to.span)),
        };
        match result {
            Some(result) => {
                let ty = self.to.resolved(&frame.types[result]);
                frame.emitted[result.index()] = Some(Operand::Value(self.to.define(kind, ty)));
            }
            None => _ = self.to.run(kind),
        }
        Ok(())
    }

    fn block(&mut self, frame: &mut Frame<'a>, block: &'a Block) -> End {
        self.statements(frame, block, 0..block.len())
    }

    fn statements(
        &mut self,
        frame: &mut Frame<'a>,
        block: &'a Block,
        range: std::ops::Range<usize>,
    ) -> End {
        for (statement, &span) in block.span_iter().take(range.end).skip(range.start) {
            self.to.span = span;
            if let Some(target) = self.statement(frame, statement)? {
                return Ok(Some(target));
            }
        }
        Ok(None)
    }

    fn statement(&mut self, frame: &mut Frame<'a>, statement: &'a Statement) -> End {
        match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    self.to.span = frame.function.expressions.get_span(handle);
                    frame.emitted[handle.index()] = Some(self.evaluate(frame, handle)?);
                }
                Ok(None)
            }
            Statement::Block(ref block) => self.block(frame, block),
            Statement::Break => Ok(Some(frame.on_break)),
            Statement::Continue => Ok(Some(frame.on_continue)),
            Statement::Return { value } => {
                if let Some((result, value)) = frame.result.zip(value) {
                    let value = self.value(frame, value)?;
                    self.to.run(Kind::Store { place: whole(result), value });
                }
                Ok(Some(frame.on_return))
            }
            Statement::If { condition, ref accept, ref reject } => {
                let (condition, op) = (self.value(frame, condition)?, self.to.reserve());
                let accept = self.nested(|this| this.block(frame, accept))?;
                let reject = self.nested(|this| this.block(frame, reject))?;
                Ok(self.branch(op, condition, [accept, reject]))
            }
            Statement::Switch { selector, ref cases } => self.switch(frame, selector, cases),
            Statement::Loop { ref body, ref continuing, break_if } => {
                self.labelled(|this, op| this.iteration(frame, op, body, continuing, break_if))
            }
            Statement::Call { function, ref arguments, result } => {
                self.call(frame, function, arguments, result)
            }
            _ => self.simple(frame, statement).map(|()| None),
        }
    }

    /// The ops that `fill` runs, apart from those that are open, and how they end.
    fn nested(
        &mut self,
        fill: impl FnOnce(&mut Self) -> End,
    ) -> Result<(Vec<OpId>, Option<Target>), Error> {
        let outer = std::mem::take(&mut self.to.open);
        let end = fill(self)?;
        Ok((std::mem::replace(&mut self.to.open, outer), end))
    }

    fn close(&mut self, ops: Vec<OpId>, target: Target) -> RegionId {
        if let Target::After(op) = target {
            self.left.resize(self.left.len().max(op.index() + 1), false);
            self.left[op.index()] = true;
        }
        self.to.region(ops, Jump { target, values: Vec::new() })
    }

    /// Makes `op` an `If`. Where an arm jumps away, the other follows the op, which guards it.
    fn branch(
        &mut self,
        op: OpId,
        condition: Value,
        mut arms: [(Vec<OpId>, Option<Target>); 2],
    ) -> Option<Target> {
        let onward = match (arms[0].1, arms[1].1) {
            (None, None) => None,
            (Some(_), Some(_)) => Some(usize::from(arms[0].0.len() <= arms[1].0.len())),
            (accepted, _) => Some(usize::from(accepted.is_some())),
        };
        let (rest, end) = onward.map(|arm| std::mem::take(&mut arms[arm])).unwrap_or_default();
        let [accept, reject] =
            arms.map(|(ops, end)| self.close(ops, end.unwrap_or(Target::After(op))));
        self.to.fill(op, Kind::If { condition, accept, reject });
        self.to.open.extend(rest);
        end
    }

    /// Runs `fill` in an op that it may jump to: a `Loop` if it repeats, a `Block` if it is left
    /// early, and else none at all.
    fn labelled(&mut self, fill: impl FnOnce(&mut Self, OpId) -> End) -> End {
        let op = self.to.reserve();
        let (ops, end) = self.nested(|this| fill(this, op))?;
        let (end, is_left) =
            (end.unwrap_or(Target::After(op)), self.left.get(op.index()) == Some(&true));
        if end == Target::Repeat(op) {
            let body = self.close(ops, end);
            self.to.fill(op, Kind::Loop { carried: Vec::new(), body });
            Ok((!is_left).then_some(Target::Unreachable))
        } else if is_left {
            let body = self.close(ops, end);
            self.to.fill(op, Kind::Block { body });
            Ok(None)
        } else {
            self.to.open.extend(ops);
            Ok(Some(end).filter(|&end| end != Target::After(op)))
        }
    }

    fn iteration(
        &mut self,
        frame: &mut Frame<'a>,
        op: OpId,
        body: &'a Block,
        continuing: &'a Block,
        break_if: Option<Handle<Expression>>,
    ) -> End {
        let outer = (frame.on_break, frame.on_continue);
        frame.on_break = Target::After(op);
        // `continuing` may use what the body defines before its first `continue`, so the block that
        // a `continue` leaves begins only there.
        let first = body.iter().position(continues).unwrap_or(body.len());
        let mut end = self.statements(frame, body, 0..first)?;
        if end.is_none() {
            end = self.labelled(|this, rest| {
                frame.on_continue = Target::After(rest);
                this.statements(frame, body, first..body.len())
            })?;
        }
        if end.is_none() {
            end = self.block(frame, continuing)?;
        }
        if let (None, Some(done)) = (end, break_if) {
            self.to.span = frame.function.expressions.get_span(done);
            let (done, test) = (self.value(frame, done)?, self.to.reserve());
            self.branch(test, done, [(Vec::new(), Some(Target::After(op))), (Vec::new(), None)]);
        }
        (frame.on_break, frame.on_continue) = outer;
        Ok(end.or(Some(Target::Repeat(op))))
    }

    /// A block of one `If` for each case, which holds if the selector matches it or a case that
    /// falls through to it. Whatever gets as far as the last case runs it.
    fn switch(
        &mut self,
        frame: &mut Frame<'a>,
        selector: Handle<Expression>,
        cases: &'a [SwitchCase],
    ) -> End {
        let (selector, span) = (self.value(frame, selector)?, self.to.span);
        let flag = self.to.ty(TypeInner::Scalar(Scalar::BOOL));
        let binary = |to: &mut Builder, op, a, b| to.pure(Operator::Binary(op), vec![a, b], flag);
        let or = |to: &mut Builder, a, b| binary(to, BinaryOperator::LogicalOr, a, b);
        let matches = cases.iter().map(|case| {
            let label = self.to.literal(match case.value {
                SwitchValue::I32(value) => Literal::I32(value),
                SwitchValue::U32(value) => Literal::U32(value),
                SwitchValue::Default => return None,
            });
            Some(binary(&mut self.to, BinaryOperator::Equal, selector, label))
        });
        let matches: Vec<Option<Value>> = matches.collect();
        let any = matches.iter().flatten().copied().reduce(|a, b| or(&mut self.to, a, b));
        let any = any.unwrap_or_else(|| self.to.literal(Literal::Bool(false)));
        let otherwise = self.to.pure(Operator::Unary(UnaryOperator::LogicalNot), vec![any], flag);

        let Some((last, others)) = cases.split_last() else { return Ok(None) };
        let outer = frame.on_break;
        let end = self.labelled(|this, op| {
            frame.on_break = Target::After(op);
            let mut falling = None;
            for (case, own) in others.iter().zip(matches) {
                this.to.span = span;
                let own = own.unwrap_or(otherwise);
                let condition = falling.map_or(own, |earlier| or(&mut this.to, earlier, own));
                falling = case.fall_through.then_some(condition);
                if !(case.fall_through && case.body.is_empty()) {
                    let test = this.to.reserve();
                    let (ops, end) = this.nested(|this| this.block(frame, &case.body))?;
                    let end = end.or((!case.fall_through).then_some(Target::After(op)));
                    this.branch(test, condition, [(ops, end), (Vec::new(), None)]);
                }
            }
            this.block(frame, &last.body)
        });
        frame.on_break = outer;
        end
    }

    fn call(
        &mut self,
        frame: &mut Frame<'a>,
        function: Handle<Function>,
        arguments: &[Handle<Expression>],
        result: Option<Handle<Expression>>,
    ) -> End {
        let (callee, types) = (&self.module.functions[function], &self.types[function.index()]);
        let arguments = arguments.iter().map(|&argument| self.operand(frame, argument));
        let (arguments, span) = (arguments.collect::<Result<_, _>>()?, self.to.span);
        let returned = result.and(callee.result.as_ref());
        let variable = returned.map(|returned| self.to.variable(String::new(), returned.ty));
        let end = self.labelled(|this, op| {
            let mut inner = this.enter(callee, types, arguments, Target::After(op), variable)?;
            let end = this.block(&mut inner, &callee.body);
            this.name(&inner);
            end
        })?;
        if let (None, Some((result, variable))) = (end, result.zip(variable)) {
            self.to.span = span;
            let value =
                self.to.define(Kind::Load { place: whole(variable) }, self.to.nest[variable].ty);
            frame.emitted[result.index()] = Some(Operand::Value(value));
        }
        Ok(end)
    }
}

/// Whether `statement` holds a `continue` of the loop around it.
fn continues(statement: &Statement) -> bool {
    match statement {
        Statement::Continue => true,
        Statement::Loop { .. } => false,
        other => operands::blocks(other).iter().any(|block| block.iter().any(continues)),
    }
}
