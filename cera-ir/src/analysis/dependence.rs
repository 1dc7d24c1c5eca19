//! The program dependence graph: what each value, and whether each op runs, depends on.
//!
//! It has a node for each value, for each variable (whatever the place or the time), and for each
//! stretch of code that runs under one *control*. A new control begins in each region, and behind
//! each op that a jump leads out of:
//!
//! ```text
//! %a = load x[%i]        control 0     %a on x and %i
//! if %c { return }       control 1     on control 0 and %c
//! store y[%i], %a        control 2     on controls 0 and 1; y on %i, %a and control 2
//! ```
//!
//! A loop's body depends on every jump that leaves it. A φ depends on the values that reach it, and
//! on the control of each jump that brings one.

use std::collections::HashMap;

use crate::{Effect, Kind, Nest, OpId, RegionId, Target, Value, VariableId};

/// The values come first, then the variables, and then the controls.
pub(super) type Node = usize;

pub(super) struct Dependences<'a> {
    nest: &'a Nest,
    node_count: usize,
    /// Each node with one that it depends on.
    edges: Vec<(Node, Node)>,
    /// By op, the control under which it runs.
    pub controls: Vec<Node>,
    /// The control of each loop's body.
    pub loops: Vec<Node>,
    conditions: Vec<Node>,
}

impl<'a> Dependences<'a> {
    pub fn of(nest: &'a Nest) -> Self {
        let (edges, loops, conditions) = Default::default();
        let (node_count, controls) =
            (nest.values.len() + nest.variables.len(), vec![0; nest.ops.len()]);
        let mut graph = Dependences { nest, node_count, edges, controls, loops, conditions };
        let start = graph.control([]);
        graph.region(nest.body, start, &mut HashMap::new());
        graph
    }

    pub fn variable(&self, variable: VariableId) -> Node {
        self.nest.values.len() + variable.index()
    }

    /// By node, whether one of `roots` depends on it: their backward slice.
    pub fn behind(&self, roots: Vec<Node>) -> Vec<bool> {
        self.reach(roots, self.edges.iter().copied())
    }

    /// By node, whether it depends on one of `roots` by a way that leads through no `cut` node.
    pub fn ahead_of(&self, roots: Vec<Node>, cut: &[bool]) -> Vec<bool> {
        let edges = self.edges.iter().filter(|edge| cut.get(edge.0) != Some(&true));
        self.reach(roots, edges.map(|&(node, on)| (on, node)))
    }

    /// By value, whether the condition of some `If` is computed from it.
    pub fn behind_conditions(&self) -> Vec<bool> {
        let edges = self.edges.iter().filter(|edge| edge.1 < self.nest.values.len());
        self.reach(self.conditions.clone(), edges.copied())
    }

    fn reach(
        &self,
        mut pending: Vec<Node>,
        edges: impl Iterator<Item = (Node, Node)>,
    ) -> Vec<bool> {
        // A linked list of edges for each node, all in one vector.
        let (mut last, mut links) = (vec![None; self.node_count], Vec::new());
        for (from, to) in edges {
            links.push((to, last[from].replace(links.len())));
        }
        let mut reached = vec![false; self.node_count];
        while let Some(node) = pending.pop() {
            reached[node] = true;
            let mut link = last[node].take();
            while let Some(position) = link {
                pending.push(links[position].0);
                link = links[position].1;
            }
        }
        reached
    }

    fn control(&mut self, on: impl IntoIterator<Item = Node>) -> Node {
        let node = self.node_count;
        self.node_count += 1;
        self.edges.extend(on.into_iter().map(|on| (node, on)));
        node
    }

    fn pass(&mut self, phis: impl Iterator<Item = Value>, values: &[Value], control: Node) {
        for (phi, value) in phis.zip(values) {
            self.edges.extend([(phi.index(), value.index()), (phi.index(), control)]);
        }
    }

    /// `exits` gains, by target, a node for "a jump there is taken".
    fn region(&mut self, region: RegionId, mut control: Node, exits: &mut HashMap<Target, Node>) {
        let nest = self.nest;
        for &op in &nest[region].ops {
            self.controls[op.index()] = control;
            if !nest[op].kind.has_regions() {
                self.simple(op, control);
                continue;
            }
            let mut own = self.compound(op, control);
            own.remove(&Target::After(op));
            if !own.is_empty() {
                control = self.control(own.values().copied().chain([control]));
                own.into_iter().for_each(|(target, taken)| self.exit(exits, target, taken));
            }
        }
        let jump = &nest[region].jump;
        match jump.target {
            Target::Repeat(op) => {
                return self.pass(
                    nest.carried(op).iter().map(|it| it.value),
                    &jump.values,
                    control,
                );
            }
            Target::Unreachable => return,
            Target::After(op) => self.pass(nest[op].results.iter().copied(), &jump.values, control),
            Target::Return => {}
        }
        self.exit(exits, jump.target, control);
    }

    fn exit(&mut self, exits: &mut HashMap<Target, Node>, target: Target, taken: Node) {
        exits.entry(target).and_modify(|it| *it = self.control([*it, taken])).or_insert(taken);
    }

    /// The exits of an op that has regions.
    fn compound(&mut self, op: OpId, control: Node) -> HashMap<Target, Node> {
        let (kind, mut exits) = (&self.nest[op].kind, HashMap::new());
        let inner = self.control([control]);
        kind.regions().for_each(|region| self.region(region, inner, &mut exits));
        match kind {
            Kind::If { condition, .. } => {
                self.edges.push((inner, condition.index()));
                self.conditions.push(condition.index());
            }
            Kind::Loop { carried, .. } => {
                self.edges.extend(carried.iter().map(|it| (it.value.index(), it.start.index())));
                self.edges.extend(exits.values().map(|&taken| (inner, taken)));
                self.loops.push(inner);
            }
            _ => {}
        }
        exits
    }

    fn simple(&mut self, op: OpId, control: Node) {
        let kind = &self.nest[op].kind;
        let memory = kind.place().map(|place| self.variable(place.root));
        if let Some(memory) = memory.filter(|_| kind.writes()) {
            self.edges.push((memory, control));
            kind.uses(|value| self.edges.push((memory, value.index())));
        }
        let Some(result) = self.nest[op].results.first().map(|result| result.index()) else {
            return;
        };
        kind.uses(|value| self.edges.push((result, value.index())));
        match kind {
            // A length is the launch's, whatever the buffer holds.
            Kind::Length { .. } => {}
            // It matters which invocations take part.
            Kind::Opaque { effect: Effect::Subgroup, .. } => self.edges.push((result, control)),
            _ => self.edges.extend(memory.map(|memory| (result, memory))),
        }
    }
}
