//! The uniformity analysis of the WGSL standard, by which a browser refuses a shader.
//!
//! It reads naga's IR, which is what a browser gets as text. The middle IR would not do, as lifting
//! tells apart what the standard lumps together: the lanes of a vector, the members of a struct,
//! and the values of a `var<private>`.
//!
//! Each value, each state of a function's variable and each stretch of *control flow* is a node,
//! with edges from what it depends on. A barrier is refused if a *source* leads to its control flow.
//!
//! ```text
//! var go = true;                go₀
//! if id.x > n { go = false; }   flow₁ ← id       go₁ ← flow₁
//!                               go₂ ← go₀, go₁   the `if` can only end, so the flow is flow₀ again
//! if go { barrier }             flow₂ ← go₂      refused: id → flow₁ → go₁ → go₂ → flow₂
//! ```
//!
//! Calls are written out, which gives what the standard's summaries of functions do.

use std::collections::VecDeque;

use naga::{
    AddressSpace, Barrier, Binding, Block, BuiltIn, Expression, Function, GlobalVariable, Handle,
    ImageClass, Module, Span, Statement, StorageAccess, Type, TypeInner,
};

use crate::ir;

/// The statements, expressions and merged variables after which the analysis gives up.
const MOST_WORK: usize = 4_000_000;

/// A barrier that the standard refuses.
pub(super) struct Refusal {
    pub barrier: Span,
    /// The condition that it stands under. There is none if only a pointer is not uniform.
    pub condition: Option<Span>,
    pub source: Source,
}

/// What the standard takes to differ within a workgroup.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Id,
    /// A variable that can be written.
    Memory(Handle<GlobalVariable>),
    /// The result of an atomic or of a subgroup operation.
    Result,
}

/// Whether the whole workgroup must reach a barrier for this memory.
pub(super) fn is_for_workgroup(memory: Barrier) -> bool {
    !memory.contains(Barrier::SUB_GROUP)
}

/// The refusals in the first entry point of `module`, in the order of the code.
pub(super) fn refusals(module: &Module) -> Vec<Refusal> {
    let mut statements = ir::functions(module).flat_map(|function| ir::statements(&function.body));
    if !statements.any(|(statement, _)| {
        matches!(statement, Statement::ControlBarrier(_) | Statement::WorkGroupUniformLoad { .. })
    }) {
        return Vec::new();
    }
    let (edges, sources, variables, barriers) = Default::default();
    let mut graph =
        Graph { module, conditions: vec![None], edges, sources, variables, barriers, work: 0 };
    let main = &module.entry_points[0].function;
    let arguments = main.arguments.iter().map(|argument| {
        let is_uniform = is_uniform_input(module, argument.ty, argument.binding.as_ref());
        (if is_uniform { UNIFORM } else { graph.source(Source::Id) }, None)
    });
    let arguments = arguments.collect();
    graph.call(main, arguments, UNIFORM);
    if graph.work > MOST_WORK { Vec::new() } else { graph.refusals() }
}

/// A struct of inputs is one value, so it is uniform only if all of them are.
fn is_uniform_input(module: &Module, ty: Handle<Type>, binding: Option<&Binding>) -> bool {
    use BuiltIn::{NumSubgroups, NumWorkGroups, SubgroupSize, WorkGroupId, WorkGroupSize};
    match (binding, &module.types[ty].inner) {
        (None, TypeInner::Struct { members, .. }) => {
            members.iter().all(|it| is_uniform_input(module, it.ty, it.binding.as_ref()))
        }
        (Some(Binding::BuiltIn(which)), _) => {
            matches!(
                which,
                WorkGroupId | WorkGroupSize | NumWorkGroups | NumSubgroups | SubgroupSize
            )
        }
        _ => false,
    }
}

type Node = usize;
/// The node that depends on nothing.
const UNIFORM: Node = 0;

/// The ways in which a statement can end, which the standard calls its behaviours.
type Behaviours = u8;
const NEXT: Behaviours = 1;
const BREAK: Behaviours = 2;
const CONTINUE: Behaviours = 4;
const RETURN: Behaviours = 8;

/// The node of each function variable of the calls that are open, where control gets at all.
type State = Option<Vec<Node>>;

