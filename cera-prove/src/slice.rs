//! A backward slice: the values that an index, a divisor or the exit of a loop depends on.
//!
//! One walk over each function makes a graph whose edges lead from a node to what it is computed
//! from. The slice is what the obligations reach. It tells neither calls, lanes nor the stores to
//! one variable apart.
//!
//! ```text
//! var h = seed;  h = h*31u ^ (h >> 7u);       h is outside the slice,
//! if h > 9u { odd++; }                        and so are `odd` and this test;
//! if i < n { y[i] = h; }                      i, n and `i < n` are inside.
//! ```

use std::collections::{HashMap, HashSet};

use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{
    AddressSpace, BinaryOperator, Block, Expression, Function, GlobalVariable, Handle,
    LocalVariable, Module, ScalarKind, Statement,
};

use crate::ir;

/// A function, or `None` for the entry point.
pub type Owner = Option<Handle<Function>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    Value(Owner, Handle<Expression>),
    Local(Owner, Handle<LocalVariable>),
    Private(Handle<GlobalVariable>),
    /// An argument, or what it points to.
    Argument(Owner, u32),
    Result(Owner),
    /// Every index, division and loop.
    Obligations,
}

pub struct Slice(HashSet<Node>);

impl Slice {
    pub fn new(module: &Module, info: &ModuleInfo) -> Self {
        let mut edges = HashMap::new();
        let owners = module.functions.iter().map(|(handle, _)| Some(handle)).chain([None]);
        for (owner, (function, info)) in owners.zip(ir::typed_functions(module, info)) {
            let mut walk = Walk { module, owner, function, info, edges: &mut edges };
            walk.values();
            walk.block(&function.body, &[]);
        }
        let (mut reached, mut pending) = (HashSet::new(), vec![Node::Obligations]);
        while let Some(node) = pending.pop() {
            reached.insert(node);
            pending.extend(edges.remove(&node).into_iter().flatten());
        }
        Slice(reached)
    }

    pub fn has(&self, node: Node) -> bool {
        self.0.contains(&node)
    }
}

struct Walk<'a> {
    module: &'a Module,
    owner: Owner,
    function: &'a Function,
    info: &'a FunctionInfo,
    edges: &'a mut HashMap<Node, Vec<Node>>,
}

impl Walk<'_> {
    fn needs(&mut self, node: Node, values: impl IntoIterator<Item = Handle<Expression>>) {
        let values = values.into_iter().map(|value| Node::Value(self.owner, value));
        self.edges.entry(node).or_default().extend(values);
    }

    fn link(&mut self, from: Node, to: Node) {
        self.edges.entry(from).or_default().push(to);
    }

    fn kind(&self, value: Handle<Expression>) -> Option<ScalarKind> {
        self.info[value].ty.inner_with(&self.module.types).scalar_kind()
    }

    /// The invocation's own variable that `value` is or points into, or the argument.
    fn variable(&self, value: Handle<Expression>) -> Option<Node> {
        match self.function.expressions[value] {
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                self.variable(base)
            }
            Expression::LocalVariable(local) => Some(Node::Local(self.owner, local)),
            Expression::FunctionArgument(index) => Some(Node::Argument(self.owner, index)),
            Expression::GlobalVariable(global) => {
                let is_own = self.module.global_variables[global].space == AddressSpace::Private;
                is_own.then_some(Node::Private(global))
            }
            _ => None,
        }
    }

    /// Whether no use of `pointer` can be out of bounds.
    fn is_plain(&self, pointer: Handle<Expression>) -> bool {
        match self.function.expressions[pointer] {
            Expression::AccessIndex { base, .. } => self.is_plain(base),
            Expression::LocalVariable(_) => true,
            Expression::GlobalVariable(_) => self.variable(pointer).is_some(),
            _ => false,
        }
    }

    fn values(&mut self) {
        let function = self.function;
        for (local, declared) in function.local_variables.iter() {
            self.needs(Node::Local(self.owner, local), declared.init);
        }
        for (value, expression) in function.expressions.iter() {
            let node = Node::Value(self.owner, value);
            if self.kind(value) == Some(ScalarKind::Float) {
                continue;
            }
            self.needs(node, ir::operands(expression));
            if let Some(variable) = self.variable(value) {
                self.link(node, variable);
            }
        }
    }

    /// The values that decide whether computing `value` is a fault, if it can be one.
    fn obligation(&self, value: Handle<Expression>) -> Option<Vec<Handle<Expression>>> {
        match self.function.expressions[value] {
            Expression::Access { index, .. } => Some(vec![index]),
            Expression::Load { pointer } if !self.is_plain(pointer) => Some(Vec::new()),
            Expression::Binary {
                op: BinaryOperator::Divide | BinaryOperator::Modulo,
                left,
                right,
            } => {
                // Only a division by -1 can overflow.
                let divisor = ir::integer(self.module, &self.function.expressions[right]);
                match self.kind(value)? {
                    ScalarKind::Sint if divisor.is_none_or(|by| by == -1) => {
                        Some(vec![left, right])
                    }
                    ScalarKind::Sint | ScalarKind::Uint => Some(vec![right]),
                    _ => None,
                }
            }
            Expression::CooperativeLoad { data, .. } => Some(vec![data.stride]),
            _ => None,
        }
    }

    /// Walks a block that runs only as `guards` say.
    fn block(&mut self, block: &Block, guards: &[Handle<Expression>]) {
        let guarded = |values: &[Handle<Expression>]| [guards, values].concat();
        for statement in block {
            let decisive = match *statement {
                Statement::Emit(ref range) => {
                    let each = range.clone().filter_map(|value| self.obligation(value));
                    each.reduce(|all, more| [all, more].concat())
                }
                Statement::Block(ref inner) => {
                    self.block(inner, guards);
                    None
                }
                Statement::If { condition: guard, .. }
                | Statement::Switch { selector: guard, .. } => {
                    let guards = guarded(&[guard]);
                    ir::blocks(statement).into_iter().for_each(|inner| self.block(inner, &guards));
                    None
                }
                Statement::Store { pointer, value } => {
                    if let Some(variable) = self.variable(pointer) {
                        self.needs(variable, guarded(&[value]));
                    }
                    (!self.is_plain(pointer)).then(Vec::new)
                }
                Statement::Loop { ref body, ref continuing, break_if } => {
                    self.block(body, &[]);
                    self.block(continuing, &[]);
                    Some(break_if.into_iter().collect())
                }
                Statement::Call { function, ref arguments, result } => {
                    self.call(function, arguments, result);
                    Some(Vec::new())
                }
                Statement::Return { value } => {
                    self.needs(Node::Result(self.owner), value);
                    Some(Vec::new())
                }
                Statement::CooperativeStore { data, .. } => Some(vec![data.stride]),
                // A jump, or an access to memory.
                _ => Some(Vec::new()),
            };
            if let Some(values) = decisive {
                self.needs(Node::Obligations, guarded(&values));
            }
        }
    }

    fn call(
        &mut self,
        callee: Handle<Function>,
        arguments: &[Handle<Expression>],
        result: Option<Handle<Expression>>,
    ) {
        for (index, &argument) in (0..).zip(arguments) {
            let inside = Node::Argument(Some(callee), index);
            self.needs(inside, [argument]);
            let ty = self.info[argument].ty.inner_with(&self.module.types);
            if let Some(variable) = self.variable(argument).filter(|_| ty.pointer_space().is_some())
            {
                self.link(variable, inside);
            }
        }
        if let Some(result) = result {
            self.link(Node::Value(self.owner, result), Node::Result(Some(callee)));
        }
    }
}
