// groupMemoryBarrier orders memory only within a workgroup.
// warpsafe: groups=2
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) coherent buffer State { uint data; uint ready; uint received; };

void main() {
    if (gl_WorkGroupID.x == 0u) {
        data = 42u;
        groupMemoryBarrier();
        atomicExchange(ready, 1u);
    } else if (atomicOr(ready, 0u) == 1u) {
        groupMemoryBarrier();
        received = data;  // <- narrow-scope
    }
}
