//! What the middle IR tells of a kernel. One that does not lift gets the answers that are always safe.

use std::sync::OnceLock;

use cera_contract::{Contract, Expr, InPlace, Steering, Views};
use cera_ir::{Nest, analysis};
use naga::{Block, Module, Statement};

use super::Lowered;
use crate::{Diagnostic, ir};

/// A kernel's middle IR, which is made when it is first asked for.
pub(super) type Lifted = OnceLock<Result<Nest, Diagnostic>>;

impl Lowered {
    /// [`module`](Self::module) in the middle IR.
    pub fn nest(&self) -> Result<&Nest, Diagnostic> {
        self.lifted.get_or_init(|| lift(&self.module)).as_ref().map_err(Clone::clone)
    }

    /// [`runnable`](Self::runnable), lifted and lowered again.
    pub fn relowered(&self) -> Result<Module, Diagnostic> {
        Ok(cera_ir::lower(&lift(self.runnable())?))
    }

    /// Conditions under which every loop ends, if ranges find any.
    pub fn loops_end_if(&self, contract: &Contract) -> Option<Vec<Expr>> {
        if !self.has_loops() {
            return Some(Vec::new());
        }
        analysis::loops_end_if(self.nest().ok()?, contract)
    }

    /// The data that decide how long a launch runs.
    pub fn steering(&self, contract: &Contract) -> Steering {
        if !self.has_loops() {
            return Steering::default();
        }
        let all = || contract.bindings.iter().map(|binding| binding.name.clone()).collect();
        match self.nest() {
            Ok(nest) => analysis::steering(nest, contract),
            Err(_) => Steering { bindings: all(), floats: true },
        }
    }

    /// The inputs that can be the memory of an output, among bindings that one variable can serve.
    pub fn in_place(&self, contract: &Contract, views: &Views) -> Vec<InPlace> {
        let places = |writes: bool| {
            let all = 0..contract.bindings.len();
            all.filter(move |&place| contract.bindings[place].access.writes() == writes)
        };
        let pairs = places(false).flat_map(|input| places(true).map(move |output| (input, output)));
        let are_alike = |&(a, b): &(usize, usize)| {
            views.elements(a).is_some_and(|it| views.elements(b) == Some(it))
        };
        let pairs: Vec<_> = pairs.filter(are_alike).collect();
        let nest = (!pairs.is_empty()).then(|| self.nest().ok()).flatten();
        nest.map_or_else(Vec::new, |nest| analysis::in_place(nest, contract, &pairs))
    }

    fn has_loops(&self) -> bool {
        fn in_block(block: &Block) -> bool {
            block.iter().any(|statement| {
                matches!(statement, Statement::Loop { .. })
                    || ir::blocks(statement).into_iter().any(in_block)
            })
        }
        ir::functions(&self.module).any(|function| in_block(&function.body))
    }
}

fn lift(module: &Module) -> Result<Nest, Diagnostic> {
    let _span = tracing::info_span!("lift").entered();
    cera_ir::lift(module).map_err(|error| {
        tracing::debug!(%error, "the kernel does not lift");
        Diagnostic::error(format!("the kernel does not lift to the middle IR: {error}"))
    })
}
