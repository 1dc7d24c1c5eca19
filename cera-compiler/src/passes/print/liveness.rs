//! Finds the code that is there only for prints and asserts.
//!
//! This is aggressive dead-code elimination (mark and sweep over data and control dependences),
//! flow-insensitive in its variables. An edge `a → b` says that `b` is needed if `a` is.
//!
//! 1. `fed` is all that the prints and asserts need.
//! 2. `live` is all that is needed by what has an effect, or is not in `fed`.
//! 3. What is in `fed` and not `live` goes. So code that was dead anyway is left as it was written.
//!
//! ```text
//! let v = x[i];                                   stays: the store needs it
//! var sum = 0.0;                                  goes
//! for (var k = 0; k < 4; k++) { sum += v; }       goes: only `sum` needs the loop
//! if i == 0 { debugPrintf("%f", sum); }           goes
//! y[i] = v;
//! ```

use std::collections::{HashMap, HashSet};

use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{
    AddressSpace, Block, Expression, Function, GlobalVariable, Handle, LocalVariable, Module,
    Statement, TypeInner,
};

use crate::ir;

/// A piece of code. Each `usize` that comes first is a function's place in [`ir::functions`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Node {
    /// By its place in [`ir::statements`].
    Statement(usize, usize),
    Expression(usize, Handle<Expression>),
    /// What the variable holds.
    Local(usize, Handle<LocalVariable>),
    Global(Handle<GlobalVariable>),
    /// That the function is there: something calls it.
    Body(usize),
    /// Every call of the function, as it does something that outlasts the call.
    Calls(usize),
}

/// All that only prints and asserts need, and they themselves. `module` has one entry point.
pub(super) fn only_for_prints(module: &Module, info: &ModuleInfo) -> HashSet<Node> {
    let mut graph = Graph::default();
    for (at, (function, info)) in ir::typed_functions(module, info).enumerate() {
        graph.writes_arguments.push(false);
        Walk { graph: &mut graph, module, function, info, at, count: 0, open: Vec::new() }.run();
    }
    let fed = graph.reachable(graph.prints.clone());
    for (node, needed_by) in std::mem::take(&mut graph.optional) {
        if !fed.contains(&node) {
            graph.edge(needed_by, node);
        }
    }
    let live = graph.reachable(vec![Node::Body(module.functions.len())]);
    &fed - &live
}

#[derive(Default)]
struct Graph {
    edges: HashMap<Node, Vec<Node>>,
    /// The prints and asserts, and the calls that lead to them.
    prints: Vec<Node>,
    /// What stays unless it feeds a print, and with what it stays.
    optional: Vec<(Node, Node)>,
    /// For each function so far, whether it stores through a pointer that it is given.
    writes_arguments: Vec<bool>,
}

impl Graph {
    fn edge(&mut self, from: Node, to: Node) {
        self.edges.entry(from).or_default().push(to);
    }

    fn reachable(&self, mut pending: Vec<Node>) -> HashSet<Node> {
        let mut reached = HashSet::new();
        while let Some(node) = pending.pop() {
            if reached.insert(node) {
                pending.extend(self.edges.get(&node).into_iter().flatten());
            }
        }
        reached
    }
}

/// Adds the edges of one function. Its callees come before it.
struct Walk<'a> {
    graph: &'a mut Graph,
    module: &'a Module,
    function: &'a Function,
    info: &'a FunctionInfo,
    at: usize,
    /// The statements so far.
    count: usize,
    /// The statements around the one at hand, the outermost first.
    open: Vec<(Node, &'a Statement)>,
}

impl<'a> Walk<'a> {
    fn run(mut self) {
        for (handle, expression) in self.function.expressions.iter() {
            let node = Node::Expression(self.at, handle);
            ir::operands(expression).for_each(|operand| self.needs(node, operand));
            match *expression {
                Expression::LocalVariable(local) => {
                    self.graph.edge(node, Node::Local(self.at, local));
                    let init = self.function.local_variables[local].init;
                    init.into_iter().for_each(|init| self.needs(node, init));
                }
                Expression::GlobalVariable(global) => self.graph.edge(node, Node::Global(global)),
                _ => {}
            }
            if self.function.named_expressions.contains_key(&handle) {
                self.graph.optional.push((node, Node::Body(self.at)));
            }
        }
        self.block(&self.function.body);
    }

    fn needs(&mut self, node: Node, value: Handle<Expression>) {
        self.graph.edge(node, Node::Expression(self.at, value));
    }

    /// Keeps `node` in any case.
    fn keep(&mut self, node: Node) {
        self.graph.edge(Node::Body(self.at), node);
    }

