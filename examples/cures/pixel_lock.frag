// One atomic needs no lock.
#version 450
layout(binding = 1, r32ui) uniform uimage2D depth;

void main() {
    imageAtomicAdd(depth, ivec2(gl_FragCoord.xy), 1u);
}
