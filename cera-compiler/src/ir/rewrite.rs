//! Builds a function, afresh or as a changed copy of another.
//!
//! An expression may refer only to earlier ones, so nothing can be inserted in place: a pass
//! copies the function in the order of execution and adds what it needs on the way.

use naga::{
    Arena, BinaryOperator, Binding, Block, BuiltIn, Expression, Function, FunctionArgument, Handle,
    Literal, Module, Scalar, Span, Statement, SwitchCase, Type, TypeInner,
};

use super::operands;

/// A function under construction.
#[derive(Default)]
pub(crate) struct Body {
    /// The function. Its `body` is the innermost block that is open.
    pub function: Function,
    /// The place in the source that new expressions and statements get.
    pub span: Span,
    /// What each expression of the original has become.
    copies: Vec<Option<Handle<Expression>>>,
}

impl Body {
    /// Starts from a function that has its signature but no code.
    pub fn new(function: Function) -> Self {
        Body { function, ..Body::default() }
    }

    /// Evaluates `expression` here.
    pub fn add(&mut self, expression: Expression) -> Handle<Expression> {
        let emit = !expression.needs_pre_emit();
        let handle = self.function.expressions.append(expression, self.span);
        if emit {
            self.push(Statement::Emit(naga::Range::new_from_bounds(handle, handle)));
        }
        handle
    }

    /// Runs `statement` here.
    pub fn push(&mut self, statement: Statement) {
        self.function.body.push(statement, self.span);
    }

    /// The block that `fill` builds.
    pub fn block(&mut self, fill: impl FnOnce(&mut Self)) -> Block {
        let (outer, span) = (std::mem::take(&mut self.function.body), self.span);
        fill(self);
        self.span = span;
        std::mem::replace(&mut self.function.body, outer)
    }

    /// Gives `value` a name, so that WGSL has it as a `let`.
    pub fn name(&mut self, name: &str, value: Handle<Expression>) -> Handle<Expression> {
        self.function.named_expressions.insert(value, name.to_owned());
        value
    }

    pub fn u32(&mut self, value: u32) -> Handle<Expression> {
        self.add(Expression::Literal(Literal::U32(value)))
    }

    pub fn binary(
        &mut self,
        op: BinaryOperator,
        left: Handle<Expression>,
        right: Handle<Expression>,
    ) -> Handle<Expression> {
        self.add(Expression::Binary { op, left, right })
    }

    /// A component, element or member of `base`.
    pub fn part(&mut self, base: Handle<Expression>, index: u32) -> Handle<Expression> {
        self.add(Expression::AccessIndex { base, index })
    }

    pub fn convert(&mut self, expr: Handle<Expression>, target: Scalar) -> Handle<Expression> {
        self.add(Expression::As { expr, target })
    }

    /// A built-in input of an entry point, which gains an argument for it if it has none.
    pub fn builtin(
        &mut self,
        module: &Module,
        name: &str,
        ty: Handle<Type>,
        which: BuiltIn,
    ) -> Handle<Expression> {
        let binding = Some(Binding::BuiltIn(which));
        let arguments = &mut self.function.arguments;
        let found = arguments.iter().enumerate().find_map(|(position, argument)| {
            match &module.types[argument.ty].inner {
                TypeInner::Struct { members, .. } => Some((
                    position,
                    Some(members.iter().position(|member| member.binding == binding)?),
                )),
                _ => (argument.binding == binding).then_some((position, None)),
            }
        });
        let (position, member) = found.unwrap_or_else(|| {
            arguments.push(FunctionArgument { name: Some(name.to_owned()), ty, binding });
            (arguments.len() - 1, None)
        });
        let argument = self.add(Expression::FunctionArgument(position as u32));
        member.map_or(argument, |member| self.part(argument, member as u32))
    }

    /// Evaluates here a tree of the module's `global_expressions`.
    pub fn import(
        &mut self,
        arena: &Arena<Expression>,
        root: Handle<Expression>,
    ) -> Handle<Expression> {
        let mut expression = arena[root].clone();
        for operand in operands::of_expression(&mut expression) {
            *operand = self.import(arena, *operand);
        }
        self.add(expression)
    }

