enable f16;

struct Particle { at: vec3<f32>, mass: f32, spin: mat3x3<f32> }
struct Tally { all: atomic<u32>, each: array<atomic<u32>> }
struct Settings { origin: vec3<f32>, count: u32, _pad: u32 }

override WIDTH: u32 = 8;
override HEIGHT = WIDTH / 2;
override UNUSED: f32;

@group(0) @binding(0) var<storage, read> particles: array<Particle>;
@group(0) @binding(1) var<storage, read_write> tally: Tally;
@group(0) @binding(2) var<storage, read_write> halves: array<f16, 6>;
@group(1) @binding(0) var<uniform> settings: Settings;
@group(1) @binding(1) var picture: texture_2d<f32>;
@group(1) @binding(2) var smooth_: sampler;
@group(1) @binding(3) var canvas: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(WIDTH, HEIGHT)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= settings.count { return; }
    let at = particles[id.x].at - settings.origin;
    atomicAdd(&tally.each[subgroupMax(id.x)], 1u);
    halves[id.y % 6] = f16(at.z);
    textureStore(canvas, id.xy, textureSampleLevel(picture, smooth_, at.xy, 0.0));
}
