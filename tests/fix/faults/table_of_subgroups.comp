// warpsafe: groups=1 target=intel values=uint[128]:1 total=uint[1]
// once repaired: total[0] == 128
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 128) in;
layout(binding = 0) buffer Data { uint total[1]; uint values[]; };
shared uint partial[4];
void main() {
    uint sum = subgroupAdd(values[gl_LocalInvocationIndex]);
    if (subgroupElect()) partial[gl_SubgroupID] = sum;
    barrier();
    if (gl_LocalInvocationIndex == 0)
        for (uint i = 0; i < 4; i++) total[0] += partial[i];
}
