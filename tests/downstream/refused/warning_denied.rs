#![deny(deprecated)]

#[cera_runtime::kernel("unsized.wgsl")]
pub struct Unsized;

fn main() {}
