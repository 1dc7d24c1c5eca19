//! Looks into a launch: prints, asserts, the trace, and the first NaN or infinity.

use naga::{Scalar, Span, TypeInner};

use super::access::about;
use super::lanes::Active;
use super::{Machine, Result, Stop};
use crate::code::{Finite, Origin, Reg, SUBGROUP, Set};
use crate::outcome::{Finding, Kind, Step};
use crate::scalar;

/// The parts of an array that a trace shows.
const MOST_SHOWN: u32 = 16;

impl Machine<'_, '_> {
    pub(super) fn print(
        &mut self,
        id: usize,
        arguments: &[Reg],
        span: Span,
        active: &Active,
    ) -> Result {
        let Some(options) = self.options() else { return Ok(()) };
        let Some(site) = &self.job.code.prints[id] else {
            return Err(Stop::Fault(Finding::unsupported(
                "a print that cera has not compiled",
                span,
            )));
        };
        let firsts: Vec<usize> = arguments.iter().map(|&reg| self.at(reg)).collect();
        for &lane in &active.list {
            let (invocation, mut values) =
                (self.id(lane), firsts.iter().map(|at| self.cells[at + lane]));
            if site.format.is_some() {
                self.state.log.print(invocation, id, values, options.most_prints);
            } else if values.next() == Some(0) {
                self.state.log.fail(invocation, id);
            }
        }
        Ok(())
    }

    pub(super) fn trace(&mut self, span: Span, sets: &[Set], active: &Active) {
        let Some(lane) = self.traced.filter(|&lane| active.mask.has(lane)) else { return };
        if self.options().is_some_and(|options| self.state.log.steps.len() >= options.most_steps) {
            self.state.log.dropped_steps += 1;
            return;
        }
        let show =
            |set: &Set| (self.name(&set.place, lane), self.show(&set.ty, &mut { set.value }, lane));
        let sets = sets.iter().map(show).collect();
        self.state.log.steps.push(Step { span, sets });
    }

    /// The value that starts at the register `next`, which it moves past that value.
    fn show(&self, ty: &TypeInner, next: &mut Reg, lane: usize) -> String {
        let types = &self.job.module.types;
        match *ty {
            TypeInner::Scalar(ty) | TypeInner::Atomic(ty) => {
                *next += 1;
                scalar::show(ty, self.get(*next - 1, lane))
            }
            TypeInner::Struct { ref members, .. } => {
                let members = members.iter().map(|member| {
                    let value = self.show(&types[member.ty].inner, next, lane);
                    format!("{}: {value}", member.name.as_deref().unwrap_or("_"))
                });
                format!("{{ {} }}", members.collect::<Vec<_>>().join(", "))
            }
            TypeInner::CooperativeMatrix { rows, columns, .. } => {
                *next += rows as Reg * columns as Reg / SUBGROUP as Reg;
                format!("a matrix of {} by {}", rows as u32, columns as u32)
            }
            _ => {
                let Some((count, part)) = ty.components().zip(ty.component_type(0)) else {
                    return String::new();
                };
                let (first, shown) = (*next, count.min(MOST_SHOWN));
                let parts: Vec<_> =
                    (0..shown).map(|_| self.show(part.inner_with(types), next, lane)).collect();
                *next = first + (*next - first) / shown as Reg * count as Reg;
                match ty {
                    TypeInner::Vector { .. } => format!("({})", parts.join(", ")),
                    _ if shown < count => format!("[{}, …]", parts.join(", ")),
                    _ => format!("[{}]", parts.join(", ")),
                }
            }
        }
    }

    pub(super) fn check_finite(&self, finite: &Finite, active: &Active) -> Result {
        if !self.options().is_some_and(|options| options.finite) {
            return Ok(());
        }
        for &lane in &active.list {
            let number = |&(reg, ty): &(Reg, Scalar)| scalar::float(ty, self.get(reg, lane));
            let is_new = |x: &f64| match &finite.origin {
                Origin::Memory(..) => true,
                // The code may use an infinity on purpose, as the start of a maximum.
                Origin::Operands(from) if x.is_nan() => !from.iter().map(number).any(f64::is_nan),
                Origin::Operands(from) => from.iter().map(number).all(f64::is_finite),
            };
            let Some(x) = finite.values.iter().map(number).filter(|x| !x.is_finite()).find(is_new)
            else {
                continue;
            };
            let finding = |what| self.finding(Kind::NotFinite, finite.span, lane, what);
            return Err(Stop::from(match &finite.origin {
                Origin::Operands(from) => {
                    let from = from.iter().map(|&(reg, ty)| scalar::show(ty, self.get(reg, lane)));
                    let from = from.collect::<Vec<_>>().join(", ");
                    finding(format!(
                        "computes {x}{}{from}",
                        if from.is_empty() { "" } else { " from " }
                    ))
                }
                Origin::Memory(verb, place) => {
                    let (element, way) =
                        (self.name(place, lane), if *verb == "reads" { "from" } else { "to" });
                    about(finding(format!("{verb} {x} {way} {element}")), element)
                }
            }));
        }
        Ok(())
    }
}
