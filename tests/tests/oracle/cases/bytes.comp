#version 450
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
// Bytes and halves are read and written beside those of other invocations.
// type: blocks: Block by 10
// type: marks: u8 by 1

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
struct Block { float16_t scale; int8_t levels[6]; u8vec2 pair; };
layout(binding = 0) buffer B { Block blocks[]; };
layout(binding = 3) writeonly buffer M { uint8_t marks[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    y[i] = int(blocks[i + 64u].levels[i % 6u]) * 1000 + blocks.length() + marks.length();
    marks[i + 1u] = uint8_t(i * 37u);
    blocks[i].levels[i % 6u] = int8_t(-int(i));
    blocks[i].scale = blocks[i + 65u].scale;
    blocks[i].pair = u8vec2(uvec2(blocks[i + 64u].pair).yx);
}
