//! Specialisation constants that become plain constants.
//!
//! In WGSL an override can give only the outermost length of a workgroup variable. So a constant
//! that any other length depends on is *fixed* at its default, as is one that a define gives a
//! value. What is computed from fixed constants alone is folded:
//!
//! ```text
//! %rows = OpSpecConstant 4                   %rows = OpConstant 4
//! %len = OpSpecConstantOp IMul %rows %2      %len = OpConstant 8
//! %sums = OpTypeArray %float %len            (a local variable has this type)
//! ```

use std::collections::{BTreeMap, HashMap, HashSet};

use spirv::{Decoration, Op, StorageClass};

use super::module::Module;
use super::refusal::Refusal;
use super::text::{Id, Instruction};
use super::types::{Kind, Num};
use crate::Diagnostic;

/// The type and the bits of each scalar whose value is known. No bit beyond the type's is set.
type Values = HashMap<Id, (Num, u64)>;

/// Fixes the constants that `defines` name, and those that WGSL needs fixed.
pub(super) fn fix(
    instructions: &mut Vec<Instruction>,
    defines: &BTreeMap<String, String>,
) -> Result<(), Diagnostic> {
    let module = Module::read(instructions).map_err(Refusal::into_error)?;
    let mut by_constant_id = HashMap::new();
    for number in needed(&module, instructions) {
        let default = module.specialisation(number).and_then(|(_, it)| Module::bits(it));
        by_constant_id.extend(default.map(|bits| (number, bits)));
    }
    for (&id, it) in &module.constants {
        if let Some(number) = module.constant_id(id)
            && let Some(name) = module.name(id, None).or_else(|| module.size_name(id))
            && let Some(text) = defines.get(name)
            && let Some(num) = scalar(&module, it)
        {
            let bits = parse(text.trim(), num).ok_or_else(|| {
                Diagnostic::error(format!(
                    "cannot define the specialisation constant `{name}` as `{text}`"
                ))
                .help("its value must be a literal that its type can hold")
            })?;
            by_constant_id.insert(number, bits);
        }
    }
    if by_constant_id.is_empty() {
        return Ok(());
    }

    let mut values = Values::new();
    for it in instructions.iter().take_while(|it| it.op != Op::Function) {
        let value = || {
            let (id, num) = (*it.operands.get(1)?, scalar(&module, it)?);
            let bits = match (it.op, &it.operands[2..]) {
                (Op::Constant | Op::ConstantTrue | Op::ConstantFalse, _) => Module::bits(it)?,
                (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, _) => {
                    *by_constant_id.get(&module.constant_id(id)?)?
                }
                (Op::SpecConstantOp, _) if module.unwrapped(id) != id => {
                    values.get(&module.unwrapped(id))?.1
                }
                (Op::SpecConstantOp, [op, ids @ ..]) => {
                    let operands = ids.iter().map(|id| values.get(id).copied());
                    evaluate(Op::from_u32(*op)?, &operands.collect::<Option<Vec<_>>>()?)?
                }
                _ => return None,
            };
            Some((id, (num, bits & mask(num))))
        };
        let value = value();
        values.extend(value);
    }
    drop(module);
    instructions.retain_mut(|it| rewrite(it, &values));
    Ok(())
}

/// The `constant_id` of each constant that a length depends on, where WGSL takes no override.
fn needed(module: &Module<'_>, instructions: &[Instruction]) -> HashSet<u32> {
    let (mut lengths, mut uses) = (HashMap::new(), Vec::new());
    for it in instructions {
        match (it.op, &it.operands[..]) {
            (Op::TypeArray, &[id, element, len]) => {
                lengths.insert(id, len);
                uses.push(element);
            }
            (Op::TypeRuntimeArray | Op::TypeStruct, [_, parts @ ..]) => uses.extend(parts),
            (Op::TypePointer, &[_, class, to]) if class != StorageClass::Workgroup as u32 => {
                uses.push(to)
            }
            (Op::Load | Op::ConstantNull | Op::Undef, &[ty, ..]) => uses.push(ty),
            _ => {}
        }
    }
    let mut pending: Vec<Id> = uses.iter().filter_map(|ty| lengths.get(ty).copied()).collect();
    let mut seen = HashSet::new();
    while let Some(id) = pending.pop().map(|id| module.unwrapped(id)) {
        if seen.insert(id)
            && let Some(it) = module.constants.get(&id).filter(|it| it.op == Op::SpecConstantOp)
        {
            pending.extend(it.operands.iter().skip(3));
        }
    }
    seen.into_iter().filter_map(|id| module.constant_id(id)).collect()
}

/// The type of what `it` defines, if that is a scalar.
fn scalar(module: &Module<'_>, it: &Instruction) -> Option<Num> {
    module.ty(*it.operands.first()?).ok()?.num().ok().filter(|num| num.len == 1)
}

