//! Finds the data that decide how long a kernel runs. A trial may put noise in place of all the rest.
//!
//! This is a backward slice from the loops, over data and control dependence. The graph has a node
//! for each value, each variable, and each region of code, which stands for "this region runs". A
//! variable is one node whatever the place or the time, and a function is one whoever calls it.
//!
//! In `for (var j = start[row]; j < start[row + 1]; j++) { sum += x[j]; }` the body's region depends
//! on the condition that breaks out of it, and so on `j` and `start`, but not on `x`.

use std::collections::{HashMap, HashSet};

use cera_contract::{Contract, Steering};
use naga::{
    Block, Expression, Function, GlobalVariable, Handle, LocalVariable, Module, ScalarKind,
    Statement,
};

use crate::{Diagnostic, ir};

/// A function is known by its place in [`ir::functions`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(usize, Handle<Expression>),
    Local(usize, Handle<LocalVariable>),
    Global(Handle<GlobalVariable>),
    /// The argument, and for a pointer also what it points to.
    Argument(usize, u32),
    Result(usize),
    /// The region that is a function's whole body.
    Body(usize),
    Region(usize),
}

pub(super) fn steering(module: &Module, contract: &Contract) -> Result<Steering, Diagnostic> {
    let info = ir::infer_types(module)?;
    let functions: Vec<_> = ir::typed_functions(module, &info).collect();
    let mut graph = Graph::default();
    for (place, &(function, info)) in functions.iter().enumerate() {
        let is_pointer = |value: Handle<Expression>| {
            info[value].ty.inner_with(&module.types).pointer_space().is_some()
        };
        let (loops, breaks, returns) = Default::default();
        let is_pointer = &is_pointer;
        let mut walk =
            Walk { graph: &mut graph, place, function, is_pointer, loops, breaks, returns };
        walk.expressions();
        walk.block(&function.body, Node::Body(place));
    }
    let slice = graph.slice();
    let is_float = |node: &Node| match *node {
        Node::Value(place, value) => {
            let ty = functions[place].1[value].ty.inner_with(&module.types);
            ty.scalar_kind() == Some(ScalarKind::Float)
        }
        _ => false,
    };
    let steers = |binding: &&cera_contract::Binding| {
        let global = ir::global_at(module, Some((binding.group, binding.index)));
        global.is_none_or(|global| slice.contains(&Node::Global(global)))
    };
    Ok(Steering {
        bindings: contract.bindings.iter().filter(steers).map(|it| it.name.clone()).collect(),
        floats: slice.iter().any(is_float),
    })
}

#[derive(Default)]
struct Graph {
    /// What each node depends on.
    edges: HashMap<Node, Vec<Node>>,
    /// The region of each loop's body.
    loops: Vec<Node>,
    regions: usize,
}

impl Graph {
    fn depend(&mut self, node: Node, on: impl IntoIterator<Item = Node>) {
        self.edges.entry(node).or_default().extend(on);
    }

    fn region(&mut self, on: impl IntoIterator<Item = Node>) -> Node {
        self.regions += 1;
        self.depend(Node::Region(self.regions), on);
        Node::Region(self.regions)
    }

    fn slice(self) -> HashSet<Node> {
        let (mut slice, mut pending) = (HashSet::new(), self.loops);
        while let Some(node) = pending.pop() {
            if slice.insert(node) {
                pending.extend(self.edges.get(&node).into_iter().flatten());
            }
        }
        slice
    }
}

struct Walk<'a> {
    graph: &'a mut Graph,
    place: usize,
    function: &'a Function,
    is_pointer: &'a dyn Fn(Handle<Expression>) -> bool,
    /// The regions that a `continue` and a `break` leave, the innermost last.
    loops: Vec<Node>,
    breaks: Vec<Node>,
    /// The region of each `return` so far.
    returns: Vec<Node>,
}