/// What a pointer leads into.
#[derive(Clone, Copy)]
enum Pointee {
    Global(Handle<GlobalVariable>),
    Local { slot: usize, is_whole: bool },
}

/// One call of a function.
struct Frame<'a> {
    function: &'a Function,
    arguments: Vec<(Node, Option<Pointee>)>,
    /// The slot of its first variable.
    base: usize,
    values: Vec<Node>,
    result: Node,
    on_break: State,
    on_continue: State,
    on_return: State,
}

impl Frame<'_> {
    fn value(&self, handle: Handle<Expression>) -> Node {
        match self.function.expressions[handle] {
            Expression::FunctionArgument(at) => self.arguments[at as usize].0,
            _ => self.values[handle.index()],
        }
    }

    fn pointee(&self, pointer: Handle<Expression>) -> Option<Pointee> {
        let root = ir::root(self.function, pointer);
        let whole = match self.function.expressions[root] {
            Expression::GlobalVariable(global) => Pointee::Global(global),
            Expression::LocalVariable(local) => {
                Pointee::Local { slot: self.base + local.index(), is_whole: true }
            }
            Expression::FunctionArgument(at) => self.arguments[at as usize].1?,
            _ => return None,
        };
        Some(match whole {
            Pointee::Local { slot, .. } if root != pointer => {
                Pointee::Local { slot, is_whole: false }
            }
            whole => whole,
        })
    }
}

struct Graph<'a> {
    module: &'a Module,
    /// By node, the condition that begins it, if it is a control flow.
    conditions: Vec<Option<Span>>,
    /// Each node with one that depends on it.
    edges: Vec<(Node, Node)>,
    sources: Vec<(Node, Source)>,
    variables: Vec<Node>,
    /// Each barrier with the node that must be uniform there.
    barriers: Vec<(Span, Node)>,
    work: usize,
}

impl<'a> Graph<'a> {
    fn node(&mut self, on: &[Node]) -> Node {
        let node = self.conditions.len();
        self.conditions.push(None);
        self.edges.extend(on.iter().filter(|&&on| on != UNIFORM).map(|&on| (on, node)));
        node
    }

    fn source(&mut self, source: Source) -> Node {
        let node = self.node(&[]);
        self.sources.push((node, source));
        node
    }

    fn join(&mut self, a: Node, b: Node) -> Node {
        if a == b || a.min(b) == UNIFORM { a.max(b) } else { self.node(&[a, b]) }
    }

    /// The control flow within `flow` that `condition` decides.
    fn under(
        &mut self,
        frame: &Frame<'_>,
        condition: Handle<Expression>,
        span: Span,
        flow: Node,
    ) -> Node {
        let (node, own) =
            (self.node(&[frame.value(condition)]), frame.function.expressions.get_span(condition));
        let is_computed =
            matches!(frame.function.expressions[condition], Expression::Binary { .. });
        self.conditions[node] = Some(if is_computed && own.is_defined() { own } else { span });
        self.join(flow, node)
    }

    /// Adds the variables as they are now to those that reach some place.
    fn arrive(&mut self, state: &mut State) {
        self.work += self.variables.len();
        let Some(merged) = state else { return *state = Some(self.variables.clone()) };
        for (slot, node) in merged.iter_mut().enumerate() {
            *node = self.join(*node, self.variables[slot]);
        }
    }

    fn resume(&mut self, state: State) {
        if let Some(variables) = state {
            self.variables = variables;
        }
    }

    /// The node of the result. Control flow is the same behind a call as before it.
    fn call(
        &mut self,
        function: &'a Function,
        arguments: Vec<(Node, Option<Pointee>)>,
        flow: Node,
    ) -> Node {
        let base = self.variables.len();
        self.variables.resize(base + function.local_variables.len(), UNIFORM);
        self.work += function.expressions.len();
        let values = vec![UNIFORM; function.expressions.len()];
        let (on_break, on_continue, on_return) = (None, None, None);
        let mut frame = Frame {
            function,
            arguments,
            base,
            values,
            result: UNIFORM,
            on_break,
            on_continue,
            on_return,
        };
        if self.block(&mut frame, &function.body, flow).1 & NEXT != 0 {
            self.arrive(&mut frame.on_return);
        }
        self.resume(frame.on_return);
        self.variables.truncate(base);
        frame.result
    }

