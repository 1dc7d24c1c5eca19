// Loops that are written out, so that an array indexed by the counter stays in registers
// whether or not the driver unrolls.
#pragma once

#define UNROLL_AT(i, value, body) { const i = value; body }
#define UNROLL_3(i, body) UNROLL_AT(i, 0u, body) UNROLL_AT(i, 1u, body) UNROLL_AT(i, 2u, body)
#define UNROLL_4(i, body) UNROLL_3(i, body) UNROLL_AT(i, 3u, body)
#define UNROLL_5(i, body) UNROLL_4(i, body) UNROLL_AT(i, 4u, body)
#define UNROLL_6(i, body) UNROLL_5(i, body) UNROLL_AT(i, 5u, body)
