// cera: allow(no_header) only its struct matters

struct Point { place: vec3<f32>, mass: f32 }

@group(0) @binding(0) var<storage, read_write> points: array<Point>;

@compute @workgroup_size(1)
fn main() { points[0].mass = 1.0; }
