//! This compiles only if the shader's warning reaches rustc.

#![deny(unfulfilled_lint_expectations)]

#[expect(deprecated)]
pub mod warned {
    #[cera_runtime::kernel("unsized.wgsl")]
    pub struct Unsized;
}

#[deny(deprecated)]
pub mod silenced {
    #[cera_runtime::kernel("points.wgsl")]
    pub struct Points;
}

fn main() {}
