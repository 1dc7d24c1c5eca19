#version 450
#extension GL_KHR_memory_scope_semantics : require
// Vulkan's memory model, with its scoped atomics and barriers.

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
#pragma use_vulkan_memory_model
shared uint seen;

void main() {
    if (gl_LocalInvocationIndex == 0u) atomicStore(seen, 1u, gl_ScopeWorkgroup, 0, 0);
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
    atomicAdd(seen, gl_GlobalInvocationID.x, gl_ScopeWorkgroup, 0, 0);
    barrier();
    y[gl_GlobalInvocationID.x] = atomicLoad(seen, gl_ScopeWorkgroup, 0, 0);
}
