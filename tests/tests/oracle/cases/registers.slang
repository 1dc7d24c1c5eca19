// Registers of two kinds that share a number are two resources: bindings 0 and 1 here.
// type: x: u32 by 4
// type: y: u32 by 4
// y: 7 0

RWStructuredBuffer<uint> y : register(u0);
StructuredBuffer<uint> x : register(t0);

[numthreads(1, 1, 1)]
void main() {
    y[0] = 7;
    y[1] = x[0] == 7;
}
