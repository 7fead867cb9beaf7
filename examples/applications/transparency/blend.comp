#version 450
// Blends each pixel's layers over white, the farthest first, and empties them for the next frame.
#include "scene.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(std430, binding = 2) buffer Layers { uvec2 fragments[]; };
layout(std430, binding = 3) writeonly buffer Image { uint image[]; };

void main() {
    if (gl_GlobalInvocationID.x >= width || gl_GlobalInvocationID.y >= height) return;
    uint pixel = gl_GlobalInvocationID.y * width + gl_GlobalInvocationID.x;
    uvec3 sum = uvec3(255u);
    for (uint layer = LAYERS; layer-- != 0u;) {
        uint at = layer * width * height + pixel;
        uvec4 colour = uvec4(fragments[at].x) >> uvec4(0, 8, 16, 24) & 255u;
        sum = (colour.rgb * colour.a + sum * (255u - colour.a)) / 255u;
        fragments[at] = uvec2(0u);
    }
    image[pixel] = sum.r | sum.g << 8 | sum.b << 16;
}
