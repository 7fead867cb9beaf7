// warpsafe: groups=2 target=amd-rdna data=uint[2]
// once repaired: data[1] == 7
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) coherent buffer State { uint flag; uint data[2]; };
void main() {
    if (gl_WorkGroupID.x == 0) {
        atomicExchange(flag, 1);
        data[0] = 7;
    } else {
        while (atomicOr(flag, 0) == 0) {}
        memoryBarrierBuffer();
        data[1] = data[0];
    }
}
