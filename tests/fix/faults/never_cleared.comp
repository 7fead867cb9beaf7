// warpsafe: groups=1 keys=uint[64]:iota o=uint[4] target=amd-rdna
// once repaired: all(o == 16)
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer K { uint keys[]; };
layout(binding = 1) buffer O { uint o[]; };
shared uint bins[4];
void main() {
    uint t = gl_LocalInvocationIndex;
    atomicAdd(bins[keys[t] % 4], 1);
    barrier();
    if (t < 4) o[t] = bins[t];
}
