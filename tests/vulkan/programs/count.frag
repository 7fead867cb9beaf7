#version 450
layout(location = 0) in vec2 place;
layout(set = 1, binding = 0) buffer Results { uint hits[]; };

void main() {
    uvec2 pixel = uvec2(place * 8);
    hits[pixel.y * 8 + pixel.x]++;  // counts
}
