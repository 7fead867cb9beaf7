// The subgroup leaves the loop together, so the critical section stays inside it.
// warpsafe: groups=1 target=nvidia-volta target=amd-rdna target=intel target=apple expect="total == 64"
#version 450
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 64) in;
layout(binding = 0) coherent buffer State { uint lock; uint total; };

void main() {
    bool done = false;
    while (subgroupAny(!done)) {
        if (!done && atomicCompSwap(lock, 0u, 1u) == 0u) {
            memoryBarrierBuffer();
            total += 1u;
            memoryBarrierBuffer();
            atomicExchange(lock, 0u);
            done = true;
        }
    }
}
