//! Tests that cross crates: snapshots, compile-fail cases and GPU parity.
