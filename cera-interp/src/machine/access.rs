//! Loads, stores and atomics, and what can be wrong with them.

use std::collections::hash_map::Entry;

use cera_contract::Property;
use naga::Scalar;

use super::lanes::Active;
use super::{Machine, Result, View, who};
use crate::code::{Access, Atomic, Index, Place, Reg, Root, Space, Transfer};
use crate::footprint::{Elements, Touch};
use crate::memory::{Base, Conflict, Object, STRAY, Sweep, Use};
use crate::outcome::{Finding, Kind};
use crate::scalar;

/// One op's use of a variable.
pub struct Visit<'v> {
    pub variable: usize,
    pub view: &'v View,
    pub access: Access,
    /// What a lane uses, for a message.
    pub name: &'v dyn Fn(&Machine, usize) -> String,
}

impl<'a, 'm> Machine<'a, 'm> {
    /// Puts the offset of `place` in each lane into `addresses`, for a use that `verb` names.
    pub(super) fn locate(&mut self, place: &Place, verb: &str, active: &Active) -> Result {
        if place.indices.is_empty() {
            self.addresses.fill(place.offset);
        }
        for (depth, index) in place.indices.iter().enumerate() {
            let (first, len) = (self.at(index.value.reg), self.get(index.len, 0));
            // Negative indices have greater bits than any other.
            let is_signed = index.value.ty.kind == naga::ScalarKind::Sint;
            let limit = if is_signed { len.min(scalar::mask(index.value.ty) / 2 + 1) } else { len };
            let (cells, addresses) = (&self.cells[first..], &mut self.addresses[..]);
            let mut any_strays = false;
            for run in &active.runs {
                let mut lane = run.start;
                while lane < run.end {
                    let is_inside = cells[lane] < limit;
                    let start = if depth == 0 { place.offset } else { addresses[lane] };
                    addresses[lane] =
                        if is_inside { start + cells[lane] * index.stride } else { start };
                    any_strays |= !is_inside;
                    lane += 1;
                }
            }
            if any_strays {
                self.clamp(place, depth, verb, active)?;
            }
        }
        Ok(())
    }

    /// Reports an index that is out of bounds, or else goes on with the nearest that is not.
    #[cold]
    fn clamp(&mut self, place: &Place, depth: usize, verb: &str, active: &Active) -> Result {
        let index = &place.indices[depth];
        let (len, is_wanted) = (self.get(index.len, 0), self.wants(Kind::OutOfBounds, index.span));
        for &lane in &active.list {
            let value = self.integer(index.value, lane);
            if (0..len.into()).contains(&value) {
                continue;
            } else if is_wanted {
                let element = self.indexed(&place.indices[..=depth], lane);
                let what = format!("{verb} {element} of {len}");
                let finding = self.finding(Kind::OutOfBounds, index.span, lane, what);
                return Err(about(finding, element).into());
            }
            let nearest = if value < 0 { 0 } else { len.saturating_sub(1) };
            self.addresses[lane] = (self.addresses[lane] + nearest * index.stride) | STRAY;
        }
        Ok(())
    }

    pub(super) fn indexed(&self, indices: &[Index], lane: usize) -> String {
        let each = |index: &Index| format!("{}[{}]", index.name, self.integer(index.value, lane));
        indices.iter().map(each).collect()
    }

    /// What `place` is in `lane`: `tile[3].x`.
    pub(super) fn name(&self, place: &Place, lane: usize) -> String {
        self.indexed(&place.indices, lane) + &place.name
    }

