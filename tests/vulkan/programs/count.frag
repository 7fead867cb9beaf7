#version 450
layout(location = 0) in vec2 place;
layout(set = 1, binding = 0) buffer Results { uint hits[]; };
layout(push_constant) uniform Object { uint first, id; };

void main() {
    uvec2 pixel = uvec2(place * 8);
    hits[first + pixel.y * 8 + pixel.x] += id + 1;  // counts
    atomicAdd(hits[255], 1);
}
