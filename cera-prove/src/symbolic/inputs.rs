//! The values that no op computes: constants, built-ins and the launch's arguments.

use cera_contract::ArgumentKind;
use cera_ir::index::{Poly, Range, Source};
use cera_ir::{Def, Value};
use naga::{BuiltIn, Expression, Handle, Literal, Scalar, ScalarKind, TypeInner};

use super::Executor;
use super::value::{Int, Sym};

impl Executor<'_, '_> {
    /// What `value` holds here. Outside the slice that is anything of its type.
    pub(super) fn value(&mut self, value: Value) -> Sym {
        let nest = self.nest;
        let known = match nest[value].def {
            Def::Literal(literal) => self.literal(literal),
            Def::Zero => Sym::zero(&nest.module, nest.ty(value)),
            // A long table is not followed, so it is not read either.
            Def::Constant(item) if Sym::zero(&nest.module, nest.ty(value)) != Sym::Other => {
                self.constant(nest.module.constants[item].init)
            }
            _ => self.values[value.index()].clone(),
        };
        self.typed(value, known)
    }

    pub(super) fn integer(&mut self, value: Value) -> Int {
        match self.value(value) {
            Sym::Int(int) => int,
            other => unreachable!("an integer was expected, and this is {other:?}"),
        }
    }

    /// `known`, with havoc for each leaf that it lacks to be of the type of `value`.
    pub(super) fn typed(&mut self, value: Value, known: Sym) -> Sym {
        Sym::zero(&self.nest.module, self.nest.ty(value)).replaced(&mut self.logic.terms, &known)
    }

    fn literal(&mut self, literal: Literal) -> Sym {
        let value: i128 = match literal {
            Literal::Bool(value) => return Sym::Bool(value.into()),
            Literal::U16(value) => value.into(),
            Literal::I16(value) => value.into(),
            Literal::U32(value) => value.into(),
            Literal::I32(value) => value.into(),
            Literal::U64(value) => value.into(),
            Literal::I64(value) => value.into(),
            _ => return Sym::Other,
        };
        Sym::Int(self.int(value.into(), literal.scalar()))
    }

    /// One of the module's constant expressions, which naga has evaluated.
    fn constant(&mut self, handle: Handle<Expression>) -> Sym {
        let module = &self.nest.module;
        self.steps += 1;
        match module.global_expressions[handle] {
            Expression::Literal(literal) => self.literal(literal),
            Expression::Constant(item) => self.constant(module.constants[item].init),
            Expression::ZeroValue(ty) => Sym::zero(module, &module.types[ty].inner),
            Expression::Splat { size, value } => {
                Sym::Parts(vec![self.constant(value); size as usize].into())
            }
            Expression::Compose { ty, ref components } => {
                let parts: Vec<Sym> = components.iter().map(|&part| self.constant(part)).collect();
                // A vector may be made of shorter ones.
                Sym::Parts(match module.types[ty].inner {
                    TypeInner::Vector { .. } => {
                        parts.iter().flat_map(Sym::leaves).cloned().collect()
                    }
                    _ => parts.into(),
                })
            }
            _ => Sym::Other,
        }
    }

    /// A slot of the argument block, as the code's type `scalar`.
    pub(super) fn slot(&mut self, index: usize, scalar: Scalar) -> Sym {
        let (slot, value) = (&self.subject.slots[index], self.launch.slots[index].clone());
        let signed = slot.range().0 < 0;
        match scalar.kind {
            ScalarKind::Bool => Sym::Bool(self.logic.terms.lt(0, value)),
            ScalarKind::Uint | ScalarKind::Sint
                if slot.scalar.size() == u32::from(scalar.width) =>
            {
                let same = signed == (scalar.kind == ScalarKind::Sint);
                Sym::Int(if same { self.tamed(value, scalar) } else { self.int(value, scalar) })
            }
            _ => Sym::Other,
        }
    }

    /// The value of type `ty` at `offset` in the params.
    pub(super) fn param(&mut self, offset: u32, ty: &TypeInner) -> Sym {
        let module = &self.nest.module;
        if let TypeInner::Scalar(scalar) = *ty {
            let mut slots = self.subject.slots.iter();
            let slot = slots.position(|it| it.kind == ArgumentKind::Param && it.offset == offset);
            return slot.map_or(Sym::Other, |slot| self.slot(slot, scalar));
        }
        let Sym::Parts(zeros) = Sym::zero(module, ty) else { return Sym::Other };
        let parts = (0..zeros.len() as u32).map(|index| match cera_ir::part(module, ty, index) {
            Some((at, part)) => self.param(offset + at, &part),
            None => Sym::Other,
        });
        Sym::Parts(parts.collect())
    }

    /// One axis of a built-in input.
    pub(super) fn built_in(&mut self, which: BuiltIn, axis: usize) -> Sym {
        let launch = self.launch;
        let ([x, y, z], [width, height, depth]) = (&launch.local_id, &launch.size);
        let value = match which {
            BuiltIn::WorkGroupId => launch.group_id[axis].clone(),
            BuiltIn::LocalInvocationId => launch.local_id[axis].clone(),
            BuiltIn::NumWorkGroups => launch.groups[axis].clone(),
            BuiltIn::WorkGroupSize => launch.size[axis].clone(),
            BuiltIn::GlobalInvocationId => {
                &launch.group_id[axis] * &launch.size[axis] + &launch.local_id[axis]
            }
            BuiltIn::LocalInvocationIndex => (z * height + y) * width + x,
            BuiltIn::SubgroupSize => self.subgroup(0, None).0,
            BuiltIn::SubgroupInvocationId => self.subgroup(0, None).1,
            BuiltIn::NumSubgroups | BuiltIn::SubgroupId => {
                let product = |a: &Poly, b: &Poly| Some(a * b).filter(Poly::is_tame);
                let invocations = product(width, height).and_then(|area| product(&area, depth));
                let (count, id) = self.subgroup(1, invocations);
                if which == BuiltIn::SubgroupId { id } else { count }
            }
            _ => return Sym::Int(self.any_int(Scalar::U32, Range::new(0, u32::MAX.into()))),
        };
        // Validation keeps every id within 32 bits.
        Sym::Int(self.tamed(value, Scalar::U32))
    }

    /// A count and an id below it: of the lanes in a subgroup (0), or of the subgroups (1).
    ///
    /// WebGPU promises 4 to 128 lanes, and nothing of how a workgroup is divided among subgroups.
    fn subgroup(&mut self, level: usize, invocations: Option<Poly>) -> (Poly, Poly) {
        let (terms, facts) = (&mut self.logic.terms, &mut self.state.context.facts);
        let pair = self.subgroups[level].get_or_insert_with(|| {
            let range =
                if level == 0 { Range::new(4, 128) } else { Range::new(1, u32::MAX.into()) };
            let count = terms.free(Source::Launch, range);
            let id = terms.free(Source::Launch, Range::new(0, range.hi - 1));
            facts.push(terms.lt(id, count));
            facts.extend(invocations.map(|most| terms.le(count, most)));
            (count.into(), id.into())
        });
        *[&mut self.trace.lane, &mut self.trace.subgroup][level] = pair.1.as_atom();
        pair.clone()
    }
}