    pub(super) fn visit<'v>(
        &mut self,
        variable: usize,
        access: Access,
        name: &'v dyn Fn(&Machine, usize) -> String,
    ) -> Visit<'v>
    where
        'a: 'v,
    {
        let view = &self.job.views[variable];
        self.deciding_reads += u64::from(access.decides && self.state.objects[view.object].changes);
        Visit { variable, view, access, name }
    }

    pub(super) fn load(&mut self, load: &Transfer, active: &Active) -> Result {
        self.spend_on(load.scalars.len(), active)?;
        self.locate(&load.place, "reads", active)?;
        let variable = match load.place.root {
            Root::Variable(variable) => variable,
            Root::Registers(ref all) => {
                for &lane in &active.list {
                    let from = all.start + (self.addresses[lane] & !STRAY) as Reg;
                    for part in 0..load.scalars.len() as Reg {
                        self.set(load.value + part, lane, self.get(from + part, lane));
                    }
                }
                return Ok(());
            }
        };
        let name = |machine: &Machine, lane| machine.name(&load.place, lane);
        let visit = self.visit(variable, load.access, &name);
        let input = self.plain_input(visit.view);
        for (reg, &(offset, ty)) in (load.value..).zip(&load.scalars) {
            let Some(bytes) = input else {
                self.transfer(&visit, reg, offset.into(), ty, Use::Read, active)?;
                continue;
            };
            let first = self.at(reg);
            let (cells, addresses) = (&mut self.cells[first..], &self.addresses[..]);
            for run in &active.runs {
                let mut lane = run.start;
                while lane < run.end {
                    cells[lane] = scalar::read(bytes, addresses[lane] + offset as u64, ty.width);
                    lane += 1;
                }
            }
        }
        Ok(())
    }

    pub(super) fn store(&mut self, store: &Transfer, active: &Active) -> Result {
        self.spend_on(store.scalars.len(), active)?;
        self.locate(&store.place, "writes", active)?;
        let variable = match store.place.root {
            Root::Variable(variable) => variable,
            Root::Registers(ref all) => {
                for &lane in &active.list {
                    if self.addresses[lane] & STRAY == 0 {
                        let to = all.start + self.addresses[lane] as Reg;
                        for part in 0..store.scalars.len() as Reg {
                            self.set(to + part, lane, self.get(store.value + part, lane));
                        }
                    }
                }
                return Ok(());
            }
        };
        let name = |machine: &Machine, lane| machine.name(&store.place, lane);
        let visit = self.visit(variable, store.access, &name);
        let how = if store.is_atomic { Use::Update } else { Use::Write };
        self.changes += 1;
        // To store one component, WGSL may write them all.
        if let Some(size) = store.place.vector.map(u64::from) {
            for &lane in &active.list {
                let vector = self.addresses[lane] & !(size.next_power_of_two() - 1);
                if vector & STRAY == 0 {
                    self.note(&visit, lane, vector, size, how)?;
                }
            }
        }
        for (reg, &(offset, ty)) in (store.value..).zip(&store.scalars) {
            self.transfer(&visit, reg, offset.into(), ty, how, active)?;
        }
        Ok(())
    }

    /// Moves the scalar at `offset` from each lane's address, to `reg` or from it.
    fn transfer(
        &mut self,
        visit: &Visit,
        reg: Reg,
        offset: u64,
        ty: Scalar,
        how: Use,
        active: &Active,
    ) -> Result {
        let (view, first, mut lanes) = (visit.view, self.at(reg), &active.list[..]);
        while !lanes.is_empty() {
            if self.state.touches.is_empty() {
                let object = &mut self.state.objects[view.object];
                let sweep = Sweep {
                    lanes,
                    addresses: &self.addresses,
                    start: view.start + offset,
                    ty,
                    how,
                    now: self.order.now(visit.access.site),
                    may_be_unwritten: view.starts_unwritten
                        || matches!(object.base, Base::Bytes(_, Some(_))),
                };
                let done = object.sweep(&sweep, &mut self.cells[first..], &mut self.order);
                if self.order.has_conflicts {
                    self.report_conflicts(visit, lanes[done - 1], how)?;
                }
                lanes = &lanes[done..];
            }
            // This lane needs a closer look.
            let [lane, ref rest @ ..] = *lanes else { break };
            let at = self.addresses[lane] + offset;
            if how == Use::Read {
                self.cells[first + lane] = self.read(visit, lane, at, ty)?;
            } else if at & STRAY == 0 {
                self.write(visit, lane, at, ty.width, how, self.cells[first + lane])?;
            }
            lanes = rest;
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self, atomic: &Atomic, active: &Active) -> Result {
        let &Atomic { ref place, combine, ty, value, compare, result, reads, access } = atomic;
        self.locate(place, "updates", active)?;
        let Some(variable) = place.variable() else { return Ok(()) };
        let name = |machine: &Machine, lane| machine.name(place, lane);
        let visit = self.visit(variable, access, &name);
        for &lane in &active.list {
            let at = self.addresses[lane];
            let (old, is_written) = self.peek(visit.view, at, ty);
            let swaps = compare.is_none_or(|compare| self.get(compare, lane) == old);
            if at & STRAY == 0 {
                let new = if swaps { combine.apply(ty, old, self.get(value, lane)) } else { old };
                self.changes += u64::from(new != old);
                self.write(&visit, lane, at, ty.width, Use::Update, new)?;
                if reads && !is_written {
                    self.check_written(&visit, lane, at, ty, Use::Update)?;
                }
            }
            if let Some(result) = result {
                self.set(result, lane, old);
                if compare.is_some() {
                    self.set(result + 1, lane, swaps.into());
                }
            }
        }
        Ok(())
    }

    /// The bytes of `view`, if a read of them can be neither a fault nor worth a record.
    fn plain_input(&self, view: &View) -> Option<&'m [u8]> {
        match self.state.objects[view.object] {
            Object { base: Base::Bytes(bytes, None), changes: false, .. }
                if !view.starts_unwritten && self.options().is_some() =>
            {
                bytes.get(view.start as usize..)
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn peek(&self, view: &View, at: u64, ty: Scalar) -> (u64, bool) {
        self.state.objects[view.object].peek(view.start + (at & !STRAY), ty)
    }

    pub(super) fn read(&mut self, visit: &Visit, lane: usize, at: u64, ty: Scalar) -> Result<u64> {
        let (bits, is_written) = self.peek(visit.view, at, ty);
        if at & STRAY == 0 {
            self.note(visit, lane, at, ty.width as u64, Use::Read)?;
            self.touch(visit, lane, at, ty.width, false);
            if !is_written {
                self.check_written(visit, lane, at, ty, Use::Read)?;
            }
        }
        Ok(bits)
    }

    pub(super) fn write(
        &mut self,
        visit: &Visit,
        lane: usize,
        at: u64,
        width: u8,
        how: Use,
        bits: u64,
    ) -> Result {
        self.note(visit, lane, at, width as u64, how)?;
        self.touch(visit, lane, at, width, true);
        self.state.objects[visit.view.object].poke(visit.view.start + at, width, bits);
        Ok(())
    }

    fn note(&mut self, visit: &Visit, lane: usize, at: u64, len: u64, how: Use) -> Result {
        let now = self.order.now(visit.access.site) + lane as u64;
        let object = &mut self.state.objects[visit.view.object];
        object.note(visit.view.start + at, len, how, now, &mut self.order);
        if self.order.has_conflicts { self.report_conflicts(visit, lane, how) } else { Ok(()) }
    }

    #[cold]
    fn report_conflicts(&mut self, visit: &Visit, lane: usize, how: Use) -> Result {
        let code = self.job.code;
        let (variable, span) =
            (&code.variables[visit.variable], code.sites[visit.access.site as usize]);
        for Conflict { earlier, how: then } in self.order.take_conflicts() {
            let (group, their_lane, site) = self.order.decode(earlier);
            let kind = match variable.space {
                _ if how != Use::Write && then != Use::Write => Kind::UnfencedAtomic,
                Space::Workgroup => Kind::WorkgroupRace,
                _ => Kind::Race,
            };
            // A loop around `atomicCompareExchangeWeak` starts with a read that may be stale.
            let only_warns = kind == Kind::UnfencedAtomic
                && (variable.space != Space::Workgroup || variable.is_swapped);
            if !(self.wants(kind, span) || self.wants(kind, code.sites[site]))
                || [span, code.sites[site]].iter().any(|&it| self.allows(Property::Races, it))
                || (only_warns && self.state.log.warning.is_some())
            {
                continue;
            }
            let (element, other) =
                ((visit.name)(self, lane), self.id_in(self.group_id(group), their_lane));
            let (ours, theirs) = (verb(how), verb(then));
            let also = if how == then { "also " } else { "" };
            let why = match group == self.group.0 {
                true => format!(", with no {} between", variable.space.barrier().1),
                false => " in another workgroup".to_owned(),
            };
            let what = format!("{ours} {element}, which {} {also}{theirs}{why}", who(other));
            let finding = about(self.finding(kind, span, lane, what), element);
            let finding = Finding { other: Some((other, code.sites[site])), ..finding };
            if !only_warns {
                return Err(finding.into());
            }
            self.state.log.warning = Some(finding);
        }
        Ok(())
    }

    /// For a use of bytes that this launch has not written.
    #[inline(always)]
    pub(super) fn check_written(
        &self,
        visit: &Visit,
        lane: usize,
        at: u64,
        ty: Scalar,
        how: Use,
    ) -> Result {
        let view = visit.view;
        let bytes = view.start + at..view.start + view.len.min(at + ty.width as u64);
        if view.starts_unwritten || self.state.objects[view.object].base.lacks(bytes) {
            return Err(self.unwritten_read(visit, lane, how).into());
        }
        Ok(())
    }

    #[cold]
    fn unwritten_read(&self, visit: &Visit, lane: usize, how: Use) -> Finding {
        let (code, element) = (self.job.code, (visit.name)(self, lane));
        let is_output =
            visit.view.starts_unwritten && code.variables[visit.variable].space == Space::Buffer;
        let advice = "; if its old contents matter, its header must say `read-write`";
        let advice = if is_output { advice } else { "" };
        let what = format!("{} {element}, which nothing has written{advice}", verb(how));
        let span = code.sites[visit.access.site as usize];
        about(self.finding(Kind::UnwrittenRead, span, lane, what), element)
    }

    /// Adds a use to the footprint, if one is kept.
    #[inline(always)]
    pub(super) fn touch(&mut self, visit: &Visit, lane: usize, at: u64, width: u8, writes: bool) {
        if visit.variable < self.state.touches.len() {
            self.add_touch(visit, lane, at, width, writes);
        }
    }

    fn add_touch(&mut self, visit: &Visit, lane: usize, at: u64, width: u8, writes: bool) {
        let span = self.job.code.sites[visit.access.site as usize];
        let touch = Touch { writes, invocation: self.id(lane), span };
        let binding = &self.job.contract.bindings[visit.variable];
        let elements = Elements::new(binding, visit.view.texture, visit.view.len);
        for element in elements.among(at..at + u64::from(width)) {
            match self.state.touches[visit.variable].entry(element) {
                Entry::Occupied(first) if first.get().writes || !writes => {}
                entry => drop(entry.insert_entry(touch)),
            }
        }
    }
}

fn verb(how: Use) -> &'static str {
    match how {
        Use::Read => "reads",
        Use::Write => "writes",
        Use::Update => "updates",
    }
}

/// `finding`, which is about `element`.
pub fn about(finding: Finding, element: String) -> Finding {
    let variable = element.split(['[', '.']).next().map(str::to_owned);
    Finding { variable, element: Some(element), ..finding }
}
