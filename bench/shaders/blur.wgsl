// Blurs a picture with a square filter that extends `reach` pixels to each side. A tap beyond the
// border takes the nearest pixel.
//
//   binding 0: picture  f32, read   [height][width]
//   binding 1: taps     f32, read   [2*reach + 1][2*reach + 1]
//   binding 2: blurred  f32, write  [height][width]
//   binding 3: params   Size
//
// Dispatch: (ceil(width / 16), ceil(height / 16), 1) workgroups of 256

struct Size { height: u32, width: u32, reach: u32 }
@group(0) @binding(0) var<storage, read> picture: array<f32>;
@group(0) @binding(1) var<storage, read> taps: array<f32>;
@group(0) @binding(2) var<storage, read_write> blurred: array<f32>;
@group(0) @binding(3) var<uniform> params: Size;

@compute @workgroup_size(16, 16)
fn blur(@builtin(global_invocation_id) at: vec3<u32>) {
    if at.y < params.height && at.x < params.width {
        let side = 2u * params.reach + 1u;
        var total = 0.0;
        for (var down = 0u; down < side; down++) {
            let row = clamp(i32(at.y + down) - i32(params.reach), 0, i32(params.height) - 1);
            for (var across = 0u; across < side; across++) {
                let column = clamp(i32(at.x + across) - i32(params.reach), 0, i32(params.width) - 1);
                total += picture[u32(row) * params.width + u32(column)] * taps[down * side + across];
            }
        }
        blurred[at.y * params.width + at.x] = total;
    }
}
