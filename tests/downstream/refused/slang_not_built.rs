#[cera_runtime::kernel("unbuilt.slang")]
struct Mark;

fn main() {}
