//! What one entry point's IR does: its functions, and how it touches each global.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use naga::valid::{FunctionInfo, GlobalUse};
use naga::{Expression, Function, GlobalVariable, Handle, Module, Statement, TypeInner};

use crate::front::{Entry, Unit};
use crate::ir::{self, Index};
use crate::source::Span;

/// An entry point and all that it calls.
pub(super) struct Code<'a> {
    pub unit: &'a Unit,
    pub module: &'a Module,
    pub entry: &'a Entry,
    /// The entry point first, then each function in the order of its first call.
    pub bodies: Vec<Body<'a>>,
    /// The place in `bodies` of each function.
    pub called: BTreeMap<Handle<Function>, usize>,
    touches: BTreeMap<Handle<GlobalVariable>, Touch>,
}

/// One function.
pub(super) struct Body<'a> {
    pub function: &'a Function,
    pub info: &'a FunctionInfo,
    /// Its statements in source order, nested ones included.
    pub statements: Vec<(&'a Statement, naga::Span)>,
    part_stores: HashSet<Handle<Expression>>,
}

/// How the code touches a global.
#[derive(Clone, Copy, Default)]
pub(super) struct Touch {
    pub first_write: Option<naga::Span>,
    /// A read that comes before any write.
    pub early_read: Option<naga::Span>,
    /// Whether it is read, and whether a part of a word is stored, which naga takes as a read.
    is_read: bool,
    has_part_stores: bool,
    /// Whether an index into it is computed, so that it may reach anywhere.
    pub is_indexed: bool,
    /// The end of the last bytes that it reads at a fixed place.
    pub extent: u32,
}

/// Where a pointer leads: a variable or argument, and the offset in it if that is fixed.
pub(super) struct Place {
    pub root: Handle<Expression>,
    pub offset: Option<u32>,
}

impl<'a> Code<'a> {
    pub fn new(unit: &'a Unit, entry: &'a Entry) -> Self {
        let module = &unit.module;
        let main = Body::new(
            &module.entry_points[entry.index].function,
            unit.info.get_entry_point(entry.index),
        );
        let mut code = Code {
            unit,
            module,
            entry,
            bodies: vec![main],
            called: BTreeMap::new(),
            touches: BTreeMap::new(),
        };
        // Each callee is walked where it is first called, so touches are met in program order.
        let mut stack = vec![(0, 0)];
        while let Some((body, next)) = stack.pop() {
            let Some(&(statement, span)) = code.bodies[body].statements.get(next) else { continue };
            stack.push((body, next + 1));
            code.note(body, statement, span);
            if let Statement::Call { function, .. } = *statement
                && !code.called.contains_key(&function)
            {
                code.called.insert(function, code.bodies.len());
                stack.push((code.bodies.len(), 0));
                code.bodies.push(Body::new(&module.functions[function], &unit.info[function]));
            }
        }
        code
    }

    fn note(&mut self, body: usize, statement: &Statement, span: naga::Span) {
        let (body, module) = (&self.bodies[body], self.module);
        let expressions = &body.function.expressions;
        let mut touch = |pointer, span, reads: bool, writes: bool| {
            let place = body.place(module, pointer);
            let Expression::GlobalVariable(global) = expressions[place.root] else { return };
            let touch = self.touches.entry(global).or_default();
            touch.is_read |= reads;
            touch.has_part_stores |= body.part_stores.contains(&pointer);
            if reads && touch.first_write.is_none() {
                touch.early_read.get_or_insert(span);
            }
            if writes {
                touch.first_write.get_or_insert(span);
            }
            match place.offset.filter(|_| reads || writes) {
                Some(offset) => {
                    touch.extent =
                        touch.extent.max(offset.saturating_add(body.size(module, pointer)))
                }
                None => touch.is_indexed = true,
            }
        };
        match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    let span = expressions.get_span(handle);
                    match expressions[handle] {
                        Expression::Load { pointer }
                        | Expression::ImageLoad { image: pointer, .. } => {
                            touch(pointer, span, true, false)
                        }
                        Expression::ArrayLength(pointer) => touch(pointer, span, false, false),
                        Expression::CooperativeLoad { ref data, .. } => {
                            touch(data.pointer, span, false, false)
                        }
                        _ => {}
                    }
                }
            }
            Statement::Store { pointer, .. } | Statement::ImageStore { image: pointer, .. } => {
                touch(pointer, span, false, true)
            }
            Statement::CooperativeStore { ref data, .. } => touch(data.pointer, span, false, true),
            Statement::Atomic { pointer, .. } | Statement::ImageAtomic { image: pointer, .. } => {
                touch(pointer, span, !body.part_stores.contains(&pointer), true)
            }
            Statement::Call { ref arguments, .. } => {
                let pointers = arguments
                    .iter()
                    .filter(|&&argument| body.ty(module, argument).pointer_space().is_some());
                pointers.for_each(|&pointer| touch(pointer, span, false, false));
            }
            _ => {}
        }
    }

    /// The globals that the entry point uses.
    pub fn globals(&self) -> impl Iterator<Item = (Handle<GlobalVariable>, &'a GlobalVariable)> {
        self.module
            .global_variables
            .iter()
            .filter(|&(handle, _)| !self.bodies[0].info[handle].is_empty())
    }

    pub fn touch(&self, global: Handle<GlobalVariable>) -> Touch {
        self.touches.get(&global).copied().unwrap_or_default()
    }

    pub fn reads(&self, global: Handle<GlobalVariable>) -> bool {
        let touch = self.touch(global);
        self.bodies[0].info[global].intersects(GlobalUse::READ | GlobalUse::ATOMIC)
            && (touch.is_read || !touch.has_part_stores)
    }

    pub fn writes(&self, global: Handle<GlobalVariable>) -> bool {
        self.bodies[0].info[global].intersects(GlobalUse::WRITE | GlobalUse::ATOMIC)
    }

    /// Whether any entry point of the file writes `global`.
    pub fn any_entry_writes(&self, global: Handle<GlobalVariable>) -> bool {
        let uses = |entry: &Entry| self.unit.info.get_entry_point(entry.index)[global];
        self.unit
            .entries
            .iter()
            .any(|entry| uses(entry).intersects(GlobalUse::WRITE | GlobalUse::ATOMIC))
    }

    /// The textures that a sampler is used on.
    pub fn sampled(&self) -> BTreeSet<Handle<GlobalVariable>> {
        self.bodies[0].info.sampling_set.iter().map(|key| key.image).collect()
    }

    /// The user's source of a place in the IR.
    pub fn locate(&self, span: impl Into<Option<naga::Span>>) -> Option<Span> {
        self.unit.line_map.locate(span.into()?)
    }

    /// A global's name in the source, and its place there.
    pub fn declaration(&self, handle: Handle<GlobalVariable>) -> (String, Option<Span>) {
        let global = &self.module.global_variables[handle];
        let slot = slot(global);
        let name = global.name.clone().filter(|name| !name.is_empty());
        // Two variables may share a slot if no entry point uses both.
        let at_slot = || {
            self.unit
                .declared
                .iter()
                .filter(|declared| Some((declared.group, declared.index)) == slot)
        };
        let declared = at_slot()
            .find(|declared| Some(&declared.name) == name.as_ref())
            .or_else(|| at_slot().next());
        let name =
            declared.map(|declared| declared.name.clone()).filter(|name| !name.is_empty()).or(name);
        let name = name.or_else(|| self.module.types[global.ty].name.clone());
        let span = declared.and_then(|declared| declared.span.clone());
        (
            name.unwrap_or_else(|| "params".to_owned()),
            span.or_else(|| self.locate(self.module.global_variables.get_span(handle))),
        )
    }
}

