// Overlapping primitives blend into one image, and their fragments run in no order.
#version 450
layout(binding = 0, r32f) uniform coherent image2D opacity;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    float below = imageLoad(opacity, pixel).x;
    imageStore(opacity, pixel, vec4(below + (1.0 - below) * 0.25));  // <- unsynchronized
}
