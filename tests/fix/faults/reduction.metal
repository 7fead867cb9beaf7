// warpsafe: groups=2 group-size=64 in=float[128]:1 out=float[2]
// once repaired: all(out == 64)
#include <metal_stdlib>
using namespace metal;
kernel void red(device const float *in [[buffer(0)]], device float *out [[buffer(1)]], uint g [[thread_position_in_grid]],
                uint t [[thread_index_in_threadgroup]], uint w [[threadgroup_position_in_grid]]) {
    threadgroup float s[64];
    s[t] = in[g];
    threadgroup_barrier(mem_flags::mem_none);
    for (uint k = 32; k > 0; k >>= 1) {
        if (t < k) {
            s[t] += s[t + k];
            threadgroup_barrier(mem_flags::mem_threadgroup);
        }
    }
    if (t == 0) out[w] = s[0];
}
