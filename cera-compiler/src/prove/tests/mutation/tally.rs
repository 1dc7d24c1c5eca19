//! What became of the mutants, as the tables of the manual.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use super::edits::Kind;

/// In the order of the tables' columns.
#[derive(Clone, Copy)]
pub enum Outcome {
    /// The check gives an error, whatever the prover would say.
    Refused,
    Refuted,
    Unknown,
    Proved,
}

type Counts = [usize; 4];

#[derive(Default)]
pub struct Tally {
    by_kind: BTreeMap<Kind, Counts>,
    by_family: BTreeMap<&'static str, Counts>,
    all: Counts,
}

impl Tally {
    pub fn add(&mut self, family: &'static str, kind: Kind, outcome: Outcome) {
        let rows =
            [self.by_kind.entry(kind).or_default(), self.by_family.entry(family).or_default()];
        rows.into_iter().chain([&mut self.all]).for_each(|row| row[outcome as usize] += 1);
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.all[outcome as usize]
    }
}

impl Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        table(f, "mutant", &self.by_kind)?;
        table(f, "kernels", &self.by_family)?;
        let (unknown, all) = (self.count(Outcome::Unknown), self.all.iter().sum::<usize>());
        write!(f, "{unknown} of {all} are unknown: {:.0}%", 100.0 * unknown as f64 / all as f64)
    }
}

fn table(
    f: &mut fmt::Formatter<'_>,
    head: &str,
    rows: &BTreeMap<impl Display, Counts>,
) -> fmt::Result {
    writeln!(
        f,
        "| {head} | refused by `check` | refuted | unknown | proved |\n|---|---|---|---|---|"
    )?;
    for (name, [refused, refuted, unknown, proved]) in rows {
        writeln!(f, "| {name} | {refused} | {refuted} | {unknown} | {proved} |")?;
    }
    writeln!(f)
}
