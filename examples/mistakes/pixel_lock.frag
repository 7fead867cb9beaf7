// A lock for each pixel. Two fragments of one pixel may share a subgroup, and helpers never get the lock.
#version 450
layout(binding = 0, r32ui) uniform coherent uimage2D locks;
layout(binding = 1, r32ui) uniform coherent uimage2D depth;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    while (imageAtomicExchange(locks, pixel, 1u) != 0u) {}  // <- divergent-spin
    memoryBarrierImage();
    imageStore(depth, pixel, imageLoad(depth, pixel) + 1u);
    memoryBarrierImage();
    imageAtomicExchange(locks, pixel, 0u);
}
