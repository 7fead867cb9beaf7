#version 450
layout(location = 0) out vec2 place;

void main() {
    int corner = gl_VertexIndex / 3 + gl_VertexIndex % 3;
    place = vec2(corner % 2, corner / 2);
    gl_Position = vec4(place * 2 - 1, 0, 1);
}
