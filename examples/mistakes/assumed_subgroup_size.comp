// One lane in 32 reports its subgroup's sum, which is right only where subgroups have 32 lanes.
// warpsafe: groups=1 values=uint[128]:1
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 128) in;
layout(binding = 0) buffer Data { uint total; uint values[]; };

void main() {  // <- subgroup-size
    uint sum = subgroupAdd(values[gl_LocalInvocationIndex]);
    if (gl_LocalInvocationIndex % 32u == 0u) atomicAdd(total, sum);
}
