//! Subgroup operations. What WGSL lacks is made of its ballots, shuffles and sums.

use spirv::{BuiltIn, GroupOperation, Op};

use super::Translator;
use super::refusal::{self, Result, damaged, feature};
use super::types::{Kind, Num};
use super::values::Value;

const BALLOT: Num = Num { len: 4, ..Num::U32 };

/// What follows `subgroup` in the name of WGSL's reduction, and how it must read integers.
fn reduction(op: Op) -> Option<(&'static str, Option<Kind>)> {
    use Op::*;
    Some(match op {
        GroupNonUniformIAdd | GroupNonUniformFAdd => ("Add", None),
        GroupNonUniformIMul | GroupNonUniformFMul => ("Mul", None),
        GroupNonUniformFMin => ("Min", None),
        GroupNonUniformSMin => ("Min", Some(Kind::Sint)),
        GroupNonUniformUMin => ("Min", Some(Kind::Uint)),
        GroupNonUniformFMax => ("Max", None),
        GroupNonUniformSMax => ("Max", Some(Kind::Sint)),
        GroupNonUniformUMax => ("Max", Some(Kind::Uint)),
        GroupNonUniformBitwiseAnd => ("And", None),
        GroupNonUniformBitwiseOr => ("Or", None),
        GroupNonUniformBitwiseXor => ("Xor", None),
        GroupNonUniformLogicalAnd => ("And", Some(Kind::Uint)),
        GroupNonUniformLogicalOr => ("Or", Some(Kind::Uint)),
        GroupNonUniformLogicalXor => ("Xor", Some(Kind::Uint)),
        _ => return None,
    })
}

/// Whether the ballot has the bit of `lane`.
fn has_lane(ballot: impl std::fmt::Display, lane: &str) -> String {
    format!("((({ballot}[{lane} / 32u] >> ({lane} % 32u)) & 1u) != 0u)")
}

