// An argmax over a workgroup of 256, with one barrier.
#pragma once
#include "../../include/workgroup_argmax.wgsl"
#include "place.wgsl"

// Returns the best of all lanes' candidates. All lanes must call it together, once.
fn best_of_all(place: Place, own: Candidate) -> Candidate {
    let rank = subgroupMax(own.rank);
    let index = subgroupMin(select(0xffffffffu, own.index, own.rank == rank));
    if place.member == 0u {
        candidates[place.subgroup % 256u] = Candidate(rank, index);
    }
    workgroupBarrier();
    var best = Candidate(rank, index);
    for (var subgroup = 0u; subgroup < min(place.subgroups, 256u); subgroup++) {
        best = better(best, candidates[subgroup]);
    }
    return best;
}
