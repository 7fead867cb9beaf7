// The first lane of each subgroup reports, whatever the size.
// warpsafe: groups=1 values=uint[128]:1
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 128) in;
layout(binding = 0) buffer Data { uint total; uint values[]; };

void main() {
    uint sum = subgroupAdd(values[gl_LocalInvocationIndex]);
    if (gl_LocalInvocationIndex % gl_SubgroupSize == 0u) atomicAdd(total, sum);
}