impl Walk<'_> {
    fn value(&self, value: Handle<Expression>) -> Node {
        Node::Value(self.place, value)
    }

    /// The variable that `pointer` leads into. Of any other value, its own node.
    fn variable(&self, pointer: Handle<Expression>) -> Node {
        match self.function.expressions[pointer] {
            Expression::LocalVariable(local) => Node::Local(self.place, local),
            Expression::GlobalVariable(global) => Node::Global(global),
            Expression::FunctionArgument(index) => Node::Argument(self.place, index),
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                self.variable(base)
            }
            _ => self.value(pointer),
        }
    }

    fn expressions(&mut self) {
        for (value, expression) in self.function.expressions.iter() {
            let sources = match expression {
                // A trial keeps every length.
                Expression::ArrayLength(_) => Vec::new(),
                Expression::LocalVariable(_)
                | Expression::GlobalVariable(_)
                | Expression::FunctionArgument(_) => vec![self.variable(value)],
                other => ir::operands(other).map(|operand| self.value(operand)).collect(),
            };
            self.graph.depend(self.value(value), sources);
        }
        for (local, variable) in self.function.local_variables.iter() {
            let init = variable.init.map(|init| self.value(init));
            self.graph.depend(Node::Local(self.place, local), init);
        }
    }

    fn block(&mut self, block: &Block, mut region: Node) {
        for statement in block {
            let earlier = self.returns.len();
            self.statement(statement, region);
            if self.returns.len() > earlier {
                region = self.graph.region(self.returns[earlier..].iter().copied().chain([region]));
            }
        }
    }

    /// Makes `node` depend on `values` and on whether `region` runs.
    fn set(
        &mut self,
        node: Node,
        region: Node,
        values: impl IntoIterator<Item = Handle<Expression>>,
    ) {
        let place = self.place;
        let values = values.into_iter().map(|value| Node::Value(place, value));
        self.graph.depend(node, values.chain([region]));
    }

    fn statement(&mut self, statement: &Statement, region: Node) {
        use naga::GatherMode as Mode;
        match *statement {
            Statement::Block(ref block) => self.block(block, region),
            Statement::If { condition, ref accept, ref reject } => {
                let inner = self.graph.region([region, self.value(condition)]);
                self.block(accept, inner);
                self.block(reject, inner);
            }
            Statement::Switch { selector, ref cases } => {
                let inner = self.graph.region([region, self.value(selector)]);
                self.breaks.push(inner);
                cases.iter().for_each(|case| self.block(&case.body, inner));
                self.breaks.pop();
            }
            Statement::Loop { ref body, ref continuing, break_if } => {
                let (inner, earlier) = (self.graph.region([]), self.returns.len());
                self.set(inner, region, break_if);
                self.graph.loops.push(inner);
                self.loops.push(inner);
                self.breaks.push(inner);
                self.block(body, inner);
                self.block(continuing, inner);
                self.loops.pop();
                self.breaks.pop();
                self.graph.depend(inner, self.returns[earlier..].iter().copied());
            }
            Statement::Break | Statement::Continue => {
                let left =
                    if matches!(statement, Statement::Break) { &self.breaks } else { &self.loops };
                left.last().into_iter().for_each(|&left| self.graph.depend(left, [region]));
            }
            Statement::Return { value } => {
                self.returns.push(region);
                self.set(Node::Result(self.place), region, value);
            }
            Statement::Call { function, ref arguments, result } => {
                let callee = function.index();
                self.graph.depend(Node::Body(callee), [region]);
                for (index, &value) in (0..).zip(arguments) {
                    let argument = Node::Argument(callee, index);
                    self.graph.depend(argument, [self.value(value)]);
                    if (self.is_pointer)(value) {
                        self.graph.depend(self.variable(value), [argument]);
                    }
                }
                if let Some(result) = result {
                    self.graph.depend(self.value(result), [Node::Result(callee)]);
                }
            }
            Statement::Store { pointer, value } => {
                self.set(self.variable(pointer), region, [pointer, value]);
            }
            Statement::CooperativeStore { target, data } => {
                self.set(self.variable(data.pointer), region, [data.pointer, data.stride, target]);
            }
            Statement::Atomic { pointer, ref fun, value, result } => {
                let compared = match *fun {
                    naga::AtomicFunction::Exchange { compare } => compare,
                    _ => None,
                };
                let operands = [pointer, value].into_iter().chain(compared);
                self.set(self.variable(pointer), region, operands);
                result.into_iter().for_each(|it| self.set(self.value(it), region, [pointer]));
            }
            Statement::WorkGroupUniformLoad { pointer: argument, result }
            | Statement::SubgroupCollectiveOperation { argument, result, .. }
            | Statement::SubgroupBallotFindBit { argument, result, .. } => {
                self.set(self.value(result), region, [argument]);
            }
            Statement::SubgroupBallot { result, predicate } => {
                self.set(self.value(result), region, predicate);
            }
            Statement::SubgroupGather { mode, argument, result } => {
                let lane = match mode {
                    Mode::BroadcastFirst | Mode::QuadSwap(_) => None,
                    Mode::Broadcast(lane)
                    | Mode::Shuffle(lane)
                    | Mode::ShuffleDown(lane)
                    | Mode::ShuffleUp(lane)
                    | Mode::ShuffleXor(lane)
                    | Mode::QuadBroadcast(lane) => Some(lane),
                };
                self.set(self.value(result), region, lane.into_iter().chain([argument]));
            }
            // What is left writes only textures, and a kernel that has any gets no trial.
            _ => {}
        }
    }
}