/// A global's group and index.
pub(super) fn slot(global: &GlobalVariable) -> Option<(u32, u32)> {
    global.binding.as_ref().map(|binding| (binding.group, binding.binding))
}

impl<'a> Body<'a> {
    fn new(function: &'a Function, info: &'a FunctionInfo) -> Self {
        Body {
            part_stores: ir::part_stores(function),
            function,
            info,
            statements: ir::statements(&function.body).collect(),
        }
    }

    pub fn ty(&self, module: &'a Module, expression: Handle<Expression>) -> &'a TypeInner {
        self.info[expression].ty.inner_with(&module.types)
    }

    /// The type of a value, or of what a pointer points to.
    fn value_type(&self, module: &'a Module, expression: Handle<Expression>) -> TypeInner {
        let ty = self.ty(module, expression);
        match ty.pointer_base_type() {
            Some(base) => base.inner_with(&module.types).clone(),
            None => ty.clone(),
        }
    }

    /// The bytes of a value, or of what a pointer points to. A runtime array has no end.
    pub fn size(&self, module: &'a Module, expression: Handle<Expression>) -> u32 {
        let ty = self.value_type(module, expression);
        if ty.is_dynamically_sized(&module.types) {
            return u32::MAX;
        }
        ty.try_size(module.to_ctx()).unwrap_or(0)
    }

    /// The offset of the part `index` of a value, or of what a pointer points to.
    pub fn part_offset(
        &self,
        module: &'a Module,
        whole: Handle<Expression>,
        index: u32,
    ) -> Option<u32> {
        let ty = self.ty(module, whole);
        let ty = match *ty {
            TypeInner::Pointer { base, .. } => &module.types[base].inner,
            _ => ty,
        };
        let stride = match *ty {
            TypeInner::Struct { ref members, .. } => {
                return Some(members.get(index as usize)?.offset);
            }
            TypeInner::Array { stride, .. } => stride,
            TypeInner::Vector { scalar, .. } | TypeInner::ValuePointer { scalar, .. } => {
                scalar.width.into()
            }
            TypeInner::Matrix { rows, scalar, .. } => {
                u32::from(rows).next_power_of_two() * u32::from(scalar.width)
            }
            _ => return None,
        };
        Some(stride.saturating_mul(index))
    }

    /// The whole and the index of an access. The index is `None` if it is computed.
    pub fn access(
        &self,
        module: &'a Module,
        expression: Handle<Expression>,
    ) -> Option<(Handle<Expression>, Option<u32>)> {
        let step = ir::access(self.function, expression)?;
        Some((step.whole, self.fixed(module, step.index)))
    }

    fn fixed(&self, module: &'a Module, index: Index) -> Option<u32> {
        let literal = match index {
            Index::Fixed(index) => return Some(index),
            Index::Computed(index) => match self.function.expressions[index] {
                Expression::Constant(constant) => {
                    &module.global_expressions[module.constants[constant].init]
                }
                ref other => other,
            },
        };
        super::constants::integer(literal)?.try_into().ok()
    }

    pub fn place(&self, module: &'a Module, pointer: Handle<Expression>) -> Place {
        let offset = ir::steps(self.function, pointer).try_fold(0u32, |sum, step| {
            let offset = self.part_offset(module, step.whole, self.fixed(module, step.index)?)?;
            Some(sum.saturating_add(offset))
        });
        Place { root: ir::root(self.function, pointer), offset }
    }
}
