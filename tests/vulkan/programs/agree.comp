// Reads one number from each kind of resource. A later dispatch reads them again, and strays where one differs.
#version 450
#extension GL_EXT_buffer_reference : require

layout(local_size_x_id = 0) in;
layout(constant_id = 7) const float SCALE = 1;
layout(constant_id = 9) const bool IS_ON = false;

layout(buffer_reference, buffer_reference_align = 4) readonly buffer Far { uint words[]; };
layout(push_constant) uniform Constants { Far far; uint is_comparing; float error; };
layout(binding = 0) uniform Moving { uvec4 moving; };
layout(binding = 1) readonly buffer Pair { uint words[]; } pair[2];
layout(binding = 2) readonly buffer Third { uint third[]; };
layout(binding = 3) uniform usamplerBuffer texels;
layout(binding = 4, r32ui) readonly uniform uimage2DArray image;
layout(binding = 5) uniform sampler2DArray colours;
layout(binding = 6) uniform texture2DArray depths;
layout(binding = 7) uniform sampler bordered;
layout(binding = 8) uniform Inline { uvec4 numbers; };
layout(set = 1, binding = 0) buffer Results { float results[]; };

void note(uint kind, float value) {
    uint at = 8 * kind + gl_GlobalInvocationID.x;
    if (is_comparing == 0)
        results[at] = value;
    else if (abs(results[at] + error - value) > 0.02)
        results[128 + at] = third[40 + kind];  // strays
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    note(0, far.words[i] % 1000);
    note(1, moving[i % 4] % 1000 + numbers[i % 4]);
    note(2, pair[0].words[i] % 1000 + pair[1].words[i] % 1000);
    note(3, third[i] % 1000 + third.length() + pair[1].words.length());
    note(4, texelFetch(texels, int(i)).y);
    note(5, imageLoad(image, ivec3(i % 4, 1, i / 4)).x % 1000 + imageSize(image).z);
    vec4 colour = textureLod(colours, vec3(0.3 * i - 0.4, 1.3, 0), 0.25);
    note(6, colour.r);
    note(7, colour.b);
    note(8, textureLod(sampler2DArray(depths, bordered), vec3(0.27 * i - 0.35, 0.6, 1), 0).r);
    note(9, IS_ON ? SCALE * gl_NumWorkGroups.x * gl_WorkGroupSize.x : 0);
}