    /// Keeps `node`, and each call that leads to it.
    fn keep_effect(&mut self, node: Node) {
        self.keep(node);
        self.graph.edge(Node::Body(self.module.functions.len()), Node::Calls(self.at));
    }

    fn block(&mut self, block: &'a Block) {
        for statement in block {
            let node = Node::Statement(self.at, self.count);
            self.count += 1;
            if let Some(&(parent, _)) = self.open.last() {
                self.graph.edge(node, parent);
            }
            self.statement(node, statement);
            self.open.push((node, statement));
            ir::blocks(statement).into_iter().for_each(|inner| self.block(inner));
            self.open.pop();
        }
    }

    fn statement(&mut self, node: Node, statement: &Statement) {
        match *statement {
            Statement::If { condition: value, .. }
            | Statement::Switch { selector: value, .. }
            | Statement::Loop { break_if: Some(value), .. } => self.needs(node, value),
            Statement::Block(_) | Statement::Loop { .. } => {}
            _ => {
                for &mut operand in cera_ir::operands::of_statement(&mut statement.clone()) {
                    self.needs(node, operand);
                }
            }
        }
        match *statement {
            Statement::Emit(ref range) => return range.clone().for_each(|it| self.emit(node, it)),
            Statement::DebugPrintf { .. } => {
                return self.graph.prints.extend([node, Node::Calls(self.at)]);
            }
            Statement::Return { .. } => self.keep(node),
            Statement::Break | Statement::Continue => {
                let is_target = |outer: &Statement| match outer {
                    Statement::Switch { .. } => matches!(statement, Statement::Break),
                    _ => matches!(outer, Statement::Loop { .. }),
                };
                let target = self.open.iter().rfind(|(_, outer)| is_target(outer));
                target.into_iter().for_each(|&(target, _)| self.graph.edge(target, node));
            }
            Statement::Store { pointer, .. } => self.store(node, pointer),
            Statement::Call { function, ref arguments, .. } => {
                let callee = function.index();
                self.graph.edge(node, Node::Body(callee));
                self.graph.edge(Node::Calls(callee), node);
                self.graph.edge(Node::Calls(callee), Node::Calls(self.at));
                for &argument in arguments {
                    if self.graph.writes_arguments[callee]
                        && self.ty(argument).pointer_space().is_some()
                    {
                        self.store(node, argument);
                    }
                }
            }
            Statement::Block(_)
            | Statement::If { .. }
            | Statement::Switch { .. }
            | Statement::Loop { .. }
            | Statement::SubgroupBallot { .. }
            | Statement::SubgroupBallotFindBit { .. }
            | Statement::SubgroupGather { .. }
            | Statement::SubgroupCollectiveOperation { .. } => {}
            _ => self.keep_effect(node),
        }
        if let Some(result) = ir::result(statement) {
            self.graph.edge(Node::Expression(self.at, result), node);
        }
        self.graph.optional.push((node, Node::Body(self.at)));
    }

    fn ty(&self, value: Handle<Expression>) -> &'a TypeInner {
        self.info[value].ty.inner_with(&self.module.types)
    }

    /// `node` evaluates `value`.
    fn emit(&mut self, node: Node, value: Handle<Expression>) {
        self.graph.edge(Node::Expression(self.at, value), node);
        // A loop that reads an atomic may be waiting for another invocation.
        if let Expression::Load { pointer } = self.function.expressions[value]
            && let TypeInner::Pointer { base, .. } = *self.ty(pointer)
            && let TypeInner::Atomic(_) = self.module.types[base].inner
            && let Some(&(around, _)) =
                self.open.iter().rfind(|(_, outer)| matches!(outer, Statement::Loop { .. }))
        {
            self.keep_effect(around);
        }
    }

    /// `node` writes through `pointer`.
    fn store(&mut self, node: Node, pointer: Handle<Expression>) {
        use AddressSpace::{Private, WorkGroup};
        match self.function.expressions[ir::root(self.function, pointer)] {
            Expression::LocalVariable(local) => self.graph.edge(Node::Local(self.at, local), node),
            Expression::GlobalVariable(global)
                if matches!(self.module.global_variables[global].space, Private | WorkGroup) =>
            {
                self.graph.edge(Node::Global(global), node);
                self.graph.edge(Node::Global(global), Node::Calls(self.at));
            }
            Expression::FunctionArgument(_) => {
                self.graph.writes_arguments[self.at] = true;
                self.keep(node);
            }
            _ => self.keep_effect(node),
        }
    }
}
