#version 450
layout(local_size_x = 32) in;
layout(set = 1, binding = 0) coherent buffer Results { uint lock, count; };

void main() {
    while (atomicExchange(lock, 1) != 0) {}  // spins
    memoryBarrierBuffer();
    count++;
    memoryBarrierBuffer();
    atomicExchange(lock, 0);
}
