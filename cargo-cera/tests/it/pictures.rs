//! PNG files as textures.

use png::{BitDepth, ColorType};

use crate::support::Folder;

const MIRROR: &str = "\
// binding 0: photo   texture, read   [h][w]
// binding 1: mirror  texture, write  [h][w]
// binding 2: params  (w, h)
// binding 3: blend   sampler
// Dispatch: (w, h, 1) workgroups

@group(0) @binding(0) var photo: texture_2d<f32>;
@group(0) @binding(1) var mirror: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(2) var<uniform> size: vec2u;
@group(0) @binding(3) var blend: sampler;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let colour = textureSampleLevel(photo, blend, (vec2f(id.xy) + 0.5) / vec2f(size), 0.0);
    textureStore(mirror, vec2(size.x - 1u - id.x, id.y), colour);
}
";

/// A picture that is two pixels wide and one high.
fn encoded(colour: ColorType, depth: BitDepth, pixels: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 2, 1);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    encoder.write_header().unwrap().write_image_data(pixels).unwrap();
    file
}

fn decoded(file: Vec<u8>) -> (ColorType, Vec<u8>) {
    let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    (reader.next_frame(&mut pixels).unwrap().color_type, pixels)
}

#[test]
fn a_picture_gives_the_size_and_comes_back() {
    let folder = Folder::new();
    folder.write("mirror.wgsl", MIRROR);
    folder.write("rgb.png", encoded(ColorType::Rgb, BitDepth::Eight, &[1, 2, 3, 200, 100, 0]));
    folder.write("grey.png", encoded(ColorType::Grayscale, BitDepth::Sixteen, &[0, 0, 255, 255]));
    let run = "run mirror.wgsl --out mirror=out.png --in photo";
    for device in ["", " --cpu"] {
        folder.cera(&format!("{run}=rgb.png{device}"), 0);
        let mirrored = vec![200, 100, 0, 255, 1, 2, 3, 255];
        assert_eq!(decoded(folder.read("out.png").unwrap()), (ColorType::Rgba, mirrored));
    }
    folder.write("mirror.wgsl", MIRROR.replace("rgba8unorm", "r32float"));
    folder.cera(&format!("{run}=grey.png --cpu"), 0);
    let mirrored = (ColorType::Grayscale, vec![255, 255, 0, 0]);
    assert_eq!(decoded(folder.read("out.png").unwrap()), mirrored);

    folder.write("cut.png", &folder.read("rgb.png").unwrap()[..45]);
    for (flags, message) in [
        ("cut.png", "cut.png for photo"),
        ("mirror.wgsl", "a texture takes a .png file"),
        ("rgb.png --size mirror=1x2", "mirror is [2, 1], but h is 1"),
        ("rgb.png --in mirror=rgb.png", "x = 0, y = 0 has more channels than R32Float"),
    ] {
        folder.refuses(&format!("{run}={flags}"), message);
    }
    folder.refuses("run mirror.wgsl --in photo=rgb.png --out mirror=out.npy", "goes to a .png");
    folder.refuses("run scale.wgsl --in x=rgb.png", "is for a texture, and x is a buffer");
}