fn mask(num: Num) -> u64 {
    u64::MAX >> (64 - num.bits)
}

/// The bits of a `num` that is written as `text`.
fn parse(text: &str, num: Num) -> Option<u64> {
    match num.kind {
        Kind::Bool => match text {
            "true" | "1" => Some(1),
            "false" | "0" => Some(0),
            _ => None,
        },
        Kind::Float => {
            let text = text.trim_end_matches(['f', 'F', 'h', 'l']);
            let bits = match num.bits {
                16 => half::f16::from_f64(text.parse().ok()?).to_bits().into(),
                32 => text.parse::<f32>().ok()?.to_bits().into(),
                _ => text.parse::<f64>().ok()?.to_bits(),
            };
            num.float(bits).is_finite().then_some(bits)
        }
        Kind::Sint | Kind::Uint => {
            let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
            let (radix, digits) = match text.trim_end_matches(['u', 'U', 'l', 'L']) {
                text if let Some(digits) = text.strip_prefix("0x") => (16, digits),
                text => (if text.starts_with('0') { 8 } else { 10 }, text),
            };
            let value = sign * i128::from(u64::from_str_radix(digits, radix).ok()?);
            let lowest = if num.kind == Kind::Sint { -1 << (num.bits - 1) } else { 0 };
            (lowest..lowest + (1 << num.bits)).contains(&value).then_some(value as u64)
        }
    }
}

/// The result of `op`, before it is cut to its type. What SPIR-V leaves undefined has none.
fn evaluate(op: Op, operands: &[(Num, u64)]) -> Option<u64> {
    use Op::*;
    Some(match *operands {
        [(_, condition), (_, accept), (_, reject)] if op == Select => match condition {
            0 => reject,
            _ => accept,
        },
        [(num, a)] => match op {
            SNegate => a.wrapping_neg(),
            Not => !a,
            LogicalNot => a ^ 1,
            UConvert => a,
            SConvert => num.signed(a).cast_unsigned(),
            _ => return None,
        },
        [(num, a), (other, b)] => {
            let (x, y) = (num.signed(a), other.signed(b));
            let shift = u32::try_from(b).ok().filter(|&by| by < num.bits);
            match op {
                IAdd => a.wrapping_add(b),
                ISub => a.wrapping_sub(b),
                IMul => a.wrapping_mul(b),
                UDiv => a.checked_div(b)?,
                UMod => a.checked_rem(b)?,
                SDiv => x.checked_div(y)?.cast_unsigned(),
                SRem => x.checked_rem(y)?.cast_unsigned(),
                SMod => match x.checked_rem(y)? {
                    rest if rest != 0 && (rest < 0) != (y < 0) => (rest + y).cast_unsigned(),
                    rest => rest.cast_unsigned(),
                },
                ShiftLeftLogical => a << shift?,
                ShiftRightLogical => a >> shift?,
                ShiftRightArithmetic => (x >> shift?).cast_unsigned(),
                BitwiseAnd | LogicalAnd => a & b,
                BitwiseOr | LogicalOr => a | b,
                BitwiseXor => a ^ b,
                IEqual | LogicalEqual => (a == b).into(),
                INotEqual | LogicalNotEqual => (a != b).into(),
                ULessThan => (a < b).into(),
                SLessThan => (x < y).into(),
                ULessThanEqual => (a <= b).into(),
                SLessThanEqual => (x <= y).into(),
                UGreaterThan => (a > b).into(),
                SGreaterThan => (x > y).into(),
                UGreaterThanEqual => (a >= b).into(),
                SGreaterThanEqual => (x >= y).into(),
                _ => return None,
            }
        }
        _ => return None,
    })
}

/// Makes `it` a plain constant if its value is known, and says whether it is still needed.
fn rewrite(it: &mut Instruction, values: &Values) -> bool {
    match (it.op, &it.operands[..]) {
        (Op::Decorate, &[id, which, ..]) => {
            return which != Decoration::SpecId as u32 || !values.contains_key(&id);
        }
        (
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstantOp,
            &[ty, id, ..],
        ) if let Some(&(num, bits)) = values.get(&id) => {
            let low = if num.kind == Kind::Sint { num.signed(bits) as u32 } else { bits as u32 };
            (it.op, it.operands) = match (num.kind, num.bits) {
                (Kind::Bool, _) if bits == 0 => (Op::ConstantFalse, vec![ty, id]),
                (Kind::Bool, _) => (Op::ConstantTrue, vec![ty, id]),
                (_, 64) => (Op::Constant, vec![ty, id, low, (bits >> 32) as u32]),
                _ => (Op::Constant, vec![ty, id, low]),
            };
        }
        _ => {}
    }
    true
}
