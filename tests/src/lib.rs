//! Tests that cross crates: the runtime on a GPU, and parity with f64 references.
