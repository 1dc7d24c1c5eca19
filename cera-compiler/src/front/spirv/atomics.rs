//! Atomic operations. WGSL's are relaxed, and follow the sign of the `atomic` that they act on.

use spirv::Op;

use super::Translator;
use super::body::Meaning;
use super::refusal::{self, Result, damaged};
use super::text::Id;
use super::types::{Kind, Num};

/// WGSL's name for an update, and how it reads its operands if that is not as they are typed.
pub(super) fn update(op: Op) -> Option<(&'static str, Option<Kind>)> {
    Some(match op {
        Op::AtomicIAdd | Op::AtomicIIncrement => ("Add", None),
        Op::AtomicISub | Op::AtomicIDecrement => ("Sub", None),
        Op::AtomicFAddEXT => ("Add", Some(Kind::Float)),
        Op::AtomicSMin => ("Min", Some(Kind::Sint)),
        Op::AtomicUMin => ("Min", Some(Kind::Uint)),
        Op::AtomicFMinEXT => ("Min", Some(Kind::Float)),
        Op::AtomicSMax => ("Max", Some(Kind::Sint)),
        Op::AtomicUMax => ("Max", Some(Kind::Uint)),
        Op::AtomicFMaxEXT => ("Max", Some(Kind::Float)),
        Op::AtomicAnd => ("And", None),
        Op::AtomicOr => ("Or", None),
        Op::AtomicXor => ("Xor", None),
        Op::AtomicExchange => ("Exchange", None),
        _ => return None,
    })
}

impl Translator<'_> {
    /// Translates an atomic operation, or says that `op` is none.
    pub(super) fn atomic(&mut self, op: Op, operands: &[u32]) -> Result<bool> {
        let (result, rest) = match (op, operands) {
            (Op::AtomicStore, rest) => (None, rest),
            (Op::AtomicLoad | Op::AtomicCompareExchange, [_, id, rest @ ..]) => (Some(*id), rest),
            (_, [_, id, rest @ ..]) if update(op).is_some() => (Some(*id), rest),
            _ => return Ok(false),
        };
        let &[pointer, _, semantics, ref values @ ..] = rest else { return Err(damaged()) };
        if let Meaning::Handle(texel) = self.meaning(pointer)? {
            return self.texel_atomic(op, &texel, result, values).map(|()| true);
        }
        let place = self.place(pointer)?;
        let (variable, num) = (place.variable.ok_or_else(damaged)?, place.ty.num()?);
        if num.bits < 32 || (num.kind == Kind::Float && num.bits > 32) {
            return Err(refusal::misuse(op, "on a value of this size"));
        }
        self.found.atomic.entry(variable).or_default().insert(place.members.clone());
        self.atomic_results.extend(result.map(|id| (id, variable)));
        self.ordered_atomic(op, semantics, |this| {
            let (atomic, held) = place.atomic()?;
            let old = match (op, values) {
                (Op::AtomicLoad, []) => format!("atomicLoad(&{atomic})"),
                (Op::AtomicStore, &[value]) => {
                    let value = this.operands(&[value])?.remove(0);
                    return this.store(&place, &value.text);
                }
                (Op::AtomicCompareExchange, &[_, value, expected]) => {
                    let value = num.bitcast(this.value(value)?, held);
                    let expected = num.bitcast(this.value(expected)?, held);
                    this.exchange_loop(&atomic, &expected, |_| value, true)
                }
                _ => this.read_modify_write(op, &atomic, held, num, values.first().copied())?,
            };
            this.found.written.extend((op != Op::AtomicLoad).then_some(variable));
            this.define(result.ok_or_else(damaged)?, &place.ty, held.bitcast(old, num))
        })?;
        Ok(true)
    }

    /// Updates `atomic`, which holds the bits of a `num` as a `held`, and gives its old value.
    fn read_modify_write(
        &mut self,
        op: Op,
        atomic: &str,
        held: Num,
        num: Num,
        value: Option<Id>,
    ) -> Result<String> {
        let (name, kind) = update(op).ok_or_else(damaged)?;
        let value = match value {
            Some(value) if held == num => self.value(value)?.text,
            Some(value) => self.operands(&[value])?.remove(0).text,
            None => num.splat(1),
        };
        if held.kind == Kind::Float && matches!(name, "Min" | "Max") {
            return Err(refusal::misuse(op, "on a float in a buffer"));
        }
        let Some(meant) = kind.map(|kind| num.with(kind)).filter(|&meant| meant != held) else {
            return Ok(format!("atomic{name}(&{atomic}, {})", num.bitcast(value, held)));
        };
        let new = |old: &str| {
            let (old, value) = (held.bitcast(old, meant), num.bitcast(value, meant));
            let new = match name {
                "Add" => format!("{old} + {value}"),
                _ => format!("{}({old}, {value})", name.to_lowercase()),
            };
            meant.bitcast(new, held)
        };
        Ok(self.exchange_loop(atomic, &format!("atomicLoad(&{atomic})"), new, false))
    }

    /// Swaps in `new(old)`, where `old` is `expected` at first, and gives the value that was there.
    ///
    /// WGSL's compare-exchange may fail for no reason, and is then tried again. If it met another
    /// value it is tried with that, unless `only_expected`.
    fn exchange_loop(
        &mut self,
        atomic: &str,
        expected: &str,
        new: impl FnOnce(&str) -> String,
        only_expected: bool,
    ) -> String {
        let old = self.body.temporary();
        self.body.push(format!("var {old} = {expected};"));
        self.body.open("loop");
        let tried = self
            .body
            .hold(format_args!("atomicCompareExchangeWeak(&{atomic}, {old}, {})", new(&old)));
        let differs =
            if only_expected { format!(" | ({tried}.old_value != {old})") } else { String::new() };
        let done = self.body.hold(format_args!("{tried}.exchanged{differs}"));
        self.body.push(format!("{old} = {tried}.old_value;"));
        self.body.push(format!("if {done} {{ break; }}"));
        self.body.close();
        old
    }
}
