#version 450
// Constant arrays that are indexed, copied and changed, and that hold an infinity.

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
const float LIMITS[3] = float[](-1.0 / 0.0, 2.5, 1.0 / 0.0);
const uint PRIMES[2][3] = uint[2][3](uint[](2u, 3u, 5u), uint[](7u, 11u, 13u));

void raise(inout uint row[3]) { row[1]++; }

void main() {
    uint i = gl_GlobalInvocationID.x;
    uint changed[3] = PRIMES[0], passed[3] = PRIMES[1], either[3] = PRIMES[0];
    changed[i % 3u] = 100u;
    raise(passed);
    if (i > 9u) either = PRIMES[1];
    y[2u * i] = floatBitsToUint(LIMITS[i % 3u]);
    y[2u * i + 1u] = PRIMES[i & 1u][i % 3u] + 20u * changed[i >> 1 & 1u] + 4000u * passed[i % 3u] + 1000000u * either[i % 3u];
}
