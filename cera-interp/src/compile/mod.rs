//! Compiles naga's IR to [`Code`], in one walk that inlines each call where it meets it.

mod builtin;
mod copies;
mod expression;
mod place;
mod resource;
mod statement;
mod types;
mod watch;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use cera_contract::{Contract, Resource};
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{
    AddressSpace, Arena, Binding, Expression, Function, GlobalVariable, Handle, Module, Scalar,
    Span, Type, TypeInner,
};

use crate::code::{Access, Code, Constant, Op, Place, Reg, Root, Space, Updates, Variable};
use crate::maps::Map;
use crate::outcome::Finding;
use crate::steering::{Node, Owner, Steering};

const MOST_OPS: usize = 1 << 21;
const MOST_REGISTERS: u64 = 1 << 22;
/// The most blocks within each other, those of callers included. The walk recurses for each.
const MOST_DEPTH: usize = 400;

type Result<T> = std::result::Result<T, Box<Finding>>;

/// The code of the first entry point. If it is `watched`, it can trace and look for NaNs.
pub fn compile(
    module: &Module,
    info: &ModuleInfo,
    contract: &Contract,
    watched: bool,
) -> Result<Code> {
    let mut compiler = Compiler {
        module,
        info,
        contract,
        steering: Steering::new(module, info),
        watched,
        code: Code::default(),
        top: 0,
        in_prologue: false,
        depth: 0,
        literals: HashMap::new(),
        globals: HashMap::new(),
        global_values: HashMap::new(),
        steering_variables: Vec::new(),
        open_loops: Vec::new(),
    };
    compiler.declare_globals()?;
    let inputs = module.entry_points[0].function.arguments.iter().map(|input| {
        let first = compiler.top;
        compiler.input(input.ty, input.binding.as_ref()).map(|()| Value::Registers(first))
    });
    let inputs = inputs.collect::<Result<_>>()?;
    compiler.call(None, inputs, None)?;
    Ok(compiler.code)
}

/// What an expression stands for.
#[derive(Clone)]
enum Value {
    /// The first of its registers. They do not change while it is in scope.
    Registers(Reg),
    /// A pointer, a texture or a sampler.
    Place(Place),
}

struct Compiler<'a> {
    module: &'a Module,
    info: &'a ModuleInfo,
    contract: &'a Contract,
    steering: Steering,
    watched: bool,
    code: Code,
    /// The first free register.
    top: Reg,
    /// Whether new ops go into the prologue, and their results below register 0.
    in_prologue: bool,
    depth: usize,
    literals: HashMap<u64, Reg>,
    globals: HashMap<Handle<GlobalVariable>, Place>,
    /// The module's constant expressions that have been compiled.
    global_values: HashMap<Handle<Expression>, Value>,
    /// The variables in scope that can change an invocation's course.
    steering_variables: Vec<Range<Reg>>,
    /// The loops around the next op, each with the first free register at its start.
    open_loops: Vec<(usize, Reg)>,
}

/// One inlined call, or the module's constant expressions.
struct Frame<'a> {
    function: Option<(Owner, &'a Function, &'a FunctionInfo)>,
    expressions: &'a Arena<Expression>,
    values: Vec<Option<Value>>,
    arguments: Vec<Value>,
    locals: Vec<Place>,
    result: Option<Reg>,
    /// The values that nothing uses after the present run of `Emit`s.
    used_up: HashSet<Handle<Expression>>,
    /// The jumps that wait for their targets.
    breaks: Vec<usize>,
    continues: Vec<usize>,
    returns: Vec<usize>,
    /// Steps of a trace that no statement stands for, the last in the source first.
    declarations: Vec<(Span, Op)>,
}

impl<'a> Frame<'a> {
    fn new(expressions: &'a Arena<Expression>, values: Vec<Option<Value>>) -> Self {
        Frame {
            function: None,
            expressions,
            values,
            arguments: Vec::new(),
            locals: Vec::new(),
            result: None,
            used_up: HashSet::new(),
            breaks: Vec::new(),
            continues: Vec::new(),
            returns: Vec::new(),
            declarations: Vec::new(),
        }
    }
}

fn unsupported<T>(what: &str, span: Span) -> Result<T> {
    Err(Finding::unsupported(what, span))
}

impl<'a> Compiler<'a> {
    fn declare_globals(&mut self) -> Result<()> {
        let (module, contract) = (self.module, self.contract);
        for binding in &contract.bindings {
            let is_texture = matches!(binding.resource, Resource::Texture(_));
            self.declare(&binding.name, if is_texture { Space::Texture } else { Space::Buffer });
        }
        for block in contract.blocks() {
            self.declare("params", Space::Buffer);
            self.code.blocks.push(block);
        }
        for (handle, global) in module.global_variables.iter() {
            let name = global.name.as_deref().unwrap_or("a global");
            let slot = global.binding.as_ref().map(|it| (it.group, it.binding));
            let bound = contract.bindings.iter().position(|it| Some((it.group, it.index)) == slot);
            let place = match (global.space, bound) {
                (_, Some(index)) => {
                    Place::new(Root::Variable(index), &contract.bindings[index].name)
                }
                (AddressSpace::WorkGroup, _) => {
                    Place::new(Root::Variable(self.declare(name, Space::Workgroup)), name)
                }
                (AddressSpace::Private, _) => {
                    let init = global.init.map(|init| self.global_value(init)).transpose()?;
                    self.variable(name, global.ty, init, Node::Private(handle))?
                }
                _ => match contract.blocks().position(|block| block.location.slot() == slot) {
                    Some(at) => Place::new(Root::Variable(contract.bindings.len() + at), name),
                    None => continue,
                },
            };
            self.globals.insert(handle, place);
        }
        Ok(())
    }

