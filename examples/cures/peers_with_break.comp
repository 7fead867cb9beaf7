// Maximal reconvergence keeps it in the trip on which the lanes matched.
// warpsafe: groups=1 target=nvidia-volta keys=uint[32]:iota
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_EXT_maximal_reconvergence : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint keys[32]; uint peers[32]; };

void main() [[maximally_reconverges]] {
    uint i = gl_LocalInvocationIndex, key = keys[i] % 4u;
    while (true) {
        if (subgroupBroadcastFirst(key) == key) {
            peers[i] = subgroupAdd(1u);
            break;
        }
    }
}
