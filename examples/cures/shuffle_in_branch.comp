// Every lane joins the shuffle; those with no data bring zero.
// warpsafe: groups=1 target=intel n=5
#version 450
#extension GL_KHR_shader_subgroup_shuffle : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint n; uint values[]; };

void main() {
    uint i = gl_LocalInvocationIndex;
    uint partner = subgroupShuffleXor(i < n ? values[i] : 0u, 1u);
    if (i < n) values[i] += partner;
}
