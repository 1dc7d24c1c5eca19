//! Each mistake that must not compile gives one error, whose text is pinned beside its case.
//!
//! After a deliberate change, run with `TRYBUILD=overwrite` and read the difference.

#[test]
fn mistakes_do_not_compile() {
    // trybuild's project lies outside this package, and has none of its metadata.
    let shaders = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compile_fail/shaders");
    // SAFETY: this is the binary's only test, so no other thread reads the environment.
    unsafe { std::env::set_var("CERA_SHADERS", shaders) };
    trybuild::TestCases::new().compile_fail("tests/compile_fail/cases/*.rs");
}
