//! Lets a pipeline fix integer params, so that the driver simplifies divisions and unrolls loops.
//!
//! Each load of a word becomes `select(loaded, VALUE, FIXED)` with two new overrides. That is never
//! a constant expression to WGSL, so a value that would be an error in one (a zero divisor, a wide
//! shift) means what it means at run time. Loads that this pass cannot follow stay as they are,
//! which is right because the params hold the same value.

use std::collections::BTreeMap;

use cera_contract::{Block, Contract, Params, Word};
use naga::{
    Expression, Function, GlobalVariable, Handle, Literal, Module, Override, Scalar, Type,
    TypeInner,
};

use crate::ir::{self, Body, Rewrite};

/// Only params this near the start of their block can be fixed. Beyond that they are a table rather than a shape.
const MAX_BYTES: u32 = 256;

/// The module with its new overrides, unless the entry point loads no integer param.
pub(super) fn specialise(module: &Module, contract: &Contract) -> Option<(Module, Vec<Word>)> {
    let params = contract.params.as_ref()?;
    let global = |block: Block| Some((ir::global_at(module, block.location.slot())?, block));
    let blocks: BTreeMap<_, _> = params.blocks().filter_map(global).collect();
    let names = integer_words(params);
    let (blocks, names) = (&blocks, &names);

    let mut new = module.clone();
    let mut words = BTreeMap::new();
    let rewritten = ir::functions(module).map(|function| {
        ir::rewrite(
            function,
            &mut Pass { module, function, blocks, names, new: &mut new, words: &mut words },
        )
    });
    let rewritten = rewritten.collect();
    ir::replace_functions(&mut new, rewritten);
    let words: Vec<Word> = words.into_values().map(|added| added.word).collect();
    (!words.is_empty()).then_some((new, words))
}

/// Names the 32-bit integers among the `params`, by offset.
fn integer_words(params: &Params) -> BTreeMap<u32, String> {
    use cera_contract::Scalar::{I32, U32};
    let words = params.fields.iter().flat_map(|field| {
        let starts_block = params.uniforms.iter().any(|block| block.offset == field.offset);
        let start = if starts_block { 0 } else { field.offset };
        let near = field.ty.scalars().take_while(move |leaf| start + leaf.offset < MAX_BYTES);
        near.filter(|leaf| matches!(leaf.scalar, U32 | I32)).map(|leaf| {
            let name = leaf.name(&field.name).replace(['.', '['], "_").replace(']', "");
            (field.offset + leaf.offset, name)
        })
    });
    words.collect()
}

#[derive(Clone, Copy)]
struct Added {
    word: Word,
    fixed: Handle<Override>,
    value: Handle<Override>,
}

struct Pass<'a> {
    module: &'a Module,
    function: &'a Function,
    blocks: &'a BTreeMap<Handle<GlobalVariable>, Block>,
    names: &'a BTreeMap<u32, String>,
    new: &'a mut Module,
    words: &'a mut BTreeMap<u32, Added>,
}

impl Rewrite for Pass<'_> {
    fn expression(
        &mut self,
        body: &mut Body,
        old: Handle<Expression>,
        new: Expression,
    ) -> Handle<Expression> {
        let loaded = body.add(new);
        if let Expression::Load { pointer } = self.function.expressions[old]
            && let Some((global, offset, ty)) = ir::fixed_place(self.module, self.function, pointer)
            && let Some(block) = self.blocks.get(&global).filter(|block| offset < block.size)
        {
            let pointee = self.pointee(pointer).unwrap_or_else(|| ir::add_type(self.new, ty));
            return self.fix(body, loaded, pointee, block.offset + offset);
        }
        loaded
    }
}

impl Pass<'_> {
    /// The type that `pointer` refers to, if it is one of the module's own. Structs must be.
    fn pointee(&self, pointer: Handle<Expression>) -> Option<Handle<Type>> {
        let Some(step) = ir::access(self.function, pointer) else {
            let Expression::GlobalVariable(global) = self.function.expressions[pointer] else {
                return None;
            };
            return Some(self.module.global_variables[global].ty);
        };
        match (&self.module.types[self.pointee(step.whole)?].inner, step.index) {
            (TypeInner::Array { base, .. }, _) => Some(*base),
            (TypeInner::Struct { members, .. }, ir::Index::Fixed(index)) => {
                Some(members.get(index as usize)?.ty)
            }
            _ => None,
        }
    }

    /// `value`, loaded from `offset`, with each of its integer words replaced when that is fixed.
    fn fix(
        &mut self,
        body: &mut Body,
        value: Handle<Expression>,
        ty: Handle<Type>,
        offset: u32,
    ) -> Handle<Expression> {
        let inner = self.new.types[ty].inner.clone();
        let size = inner.size(self.new.to_ctx());
        if size > MAX_BYTES
            || self.names.range(offset..offset.saturating_add(size)).next().is_none()
        {
            return value;
        }
        if let TypeInner::Scalar(scalar @ (Scalar::U32 | Scalar::I32)) = inner {
            let Some(added) = self.overrides(offset) else { return value };
            let condition = body.add(Expression::Override(added.fixed));
            let accept = body.add(Expression::Override(added.value));
            let reject =
                if scalar == Scalar::U32 { value } else { body.convert(value, Scalar::U32) };
            let chosen = body.add(Expression::Select { condition, accept, reject });
            return if scalar == Scalar::U32 { chosen } else { body.convert(chosen, scalar) };
        }
        let mut components = Vec::new();
        for index in 0..inner.components().unwrap_or(0) {
            let Some((at, part)) = ir::part(self.new, &inner, index) else { return value };
            let part_ty =
                inner.component_type(index as usize).and_then(|resolved| resolved.handle());
            let part_ty = part_ty.unwrap_or_else(|| ir::add_type(self.new, part));
            let part = body.part(value, index);
            components.push(self.fix(body, part, part_ty, offset + at));
        }
        if components.is_empty() { value } else { body.add(Expression::Compose { ty, components }) }
    }

    fn overrides(&mut self, offset: u32) -> Option<Added> {
        if let Some(added) = self.words.get(&offset) {
            return Some(*added);
        }
        let name = self.names.get(&offset)?;
        let (fixed, fixed_id) =
            ir::add_override(self.new, format!("{name}_is_fixed"), Literal::Bool(false))?;
        let (value, value_id) =
            ir::add_override(self.new, format!("{name}_when_fixed"), Literal::U32(0))?;
        let added = Added { word: Word { offset, fixed_id, value_id }, fixed, value };
        self.words.insert(offset, added);
        Some(added)
    }
}
