// Loops that are written out, so that an array indexed by the counter stays in registers
// whether or not the driver unrolls.
#pragma once

#define UNROLL_AT(i, value, body) { const i = value; body }
#define UNROLL_1(i, body) UNROLL_AT(i, 0u, body)
#define UNROLL_2(i, body) UNROLL_AT(i, 0u, body) UNROLL_AT(i, 1u, body)
#define UNROLL_3(i, body) UNROLL_AT(i, 0u, body) UNROLL_AT(i, 1u, body) UNROLL_AT(i, 2u, body)
#define UNROLL_4(i, body) UNROLL_3(i, body) UNROLL_AT(i, 3u, body)
#define UNROLL_5(i, body) UNROLL_4(i, body) UNROLL_AT(i, 4u, body)
#define UNROLL_6(i, body) UNROLL_5(i, body) UNROLL_AT(i, 5u, body)
#define UNROLL_8(i, body) UNROLL_6(i, body) UNROLL_AT(i, 6u, body) UNROLL_AT(i, 7u, body)
#define UNROLL_16(i, body) UNROLL_8(low, UNROLL_AT(i, low, body)) UNROLL_8(high, UNROLL_AT(i, 8u + high, body))

// `count` may be a macro that stands for one of the numbers above.
#define UNROLL_PASTED(count, i, body) UNROLL_##count(i, body)
#define UNROLL(count, i, body) UNROLL_PASTED(count, i, body)
