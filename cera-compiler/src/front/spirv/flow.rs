//! Structured control flow as `if`, `loop` and `switch`.
//!
//! SPIR-V's blocks name where each *construct* ends (its merge block) and where a loop continues.
//! So the blocks are walked in order with a stack of open constructs, and a branch is looked up in
//! that stack: it is a `break`, a `continue`, the end of a block, or leads to the next block.
//! slangc also lets cases run together into a block that is no merge block. That is written for each.
//! An `OpPhi` is a variable, `p12`, that each branch to its block sets.

use std::collections::{BTreeMap, HashSet};

use spirv::Op;

use super::Translator;
use super::body::Guard;
use super::refusal::{Result, damaged, feature};
use super::text::{Id, Instruction};
use super::types::{Kind, Num};

/// The `else`s within each other after which a chain starts again at its first level. Each
/// `else if` nests in SPIR-V; naga reads 127 levels, and lavapipe runs 80.
const CHAIN: usize = 16;

pub(super) enum Construct {
    /// A branch of an `if`, or a case that runs on into another. It ends at this block.
    Until(Id),
    Loop {
        merge: Id,
        continuing: Id,
    },
    Continuing {
        header: Id,
        merge: Id,
    },
    /// `exits` has each statement by which a case leaves the round of the loop around it, and the
    /// variable that says so.
    Switch {
        merge: Id,
        exits: BTreeMap<&'static str, String>,
    },
}

/// What a branch to a block is.
#[derive(PartialEq)]
enum Jump {
    /// The end of the innermost construct.
    End,
    Continue,
    BreakSwitch,
    BreakLoop,
    Onward,
}

