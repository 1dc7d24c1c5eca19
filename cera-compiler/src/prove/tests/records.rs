//! What `build` stores, and when it is believed.
#![cfg(feature = "slang")]

use std::fs;

use crate::Severity;
use crate::build::{self, build};
use crate::driver;

const SOURCE: &str = include_str!("kernels/row_sums.wgsl");

#[test]
fn a_record_counts_only_while_it_is_whole_and_fresh() {
    let dir = tempfile::tempdir().unwrap();
    let source = dir.path().join("sums.wgsl");
    let record = dir.path().join("generated/sums.wgsl.row_sums.proof");
    let open = || driver::open(&source, &Default::default()).unwrap();
    let options =
        |no_prove, check| build::Options { no_prove, check, force: true, ..Default::default() };
    fs::write(&source, SOURCE).unwrap();
    assert!(build(dir.path(), &options(true, false)).written.is_empty());
    assert_eq!(crate::prove::stored_proof(&open()), None);

    assert!(build(dir.path(), &options(false, false)).diagnostics.is_empty());
    assert!(build(dir.path(), &options(false, true)).diagnostics.is_empty());
    assert!(build(dir.path(), &options(true, false)).removed.is_empty());
    assert!(crate::prove::stored_proof(&open()).unwrap().terminates());
    assert!(open().dependencies().contains(&record));

    let whole = fs::read_to_string(&record).unwrap();
    let newer = whole.replace("\"format\": 2", "\"format\": 3");
    let older = whole.replace("\"format\": 2", "\"format\": 1");
    for damaged in [&whole[..40], &whole.replace("2147483648", "4294967296"), &newer, &older] {
        fs::write(&record, damaged).unwrap();
        assert_eq!(crate::prove::stored_proof(&open()), None);
    }
    fs::write(&record, whole.replace('\n', "\r\n")).unwrap();
    fs::write(&source, SOURCE.replace("The sum", "The total")).unwrap();
    assert!(crate::prove::stored_proof(&open()).is_some());
    for (old, new) in [("at += 64u", "at += 0u"), ("pitch + n", "pitch")] {
        fs::write(&source, SOURCE.replace(old, new)).unwrap();
        assert_eq!(crate::prove::stored_proof(&open()), None);
    }
    assert!(build(dir.path(), &options(true, false)).removed.contains(&record));
}

#[test]
fn every_build_warns_of_a_refutation() {
    let dir = tempfile::tempdir().unwrap();
    let source = dir.path().join("sums.wgsl");
    fs::write(&source, SOURCE.replace("at < p.n", "at <= p.n")).unwrap();
    for _ in 0..2 {
        let report = build(dir.path(), &Default::default());
        let [warning] = &report.diagnostics[..] else { panic!("{}", report.diagnostics) };
        assert_eq!(warning.severity, Severity::Warning);
        assert!(warning.message.starts_with("row_sums: bounds refuted: with rows=1"), "{warning}");
    }
    assert!(
        crate::prove::stored_proof(&driver::open(&source, &Default::default()).unwrap())
            .unwrap()
            .terminates()
    );
}
