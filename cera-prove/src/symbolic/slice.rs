//! A backward slice: the values that an index, a divisor or a jump depends on.
//!
//! One walk makes a dependence graph, whose edges lead from a node to what it is computed from and
//! to the `if` that decides whether it is. The slice is what the obligations reach. It stops at
//! floats, but for the integers that bound one which becomes an integer.
//!
//! ```text
//! var h = seed;  h = h*31u ^ (h >> 7u);       h is outside the slice,
//! if h > 9u { odd++; }                        and so are `odd` and this test;
//! if i < n { y[i] = h; }                      i, n and `i < n` are inside.
//! ```
//!
//! So an `if` whose condition is outside the slice holds nothing that bears on a verdict.

use std::collections::{HashMap, HashSet};

use cera_ir::analysis::Uniformity;
use cera_ir::{Effect, Kind, Nest, OpId, Operator, RegionId, Target, Value, VariableId};
use naga::{ArraySize, BinaryOperator, Handle, Override, ScalarKind, TypeInner};

use super::float;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(Value),
    /// All that is stored to one of the invocation's own variables.
    Memory(VariableId),
    /// Whether this `if` is reached, and which way it goes.
    Branch(OpId),
    /// Every index, division and loop.
    Obligations,
}

pub struct Slice {
    reached: HashSet<Node>,
    /// The invocation's own variables that are in it, in order.
    pub memory: Vec<VariableId>,
    /// The value of each override.
    pub overrides: HashMap<Handle<Override>, Value>,
    /// How many ops at the start of the code compute overrides and the first values of globals.
    /// A fault in one stops the pipeline from being made, so it is nothing to prove.
    pub prologue: usize,
    pub uniformity: Uniformity,
    /// The group and the index of each buffer that the code writes.
    pub written: HashSet<(u32, u32)>,
}

impl Slice {
    pub fn new(nest: &Nest) -> Self {
        let (ops, globals) = (&nest[nest.body].ops, &nest.module.global_variables);
        let declarations: Vec<_> = globals.iter().map(|it| globals.get_span(it.0)).collect();
        let is_declared = |&op: &OpId| {
            matches!(nest[op].kind, Kind::Pure { operator: Operator::Override(_), .. })
                || nest[op].span.is_defined() && declarations.contains(&nest[op].span)
        };
        let is_local = |&&op: &&OpId| match &nest[op].kind {
            Kind::Store { place, .. } => nest[place.root].global.is_none() && place.path.is_empty(),
            other => matches!(other, Kind::Pure { .. }),
        };
        let leading = &ops[..ops.iter().take_while(is_local).count()];
        let prologue = leading.iter().rposition(is_declared).map_or(0, |last| last + 1);

        let mut graph = Graph { nest, edges: HashMap::new(), overrides: HashMap::new() };
        ops[..prologue].iter().for_each(|&op| graph.data_flow(op, None));
        ops[prologue..].iter().for_each(|&op| graph.op(op, None));

        let (mut reached, mut pending) = (HashSet::new(), vec![Node::Obligations]);
        let mut memory = Vec::new();
        while let Some(node) = pending.pop() {
            if let (true, Node::Memory(variable)) = (reached.insert(node), node) {
                memory.push(variable);
            }
            pending.extend(graph.edges.remove(&node).into_iter().flatten());
        }
        memory.sort();
        let mut written = HashSet::new();
        nest.walk(nest.body, &mut |op| {
            let place = nest[op].kind.place().filter(|_| nest[op].kind.writes());
            written.extend(place.and_then(|place| nest.slot(nest[place.root].global)));
        });
        let (overrides, uniformity) = (graph.overrides, Uniformity::of(nest));
        Slice { reached, memory, overrides, prologue, uniformity, written }
    }

    pub fn has(&self, value: Value) -> bool {
        self.reached.contains(&Node::Value(value))
    }

    /// The position of `variable` in [`memory`](Self::memory).
    pub fn cell(&self, variable: VariableId) -> Option<usize> {
        self.memory.binary_search(&variable).ok()
    }
}

/// The values that a jump to `target` gives their own.
pub fn phis(nest: &Nest, target: Target) -> Vec<Value> {
    match target {
        Target::After(op) => nest[op].results.clone(),
        Target::Repeat(op) => nest.carried(op).iter().map(|it| it.value).collect(),
        Target::Return | Target::Unreachable => Vec::new(),
    }
}

struct Graph<'a> {
    nest: &'a Nest,
    edges: HashMap<Node, Vec<Node>>,
    overrides: HashMap<Handle<Override>, Value>,
}