impl<'a> Translator<'a> {
    fn block(&self, label: Id) -> Result<&'a [Instruction]> {
        let function = self.module.functions.get(&self.body.function).ok_or_else(damaged)?;
        function.blocks.get(&label).copied().ok_or_else(damaged)
    }

    /// Writes the blocks from `next` to the end of the innermost construct.
    pub(super) fn region(&mut self, mut next: Option<Id>) -> Result<()> {
        while let Some(label) = next {
            next = match merge_of(self.block(label)?) {
                Some((Op::LoopMerge, &[merge, continuing, ..])) => {
                    self.repeat(label, merge, continuing)?
                }
                _ => self.straight(label)?,
            };
        }
        Ok(())
    }

    fn within(
        &mut self,
        construct: Construct,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Construct> {
        if self.body.constructs.len() > super::MAX_DEPTH {
            return Err(damaged());
        }
        self.body.constructs.push(construct);
        write(self)?;
        self.body.constructs.pop().ok_or_else(damaged)
    }

    fn repeat(&mut self, header: Id, merge: Id, continuing: Id) -> Result<Option<Id>> {
        let block = self.block(header)?;
        self.body.line = block.last().and_then(|it| it.line.clone());
        self.body.open("loop");
        self.within(Construct::Loop { merge, continuing }, |this| {
            let next = this.straight(header)?;
            this.region(next)
        })?;
        if continuing != header {
            // A `continue` may not pass over a `let` that the continuing block uses.
            self.body.forget_scope();
            self.body.open("continuing");
            self.within(Construct::Continuing { header, merge }, |this| {
                this.region(Some(continuing))
            })?;
            self.body.close();
        }
        self.body.close();
        self.jump(merge)
    }

    /// Writes one block and the construct that it heads, and gives the block that follows.
    fn straight(&mut self, label: Id) -> Result<Option<Id>> {
        let block = self.block(label)?;
        let (last, code) = block.split_last().ok_or_else(damaged)?;
        self.spend()?;
        self.found.falls_through |= !self.body.written_blocks.insert(label);
        for (at, it) in code.iter().enumerate() {
            self.body.line = it.line.clone();
            self.instruction(it, block.split_at(at)).map_err(|refusal| refusal.at(&it.line))?;
        }
        self.body.line = last.line.clone();
        let merge = match merge_of(block) {
            Some((Op::SelectionMerge, &[merge, ..])) => Some(merge),
            _ => None,
        };
        self.terminator(label, last, merge).map_err(|refusal| refusal.at(&last.line))
    }

    fn terminator(&mut self, from: Id, it: &Instruction, merge: Option<Id>) -> Result<Option<Id>> {
        match (it.op, &it.operands[..], merge) {
            (Op::Branch, &[to], _) => return self.branch(from, to),
            (Op::BranchConditional, &[_, to, same, ..], None) if to == same => {
                return self.branch(from, to);
            }
            (Op::BranchConditional, &[condition, accept, reject, ..], Some(merge)) => {
                self.within(Construct::Until(merge), |this| {
                    this.selection(from, condition, accept, reject)
                })?;
                return self.jump(merge);
            }
            (Op::BranchConditional, &[condition, accept, reject, ..], None) => {
                return self.exit_if(from, condition, accept, reject);
            }
            (Op::Switch, &[selector, default, ref cases @ ..], Some(merge)) => {
                self.switch(from, selector, default, cases, merge)?;
                return self.jump(merge);
            }
            (Op::Return, [], _) => self.body.push("return;"),
            (Op::ReturnValue, &[value], _) => {
                let value = self.value(value)?.text;
                self.body.push(format!("return {value};"));
            }
            (Op::Unreachable, ..) => {}
            (op, ..) => return Err(super::refusal::instruction(op)),
        }
        self.body.may_have_returned = true;
        Ok(None)
    }

    /// Takes the branch, and writes all that follows it in the innermost construct.
    fn arm(&mut self, from: Id, to: Id) -> Result<()> {
        let next = self.branch(from, to)?;
        self.region(next)
    }

    fn selection(&mut self, from: Id, condition: Id, accept: Id, reject: Id) -> Result<()> {
        if accept == reject {
            return self.arm(from, accept);
        }
        // A long chain is closed, entered again by one `if`, and at last opened as it was.
        let chain = self.body.close_guarded(CHAIN);
        if !chain.is_empty() {
            let guards: Vec<String> =
                chain.iter().map(|it| self.guard(it)).collect::<Result<_>>()?;
            let all = self.body.hold(guards.join(" & "));
            self.body.open_guarded(format_args!("if {all}"), Guard::Named(all.clone()));
        }
        let test = self.value(condition)?.text;
        self.body.open(format_args!("if {test}"));
        self.arm(from, accept)?;
        self.body.close();
        self.body.open_guarded("else", Guard::Not(condition));
        self.arm(from, reject)?;
        self.body.close();
        if !chain.is_empty() {
            self.body.close();
        }
        for guard in chain {
            let test = self.guard(&guard)?;
            self.body.open_guarded(format_args!("if {test}"), guard);
        }
        Ok(())
    }

    fn guard(&mut self, guard: &Guard) -> Result<String> {
        Ok(match guard {
            Guard::Named(name) => name.clone(),
            Guard::Not(id) => format!("!{}", self.value(*id)?),
        })
    }

    /// A conditional branch that heads no construct, so that one way leaves one.
    fn exit_if(&mut self, from: Id, condition: Id, accept: Id, reject: Id) -> Result<Option<Id>> {
        if let Some(&Construct::Continuing { header, merge }) = self.body.constructs.last()
            && [[header, merge], [merge, header]].contains(&[accept, reject])
        {
            // Neither block reads its variables without a branch to it, which sets them again.
            self.set_phis(from, header)?;
            self.set_phis(from, merge)?;
            let (not, condition) =
                (if accept == merge { "" } else { "!" }, self.value(condition)?.text);
            self.body.push(format!("break if {not}{condition};"));
            return Ok(None);
        }
        let leaves = |to| !matches!(self.classify(to), Jump::End | Jump::Onward);
        let (exit, other, between) = match () {
            _ if leaves(reject) => (reject, accept, " {} else"),
            _ if leaves(accept) => (accept, reject, ""),
            _ => return self.selection(from, condition, accept, reject).map(|()| None),
        };
        let condition = self.value(condition)?.text;
        self.body.open(format_args!("if {condition}{between}"));
        self.branch(from, exit)?;
        self.body.close();
        self.branch(from, other)
    }

    fn branch(&mut self, from: Id, to: Id) -> Result<Option<Id>> {
        self.set_phis(from, to)?;
        self.jump(to)
    }

    fn set_phis(&mut self, from: Id, to: Id) -> Result<()> {
        for phi in self.block(to)?.iter().filter(|it| it.op == Op::Phi) {
            let [_, id, sources @ ..] = &phi.operands[..] else { return Err(damaged()) };
            if let Some(&[value, _]) =
                sources.as_chunks().0.iter().find(|&&[_, block]| block == from)
            {
                let value = self.value(value)?.text;
                self.body.push(format!("p{id} = {value};"));
            }
        }
        Ok(())
    }

    fn classify(&self, to: Id) -> Jump {
        let mut in_switch = false;
        for (out, construct) in self.body.constructs.iter().rev().enumerate() {
            match *construct {
                Construct::Until(end)
                | Construct::Loop { continuing: end, .. }
                | Construct::Continuing { header: end, .. }
                    if end == to && out == 0 =>
                {
                    return Jump::End;
                }
                Construct::Switch { merge, .. } if merge == to && !in_switch => {
                    return Jump::BreakSwitch;
                }
                Construct::Switch { .. } => in_switch = true,
                Construct::Loop { continuing, .. } if continuing == to => return Jump::Continue,
                Construct::Loop { merge, .. } if merge == to => return Jump::BreakLoop,
                Construct::Loop { .. } | Construct::Continuing { .. } => break,
                Construct::Until(_) => {}
            }
        }
        Jump::Onward
    }

    /// Goes to a block, and gives it if it is to be written next.
    fn jump(&mut self, to: Id) -> Result<Option<Id>> {
        match self.classify(to) {
            Jump::Onward => return Ok(Some(to)),
            Jump::End => {}
            Jump::Continue => self.leave_round("continue;"),
            Jump::BreakSwitch => self.body.push("break;"),
            Jump::BreakLoop => self.leave_round("break;"),
        }
        Ok(None)
    }

    /// Runs `exit`, a `break;` or a `continue;` of the innermost loop, after leaving each `switch`
    /// that stands between. WGSL's `break` leaves only that, and Mesa gets a `continue` wrong there.
    fn leave_round(&mut self, exit: &'static str) {
        let name = self.body.temporary();
        let mut around = self.body.constructs.iter_mut().rev();
        let Some(Construct::Switch { exits, .. }) =
            around.find(|it| !matches!(it, Construct::Until(_)))
        else {
            return self.body.push(exit);
        };
        let line = format!("{} = true; break;", exits.entry(exit).or_insert(name));
        self.body.push(line);
    }

    fn switch(
        &mut self,
        from: Id,
        selector: Id,
        default: Id,
        cases: &[u32],
        merge: Id,
    ) -> Result<()> {
        let num = self.value(selector)?.ty.num()?;
        if num.bits == 64 {
            return Err(feature("a `switch` on a 64-bit value"));
        }
        let wide = Num { bits: 32, ..num };
        let selector = self.value(selector)?.to(wide)?;
        let mut labels: BTreeMap<Id, Vec<String>> = BTreeMap::new();
        for &[value, target] in cases.as_chunks().0 {
            let value = if wide.kind == Kind::Sint {
                value.cast_signed().to_string()
            } else {
                value.to_string()
            };
            labels.entry(target).or_default().push(value);
        }
        labels.entry(default).or_default().push("default".to_owned());
        let mut followers = HashSet::new();
        let runs_into: BTreeMap<Id, Id> = (labels.keys().filter(|&&case| case != merge))
            .filter_map(|&case| Some((case, self.case_after(case, &labels, merge)?)))
            .filter(|&(_, next)| followers.insert(next))
            .collect();

        let (declarations, line) = (self.body.lines.len(), self.body.line.clone());
        self.body.push("");
        let switch = self.within(Construct::Switch { merge, exits: BTreeMap::new() }, |this| {
            if !runs_into.is_empty() {
                this.found.falls_through = true;
                return this.falling_cases(from, &selector, &labels, &runs_into);
            }
            this.body.open(format_args!("switch {selector}"));
            for (&target, values) in &labels {
                this.body.open(format_args!("case {}:", values.join(", ")));
                this.arm(from, target)?;
                this.body.close();
            }
            this.body.close();
            Ok(())
        })?;
        let Construct::Switch { exits, .. } = switch else { return Err(damaged()) };
        self.body.line = line;
        for (exit, flag) in exits {
            self.body.lines[declarations].0 += &format!("var {flag} = false;");
            self.body.open(format_args!("if {flag}"));
            self.leave_round(exit);
            self.body.close();
        }
        Ok(())
    }

    /// The case that `case` falls through to.
    fn case_after(&self, case: Id, cases: &BTreeMap<Id, Vec<String>>, merge: Id) -> Option<Id> {
        let (mut pending, mut seen) = (vec![case], HashSet::from([case, merge]));
        while let Some(label) = pending.pop() {
            if self.classify(label) != Jump::Onward {
                continue;
            }
            for next in successors(self.block(label).ok()?).filter(|&next| seen.insert(next)) {
                if cases.contains_key(&next) && self.classify(next) == Jump::Onward {
                    return Some(next);
                }
                pending.push(next);
            }
        }
        None
    }

    /// Cases that fall through, which WGSL's do not. The selector picks the first that runs:
    ///
    /// ```text
    /// switch x { case 3: { first = 0; } case 2: { first = 1; } … }
    /// switch 0 { default: { if first <= 0 { A } if first <= 1 { B; break; } … } }
    /// ```
    fn falling_cases(
        &mut self,
        from: Id,
        selector: &str,
        labels: &BTreeMap<Id, Vec<String>>,
        runs_into: &BTreeMap<Id, Id>,
    ) -> Result<()> {
        let followers: HashSet<Id> = runs_into.values().copied().collect();
        let starts = labels.keys().copied().filter(|case| !followers.contains(case));
        let chains = starts.flat_map(|start| {
            std::iter::successors(Some(start), |case| runs_into.get(case).copied())
        });
        let order: Vec<Id> = chains.take(labels.len() + 1).collect();
        if order.len() != labels.len() {
            return Err(damaged());
        }
        let first = self.body.temporary();
        self.body.push(format!("var {first} = 0u;"));
        self.body.open(format_args!("switch {selector}"));
        for (place, &case) in order.iter().enumerate() {
            self.body.open(format_args!("case {}:", labels[&case].join(", ")));
            self.set_phis(from, case)?;
            self.body.push(format!("{first} = {place}u;"));
            self.body.close();
        }
        self.body.close();
        self.body.open("switch 0u");
        self.body.open("default:");
        for (place, &case) in order.iter().enumerate() {
            self.body.open(format_args!("if {first} <= {place}u"));
            self.within(Construct::Until(runs_into.get(&case).copied().unwrap_or(0)), |this| {
                let next = this.jump(case)?;
                this.region(next)
            })?;
            self.body.close();
        }
        self.body.close();
        self.body.close();
        Ok(())
    }
}

/// The instruction by which `block` heads a construct.
fn merge_of(block: &[Instruction]) -> Option<(Op, &[u32])> {
    let [.., merge, _] = block else { return None };
    matches!(merge.op, Op::LoopMerge | Op::SelectionMerge)
        .then_some((merge.op, &merge.operands[..]))
}

/// The blocks that `block` may branch to.
pub(super) fn successors(block: &[Instruction]) -> impl Iterator<Item = Id> {
    let (targets, step): (&[u32], _) = match block.last().map(|it| (it.op, &it.operands[..])) {
        Some((Op::Branch, to)) => (to, 1),
        Some((Op::BranchConditional, [_, to @ ..])) => (to.get(..2).unwrap_or_default(), 1),
        Some((Op::Switch, [_, to @ ..])) => (to, 2),
        _ => (&[], 1),
    };
    targets.iter().copied().step_by(step)
}
