//! Reads the state that a sanitized launch has left.

use cera_contract::{Site, state};

use super::Inspection;
use crate::error::{Error, Fault, FaultKind, Result};
use crate::memory::Gaps;

pub(crate) struct Findings<'a> {
    pub inspection: &'a Inspection,
    /// The first [`findings_len`](Inspection::findings_len) words of the state.
    pub words: &'a [u32],
}

impl Findings<'_> {
    /// Whether any workgroup has run.
    pub fn has_run(&self) -> bool {
        self.word(state::GRID) != 0
    }

    /// Gives the first fault. A divergent barrier comes before the races that follow from it.
    pub fn judge(&self) -> Result<()> {
        let mut fault = self.divergence().or_else(|| self.reported());
        for place in 0..self.inspection.extents.len() {
            if fault.is_none() {
                fault = self.uncovered(place)?;
            }
        }
        fault.map_or(Ok(()), |fault| Err(Error::Sanitizer(Box::new(fault))))
    }

    /// What is still unwritten of the binding at `place`, which the kernel may write.
    pub fn gaps(&self, place: usize) -> Gaps {
        let mut left = Gaps::new();
        // After a fault, an invocation no longer notes what it writes.
        let shadow = self.inspection.sanitized().shadows[place];
        let Some(shadow) = shadow.filter(|_| self.word(state::CLAIMED) == 0) else { return left };
        let cell_size = u64::from(shadow.cell_size);
        for gap in &self.inspection.extents[place].gaps {
            let cells = gap.start / cell_size..gap.end.div_ceil(cell_size);
            for cell in cells.filter(|&cell| !self.is_written(place, cell)) {
                let part = gap.start.max(cell * cell_size)..gap.end.min((cell + 1) * cell_size);
                match left.last_mut() {
                    Some(last) if last.end == part.start => last.end = part.end,
                    _ => left.push(part),
                }
            }
        }
        left
    }

    fn word(&self, at: u32) -> u32 {
        self.words[at as usize]
    }

    fn is_written(&self, place: usize, cell: u64) -> bool {
        let cell_words = self.inspection.sanitized().cell_words as usize;
        self.words[self.inspection.shadows.writers[place] + cell as usize * cell_words] != 0
    }

    /// The global id of the invocation with this number.
    fn global_id(&self, number: u32) -> [u32; 3] {
        let split = |number: u32, x: u32, y: u32| [number % x, number / x % y, number / x / y];
        let (size, threads) =
            (self.inspection.validated.plan.workgroup_size, self.word(state::THREADS));
        let group = split(number / threads, self.word(state::GRID), self.word(state::GRID + 1));
        let local = split(number % threads, size[0], size[1]);
        [0, 1, 2].map(|axis| group[axis] * size[axis] + local[axis])
    }

    fn fault(&self, kind: FaultKind, site: Option<&Site>, variable: &str) -> Fault {
        Fault {
            kernel: self.inspection.contract().name.clone(),
            kind,
            variable: variable.to_owned(),
            index: None,
            site: site.cloned(),
            invocation: None,
            other_site: None,
        }
    }

    /// The fault that the shader itself found.
    fn reported(&self) -> Option<Fault> {
        let sites = &self.inspection.sanitized().sites;
        let site = sites.get(self.word(state::SITE) as usize);
        let site = site.filter(|_| self.word(state::CLAIMED) != 0)?;
        let (index, detail) = (self.word(state::INDEX), self.word(state::DETAIL));
        let (invocation, other) =
            (self.global_id(self.word(state::INVOCATION)), self.global_id(detail));
        let other_site = |writes| {
            let mut alike =
                sites.iter().filter(|it| it.variable == site.variable && it.writes == writes);
            let place = self.word(state::MARK).checked_sub(1)? as usize;
            alike.nth(place).cloned()
        };
        let found = |kind| Fault {
            index: element(site, index.into()),
            invocation: Some(invocation),
            ..self.fault(kind, Some(site), &site.variable)
        };
        Some(match self.word(state::KIND) {
            state::OUT_OF_BOUNDS => Fault {
                index: Some(if site.signed { index.cast_signed().into() } else { index.into() }),
                ..found(FaultKind::OutOfBounds { len: detail })
            },
            state::READ_BEFORE_WRITE => found(FaultKind::ReadBeforeWrite),
            state::UNWRITTEN_READ => {
                // The cell may start with an element that is written.
                let (place, _) = self.inspection.contract().binding(&site.variable)?;
                let mut gaps = self.inspection.extents[place].gaps.iter();
                let gap = gaps.find(|gap| gap.end > index.into())?;
                let index = element(site, gap.start.max(index.into()));
                Fault { index, ..found(FaultKind::UnwrittenRead) }
            }
            state::AFTER_BUFFER_WRITE => {
                Fault { other_site: other_site(true), ..found(FaultKind::Race { other }) }
            }
            // It is told from the reader's side, whichever of the two came first.
            state::AFTER_BUFFER_READ => Fault {
                site: other_site(false),
                invocation: Some(other),
                other_site: Some(site.clone()),
                ..found(FaultKind::Race { other: invocation })
            },
            kind => {
                let other_writes = kind == state::AFTER_SHARED_WRITE;
                let kind = FaultKind::MissingBarrier { other: Some(other), other_writes };
                Fault { other_site: other_site(other_writes), ..found(kind) }
            }
        })
    }

    /// The fault of a barrier at which the invocations of a workgroup did not arrive equally often.
    fn divergence(&self) -> Option<Fault> {
        let barriers = &self.inspection.sanitized().barriers;
        let threads = self.word(state::THREADS);
        let pairs = self.words[self.inspection.shadows.arrivals.clone()].chunks_exact(2);
        let (place, pair) = pairs.enumerate().find(|(_, pair)| {
            let most = pair[1] >> state::LOCAL_BITS;
            most < state::MOST_ARRIVALS && pair[0] != most.wrapping_mul(threads)
        })?;
        let (slot, slots) = ((place / barriers.len()) as u32, self.word(state::SLOTS));
        let groups: u32 = (0..3).map(|axis| self.word(state::GRID + axis)).product();
        let group = if slot < slots / 2 { slot } else { groups - (slots - slot) };
        let number = group * threads + pair[1] % (1 << state::LOCAL_BITS);
        let fault =
            self.fault(FaultKind::DivergentBarrier, barriers.get(place % barriers.len()), "");
        Some(Fault { invocation: Some(self.global_id(number)), ..fault })
    }

    /// The fault of a `write` buffer whose elements are not all written.
    fn uncovered(&self, place: usize) -> Result<Option<Fault>> {
        let (sanitized, lens) = (self.inspection.sanitized(), &self.inspection.validated.lens);
        let binding = &self.inspection.contract().bindings[place];
        let shadow = sanitized.shadows[place].filter(|shadow| shadow.is_covered);
        let Some((shadow, layout)) = shadow.zip(binding.buffer()) else { return Ok(None) };
        let places = self.inspection.scope().places(binding)?;
        let places = places.unwrap_or(cera_contract::Places::first(lens[place]));
        // Padding need not be written.
        let offsets: Vec<u32> = layout.element.scalars().map(|leaf| leaf.offset).collect();
        let mut missed = places.iter().filter(|&index| {
            let bytes = offsets.iter().map(|&offset| layout.byte_size(index) + u64::from(offset));
            let mut cells = bytes.map(|byte| byte / u64::from(shadow.cell_size));
            !cells.all(|cell| self.is_written(place, cell))
        });
        let Some(first) = missed.next() else { return Ok(None) };
        let kind = FaultKind::Unwritten { count: 1 + missed.count() as u64, len: places.count() };
        let site = sanitized.sites.iter().find(|it| it.writes && it.variable == binding.name);
        Ok(Some(Fault {
            index: Some(first.cast_signed()),
            ..self.fault(kind, site, &binding.name)
        }))
    }
}

/// The element of the variable at `site` that holds `byte`.
fn element(site: &Site, byte: u64) -> Option<i64> {
    let (first, stride) = site.elements;
    Some(byte.checked_sub(first.into())?.checked_div(stride.into())?.cast_signed())
}
