#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 4) in;
layout(buffer_reference, buffer_reference_align = 4) readonly buffer Far { uint words[]; };
layout(push_constant) uniform Constants { Far far; };
layout(set = 1, binding = 0) buffer Results { uint results[]; };

void main() {
    results[gl_GlobalInvocationID.x] = far.words[gl_GlobalInvocationID.x + 1] + 1;
}
