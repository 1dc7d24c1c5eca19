// Where an invocation stands among its workgroup's subgroups.
#pragma once

struct Place {
    @builtin(subgroup_id) subgroup: u32,
    @builtin(num_subgroups) subgroups: u32,
    @builtin(subgroup_invocation_id) member: u32,
}
