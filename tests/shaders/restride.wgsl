// Copies a matrix from one view into another, with a gain.
//
//   binding 0: origin  Layout
//   binding 1: goal    Layout
//   binding 2: size    vec2<u32>
//   binding 3: x       f32, read   [size.y: origin.step.y][size.x: origin.step.x] from origin.first
//   binding 4: y       f32, write  [size.y: goal.step.y][size.x: goal.step.x] from goal.first
//   binding 5: params  Params
//
// Dispatch: (ceil(size.x / 4), size.y) workgroups of 4

struct Layout { step: vec2<u32>, first: u32 }
struct Params { gain: f32 }

@group(0) @binding(0) var<uniform> origin: Layout;
@group(0) @binding(1) var<uniform> goal: Layout;
@group(0) @binding(2) var<uniform> size: vec2<u32>;
@group(0) @binding(3) var<storage, read> x: array<f32>;
@group(0) @binding(4) var<storage, read_write> y: array<f32>;
@group(0) @binding(5) var<uniform> params: Params;

fn place(of_view: Layout, at: vec2<u32>) -> u32 {
    return of_view.first + at.x * of_view.step.x + at.y * of_view.step.y;
}

@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < size.x {
        y[place(goal, id.xy)] = params.gain * x[place(origin, id.xy)];
    }
}