    fn declare(&mut self, name: &str, space: Space) -> usize {
        self.code.variables.push(Variable {
            name: name.to_owned(),
            space,
            narrowest: 4,
            written: None,
            updates: Updates::None,
            is_swapped: false,
        });
        self.code.variables.len() - 1
    }

    /// A new variable of the invocation's own, which starts as `init` or as zeros.
    fn variable(
        &mut self,
        name: &str,
        ty: Handle<Type>,
        init: Option<Reg>,
        node: Node,
    ) -> Result<Place> {
        let len = self.len(&self.module.types[ty].inner)?;
        let to = self.allocate(len)?;
        self.push(init.map_or(Op::Zero { to, len }, |from| Op::Copy { to, from, len }));
        let registers = to..to + len as Reg;
        if self.steering.steers(node) {
            self.steering_variables.push(registers.clone());
        }
        Ok(Place::new(Root::Registers(registers), name))
    }

    fn input(&mut self, ty: Handle<Type>, binding: Option<&Binding>) -> Result<()> {
        match (binding, &self.module.types[ty].inner) {
            (None, TypeInner::Struct { members, .. }) => {
                members.iter().try_for_each(|member| self.input(member.ty, member.binding.as_ref()))
            }
            (Some(&Binding::BuiltIn(builtin)), ty) => {
                let first = self.allocate(self.len(ty)?)?;
                self.code.inputs.push((first, builtin));
                Ok(())
            }
            _ => unsupported("an input that is no built-in", Span::UNDEFINED),
        }
    }

    fn allocate(&mut self, len: u32) -> Result<Reg> {
        let registers = &mut self.code.registers;
        let first = if self.in_prologue {
            registers.start -= len as Reg;
            registers.start
        } else {
            self.top += len as Reg;
            registers.end = registers.end.max(self.top);
            self.top - len as Reg
        };
        if registers.len() as u64 > MOST_REGISTERS {
            return unsupported("an invocation with so many values", Span::UNDEFINED);
        }
        Ok(first)
    }

    fn constant(&mut self, constant: Constant) -> Reg {
        self.code.registers.start -= 1;
        self.code.constants.push((self.code.registers.start, constant));
        self.code.registers.start
    }

    fn literal(&mut self, bits: u64) -> Reg {
        if let Some(&reg) = self.literals.get(&bits) {
            return reg;
        }
        let reg = self.constant(Constant::Bits(bits));
        self.literals.insert(bits, reg);
        reg
    }

    /// Runs `compile` for a value that is the same all through a launch.
    fn hoisted<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> T {
        let was = std::mem::replace(&mut self.in_prologue, true);
        let result = compile(self);
        self.in_prologue = was;
        result
    }

    fn push(&mut self, op: Op) {
        if self.in_prologue { &mut self.code.prologue } else { &mut self.code.body }.push(op);
    }

    /// A new register with `map` of `operands`, the first of which has type `ty`.
    fn map(&mut self, map: Map, ty: Scalar, result: Scalar, operands: &[Reg]) -> Result<Reg> {
        let (to, mut from) = (self.allocate(1)?, [0; 4]);
        from[..operands.len()].copy_from_slice(operands);
        self.push(Op::Map { map, to, from, arity: operands.len() as u8, ty, result });
        Ok(to)
    }

    /// Consecutive registers with these `parts`, each a first register and a length.
    fn join(&mut self, parts: &[(Reg, u32)]) -> Result<Reg> {
        if parts.windows(2).all(|pair| pair[0].0 + pair[0].1 as Reg == pair[1].0) {
            return Ok(parts[0].0);
        }
        let first = self.allocate(parts.iter().map(|part| part.1).sum())?;
        let mut to = first;
        for &(from, len) in parts {
            self.push(Op::Copy { to, from, len });
            to += len as Reg;
        }
        Ok(first)
    }

    fn gather(&mut self, scalars: &[Reg]) -> Result<Reg> {
        self.join(&scalars.iter().map(|&reg| (reg, 1)).collect::<Vec<_>>())
    }

    /// Notes a use of `variable` at `span`, which gives `result` if it reads.
    fn access(
        &mut self,
        frame: &Frame,
        variable: Option<usize>,
        span: Span,
        result: Option<Handle<Expression>>,
    ) -> Access {
        let node = frame.function.zip(result).map(|((owner, ..), it)| Node::Value(owner, it));
        let decides = node.is_some_and(|node| self.steering.decides(node));
        let binding = variable.and_then(|variable| self.contract.bindings.get(variable));
        let is_shared = binding.is_some_and(|binding| binding.access.writes());
        self.code.may_wait |= decides && is_shared && !self.open_loops.is_empty();
        self.code.sites.push(span);
        Access { site: self.code.sites.len() as u32 - 1, decides }
    }
}
