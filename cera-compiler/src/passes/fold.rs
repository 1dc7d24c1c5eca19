//! Lets a kernel run more workgroups on an axis than the device allows.
//!
//! The entry point becomes a plain function. A new one numbers the workgroups of whatever grid was
//! dispatched, drops those past the end, and calls it with the ids and the count of the grid that
//! was asked for. Whole workgroups leave together, so barriers stay in uniform control flow.
//!
//! The same form serves launches on [views](super::views), so that a program needs no further text.

use std::num::NonZeroU32;

use cera_contract::{Contract, Views};
use naga::BinaryOperator::{Add, Divide, GreaterEqual, Modulo, Multiply};
use naga::{
    Binding, BuiltIn, Expression, Function, Handle, Module, Scalar, Span, Statement, Type,
    TypeInner, VectorSize,
};

use crate::ir::{self, Body};

/// The folded module, the index of its added binding, and its views.
///
/// A kernel whose `Dispatch:` is small has one too, as an indirect launch may ask for any grid.
pub(super) fn fold(module: &Module, contract: &Contract) -> Option<(Module, u32, Views)> {
    let mut module = module.clone();
    let (grid, index) = add_grid(&mut module, contract);
    let views = super::views::offset(&mut module, contract, grid)?;
    let uvec3 = ir::uvec(&mut module, VectorSize::Tri);

    let entry = &mut module.entry_points[0];
    let wrapper = Function { name: Some(entry.name.clone()), ..Function::default() };
    let mut kernel = std::mem::take(&mut entry.function);
    let arguments = kernel.arguments.clone();
    kernel.name = Some(format!("{}_body", entry.name));
    kernel.arguments.iter_mut().for_each(|argument| argument.binding = None);
    let function = module.functions.append(kernel, Span::UNDEFINED);

    let mut wrapper = Wrapper::new(&module, Body::new(wrapper), uvec3, grid);
    let arguments = arguments
        .iter()
        .map(|argument| wrapper.input(&argument.name, argument.ty, &argument.binding));
    let call =
        Statement::Call { function, arguments: arguments.collect::<Option<_>>()?, result: None };
    wrapper.body.push(call);
    module.entry_points[0].function = wrapper.body.function;
    Some((module, index, views))
}

/// Declares the uniform that holds the grid that was asked for and the views, at a free index of group 0.
fn add_grid(module: &mut Module, contract: &Contract) -> (Handle<naga::GlobalVariable>, u32) {
    let index = ir::free_index(module, contract);
    let len = NonZeroU32::new(Views::FIRST + contract.bindings.len() as u32);
    let size = naga::ArraySize::Constant(len.expect("the grid has a place"));
    let array = TypeInner::Array { base: ir::uvec(module, VectorSize::Quad), size, stride: 16 };
    let grid = naga::GlobalVariable {
        name: Some("cera_grid".to_owned()),
        space: naga::AddressSpace::Uniform,
        binding: Some(naga::ResourceBinding { group: 0, binding: index }),
        ty: ir::add_type(module, array),
        init: None,
        memory_decorations: naga::MemoryDecorations::empty(),
    };
    (module.global_variables.append(grid, Span::UNDEFINED), index)
}

struct Wrapper<'a> {
    module: &'a Module,
    body: Body,
    uvec3: Handle<Type>,
    /// The workgroup's id in the grid that was asked for.
    id: Handle<Expression>,
    /// That grid.
    count: Handle<Expression>,
}

impl<'a> Wrapper<'a> {
    fn new(
        module: &'a Module,
        mut body: Body,
        uvec3: Handle<Type>,
        grid: Handle<naga::GlobalVariable>,
    ) -> Self {
        let array = body.add(Expression::GlobalVariable(grid));
        let pointer = body.part(array, 0);
        let grid = body.add(Expression::Load { pointer });
        let [nx, ny, nz] = [0, 1, 2].map(|axis| body.part(grid, axis));
        let id = body.builtin(module, "dispatched_id", uvec3, BuiltIn::WorkGroupId);
        let count = body.builtin(module, "dispatched_count", uvec3, BuiltIn::NumWorkGroups);

        let mut number = body.part(id, 2);
        for axis in [1, 0] {
            let (extent, position) = (body.part(count, axis), body.part(id, axis));
            number = body.binary(Multiply, number, extent);
            number = body.binary(Add, number, position);
        }
        body.name("number", number);
        let row = body.binary(Divide, number, nx);
        body.name("row", row);
        let [x, y, z] = [(Modulo, number, nx), (Modulo, row, ny), (Divide, row, ny)]
            .map(|(op, left, right)| body.binary(op, left, right));
        let id = body.add(Expression::Compose { ty: uvec3, components: vec![x, y, z] });
        body.name("id", id);
        let z = body.part(id, 2);
        let condition = body.binary(GreaterEqual, z, nz);
        let accept = body.block(|body| body.push(Statement::Return { value: None }));
        body.push(Statement::If { condition, accept, reject: naga::Block::new() });

        let count = body.add(Expression::Compose { ty: uvec3, components: vec![nx, ny, nz] });
        Wrapper { module, body, uvec3, id, count }
    }

    /// The value that the user's code gets for one of its inputs.
    fn input(
        &mut self,
        name: &Option<String>,
        ty: Handle<Type>,
        binding: &Option<Binding>,
    ) -> Option<Handle<Expression>> {
        Some(match (binding, &self.module.types[ty].inner) {
            (Some(Binding::BuiltIn(BuiltIn::WorkGroupId)), _) => self.id,
            (Some(Binding::BuiltIn(BuiltIn::NumWorkGroups)), _) => self.count,
            (Some(Binding::BuiltIn(BuiltIn::GlobalInvocationId)), _) => {
                let size = self.workgroup_size();
                let first = self.body.binary(Multiply, self.id, size);
                let local = self.body.builtin(
                    self.module,
                    "local_id",
                    self.uvec3,
                    BuiltIn::LocalInvocationId,
                );
                self.body.binary(Add, first, local)
            }
            (Some(Binding::BuiltIn(other)), _) => {
                self.body.builtin(self.module, name.as_deref().unwrap_or("input"), ty, *other)
            }
            (None, TypeInner::Struct { members, .. }) => {
                let components = members
                    .iter()
                    .map(|member| self.input(&member.name, member.ty, &member.binding));
                let components = components.collect::<Option<_>>()?;
                self.body.add(Expression::Compose { ty, components })
            }
            _ => return None,
        })
    }

    fn workgroup_size(&mut self) -> Handle<Expression> {
        let entry = &self.module.entry_points[0];
        let overrides = entry.workgroup_size_overrides.unwrap_or_default();
        let components = entry.workgroup_size.iter().zip(overrides).map(|(&size, set)| match set {
            Some(expression) => {
                let size = self.body.import(&self.module.global_expressions, expression);
                self.body.convert(size, Scalar::U32)
            }
            None => self.body.u32(size),
        });
        let components = components.collect();
        self.body.add(Expression::Compose { ty: self.uvec3, components })
    }
}
