// The sum sits on the way out of the loop, so a compiler may run it once, after all lanes have left.
// warpsafe: groups=1 target=nvidia-volta keys=uint[32]:iota
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint keys[32]; uint peers[32]; };

void main() {  // <- reconvergence
    uint i = gl_LocalInvocationIndex, key = keys[i] % 4u;
    while (true) {
        if (subgroupBroadcastFirst(key) == key) {
            peers[i] = subgroupAdd(1u);
            break;
        }
    }
}
