//! What an invocation starts with: the launch's constants, and its ids.

use naga::BuiltIn;

use super::{Job, Machine, Mode, Result, unsupported};
use crate::code::{Constant, Reg};
use crate::scalar;

impl Machine<'_, '_> {
    pub(super) fn set_constants(&mut self) -> Result {
        let Job { code, arguments, plan, views, .. } = self.job;
        for (reg, constant) in &code.constants {
            let bits = match *constant {
                Constant::Bits(bits) => bits,
                Constant::Argument(at, width) => scalar::read(arguments, at.into(), width),
                Constant::Param(at, width) => scalar::read(&plan.params, at, width),
                Constant::Length { variable, offset, stride } => {
                    // The last word of a buffer of bytes or halves is bound whole.
                    let bytes = views[variable].len;
                    let bytes = if stride == 4 { bytes.saturating_add(3) & !3 } else { bytes };
                    (bytes.saturating_sub(offset) / u64::from(stride)).min(u32::MAX.into())
                }
            };
            let first = self.at(*reg);
            self.cells[first..first + self.lanes].fill(bits);
        }
        code.inputs.iter().try_for_each(|&(reg, builtin)| self.set_input(reg, builtin))?;
        self.execute(&code.prologue)?;
        if code.override_lengths.iter().any(|&len| self.integer(len, 0) <= 0) {
            return Err(unsupported("an array whose length an override makes 0 or less"));
        }
        Ok(())
    }

    /// Sets the inputs that differ from one workgroup to the next.
    pub(super) fn set_ids(&mut self) {
        for &(reg, builtin) in &self.job.code.inputs {
            let is_global = builtin == BuiltIn::GlobalInvocationId;
            for axis in (0..3).filter(|_| is_global || builtin == BuiltIn::WorkGroupId) {
                let (group, first, mut lane) = (self.group.1[axis], self.at(reg + axis as Reg), 0);
                let start = u64::from(group) * u64::from(self.job.plan.workgroup_size[axis]);
                while lane < self.lanes {
                    let id = if is_global {
                        (start + self.local_ids[lane][axis] as u64) as u32
                    } else {
                        group
                    };
                    self.cells[first + lane] = id as u64;
                    lane += 1;
                }
            }
        }
    }

    /// Sets any other input.
    fn set_input(&mut self, reg: Reg, builtin: BuiltIn) -> Result {
        let (plan, first, subgroup) = (self.job.plan, self.at(reg), self.subgroup_size() as u32);
        let size = plan.workgroup_size;
        for lane in 0..self.lanes {
            let [x, y, z] = self.local_ids[lane];
            let index = (z * size[1] + y) * size[0] + x;
            let (value, len) = match builtin {
                BuiltIn::GlobalInvocationId | BuiltIn::WorkGroupId => break,
                BuiltIn::LocalInvocationId => ([x, y, z], 3),
                BuiltIn::NumWorkGroups => (plan.dispatch, 3),
                BuiltIn::WorkGroupSize => (size, 3),
                BuiltIn::LocalInvocationIndex => ([index; 3], 1),
                BuiltIn::SubgroupSize => ([subgroup; 3], 1),
                BuiltIn::SubgroupInvocationId => ([index % subgroup; 3], 1),
                BuiltIn::SubgroupId => ([index / subgroup; 3], 1),
                BuiltIn::NumSubgroups => ([(size[0] * size[1] * size[2]).div_ceil(subgroup); 3], 1),
                _ => return Err(unsupported("a built-in input of another stage")),
            };
            for (axis, &value) in value[..len].iter().enumerate() {
                self.cells[first + axis * self.lanes + lane] = value.into();
            }
        }
        Ok(())
    }

    pub(super) fn group_id(&self, number: u64) -> [u32; 3] {
        let [width, height, _] = self.job.plan.dispatch.map(|side| u64::from(side.max(1)));
        match self.mode {
            Mode::Dispatch { .. } => {
                [number % width, number / width % height, number / width / height]
                    .map(|it| it as u32)
            }
            Mode::Groups { groups, .. } => groups.get(number as usize).copied().unwrap_or_default(),
            Mode::Lone { id, .. } => [0, 1, 2].map(|i| id[i] / self.job.plan.workgroup_size[i]),
        }
    }

    /// The global id of `lane`.
    #[inline(always)]
    pub(super) fn id(&self, lane: usize) -> [u32; 3] {
        self.id_in(self.group.1, lane)
    }

    #[inline(always)]
    pub(super) fn id_in(&self, group: [u32; 3], lane: usize) -> [u32; 3] {
        let (size, local) = (self.job.plan.workgroup_size, self.local_ids[lane]);
        let along = |axis: usize| group[axis].wrapping_mul(size[axis]).wrapping_add(local[axis]);
        [along(0), along(1), along(2)]
    }
}
