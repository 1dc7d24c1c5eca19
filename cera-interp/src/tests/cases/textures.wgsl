// A sampled texture has one byte a texel, so 51 is 0.2.
@group(0) @binding(0) var flat: texture_2d<f32>;
@group(0) @binding(1) var taps: sampler;
@group(0) @binding(2) var image: texture_storage_2d<r32uint, read_write>;
fn red(u: f32, v: f32) -> f32 { return textureSampleLevel(flat, taps, vec2(u, v), 0.0).x; }

// case: texels and levels
// extent: 4 2
// levels: 3
// flat: 0 0 0 0 0 51 0 0 102 153 255
@compute @workgroup_size(1) fn main() {
    let texel = textureLoad(flat, vec2(1, 1), 0); // = (0.2, 0.0, 0.0, 1.0)
    let coarse = vec2(textureLoad(flat, vec2(1, 0), 1).x, textureLoad(flat, vec2(0, 0), 2).x); // = (0.6, 1.0)
    let sizes = vec4(textureDimensions(flat), textureDimensions(flat, 1)); // = (4, 2, 2, 1)
    let levels = textureNumLevels(flat); // = 3
    let nearest = vec3(red(0.26, 0.9), red(0.24, 0.9), textureSampleLevel(flat, taps, vec2(0.1), 1.4).x); // = (0.2, 0.0, 0.4)
    let sloped = textureSampleGrad(flat, taps, vec2(0.9), vec2(0.5, 0.0), vec2(0.0)).x; // = 0.6
}

// case: blends
// extent: 2 2
// levels: 2
// flat: 0 255 0 0 255
// sampler: linear
@compute @workgroup_size(1) fn main() {
    let blends = vec4(red(0.5, 0.25), red(0.5, 0.5), red(0.625, 0.0), red(7.0, -1.0)); // = (0.5, 0.25, 0.75, 1.0)
    let between = textureSampleLevel(flat, taps, vec2(0.5), 0.5).x; // = 0.625
    let moved = textureSampleLevel(flat, taps, vec2(0.25, 0.75), 0.0, vec2(1, -1)).x; // = 1.0
    let four = textureGather(0, flat, taps, vec2(0.5)); // = (0.0, 0.0, 1.0, 0.0)
}

// case: repeating
// extent: 2 1
// flat: 51 255
// sampler: repeat
@compute @workgroup_size(1) fn main() {
    let beyond = vec3(red(-0.25, 0.0), red(1.25, 0.0), red(1.75, 0.0)); // = (1.0, 0.2, 1.0)
    let held = textureSampleBaseClampToEdge(flat, taps, vec2(1.25, 0.0)).x; // = 1.0
}

// case: mirroring
// extent: 2 1
// flat: 51 255
// sampler: mirror
@compute @workgroup_size(1) fn main() {
    let beyond = vec3(red(-0.25, 0.0), red(1.25, 0.0), red(1.75, 0.0)); // = (0.2, 1.0, 0.2)
}

// case: a border
// flat: 255
// sampler: border linear
@compute @workgroup_size(1) fn main() {
    let beyond = vec2(red(1.0, 0.5), red(3.0, 0.5)); // = (0.625, 0.25)
}

// case: sRGB
// format: srgb
// flat: 0 188 255 51
@compute @workgroup_size(1) fn main() {
    let texel = textureLoad(flat, vec2(0), 0); // = (0.0, 0.5028865, 1.0, 0.2)
}

