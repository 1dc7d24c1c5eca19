#version 450
// Cases that fall through, a default in the middle, and ways out of a switch.

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
uint rank(int kind) {
    uint r = 1u;
    switch (kind) {
        case -2: r += 2u;
        default: r *= 3u;
        case 4: if (r == 9u) break; r += 5u;
        case 7: return r * 7u;
        case 1: case 2: r = 11u; break;
        case 9:;
    }
    return r;
}

void main() {
    uint i = gl_GlobalInvocationID.x, sum = 0u;
    for (uint round = 0u; round < 5u; round++) {
        switch ((i + round) % 4u) {
            case 0u: continue;
            case 1u: switch (round) { case 2u: sum += 100u; default: sum++; case 4u: if (i > 9u) continue; } sum += 7u;
            case 3u: sum *= 2u;
        }
        sum += round;
    }
    y[i] = sum * 1000u + rank(int(i) - 4);
}
