use cera_runtime::kernel;

#[kernel]
struct NoFile;

#[kernel("shift.wgsl", entri = "main")]
struct UnknownOption;

#[kernel("shift.wgsl", entry = "main", entry = "main")]
struct Twice;

#[kernel("shift.wgsl", entry = "other")]
struct UnknownEntry;

#[kernel("shift.wgsl", variant = "half")]
struct UnknownVariant;

#[kernel("points.wgsl", types(Particle = f32))]
struct UnknownStruct;

#[kernel("shift.wgsl")]
struct Fields {
    n: u32,
}

#[kernel("shift.wgsl")]
struct Generic<T>;

#[kernel("shift.wgsl")]
enum NotAStruct {}

fn main() {}
