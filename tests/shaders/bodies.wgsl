// Moves each body, and copies out where it is now.
//
//   binding 0: bodies  Body, read-write  [n]
//   binding 1: places  vec3<f32>, write  [n]
//   binding 2: params  Step
//
// Dispatch: ceil(n / 16) workgroups of 16

struct Tag { id: u32, weights: vec2<f32> }
struct Body { place: vec3<f32>, mass: f32, speed: vec3<f32>, tags: array<array<Tag, 2>, 2> }
struct Step { wind: vec3<f32>, n: u32, turn: mat3x3<f32>, tag: Tag }

@group(0) @binding(0) var<storage, read_write> bodies: array<Body>;
@group(0) @binding(1) var<storage, read_write> places: array<vec3<f32>>;
@group(0) @binding(2) var<uniform> step: Step;

@compute @workgroup_size(16)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= step.n { return; }
    let body = bodies[id.x];
    let place = body.place + step.turn * body.speed + step.wind * body.mass;
    bodies[id.x].place = place;
    bodies[id.x].tags[1][0] = step.tag;
    places[id.x] = place;
}
