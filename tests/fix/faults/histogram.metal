// warpsafe: groups=2 group-size=64 keys=uint[128]:iota bins=uint[4]
// once repaired: all(bins == 32)
#include <metal_stdlib>
using namespace metal;
kernel void hist(device const uint *keys [[buffer(0)]], device uint *bins [[buffer(1)]], uint g [[thread_position_in_grid]]) {
    bins[keys[g] % 4]++;
}
