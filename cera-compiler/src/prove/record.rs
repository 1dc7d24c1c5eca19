//! The verdicts that `build` stores in `generated/`, one file for each kernel.

use std::path::{Path, PathBuf};

use cera_contract::{Contract, Expr, Property};
use serde::{Deserialize, Serialize};

use super::{Verdict, migrate};
use crate::front::{Entry, Variant};
use crate::source::SourceFile;
use crate::store::{self, sha256};
use crate::{CheckedKernel, back};

/// The last part of a record's file name.
pub(crate) const KIND: &str = "proof";
/// The format that is written. Format 1 is read too: it lacks the last three properties.
pub(crate) const FORMAT: u32 = 2;

/// The stored verdicts on exactly this kernel's code and contract.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Proof {
    /// Whether every index is in range.
    pub bounds: Verdict,
    /// Whether every integer division has a result.
    pub division: Verdict,
    /// Whether every loop ends. This holds whatever the other verdicts are.
    pub termination: Verdict,
    /// Whether no two invocations race.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub races: Option<Verdict>,
    /// Whether all of a workgroup reach each barrier.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub barriers: Option<Verdict>,
    /// Whether every output is written, and the dispatch is not short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Verdict>,
    /// What the verdicts assume of a launch beside its contract, for `Scope::holds`.
    pub limits: Vec<Expr>,
    /// The properties whose verdict may rest on an `Assumes:` line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumed: Vec<Property>,
}

impl Proof {
    /// The verdict on each of [`Property::ALL`], if it was judged.
    pub fn verdicts(&self) -> [Option<Verdict>; 6] {
        let Proof { bounds, division, termination, races, barriers, coverage, .. } = *self;
        [Some(bounds), Some(division), Some(termination), races, barriers, coverage]
    }

    /// The worst verdict, unless one that is missing could be the first bad one.
    pub fn verdict(&self) -> Option<Verdict> {
        let verdicts = self.verdicts();
        let worst = verdicts.into_iter().flatten().max();
        worst.filter(|&worst| worst >= Verdict::Unknown || !verdicts.contains(&None))
    }

    /// Whether every loop ends, in each valid launch that meets the [`limits`](Self::limits).
    ///
    /// A launch drops checks for this, so it rests on no `allow` and on no `Assumes:`.
    pub fn terminates(&self) -> bool {
        self.termination == Verdict::Proved && !self.assumed.contains(&Property::Termination)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub format: u32,
    /// Of the kernel's plain WGSL, its contract, its allowances and the verdicts. It is no
    /// signature: it shows only that none of them has changed.
    digest: String,
    /// The prover and its solver.
    pub tool: String,
    /// Whether the header names large values, and the limits were chosen to spare them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spares_named_values: bool,
    /// What must hold beside the stored limits, for a record that is [migrated](migrate).
    #[serde(skip)]
    pub caveats: Vec<Expr>,
    #[serde(flatten)]
    pub proof: Proof,
    /// For people: why a property is not proved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// The positions of the kernel's allowances that the proof did not need.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spare_allowances: Vec<usize>,
    /// Whether the prover warned of something.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_warnings: bool,
}

/// The text by which a proof knows `kernel`, or `None` if it cannot be written.
pub(crate) fn fingerprint(kernel: &CheckedKernel) -> Option<String> {
    let text = || {
        back::wgsl::fingerprint(&kernel.lowered.module).map_or_else(|| back::lowered(kernel), Ok)
    };
    kernel.guarded(text).ok()
}

/// A hash of a proof and what it is about.
fn digest(
    kernel: &CheckedKernel,
    text: &str,
    contract: &Contract,
    proof: &Proof,
) -> Option<String> {
    let contract = serde_json::to_string(contract).ok()?;
    let allowances = kernel.allowances().iter().map(|it| sha256(it.identity().as_bytes()));
    let subject =
        sha256(text.as_bytes()) + &sha256(contract.as_bytes()) + &allowances.collect::<String>();
    Some(sha256((subject + &serde_json::to_string(proof).ok()?).as_bytes()))
}

impl Record {
    /// The record at `path`, if it is whole and about `kernel`.
    pub fn read(path: &Path, kernel: &CheckedKernel) -> Option<Record> {
        let text = store::read_text(path).ok()?;
        let record: Record = serde_json::from_str(&text).ok()?;
        let mut contract = kernel.contract().clone();
        match (record.format, record.proof.verdicts()) {
            // To format 1 an `Assumes:` line was prose, so its verdicts hold without it.
            (1, [.., None, None, None]) => contract.assumes.clear(),
            (FORMAT, [.., Some(_), Some(_), Some(_)]) => {}
            _ => return None,
        }
        let caveats_if_about = |text: String| {
            let is_about = |contract: &Contract| {
                digest(kernel, &text, contract, &record.proof).as_ref() == Some(&record.digest)
            };
            if is_about(&contract) {
                return Some(Vec::new());
            }
            let (plain, caveats) = migrate::unwrapped(&contract);
            (!caveats.is_empty() && is_about(&plain)).then_some(caveats)
        };
        let caveats = fingerprint(kernel).and_then(caveats_if_about);
        let caveats =
            caveats.or_else(|| migrate::first_fingerprint(kernel).and_then(caveats_if_about))?;
        Some(Record { caveats, ..record })
    }

