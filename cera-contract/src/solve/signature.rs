//! A kernel as a function: what a call takes, and what it returns.

use super::{Given, Solver};
use crate::{Access, Binding, Contract, Resource, TextureDimension};

/// What a call does about one binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It takes a tensor, whose axes must be those of the header.
    Tensor,
    /// It takes any buffer: the header gives no exact shape, or the elements follow a head.
    Buffer,
    /// It takes a texture, whose size must be the header's shape.
    Texture,
    /// It takes a sampler, or a texture whose size tells nothing: the header gives no exact shape, or
    /// a view may leave out some of its layers.
    Resource,
    /// It allocates a tensor, and returns it.
    Output,
}

impl Role {
    fn of(contract: &Contract, binding: &Binding) -> Self {
        use TextureDimension::{D1, D2, D3};
        if let Resource::Texture(texture) = &binding.resource
            && matches!(texture.dimension, D1 | D2 | D3)
            && texture.shape.as_ref().is_some_and(|shape| !shape.at_least)
        {
            return Role::Texture;
        }
        let Some(layout) = binding.buffer() else { return Role::Resource };
        match layout.shape.as_ref().filter(|_| layout.head_size() == 0) {
            Some(_) if binding.access == Access::Write && !contract.measures(&binding.name) => {
                Role::Output
            }
            Some(shape) if !shape.at_least => Role::Tensor,
            _ => Role::Buffer,
        }
    }
}

/// The form of a kernel's calls, on which the macro and the runtime agree.
#[derive(Clone, Debug)]
pub struct Signature {
    /// That of each of [`Contract::bindings`].
    pub roles: Vec<Role>,
    /// The caller sets the arguments that this does not solve.
    pub solver: Solver,
}

impl Signature {
    /// The signature of a kernel.
    pub fn new(contract: &Contract) -> Self {
        let roles: Vec<_> = contract.bindings.iter().map(|it| Role::of(contract, it)).collect();
        let given = roles.iter().map(|role| match role {
            Role::Tensor | Role::Texture => Given::Axes(&[]),
            Role::Buffer => Given::Len(0),
            Role::Resource | Role::Output => Given::Nothing,
        });
        Signature { solver: Solver::new(contract, &given.collect::<Vec<_>>(), &[]), roles }
    }
}