impl Translator<'_> {
    /// Translates a subgroup operation, or says that `op` is none.
    pub(super) fn subgroup(&mut self, op: Op, operands: &[u32]) -> Result<bool> {
        let &[ty, id, _, ref rest @ ..] = operands else { return Ok(false) };
        if !format!("{op:?}").starts_with("GroupNonUniform") {
            return Ok(false);
        }
        let ty = self.module.ty(ty)?;
        let expression = match (op, rest) {
            (Op::GroupNonUniformElect, []) => "(subgroupExclusiveAdd(1u) == 0u)".to_owned(),
            (Op::GroupNonUniformBallotBitCount, &[how, ballot]) => {
                let lanes = match GroupOperation::from_u32(how) {
                    Some(GroupOperation::Reduce) => self.all_lanes(),
                    Some(GroupOperation::InclusiveScan) => {
                        self.lane_mask(BuiltIn::SubgroupLeMask)?
                    }
                    _ => self.lane_mask(BuiltIn::SubgroupLtMask)?,
                };
                let count = format!(
                    "dot(countOneBits({} & {lanes}), vec4(1u))",
                    self.value(ballot)?.to(BALLOT)?
                );
                Num::U32.convert(count, ty.num()?)
            }
            (_, &[how, value, ref cluster @ ..]) if let Some((name, kind)) = reduction(op) => {
                let value = self.value(value)?;
                let value = value.read_as(kind.unwrap_or(value.ty.num()?.kind))?;
                let how = GroupOperation::from_u32(how).ok_or_else(damaged)?;
                let cluster =
                    cluster.first().map(|&size| self.value(size)?.to(Num::U32)).transpose()?;
                let (num, reduced) =
                    (value.ty.num()?, self.reduce(op, name, how, &value, cluster)?);
                num.convert(num.wrap(reduced), ty.num()?)
            }
            _ => {
                let values: Vec<Value> =
                    rest.iter().map(|&id| self.value(id)).collect::<Result<_>>()?;
                match self.vote(op, &values, ty.num()?)? {
                    Some(vote) => vote,
                    None => self.exchange(
                        op,
                        &values,
                        rest.get(1).and_then(|&id| self.module.integer(id)),
                    )?,
                }
            }
        };
        self.define(id, &ty, expression)?;
        Ok(true)
    }

    fn vote(&mut self, op: Op, values: &[Value], result: Num) -> Result<Option<String>> {
        Ok(Some(match (op, values) {
            (Op::GroupNonUniformAll, [a]) => format!("subgroupAll({a})"),
            (Op::GroupNonUniformAny, [a]) => format!("subgroupAny({a})"),
            (Op::GroupNonUniformAllEqual, [a]) => {
                let a = movable(a)?;
                format!("subgroupAll(all({a} == subgroupBroadcastFirst({a})))")
            }
            (Op::GroupNonUniformBallot, [a]) => {
                BALLOT.convert(format_args!("subgroupBallot({a})"), result)
            }
            (Op::GroupNonUniformInverseBallot, [a]) => has_lane(a.to(BALLOT)?, &self.lane()),
            (Op::GroupNonUniformBallotBitExtract, [a, lane]) => {
                has_lane(a.to(BALLOT)?, &lane.to(Num::U32)?)
            }
            (Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB, [a]) => {
                let (pick, find, none) = match op {
                    Op::GroupNonUniformBallotFindLSB => ("min", "firstTrailingBit", "0xffffffffu"),
                    _ => ("max", "firstLeadingBit", "0u"),
                };
                let lanes = self.all_lanes();
                let words = self.body.hold(format_args!("{} & {lanes}", a.to(BALLOT)?));
                let at = self.body.hold(format_args!(
                    "select({find}({words}) + vec4(0u, 32u, 64u, 96u), vec4({none}), {words} == vec4(0u))"
                ));
                Num::U32.convert(
                    format_args!("{pick}({pick}({at}.x, {at}.y), {pick}({at}.z, {at}.w))"),
                    result,
                )
            }
            _ => return Ok(None),
        }))
    }

    /// Another lane's value. `fixed` is the second operand, if it is a constant.
    fn exchange(&mut self, op: Op, values: &[Value], fixed: Option<u32>) -> Result<String> {
        let [value, others @ ..] = values else { return Err(refusal::instruction(op)) };
        let others: Vec<String> = others.iter().map(|it| it.to(Num::U32)).collect::<Result<_>>()?;
        let x = movable(value)?;
        let moved = match (op, &others[..], fixed) {
            (Op::GroupNonUniformBroadcastFirst, [], _) => format!("subgroupBroadcastFirst({x})"),
            (Op::GroupNonUniformBroadcast, [lane], Some(..128)) => {
                format!("subgroupBroadcast({x}, {lane})")
            }
            (Op::GroupNonUniformBroadcast | Op::GroupNonUniformShuffle, [lane], _) => {
                format!("subgroupShuffle({x}, {lane})")
            }
            (Op::GroupNonUniformShuffleXor, [mask], _) => {
                format!("subgroupShuffleXor({x}, {mask})")
            }
            (Op::GroupNonUniformShuffleUp, [by], _) => format!("subgroupShuffleUp({x}, {by})"),
            (Op::GroupNonUniformShuffleDown, [by], _) => format!("subgroupShuffleDown({x}, {by})"),
            (Op::GroupNonUniformQuadBroadcast, [lane], Some(..4)) => {
                format!("quadBroadcast({x}, {lane})")
            }
            (Op::GroupNonUniformQuadBroadcast, [lane], _) => {
                format!("subgroupShuffle({x}, ({} & ~3u) + {lane})", self.lane())
            }
            (Op::GroupNonUniformQuadSwap, _, Some(way @ ..3)) => {
                format!("quadSwap{}({x})", ["X", "Y", "Diagonal"][way as usize])
            }
            (Op::GroupNonUniformRotateKHR, [by, cluster @ ..], _) => {
                let size = cluster.first().cloned().unwrap_or_else(|| self.input("subgroup_size"));
                let lane = self.lane();
                format!("subgroupShuffle({x}, {lane} - {lane} % {size} + ({lane} + {by}) % {size})")
            }
            _ => return Err(refusal::instruction(op)),
        };
        Ok(x.ty.num()?.convert(moved, value.ty.num()?))
    }

    fn reduce(
        &mut self,
        op: Op,
        name: &str,
        how: GroupOperation,
        x: &Value,
        cluster: Option<String>,
    ) -> Result<String> {
        let is_sum = matches!(name, "Add" | "Mul");
        // WGSL has no other scan and no clusters. Each lane then visits all that may count for it.
        let (count, first, counts) = match (how, cluster) {
            (GroupOperation::Reduce, _) => return Ok(format!("subgroup{name}({x})")),
            (GroupOperation::InclusiveScan, _) if is_sum => {
                return Ok(format!("subgroupInclusive{name}({x})"));
            }
            (GroupOperation::ExclusiveScan, _) if is_sum => {
                return Ok(format!("subgroupExclusive{name}({x})"));
            }
            (GroupOperation::InclusiveScan, _) => {
                (self.input("subgroup_size"), "0u".to_owned(), Some("<="))
            }
            (GroupOperation::ExclusiveScan, _) => {
                (self.input("subgroup_size"), "0u".to_owned(), Some("<"))
            }
            (GroupOperation::ClusteredReduce, Some(size)) => {
                (size.clone(), format!("{0} - {0} % {size}", self.lane()), None)
            }
            _ => return Err(refusal::misuse(op, "over a partition")),
        };
        let (num, lane) = (x.ty.num()?, self.lane());
        let (total, step) = (self.body.temporary(), self.body.temporary());
        let identity = self.identity(op, name, num.times(1))?;
        self.body.push(format!("var {total} = {};", num.splat(identity)));
        let active = self.body.hold("subgroupBallot(true)");
        self.body.open(format_args!("for (var {step} = 0u; {step} < {count}; {step}++)"));
        let from = self.body.hold(format_args!("{first} + {step}"));
        let other = self.body.hold(format_args!("subgroupShuffle({x}, {from})"));
        let joined = match name {
            "Min" | "Max" => format!("{}({total}, {other})", name.to_lowercase()),
            "Add" => format!("{total} + {other}"),
            "Mul" => format!("{total} * {other}"),
            "And" => format!("{total} & {other}"),
            "Or" => format!("{total} | {other}"),
            _ => format!("{total} ^ {other}"),
        };
        let counts = counts.map_or(String::new(), |than| format!(" & ({from} {than} {lane})"));
        self.body.push(format!(
            "{total} = select({total}, {joined}, {}{counts});",
            has_lane(active, &from)
        ));
        self.body.close();
        Ok(total)
    }

    /// The scalar that changes nothing in the reduction `name`.
    fn identity(&mut self, op: Op, name: &str, num: Num) -> Result<String> {
        let sign = 1u64 << (num.bits - 1);
        let infinity = (sign - 1) & !((1 << [10, 23, 52][num.bits as usize / 32]) - 1);
        let bits = match (name, num.kind) {
            ("Mul", _) => return Ok(num.splat(1)),
            _ if op == Op::GroupNonUniformLogicalAnd => 1,
            ("Min", Kind::Float) => infinity,
            ("Max", Kind::Float) => infinity | sign,
            ("Min", Kind::Sint) => sign - 1,
            ("Max", Kind::Sint) => sign,
            ("Min" | "And", _) => u64::MAX,
            _ => 0,
        };
        self.literal(num, bits)
    }

    fn lane(&mut self) -> String {
        self.input("subgroup_invocation_id")
    }

    /// The ballot of the lanes below `end`.
    fn lanes_below(&mut self, end: &str) -> String {
        let below = self.helper(
            "lanes_below",
            "(end: u32) -> vec4<u32> { let first = vec4(0u, 32u, 64u, 96u); \
             let count = max(vec4(end), first) - first; \
             return select((vec4(1u) << (count % 32u)) - 1u, vec4(0xffffffffu), count >= vec4(32u)); }",
        );
        format!("{below}({end})")
    }

    fn all_lanes(&mut self) -> String {
        let size = self.input("subgroup_size");
        self.lanes_below(&size)
    }

    /// A built-in such as `gl_SubgroupLtMask`.
    pub(super) fn lane_mask(&mut self, which: BuiltIn) -> Result<String> {
        let lane = self.lane();
        let (below, through) = (self.lanes_below(&lane), self.lanes_below(&format!("{lane} + 1u")));
        Ok(match which {
            BuiltIn::SubgroupLtMask => below,
            BuiltIn::SubgroupLeMask => through,
            BuiltIn::SubgroupEqMask => format!("({through} ^ {below})"),
            BuiltIn::SubgroupGeMask => format!("({} ^ {below})", self.all_lanes()),
            BuiltIn::SubgroupGtMask => format!("({} ^ {through})", self.all_lanes()),
            other => return Err(feature(format!("the built-in `{other:?}`"))),
        })
    }
}

/// `value` in a type that WGSL moves between lanes, which `bool` is not.
fn movable(value: &Value) -> Result<Value> {
    if value.ty.num()?.kind == Kind::Bool { value.read_as(Kind::Uint) } else { Ok(value.clone()) }
}
