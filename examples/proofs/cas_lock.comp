// warpsafe: groups=2 expect="count == 4"
#version 450
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 2) in;
layout(binding = 0) coherent buffer State { uint lock; uint count; };

void main() {
    bool done = false;
    do {  // the vote keeps the lock's holder in the loop with the lanes that want it
        if (!done && atomicCompSwap(lock, 0u, 1u) == 0u) {
            memoryBarrierBuffer();
            count += 1u;
            memoryBarrierBuffer();
            atomicExchange(lock, 0u);
            done = true;
        }
    } while (!subgroupAll(done));
}
