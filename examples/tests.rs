//! Runs each example, which checks its own result.

mod first_kernel;
#[path = "in_wgpu_app/main.rs"]
mod in_wgpu_app;

#[test]
fn first_kernel_doubles() {
    first_kernel::main().unwrap();
}

#[test]
fn in_wgpu_app_draws_the_wave() {
    in_wgpu_app::main().unwrap();
}
