// A buffer needs its own memory barrier.
// warpsafe: groups=1
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) coherent buffer Data { uint scratch[64]; uint rotated[64]; };

void main() {
    uint i = gl_LocalInvocationIndex;
    scratch[i] = i;
    memoryBarrierBuffer();
    barrier();
    rotated[i] = scratch[(i + 1u) % 64u];
}
