// The shapes of tile that `product.wgsl` is built with. TILE_M picks one. All fit in 32 KiB of
// workgroup memory.
#pragma once

#ifndef TILE_M
#define TILE_M 32
#endif

#if TILE_M == 32
// Fits the limits that every device has.
#define TILE_N 32
#define BLOCKS_M 1
#define BLOCKS_N 1
#define SLICES 2
#define TURNS 2
#elif TILE_M == 64
#define TILE_N 48
#define BLOCKS_M 2
#define BLOCKS_N 1
#define SLICES 4
#define TURNS 3
#elif TILE_M == 96
#define TILE_N 48
#define BLOCKS_M 3
#define BLOCKS_N 1
#define SLICES 4
#define TURNS 3
#elif TILE_M == 128
#define TILE_N 128
#define BLOCKS_M 2
#define BLOCKS_N 2
#define SLICES 1
#ifndef TURNS
#define TURNS 2
#endif
#else
#error TILE_M must be 32, 64, 96 or 128
#endif

const ROWS = u32(TILE_M);
const COLS = u32(TILE_N);
// The values of k in a step: each slice takes four at each of its turns.
const STEP = 4u * SLICES * TURNS;