/// In each method, `branch` is the innermost `if` around the code.
impl Graph<'_> {
    fn needs(&mut self, node: Node, values: &[Value], branch: Option<OpId>) {
        if !matches!(node, Node::Value(value) if float::is_float(self.nest, value)) {
            let values = values.iter().copied().map(Node::Value);
            self.edges.entry(node).or_default().extend(values.chain(branch.map(Node::Branch)));
        }
    }

    fn region(&mut self, region: RegionId, branch: Option<OpId>) {
        let nest = self.nest;
        nest[region].ops.iter().for_each(|&op| self.op(op, branch));
        let jump = &nest[region].jump;
        for (phi, &value) in phis(nest, jump.target).into_iter().zip(&jump.values) {
            self.needs(Node::Value(phi), &[value], branch);
        }
        if Some(jump.target) != branch.map(Target::After) {
            self.needs(Node::Obligations, &[], branch);
        }
    }

    fn op(&mut self, op: OpId, branch: Option<OpId>) {
        self.data_flow(op, branch);
        if let Some(values) = self.obligation(op) {
            self.needs(Node::Obligations, &values, branch);
        }
        let kind = &self.nest[op].kind;
        let inner = if matches!(kind, Kind::If { .. }) { Some(op) } else { branch };
        kind.regions().for_each(|region| self.region(region, inner));
    }

    fn data_flow(&mut self, op: OpId, branch: Option<OpId>) {
        let nest = self.nest;
        let results = &nest[op].results;
        match &nest[op].kind {
            Kind::Pure { operator, operands } => {
                self.needs(Node::Value(results[0]), operands, None);
                match *operator {
                    Operator::Override(item) => _ = self.overrides.insert(item, results[0]),
                    Operator::Convert if float::is_float(nest, operands[0]) => {
                        let sources = float::sources(nest, operands[0]);
                        self.needs(Node::Value(results[0]), &sources, None);
                    }
                    _ => {}
                }
            }
            Kind::Opaque { effect: Effect::TextureQuery, operands, .. } => {
                self.needs(Node::Value(results[0]), &operands[1..], None);
            }
            Kind::Load { place }
                if nest[place.root].global.is_none()
                    && nest.ty(results[0]).scalar_kind() != Some(ScalarKind::Float) =>
            {
                let edges = self.edges.entry(Node::Value(results[0])).or_default();
                edges.push(Node::Memory(place.root));
            }
            Kind::Store { place, value } => self.needs(Node::Memory(place.root), &[*value], branch),
            Kind::If { condition, .. } => self.needs(Node::Branch(op), &[*condition], branch),
            Kind::Loop { carried, .. } => {
                carried.iter().for_each(|it| self.needs(Node::Value(it.value), &[it.start], None));
            }
            _ => {}
        }
    }

    /// The values that decide whether `op` is a fault, if it can be one.
    fn obligation(&self, op: OpId) -> Option<Vec<Value>> {
        let nest = self.nest;
        let mut values = Vec::new();
        match &nest[op].kind {
            Kind::Pure { operator: Operator::Index, operands } => values.push(operands[1]),
            Kind::Pure {
                operator: Operator::Binary(BinaryOperator::Divide | BinaryOperator::Modulo),
                operands,
            } => {
                // Only a division by -1 can overflow.
                let may_overflow = nest.integer_type(operands[1])?.kind == ScalarKind::Sint
                    && nest.integer(operands[1]).is_none_or(|by| by == -1);
                values.extend(&operands[usize::from(!may_overflow)..]);
            }
            Kind::Load { place } | Kind::Store { place, .. }
                if nest[place.root].global.is_none() && nest.offset(place).is_some() =>
            {
                return None;
            }
            Kind::Pure { .. } | Kind::Length { .. } | Kind::If { .. } => return None,
            Kind::Opaque { effect: Effect::TileRead | Effect::TileWrite, operands, .. } => {
                values.extend(operands.last());
            }
            Kind::Opaque { template, operands, .. } => {
                if let Some((coordinates, others)) = template.texel_address(operands) {
                    values.extend(others.into_iter().flatten().chain([coordinates]));
                }
            }
            _ => {}
        }
        for (step, of) in nest[op].kind.place().into_iter().flat_map(|place| nest.steps(place).0) {
            values.push(step.index);
            if let TypeInner::Array { size: ArraySize::Pending(len), .. } = of {
                values.push(self.overrides[&len]);
            }
        }
        Some(values)
    }
}
