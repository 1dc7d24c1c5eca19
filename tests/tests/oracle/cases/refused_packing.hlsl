#pragma pack_matrix(row_major) // refused: `#pragma pack_matrix`
cbuffer Settings { float2x3 turn; };
RWStructuredBuffer<float> y;

[numthreads(1, 1, 1)]
void main() { y[0] = turn[0][1]; }