// case: layers, volumes, cubes and depth
// extent: 1 1 6
// layers: 0 51 102 153 204 255
// volume: 0 0 0 255 0 0
// cube: 0 51 102 153 204 255
// depth: 102
// sampler: linear
@group(0) @binding(3) var layers: texture_2d_array<f32>;
@group(0) @binding(4) var volume: texture_3d<f32>;
@group(0) @binding(5) var cube: texture_cube<f32>;
@group(0) @binding(6) var depth: texture_depth_2d;
@group(0) @binding(7) var less: sampler_comparison;
fn towards(x: f32, y: f32, z: f32) -> f32 { return textureSampleLevel(cube, taps, vec3(x, y, z), 0.0).x; }
@compute @workgroup_size(1) fn main() {
    let count = textureNumLayers(layers); // = 6
    let layer = vec2(textureLoad(layers, vec2(0), 2, 0).x, textureSampleLevel(layers, taps, vec2(0.5), 9, 0.0).x); // = (0.4, 1.0)
    let inside = textureSampleLevel(volume, taps, vec3(0.5), 0.0).x; // = 0.5
    let faces = vec4(towards(-2.0, 0.0, 0.0), towards(0.0, 1.0, 0.0), towards(0.0, 0.0, -1.0), towards(1.0, 0.0, 1.0)); // = (0.2, 0.4, 1.0, 0.4)
    let shadow = vec3(textureLoad(depth, vec2(0), 0), textureSampleCompareLevel(depth, less, vec2(0.5), 0.3), textureSampleCompareLevel(depth, less, vec2(0.5), 0.5)); // = (0.4, 1.0, 0.0)
}

// case: storage formats
// len: 8
// gives bgra: 255 51 0 128
// gives bytes: 128 127 5 251
// gives halves: 0 60 0 192
// gives tens: 255 3 0 192
@group(0) @binding(3) var bgra: texture_storage_1d<bgra8unorm, write>;
@group(0) @binding(4) var bytes: texture_storage_1d<rgba8sint, read_write>;
@group(0) @binding(5) var halves: texture_storage_1d<rgba16float, read_write>;
@group(0) @binding(6) var tens: texture_storage_1d<rgb10a2unorm, write>;
@group(0) @binding(7) var small: texture_storage_1d<rg11b10ufloat, read_write>;
@group(0) @binding(8) var signs: texture_storage_1d<rg16snorm, read_write>;
@compute @workgroup_size(1) fn main() {
    textureStore(bgra, 0, vec4(-1.0, 0.2, 3.0, 0.5));
    textureStore(bytes, 0, vec4(-300, 300, 5, -5));
    textureStore(halves, 0, vec4(1.0, -2.0, 0.5, 0.0));
    textureStore(tens, 0, vec4(1.0, 0.0, 0.0, 1.0));
    textureStore(small, 0, vec4(1.5, -1.0, 40.0, 0.0));
    textureStore(signs, 0, vec4(-2.0, 1.0, 0.5, 0.5));
    let integers = textureLoad(bytes, 0); // = (-128, 127, 5, -5)
    let floats = array(textureLoad(halves, 0), textureLoad(small, 0), textureLoad(signs, 0)); // = [(1.0, -2.0, 0.5, 0.0), (1.5, 0.0, 40.0, 1.0), (-1.0, 1.0, 0.0, 1.0)]
}

// case: atomics
// groups: 8
// counts: 3 0 0 0
// gives counts: 35 0 0 0
@group(0) @binding(3) var counts: texture_storage_2d<r32uint, atomic>;
@compute @workgroup_size(4) fn main() { textureAtomicAdd(counts, vec2(0), 1u); }

// case: a texel out of range
// extent: 3 2
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) l: u32) {
    textureStore(image, vec2(l, 1u), vec4(l)); // ! OutOfBounds 3 writes image[3, 1] of 3 by 2
}

// case: a level out of range
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) l: u32) {
    let texel = textureLoad(flat, vec2(0), l); // ! OutOfBounds 1 reads flat[0, 0] at level 1 of 1
}

// case: only a texture barrier orders texels
// extent: 2 2
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) l: u32) {
    textureStore(image, vec2(l, 0u), vec4(l));
    textureBarrier();
    textureStore(image, vec2(l, 1u), textureLoad(image, vec2(1u - l, 0u)));
    storageBarrier();
    let texel = textureLoad(image, vec2(1u - l, 1u)); // ! Race 0 reads image[1, 1], which invocation 1 writes, with no textureBarrier between
}
