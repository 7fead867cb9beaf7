// warpsafe: groups=2 data=uint[4] results=uint[4] expect="all(results == 1)"
#version 450
layout(local_size_x = 2) in;
layout(binding = 0) coherent buffer State { uint arrived; uint data[]; };
layout(binding = 1) buffer Results { uint results[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    data[i] = 1u;
    memoryBarrierBuffer();
    barrier();
    if (gl_LocalInvocationIndex == 0u) {
        atomicAdd(arrived, 1u);
        while (atomicOr(arrived, 0u) < gl_NumWorkGroups.x) {}
    }
    barrier();
    memoryBarrierBuffer();
    results[i] = data[(i + 2u) % (2u * gl_NumWorkGroups.x)];
}