    /// The copy of the original's expression `old`.
    ///
    /// Those that no `Emit` covers (literals, variables, results) are copied at their first use.
    pub fn copy_of(&mut self, original: &Function, old: Handle<Expression>) -> Handle<Expression> {
        if let Some(copy) = self.copies[old.index()] {
            return copy;
        }
        let expression = self.with_copied_operands(original, old);
        let copy = self.function.expressions.append(expression, original.expressions.get_span(old));
        self.replace(old, copy);
        copy
    }

    /// Makes all that follows use `new` for the original's expression `old`.
    pub fn replace(&mut self, old: Handle<Expression>, new: Handle<Expression>) {
        self.copies[old.index()] = Some(new);
    }

    fn with_copied_operands(&mut self, original: &Function, old: Handle<Expression>) -> Expression {
        let mut expression = original.expressions[old].clone();
        for operand in operands::of_expression(&mut expression) {
            *operand = self.copy_of(original, *operand);
        }
        expression
    }
}

/// What a pass changes while a function is copied. `new` has its operands copied already.
pub(crate) trait Rewrite {
    /// Runs before the first statement.
    fn begin(&mut self, _body: &mut Body) {}

    /// Evaluates the original's emitted expression `old`, and returns what stands for it.
    fn expression(
        &mut self,
        body: &mut Body,
        _old: Handle<Expression>,
        new: Expression,
    ) -> Handle<Expression> {
        body.add(new)
    }

    /// Runs the original's statement `old`. The blocks inside `new` are rewritten already.
    fn statement(&mut self, body: &mut Body, _old: &Statement, new: Statement) {
        body.push(new);
    }
}

/// Copies `original` through `pass`.
pub(crate) fn rewrite(original: &Function, pass: &mut dyn Rewrite) -> Function {
    let mut body = Body::new(Function {
        name: original.name.clone(),
        arguments: original.arguments.clone(),
        result: original.result.clone(),
        local_variables: original.local_variables.clone(),
        diagnostic_filter_leaf: original.diagnostic_filter_leaf,
        ..Function::default()
    });
    body.copies = vec![None; original.expressions.len()];
    for (handle, local) in original.local_variables.iter() {
        body.function.local_variables[handle].init =
            local.init.map(|init| body.copy_of(original, init));
    }
    pass.begin(&mut body);
    copy_block(original, &original.body, pass, &mut body);
    for (old, name) in &original.named_expressions {
        if let Some(copy) = body.copies[old.index()] {
            body.name(name, copy);
        }
    }
    body.function
}

fn copy_block(original: &Function, block: &Block, pass: &mut dyn Rewrite, body: &mut Body) {
    for (old, &span) in block.span_iter() {
        body.span = span;
        let mut nested =
            |body: &mut Body, block| body.block(|body| copy_block(original, block, pass, body));
        let new = match old {
            Statement::Emit(range) => {
                for handle in range.clone() {
                    let own = original.expressions.get_span(handle);
                    body.span = if own.is_defined() { own } else { span };
                    let expression = body.with_copied_operands(original, handle);
                    let copy = pass.expression(body, handle, expression);
                    body.replace(handle, copy);
                }
                continue;
            }
            Statement::Block(block) => Statement::Block(nested(body, block)),
            Statement::If { condition, accept, reject } => Statement::If {
                condition: body.copy_of(original, *condition),
                accept: nested(body, accept),
                reject: nested(body, reject),
            },
            Statement::Switch { selector, cases } => Statement::Switch {
                selector: body.copy_of(original, *selector),
                cases: cases
                    .iter()
                    .map(|case| SwitchCase {
                        value: case.value,
                        body: nested(body, &case.body),
                        fall_through: case.fall_through,
                    })
                    .collect(),
            },
            Statement::Loop { body: inner, continuing, break_if } => Statement::Loop {
                body: nested(body, inner),
                continuing: nested(body, continuing),
                break_if: break_if.map(|condition| body.copy_of(original, condition)),
            },
            simple => {
                let mut new = simple.clone();
                for operand in operands::of_statement(&mut new) {
                    *operand = body.copy_of(original, *operand);
                }
                new
            }
        };
        pass.statement(body, old, new);
    }
}
