//! Each mistake that must not compile gives one error, whose text is pinned beside its case.
//!
//! After a deliberate change, run with `TRYBUILD=overwrite` and read the difference.

mod layouts;

#[test]
fn programs_compile_and_mistakes_do_not() {
    // SAFETY: this is the binary's only test, so no other thread reads the environment.
    unsafe {
        // trybuild's project lies outside this package, and has none of its metadata.
        std::env::set_var("CERA_SHADERS", concat!(env!("CARGO_MANIFEST_DIR"), "/shaders"));
        std::env::remove_var("CERA_SANITIZE");
    }
    let cases = trybuild::TestCases::new();
    cases.pass("accepted/*.rs");
    cases.pass(layouts::write(env!("CARGO_TARGET_TMPDIR").as_ref()));
    cases.compile_fail("refused/*.rs");
}
