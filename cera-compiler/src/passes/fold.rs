//! Lets a kernel run more workgroups on an axis than the device allows.
//!
//! The entry point starts by numbering the workgroups of whatever grid was dispatched, and drops
//! those past the end. Its code then gets the ids and the count of the grid that was asked for. Whole
//! workgroups leave together, so barriers stay in uniform control flow. The code stays in the entry
//! point, as naga takes no argument of a plain function to be uniform.
//!
//! The same form serves launches on [views](super::views), so that a program needs no further text.

use std::num::NonZeroU32;

use cera_contract::{Contract, Views};
use naga::BinaryOperator::{Add, Divide, GreaterEqual, Modulo, Multiply};
use naga::{
    Binding, BuiltIn, Expression, Handle, Module, Scalar, Span, Statement, Type, TypeInner,
    VectorSize,
};

use crate::ir::{self, Body, Rewrite};

/// The folded module, the index of its added binding, and its views.
///
/// A kernel whose `Dispatch:` is small has one too, as an indirect launch may ask for any grid.
pub(super) fn fold(module: &Module, contract: &Contract) -> Option<(Module, u32, Views)> {
    let mut module = module.clone();
    let (grid, index) = add_grid(&mut module, contract);
    let views = super::views::offset(&mut module, contract, grid)?;
    let uvec3 = ir::uvec(&mut module, VectorSize::Tri);

    let kernel = &module.entry_points[0].function;
    let mut pass = Fold { module: &module, uvec3, grid };
    module.entry_points[0].function = ir::rewrite(kernel, &mut pass);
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

struct Fold<'a> {
    module: &'a Module,
    uvec3: Handle<Type>,
    grid: Handle<naga::GlobalVariable>,
}

impl Rewrite for Fold<'_> {
    fn begin(&mut self, body: &mut Body) {
        let arguments = std::mem::take(&mut body.function.arguments);
        let mut inputs = Inputs::new(self.module, body, self.uvec3, self.grid);
        let values: Vec<_> =
            arguments.iter().map(|it| inputs.input(&it.name, it.ty, &it.binding)).collect();
        for (old, expression) in self.module.entry_points[0].function.expressions.iter() {
            if let Expression::FunctionArgument(position) = *expression {
                body.replace(old, values[position as usize]);
            }
        }
    }
}

struct Inputs<'a> {
    module: &'a Module,
    body: &'a mut Body,
    uvec3: Handle<Type>,
    /// The workgroup's id in the grid that was asked for.
    id: Handle<Expression>,
    /// That grid.
    count: Handle<Expression>,
}

impl<'a> Inputs<'a> {
    fn new(
        module: &'a Module,
        body: &'a mut Body,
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
        Inputs { module, body, uvec3, id, count }
    }

    /// The value that the user's code gets for one of its inputs.
    fn input(
        &mut self,
        name: &Option<String>,
        ty: Handle<Type>,
        binding: &Option<Binding>,
    ) -> Handle<Expression> {
        match (binding, &self.module.types[ty].inner) {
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
                let components = components.collect();
                self.body.add(Expression::Compose { ty, components })
            }
            _ => unreachable!("a valid compute entry point takes only built-in values"),
        }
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
