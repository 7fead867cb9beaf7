// Right only where a subgroup has at most 16 lanes.
#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 32) in;
shared uint slots[32][16];

void main() {
    slots[gl_SubgroupID][gl_SubgroupInvocationID] = 1;
}
