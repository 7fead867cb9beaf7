// The barrier stands outside the branch.
// warpsafe: groups=1 values=uint[64]:1 expect="total == 64"
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint total; uint values[]; };
shared uint sums[64];

void main() {
    uint i = gl_LocalInvocationIndex;
    sums[i] = values[i];
    barrier();
    for (uint width = 32u; width > 0u; width /= 2u) {
        if (i < width) {
            sums[i] += sums[i + width];
        }
        barrier();
    }
    if (i == 0u) total = sums[0];
}
