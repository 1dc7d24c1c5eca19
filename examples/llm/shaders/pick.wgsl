// Finds the first of the highest scores.
//
//   binding 0: logits  f32, read   [vocab]
//   binding 1: token   u32, write  [1]
//   binding 2: params  Params
//
// Dispatch: 1 workgroup of 256

struct Params { vocab: u32 }
@group(0) @binding(0) var<storage, read> logits: array<f32>;
@group(0) @binding(1) var<storage, read_write> token: array<u32>;
@group(0) @binding(2) var<uniform> params: Params;

struct Best { score: f32, at: u32 }
var<workgroup> bests: array<Best, 256>;

fn better(a: Best, b: Best) -> Best {
    let wins = b.score > a.score || (b.score == a.score && b.at < a.at);
    return Best(select(a.score, b.score, wins), select(a.at, b.at, wins));
}

@compute @workgroup_size(256)
fn pick(@builtin(local_invocation_index) lane: u32) {
    var best = Best(-3.0e38, 0u);
    for (var i = lane; i < params.vocab; i += 256u) {
        best = better(best, Best(logits[i], i));
    }
    bests[lane] = best;
    for (var gap = 128u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if lane < gap {
            bests[lane] = better(bests[lane], bests[lane + gap]);
        }
    }
    if lane == 0u {
        token[0] = bests[0].at;
    }
}
