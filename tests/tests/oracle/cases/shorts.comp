#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
// 16-bit integers in each kind of memory, written beside those of other invocations.
// type: samples: i16 by 2
// type: cells: Cell by 12

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
struct Cell { u16vec2 pair; int16_t levels[3]; float16_t scale; };
layout(binding = 0) buffer C { Cell cells[]; };
layout(binding = 3) buffer S { int16_t samples[]; };
layout(binding = 4) uniform U { uint16_t low; int16_t high; i16vec2 both; };
layout(binding = 5) buffer W { i16vec4 wide[32]; i8vec4 narrow[32]; f16vec2 halves[]; };
layout(constant_id = 0) const int16_t BIAS = -300s;
shared int16_t strip[16];
shared uint8_t tags[16];

void main() {
    uint i = gl_GlobalInvocationID.x, lane = gl_LocalInvocationIndex;
    Cell cell = cells[i + 64u];
    strip[lane] = cell.levels[i % 3u] * high + BIAS;
    tags[lane] = uint8_t(cell.pair.y);
    barrier();
    y[i] = int(strip[15u - lane]) + int(tags[lane ^ 1u]) + int(both[i % 2u]);
    samples[i + 1u] = samples[i + 101u] - int16_t(low);
    cells[i / 3u].levels[i % 3u] = -strip[lane];
    wide[i] = i16vec4(both, -both);
    narrow[i] = i8vec4(both, cell.pair);
    halves[i] = halves[i + 40u].yx;
    cell.pair += low;
    cells[i + 32u] = cell;
}
