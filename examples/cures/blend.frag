// An interlock lets a pixel's fragments in one at a time. Not every family has one.
// warpsafe: target=nvidia-volta target=intel target=apple
#version 450
#extension GL_ARB_fragment_shader_interlock : require
layout(pixel_interlock_ordered) in;
layout(binding = 0, r32f) uniform coherent image2D opacity;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    beginInvocationInterlockARB();
    float below = imageLoad(opacity, pixel).x;
    imageStore(opacity, pixel, vec4(below + (1.0 - below) * 0.25));
    endInvocationInterlockARB();
}