    #[cfg(all(feature = "prove", feature = "slang"))]
    pub fn new(kernel: &CheckedKernel, report: &super::Report, tool: String) -> Option<Record> {
        let [bounds, division, termination, rest @ ..] =
            Property::ALL.map(|it| report.verdict_on(it));
        let [races, barriers, coverage] = rest.map(Some);
        let (limits, assumed) = (report.limits.clone(), report.assumed.clone());
        let proof =
            Proof { bounds, division, termination, races, barriers, coverage, limits, assumed };
        let open = report.findings.iter().filter(|finding| !finding.is_allowed);
        let mut reasons: Vec<_> =
            open.map(|it| format!("{}: {}", it.property, it.reason)).collect();
        reasons.dedup();
        Some(Record {
            format: FORMAT,
            digest: digest(kernel, &fingerprint(kernel)?, kernel.contract(), &proof)?,
            tool,
            spares_named_values: cera_prove::names_large_values(kernel.contract()),
            caveats: Vec::new(),
            proof,
            reasons,
            spare_allowances: super::spare_allowances(kernel, report),
            has_warnings: !super::warnings(kernel, report).is_empty(),
        })
    }

    #[cfg(feature = "slang")]
    pub fn to_bytes(&self) -> Vec<u8> {
        (serde_json::to_string_pretty(self).unwrap_or_default() + "\n").into_bytes()
    }
}

/// Where the records of `entry` may be, under any variant. Their digests tell which one applies.
pub(crate) fn paths(file: &SourceFile, variants: &[Variant], entry: &Entry) -> Vec<PathBuf> {
    let names =
        std::iter::once(None).chain(variants.iter().map(|variant| Some(variant.name.as_str())));
    names.map(|name| store::path(file, name, &format!("{}.{KIND}", entry.name))).collect()
}

/// Whether `path` is a file that can be read.
pub(crate) fn exists(path: &Path) -> bool {
    path.is_file() && std::fs::File::open(path).is_ok()
}

/// The verdicts that `cargo cera build` stored for exactly this code and contract.
///
/// A record that is missing, stale, damaged or in a newer format gives `None`.
pub fn stored_proof(kernel: &CheckedKernel) -> Option<Proof> {
    let mut files = kernel.proof_paths().iter().filter(|path| exists(path));
    let Record { mut proof, caveats, .. } = files.find_map(|it| Record::read(it, kernel))?;
    proof.limits.extend(caveats);
    Some(proof)
}
