#include "seed.wgsl.inc"

#ifdef LOUD
const SCALED = SEED * 100u;
#else
const SCALED = SEED;
#endif
