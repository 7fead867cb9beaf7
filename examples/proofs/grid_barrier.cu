// warpsafe: groups=2 group_size=2 arrived=int[1] data=int[4] out=int[4] expect="all(out == 1)"
__global__ void swap_halves(int *arrived, int *data, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, n = gridDim.x * blockDim.x;
    data[i] = 1;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(arrived, 1);
        while (*(volatile int *)arrived < gridDim.x) {}
        __threadfence();
    }
    __syncthreads();
    out[i] = data[(i + blockDim.x) % n];
}
