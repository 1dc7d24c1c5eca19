//! The variables that can change the course of an invocation. A loop never ends if all of them
//! come back to values that they have had, whatever the others do.
//!
//! They are a backward slice from each index, divisor and exit of a loop.
//! One walk over each function makes a graph whose edges lead from a node to what it is computed
//! from. The slice is what the obligations reach. It tells neither calls, lanes nor the stores to
//! one variable apart. A smaller slice, from the jumps alone, has the loads that can end a loop.
//!
//! ```text
//! var h = seed;  h = h*31u ^ (h >> 7u);       h is outside the slice,
//! if h > 9u { odd++; }                        and so are `odd` and this test;
//! if i < n { y[i] = h; }                      i, n and `i < n` are inside.
//! ```

use std::collections::{HashMap, HashSet};

use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{
    AddressSpace, AtomicFunction, BinaryOperator, Block, Expression, Function, GatherMode,
    GlobalVariable, Handle, ImageQuery, Literal, LocalVariable, Module, SampleLevel, ScalarKind,
    Statement,
};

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
    /// Every index and division.
    Obligations,
    /// Every loop, jump and call.
    Exits,
}

pub struct Steering {
    /// The slice from the exits.
    deciding: HashSet<Node>,
    /// What the slice from the obligations adds to it.
    others: HashSet<Node>,
}

impl Steering {
    pub fn new(module: &Module, info: &ModuleInfo) -> Self {
        let mut edges = HashMap::new();
        let callees = module.functions.iter().map(|(it, code)| (Some(it), code, &info[it]));
        let entry = (None, &module.entry_points[0].function, info.get_entry_point(0));
        for (owner, function, info) in callees.chain([entry]) {
            let mut walk = Walk { module, owner, function, info, edges: &mut edges };
            walk.values();
            walk.block(&function.body, &[]);
        }
        let [deciding, others] = [Node::Exits, Node::Obligations].map(|root| {
            let (mut reached, mut pending) = (HashSet::new(), vec![root]);
            while let Some(node) = pending.pop() {
                reached.insert(node);
                pending.extend(edges.remove(&node).into_iter().flatten());
            }
            reached
        });
        Steering { deciding, others }
    }

    /// Whether `node` can change the course of an invocation, or its faults.
    pub fn steers(&self, node: Node) -> bool {
        self.decides(node) || self.others.contains(&node)
    }

    /// Whether the end of a loop can depend on `node`.
    pub fn decides(&self, node: Node) -> bool {
        self.deciding.contains(&node)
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
            self.needs(node, operands(expression));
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
                let divisor = integer(self.module, &self.function.expressions[right]);
                match self.kind(value)? {
                    ScalarKind::Sint if divisor.is_none_or(|by| by == -1) => {
                        Some(vec![left, right])
                    }
                    ScalarKind::Sint | ScalarKind::Uint => Some(vec![right]),
                    _ => None,
                }
            }
            Expression::CooperativeLoad { data, .. } => Some(vec![data.stride]),
            ref load @ Expression::ImageLoad { .. } => Some(operands(load)),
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
                Statement::If { condition, ref accept, ref reject } => {
                    self.block(accept, &guarded(&[condition]));
                    self.block(reject, &guarded(&[condition]));
                    None
                }
                Statement::Switch { selector, ref cases } => {
                    cases.iter().for_each(|case| self.block(&case.body, &guarded(&[selector])));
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
                Statement::ImageStore { coordinate, array_index, .. }
                | Statement::ImageAtomic { coordinate, array_index, .. } => {
                    Some([coordinate].into_iter().chain(array_index).collect())
                }
                Statement::Atomic { pointer, fun, value, result: Some(result) } => {
                    let compare = match fun {
                        AtomicFunction::Exchange { compare } => compare,
                        _ => None,
                    };
                    let operands = [pointer, value].into_iter().chain(compare);
                    self.needs(Node::Value(self.owner, result), operands);
                    Some(Vec::new())
                }
                Statement::WorkGroupUniformLoad { pointer, result } => {
                    self.needs(Node::Value(self.owner, result), [pointer]);
                    Some(Vec::new())
                }
                Statement::SubgroupBallot { result, predicate } => {
                    self.needs(Node::Value(self.owner, result), guarded(predicate.as_slice()));
                    None
                }
                Statement::SubgroupCollectiveOperation { argument, result, .. }
                | Statement::SubgroupBallotFindBit { argument, result, .. } => {
                    self.needs(Node::Value(self.owner, result), guarded(&[argument]));
                    None
                }
                Statement::SubgroupGather { mode, argument, result } => {
                    let lane = match mode {
                        GatherMode::BroadcastFirst | GatherMode::QuadSwap(_) => argument,
                        GatherMode::Broadcast(lane)
                        | GatherMode::Shuffle(lane)
                        | GatherMode::ShuffleDown(lane)
                        | GatherMode::ShuffleUp(lane)
                        | GatherMode::ShuffleXor(lane)
                        | GatherMode::QuadBroadcast(lane) => lane,
                    };
                    self.needs(Node::Value(self.owner, result), guarded(&[argument, lane]));
                    None
                }
                // A jump, or an access to memory.
                _ => Some(Vec::new()),
            };
            if let Some(values) = decisive {
                use Statement::{Break, Call, Continue, Loop, Return};
                let root = match statement {
                    Loop { .. } | Break | Continue | Call { .. } | Return { .. } => Node::Exits,
                    _ => Node::Obligations,
                };
                self.needs(root, guarded(&values));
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

pub fn operands(expression: &Expression) -> Vec<Handle<Expression>> {
    use Expression as E;
    match *expression {
        E::Compose { ref components, .. } => components.clone(),
        E::AccessIndex { base: a, .. }
        | E::Splat { value: a, .. }
        | E::Swizzle { vector: a, .. }
        | E::Load { pointer: a }
        | E::Unary { expr: a, .. }
        | E::Relational { argument: a, .. }
        | E::As { expr: a, .. }
        | E::Bitcast { expr: a, .. }
        | E::ArrayLength(a) => vec![a],
        E::Access { base: a, index: b } | E::Binary { left: a, right: b, .. } => vec![a, b],
        E::Select { condition, accept, reject } => vec![condition, accept, reject],
        E::Math { arg, arg1, arg2, arg3, .. } => {
            [Some(arg), arg1, arg2, arg3].into_iter().flatten().collect()
        }
        E::ImageLoad { coordinate, array_index, sample, level, .. } => {
            [Some(coordinate), array_index, sample, level].into_iter().flatten().collect()
        }
        E::ImageQuery { query: ImageQuery::Size { level }, .. } => level.into_iter().collect(),
        E::ImageSample { coordinate, array_index, level, depth_ref, .. } => {
            let level = match level {
                SampleLevel::Exact(level) | SampleLevel::Bias(level) => vec![level],
                SampleLevel::Gradient { x, y } => vec![x, y],
                SampleLevel::Auto | SampleLevel::Zero => Vec::new(),
            };
            [Some(coordinate), array_index, depth_ref].into_iter().flatten().chain(level).collect()
        }
        _ => Vec::new(),
    }
}

/// The value of `expression`, if it is a constant `i32`.
fn integer(module: &Module, expression: &Expression) -> Option<i32> {
    match *expression {
        Expression::Literal(Literal::I32(value)) => Some(value),
        Expression::Constant(item) => {
            integer(module, &module.global_expressions[module.constants[item].init])
        }
        _ => None,
    }
}
