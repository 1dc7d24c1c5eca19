//! A browser does not show whether a pass has been submitted. But one that is still being recorded
//! has not, so a launch is refused whose pass has been overtaken since an earlier one in it.

use foldhash::HashSet;

use super::{Use, identity};
use crate::device::Device;
use crate::error::{Misuse, Result};

#[derive(Default)]
pub(crate) struct Loans {
    /// The pass that was last encoded into.
    pass: u64,
    /// Its loans, by resource and by whether it writes that.
    lent: HashSet<(u64, bool)>,
    /// The method or kernel that overtook one of them.
    overtaken_by: Option<String>,
}

impl Loans {
    /// Notes that `pass` makes these `uses`.
    pub fn lend<'a>(
        &mut self,
        _: &Device,
        pass: &mut wgpu::ComputePass<'_>,
        uses: impl Iterator<Item = Use<'a>> + Clone,
    ) -> Result<()> {
        let pass = identity(&*pass);
        if pass != self.pass {
            *self = Loans { pass, ..Loans::default() };
        }
        for used in uses {
            if let Some(by) = self.overtaken_by.clone() {
                let place = crate::error::Place { name: "the pass", ..used.place };
                return place.refuse(Misuse::Overtaken { by });
            }
            self.lent.insert((used.key, used.writes));
        }
        Ok(())
    }

    /// Notes that these `uses` are queued now.
    pub fn check<'a>(&mut self, _: &Device, uses: impl Iterator<Item = Use<'a>>) -> Result<()> {
        for used in uses {
            if used.conflicts().any(|loan| self.lent.contains(&loan)) {
                self.overtaken_by.get_or_insert_with(|| used.place.subject.to_owned());
            }
        }
        Ok(())
    }
}
