#version 450
#extension GL_EXT_buffer_reference : require
// wgpu has no addresses of buffers.

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
layout(buffer_reference) buffer Far { uint value; };
layout(binding = 0) buffer Near { uint pad; Far far; };

void main() {
    y[0] = far.value; // refused: `buffer_reference`
}
