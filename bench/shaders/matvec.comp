// Applies a matrix to a vector. Each invocation walks along one row.
//
//   binding 0: matrix  f32, read   [height][width]
//   binding 1: vector  f32, read   [width]
//   binding 2: result  f32, write  [height]
//   binding 3: params  (height, width)
//
// Dispatch: ceil(height / 256) workgroups of 256

#version 450

layout(local_size_x = 256) in;

layout(binding = 0) readonly buffer Matrix { float matrix[]; };
layout(binding = 1) readonly buffer Vector { float vector[]; };
layout(binding = 2) buffer Result { float result[]; };
layout(binding = 3) uniform Params { uint height; uint width; } params;

void main() {
    uint row = gl_GlobalInvocationID.x;
    if (row >= params.height) {
        return;
    }
    uint start = row * params.width;
    float total = 0.0;
    for (uint column = 0u; column < params.width; ++column) {
        total += matrix[start + column] * vector[column];
    }
    result[row] = total;
}
