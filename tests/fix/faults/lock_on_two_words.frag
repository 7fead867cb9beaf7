// warpsafe: groups=4,4 layers=3 target=intel
// once repaired: all(a == 3) and all(b == 6)
#version 450
layout(binding = 0, r32ui) coherent uniform uimage2D locks;
layout(binding = 1, r32ui) coherent uniform uimage2D a;
layout(binding = 2, r32ui) coherent uniform uimage2D b;
void main() {
    if (gl_HelperInvocation) return;
    ivec2 p = ivec2(gl_FragCoord.xy);
    bool done = false;
    while (!done) {
        if (imageAtomicExchange(locks, p, 1u) == 0u) {
            memoryBarrierImage();
            uint n = imageLoad(a, p).r + 1u;
            imageStore(a, p, uvec4(n));
            imageStore(b, p, imageLoad(b, p) + n);
            memoryBarrierImage();
            imageAtomicExchange(locks, p, 0u);
            done = true;
        }
    }
}
