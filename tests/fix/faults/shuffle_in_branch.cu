// warpsafe: groups=1 group-size=64 in=float[50]:1 out=float[1] n=50 target=nvidia-volta
// once repaired: out[0] == 50
__device__ float warp_sum(float v) {
    for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(0xffffffff, v, d);
    return v;
}
__global__ void k(const float *in, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float v = in[i];
        v = warp_sum(v);
        if (threadIdx.x % 32 == 0) atomicAdd(out, v);
    }
}
