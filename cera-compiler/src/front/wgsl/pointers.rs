//! Functions that take a pointer into a buffer or workgroup memory, which naga refuses.
//!
//! Such a pointer always starts at a variable that the caller names. So the function is copied for
//! each *path* that it is given, and takes only the indices that are computed:
//!
//! ```text
//! fn bump(p: ptr<workgroup, u32>) { *p += 1; }    →    fn bump(i: u32) { tile.sums[i] += 1; }
//! bump(&tile.sums[row]);                               bump(u32(row));
//! ```

use std::collections::HashMap;

use naga::{
    AddressSpace, Arena, Expression, Function, FunctionArgument, GlobalVariable, Handle, Module,
    Scalar, Statement, Type, TypeInner,
};

use crate::ir::{self, Body, Rewrite};

/// Paths can multiply from call to call. Past this many copies, the module stays as it is.
const MOST_COPIES: usize = 1024;

/// A variable, and the steps from it: a fixed part, or `None` for an index that is passed.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Path(Handle<GlobalVariable>, Vec<Option<u32>>);

/// A function of the module, and a path for each of its arguments that is such a pointer.
type Instance = (Handle<Function>, Vec<Option<Path>>);

struct Copier<'a> {
    module: &'a Module,
    index_type: Handle<Type>,
    /// The new functions, each after those that it calls.
    functions: Arena<Function>,
    made: HashMap<Instance, Handle<Function>>,
    has_failed: bool,
}

/// Leaves no such argument in `module`, or else changes none, for the validator to refuse.
pub(super) fn resolve(module: &mut Module) {
    let takes_one = |module: &Module, function: &Function| {
        function.arguments.iter().any(|argument| is_refused(module, argument))
    };
    if !module.functions.iter().any(|(_, function)| takes_one(module, function)) {
        return;
    }
    let index_type = ir::add_type(module, TypeInner::Scalar(Scalar::U32));
    let (functions, made) = Default::default();
    let mut copier = Copier { module, index_type, functions, made, has_failed: false };
    for (handle, function) in module.functions.iter().filter(|(_, it)| !takes_one(module, it)) {
        copier.instance((handle, vec![None; function.arguments.len()]));
    }
    let entries: Vec<_> =
        module.entry_points.iter().map(|entry| copier.copy(&entry.function, &[])).collect();
    if !copier.has_failed {
        module.functions = copier.functions;
        module.entry_points.iter_mut().zip(entries).for_each(|(entry, new)| entry.function = new);
    }
}

fn is_refused(module: &Module, argument: &FunctionArgument) -> bool {
    let space = module.types[argument.ty].inner.pointer_space();
    space.is_some_and(|space| !matches!(space, AddressSpace::Function | AddressSpace::Private))
}

impl Copier<'_> {
    fn instance(&mut self, instance: Instance) -> Handle<Function> {
        if let Some(&made) = self.made.get(&instance) {
            return made;
        }
        self.has_failed |= self.made.len() > self.module.functions.len() + MOST_COPIES;
        if self.has_failed {
            return instance.0;
        }
        let functions = &self.module.functions;
        let copy = self.copy(&functions[instance.0], &instance.1);
        let made = self.functions.append(copy, functions.get_span(instance.0));
        self.made.insert(instance, made);
        made
    }

    fn copy(&mut self, original: &Function, paths: &[Option<Path>]) -> Function {
        let mut pass = Making { copier: self, original, paths, pointers: Vec::new() };
        let mut copy = ir::rewrite(original, &mut pass);
        copy.named_expressions.retain(|handle, _| !pass.pointers.contains(handle));
        copy
    }
}

/// The making of one instance.
struct Making<'a, 'm> {
    copier: &'a mut Copier<'m>,
    original: &'a Function,
    paths: &'a [Option<Path>],
    /// What stands for its pointer arguments.
    pointers: Vec<Handle<Expression>>,
}

impl Rewrite for Making<'_, '_> {
    fn begin(&mut self, body: &mut Body) {
        if self.paths.iter().all(Option::is_none) {
            return;
        }
        let take = |body: &mut Body, argument: FunctionArgument| {
            body.function.arguments.push(argument);
            body.add(Expression::FunctionArgument(body.function.arguments.len() as u32 - 1))
        };
        let arguments = std::mem::take(&mut body.function.arguments);
        for (position, (argument, path)) in (0..).zip(arguments.into_iter().zip(self.paths)) {
            let mut uses = self.original.expressions.iter();
            let old = uses.find(|(_, it)| **it == Expression::FunctionArgument(position));
            let Some((old, _)) = old else { return self.copier.has_failed = true };
            body.span = self.original.expressions.get_span(old);
            let Some(Path(variable, steps)) = path else {
                let new = take(body, argument);
                body.replace(old, new);
                continue;
            };
            let mut base = body.add(Expression::GlobalVariable(*variable));
            for step in steps {
                base = match *step {
                    Some(part) => body.part(base, part),
                    None => {
                        let ty = self.copier.index_type;
                        let index = take(body, FunctionArgument { ty, ..argument.clone() });
                        body.add(Expression::Access { base, index })
                    }
                };
            }
            self.pointers.push(base);
            body.replace(old, base);
        }
    }

    fn statement(&mut self, body: &mut Body, _: &Statement, mut new: Statement) {
        if let Statement::Call { function, arguments, result } = &mut new {
            let module = self.copier.module;
            let declared = &module.functions[*function].arguments;
            self.copier.has_failed |= declared.len() != arguments.len();
            let mut paths = Vec::new();
            for (value, declared) in std::mem::take(arguments).into_iter().zip(declared) {
                if is_refused(module, declared) {
                    let path = path_of(body, value, arguments);
                    self.copier.has_failed |= path.is_none();
                    paths.push(path);
                } else {
                    arguments.push(value);
                    paths.push(None);
                }
            }
            *function = self.copier.instance((*function, paths));
            if let Some(result) = *result {
                body.function.expressions[result] = Expression::CallResult(*function);
            }
        }
        body.push(new);
    }
}

/// The path of `pointer`, whose computed indices are added to `indices`.
fn path_of(
    body: &mut Body,
    pointer: Handle<Expression>,
    indices: &mut Vec<Handle<Expression>>,
) -> Option<Path> {
    let (base, part, index) = match body.function.expressions[pointer] {
        Expression::GlobalVariable(variable) => return Some(Path(variable, Vec::new())),
        Expression::AccessIndex { base, index } => (base, Some(index), None),
        Expression::Access { base, index } => (base, None, Some(index)),
        _ => return None,
    };
    let mut path = path_of(body, base, indices)?;
    path.1.push(part);
    indices.extend(index.map(|index| body.convert(index, Scalar::U32)));
    Some(path)
}
