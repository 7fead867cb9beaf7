// The `break` puts the critical section outside the loop, where the holder waits for the lanes that still spin.
// warpsafe: groups=1 target=nvidia-volta target=amd-rdna target=intel target=apple expect="total == 64"
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) coherent buffer State { uint lock; uint total; };

void main() {
    while (true) {  // <- divergent-spin
        if (atomicCompSwap(lock, 0u, 1u) == 0u) {
            memoryBarrierBuffer();
            total += 1u;
            memoryBarrierBuffer();
            atomicExchange(lock, 0u);
            break;
        }
    }
}
