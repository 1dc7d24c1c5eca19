// Stirs each cell with every param, through operations that a compiler folds once it knows them.
//
//   binding 0: cells   u32, read-write  [n]
//   binding 1: params  Stirring
//
// Where: page = position / 256
// Dispatch: n workgroups of 1

struct Stirring { n: u32, position: u32, page: u32, rounds: u32, stride: u32, bias: i32 }

@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
@group(0) @binding(1) var<uniform> params: Stirring;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3<u32>) {
    var cell = cells[id.x] + params.n + 3u * params.page;
    for (var i = 0u; i < params.rounds; i += params.stride) { cell = cell * 31u + i; }
    cell += (id.x << params.position) + cell / params.position + cell % params.stride;
    cells[id.x] = cell + u32(i32(cell) / params.bias) + u32(params.bias >> id.x);
}
