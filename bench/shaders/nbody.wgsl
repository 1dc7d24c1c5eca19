// The acceleration that gravity gives each of `count` stars. A star is its position and then its
// mass. `cushion` is added to each squared distance, so a star does not attract itself.
//
//   binding 0: stars          f32, read   [count][4]
//   binding 1: accelerations  f32, write  [count][4]
//   binding 2: params         Cluster
//
// Dispatch: ceil(count / 64) workgroups of 64

struct Cluster { count: u32, cushion: f32 }
@group(0) @binding(0) var<storage, read> stars: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read_write> accelerations: array<vec4<f32>>;
@group(0) @binding(2) var<uniform> params: Cluster;

fn attraction(here: vec3<f32>, star: vec4<f32>) -> vec3<f32> {
    let towards = star.xyz - here;
    let closeness = inverseSqrt(params.cushion + dot(towards, towards));
    return star.w * closeness * closeness * closeness * towards;
}

@compute @workgroup_size(64)
fn nbody(@builtin(global_invocation_id) at: vec3<u32>) {
    if at.x < params.count {
        let here = stars[at.x].xyz;
        var total = vec3<f32>();
        for (var other = 0u; other < params.count; other++) {
            total += attraction(here, stars[other]);
        }
        accelerations[at.x] = vec4(total, 0.0);
    }
}
