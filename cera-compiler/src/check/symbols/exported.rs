//! The code's constants, for the host's use.

use std::collections::{HashMap, HashSet};

use cera_contract::Scalar;
use naga::{Expression, Literal};
use serde::{Deserialize, Serialize};

use super::Symbols;
use crate::front::{Local, Typing};

/// A scalar constant of the module's scope, or a `#define` of a number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Constant {
    /// The user's name for it.
    pub name: String,
    /// Its type.
    pub ty: Scalar,
    /// An integer, 0 or 1 for a `bool`, or the bits of a float.
    pub value: i128,
}

impl Symbols<'_> {
    /// Those whose values are known, in the order of the source.
    pub fn constants(&self) -> Vec<Constant> {
        let module = self.code.module;
        let compiled = module.constants.iter().filter_map(|(_, constant)| {
            let Expression::Literal(value) = module.global_expressions[constant.init] else {
                return None;
            };
            Some((constant.name.as_deref()?, literal(value)?))
        });
        let (compiled, mut seen): (HashMap<_, _>, _) = (compiled.collect(), HashSet::new());
        let locals = self.code.unit.locals.iter();
        let locals = locals.filter(|local| local.function.is_none() && !local.reassigned);
        let constants = locals.filter(|local| seen.insert(&local.name)).filter_map(|local| {
            let compiled = compiled.get(local.name.as_str()).copied();
            let (ty, value) = compiled.or_else(|| self.integer(local)).or_else(|| float(local))?;
            Some(Constant { name: local.name.clone(), ty, value })
        });
        constants.collect()
    }

    /// One with no stated type is a `u32` if it can be, as sizes in params are.
    fn integer(&self, local: &Local) -> Option<(Scalar, i128)> {
        let integer = self.local_integer(local)?;
        let value = integer.constant()?;
        let is_plain = |ty: &Scalar| local.typing == Typing::Macro && *ty == Scalar::I32;
        let stated = integer.ty().filter(|ty| !is_plain(ty));
        let mut types = stated.into_iter().chain([Scalar::U32, Scalar::I32, Scalar::I64]);
        let fits = |ty: &Scalar| ty.integer_range().is_some_and(|range| range.contains(&value));
        Some((types.find(fits)?, value))
    }
}

/// A float that the IR has lost, if it is written as one number.
fn float(local: &Local) -> Option<(Scalar, i128)> {
    let text = local.value.trim().trim_end_matches(['f', 'F']);
    let is_float = match &local.typing {
        Typing::Stated(name) => name == "float" || name == "f32",
        _ => text.contains(['.', 'e', 'E']) || text != local.value.trim(),
    };
    let value = text.parse::<f32>().ok().filter(|value| is_float && value.is_finite())?;
    literal(Literal::F32(value))
}

fn literal(value: Literal) -> Option<(Scalar, i128)> {
    Some(match value {
        Literal::Bool(it) => (Scalar::Bool, it.into()),
        Literal::U16(it) => (Scalar::U16, it.into()),
        Literal::I16(it) => (Scalar::I16, it.into()),
        Literal::U32(it) => (Scalar::U32, it.into()),
        Literal::I32(it) => (Scalar::I32, it.into()),
        Literal::U64(it) => (Scalar::U64, it.into()),
        Literal::I64(it) => (Scalar::I64, it.into()),
        Literal::F16(it) => (Scalar::F16, it.to_bits().into()),
        Literal::F32(it) => (Scalar::F32, it.to_bits().into()),
        Literal::F64(it) => (Scalar::F64, it.to_bits().into()),
        _ => return None,
    })
}
