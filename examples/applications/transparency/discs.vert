#version 450
// Two triangles around each disc.
#include "scene.glsl"

#ifdef VULKAN
#define VERTEX gl_VertexIndex
#else
#define VERTEX gl_VertexID
#endif

layout(location = 0) flat out int index;

void main() {
    index = VERTEX / 6;
    int corner = VERTEX % 6 / 3 + VERTEX % 3;
    vec2 place = vec2(discs[index].x, discs[index].y) + (vec2(corner % 2, corner / 2) * 2 - 1) * discs[index].radius;
    gl_Position = vec4(place / vec2(width, height) * 2 - 1, 0, 1);
}
