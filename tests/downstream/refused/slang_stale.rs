// `gain.h` has changed since the shader was built.
#[cera_runtime::kernel("scale.slang")]
struct Scale;

fn main() {}
