// Moves bodies by a matrix.
//
//   binding 0: bodies  Body, read-write  [n]
//   binding 1: params
//
// Dispatch: n workgroups

struct Body { place: vec3f, turn: mat3x3f, count: u32, squash: mat2x2f, tint: vec4f, trail: array<vec3f, 33> }
struct Move { by: mat4x4f, wide: mat3x2f, shift: vec3u, n: u32 }

@group(0) @binding(0) var<storage, read_write> bodies: array<Body>;
@group(0) @binding(1) var<storage, read> params: Move;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3u) {
    let turned = bodies[id.x].turn * bodies[id.x].place;
    bodies[id.x].place = (params.by * vec4(turned, 1.0)).xyz + vec3f(params.shift);
    bodies[id.x].tint.x = params.wide[2].x;
}
