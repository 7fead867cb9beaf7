// The last lane with data takes a value from a lane that did not enter the branch.
// warpsafe: groups=1 target=intel n=5
#version 450
#extension GL_KHR_shader_subgroup_shuffle : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint n; uint values[]; };

void main() {
    uint i = gl_LocalInvocationIndex;
    if (i < n) values[i] += subgroupShuffleXor(values[i], 1u);  // <- inactive-lane
}
