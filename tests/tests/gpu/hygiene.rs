//! Generated code does not depend on the scope around it.

#[expect(dead_code, non_upper_case_globals)]
mod shadowed {
    struct Result;
    struct Option;
    struct Some;
    struct None;
    struct Ok;
    struct Default;
    struct Clone;
    const run: u8 = 0;
    const block: u8 = 0;
    mod core {}
    use ::cera_runtime as renamed;

    /// The user's own comment.
    #[::cera_runtime::kernel("bodies.wgsl")]
    #[derive(Debug)]
    pub struct Bodies;

    #[renamed::kernel("tuned.wgsl", crate = renamed)]
    pub(super) struct Tuned;
}

#[test]
fn the_prelude_may_be_shadowed() {
    assert_eq!(shadowed::BodiesTag::default().id, 0);
    assert_eq!(shadowed::Bodies::kernel().contract().name, "bodies");
    assert_eq!(shadowed::TunedParams::default().LANES, 4);
}

#[test]
fn a_kernel_may_be_declared_in_a_function() -> cera_runtime::Result<()> {
    #[cera_runtime::kernel("constant.wgsl")]
    #[derive(Debug)]
    struct Local;

    let gpu = crate::gpu();
    let mut cell = gpu.zeros(1)?;
    let launch = Local { cell: &mut cell };
    assert_eq!(format!("{launch:?}"), "Local { cell: Buffer<u32>[1] }");
    gpu.launch(launch)?;
    assert_eq!(gpu.download(&cell)?, [7]);
    Ok(())
}