    /// The control flow behind `block`, and how it can end.
    fn block(
        &mut self,
        frame: &mut Frame<'a>,
        block: &'a Block,
        mut flow: Node,
    ) -> (Node, Behaviours) {
        let mut behaviours = NEXT;
        for (statement, &span) in block.span_iter() {
            self.work += 1;
            if behaviours & NEXT == 0 || self.work > MOST_WORK {
                break;
            }
            let own;
            (flow, own) = self.statement(frame, statement, span, flow);
            behaviours = behaviours & !NEXT | own;
        }
        (flow, behaviours)
    }

    fn statement(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &'a Statement,
        span: Span,
        flow: Node,
    ) -> (Node, Behaviours) {
        match *statement {
            Statement::Block(ref block) => return self.block(frame, block, flow),
            Statement::If { condition, ref accept, ref reject } => {
                let inner = self.under(frame, condition, span, flow);
                let (behind, behaviours) = self.branches(frame, [accept, reject], inner);
                return (if behaviours == NEXT { flow } else { behind }, behaviours);
            }
            Statement::Switch { selector, ref cases } => {
                let (inner, outer) =
                    (self.under(frame, selector, span, flow), frame.on_break.take());
                let cases = cases.iter().filter(|case| !case.fall_through || !case.body.is_empty());
                let (behind, behaviours) =
                    self.branches(frame, cases.map(|case| &case.body), inner);
                if behaviours & NEXT != 0 {
                    self.arrive(&mut frame.on_break);
                }
                self.resume(std::mem::replace(&mut frame.on_break, outer));
                let behaviours =
                    if behaviours & BREAK != 0 { behaviours & !BREAK | NEXT } else { behaviours };
                return (if behaviours == NEXT { flow } else { behind }, behaviours);
            }
            Statement::Loop { ref body, ref continuing, break_if } => {
                return self.repeat(frame, [body, continuing], break_if, span, flow);
            }
            Statement::Break => {
                self.arrive(&mut frame.on_break);
                return (flow, BREAK);
            }
            Statement::Continue => {
                self.arrive(&mut frame.on_continue);
                return (flow, CONTINUE);
            }
            Statement::Return { value } => {
                let value = self.join(value.map_or(UNIFORM, |value| frame.value(value)), flow);
                frame.result = self.join(frame.result, value);
                self.arrive(&mut frame.on_return);
                return (flow, RETURN);
            }
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    frame.values[handle.index()] = self.expression(frame, handle);
                }
            }
            Statement::Store { pointer, value } => {
                if let Some(Pointee::Local { slot, is_whole }) = frame.pointee(pointer) {
                    let kept = if is_whole { UNIFORM } else { self.variables[slot] };
                    let on = [frame.value(pointer), frame.value(value), flow, kept];
                    self.variables[slot] = on.into_iter().fold(UNIFORM, |a, b| self.join(a, b));
                }
            }
            Statement::Call { function, ref arguments, result } => {
                let arguments = arguments.iter().map(|&it| (frame.value(it), frame.pointee(it)));
                let value = self.call(&self.module.functions[function], arguments.collect(), flow);
                result.into_iter().for_each(|result| frame.values[result.index()] = value);
            }
            Statement::ControlBarrier(memory) if is_for_workgroup(memory) => {
                self.barriers.push((span, flow));
            }
            Statement::WorkGroupUniformLoad { pointer, .. } => {
                let needed = self.join(flow, frame.value(pointer));
                self.barriers.push((span, needed));
            }
            _ => {
                if let Some(result) = cera_ir::operands::result(statement) {
                    frame.values[result.index()] = self.source(Source::Result);
                }
            }
        }
        (flow, NEXT)
    }

    /// Runs each of `blocks` from the same state, and merges those that end.
    fn branches(
        &mut self,
        frame: &mut Frame<'a>,
        blocks: impl IntoIterator<Item = &'a Block>,
        flow: Node,
    ) -> (Node, Behaviours) {
        let (before, mut after) = (self.variables.clone(), None);
        let (mut behind, mut behaviours) = (flow, 0);
        for block in blocks {
            self.variables.clone_from(&before);
            let (end, own) = self.block(frame, block, flow);
            if own & NEXT != 0 {
                self.arrive(&mut after);
            }
            (behind, behaviours) = (self.join(behind, end), behaviours | own);
        }
        self.resume(after);
        (behind, behaviours)
    }

    /// A loop's start depends on its end, so one divergent `break` or `continue` taints all of it.
    fn repeat(
        &mut self,
        frame: &mut Frame<'a>,
        [body, continuing]: [&'a Block; 2],
        break_if: Option<Handle<Expression>>,
        span: Span,
        flow: Node,
    ) -> (Node, Behaviours) {
        let outer = (frame.on_break.take(), frame.on_continue.take());
        let start = self.node(&[flow]);
        for slot in 0..self.variables.len() {
            self.variables[slot] = self.node(&[self.variables[slot]]);
        }
        self.work += self.variables.len();
        let heads = self.variables.clone();
        let (mut end, mut behaviours) = self.block(frame, body, start);
        if behaviours & NEXT != 0 {
            self.arrive(&mut frame.on_continue);
        }
        if let Some(variables) = frame.on_continue.take() {
            self.variables = variables;
            end = self.block(frame, continuing, end).0;
            if let Some(condition) = break_if {
                (end, behaviours) = (self.under(frame, condition, span, end), behaviours | BREAK);
                self.arrive(&mut frame.on_break);
            }
            self.edges.push((end, start));
            self.edges.extend(self.variables.iter().copied().zip(heads));
        }
        self.resume(frame.on_break.take());
        (frame.on_break, frame.on_continue) = outer;
        let behaviours = behaviours & RETURN | if behaviours & BREAK != 0 { NEXT } else { 0 };
        (if behaviours == NEXT { flow } else { end }, behaviours)
    }

    fn expression(&mut self, frame: &Frame<'_>, handle: Handle<Expression>) -> Node {
        let (module, expression) = (self.module, &frame.function.expressions[handle]);
        let read = match *expression {
            Expression::Load { pointer } | Expression::ImageLoad { image: pointer, .. } => {
                frame.pointee(pointer)
            }
            Expression::CooperativeLoad { ref data, .. } => frame.pointee(data.pointer),
            _ => None,
        };
        let own = match read {
            Some(Pointee::Local { slot, .. }) => self.variables[slot],
            Some(Pointee::Global(handle)) => {
                let global = &module.global_variables[handle];
                match (global.space, &module.types[global.ty].inner) {
                    (AddressSpace::Storage { access }, _)
                    | (_, &TypeInner::Image { class: ImageClass::Storage { access, .. }, .. })
                        if access.contains(StorageAccess::STORE) =>
                    {
                        self.source(Source::Memory(handle))
                    }
                    (AddressSpace::Private | AddressSpace::WorkGroup, _) => {
                        self.source(Source::Memory(handle))
                    }
                    _ => UNIFORM,
                }
            }
            None => UNIFORM,
        };
        ir::operands(expression).fold(own, |node, operand| self.join(node, frame.value(operand)))
    }

    /// Spreads from the sources, and keeps for each node the last condition on the way there.
    fn refusals(mut self) -> Vec<Refusal> {
        self.edges.sort_unstable();
        let mut reached = vec![None; self.conditions.len()];
        let mut pending: VecDeque<_> =
            self.sources.iter().map(|&(node, source)| (node, source, None)).collect();
        while let Some((node, source, condition)) = pending.pop_front() {
            if reached[node].is_none() {
                let condition = self.conditions[node].or(condition);
                reached[node] = Some((source, condition));
                let edges = &self.edges[self.edges.partition_point(|edge| edge.0 < node)..];
                let next = edges.iter().take_while(|edge| edge.0 == node);
                pending.extend(next.map(|edge| (edge.1, source, condition)));
            }
        }
        let refusal = |&(barrier, node): &(Span, Node)| {
            reached[node].map(|(source, condition)| Refusal { barrier, condition, source })
        };
        self.barriers.iter().filter_map(refusal).collect()
    }
}
