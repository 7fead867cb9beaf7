// warpsafe: groups=4,4 layers=3 target=mali
// once repaired: all(near == 7)
#version 450
layout(binding = 0, r32ui) coherent uniform uimage2D locks;
layout(binding = 1, r32ui) coherent uniform uimage2D near;
void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    while (imageAtomicCompSwap(locks, p, 0u, 1u) != 0u) {}
    uint old = imageLoad(near, p).r;
    imageStore(near, p, uvec4(old * 2u + 1u));
    memoryBarrierImage();
    imageAtomicExchange(locks, p, 0u);
}
