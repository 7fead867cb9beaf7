// The mask names all 32 threads, but those past the end have gone on to the barrier.
// warpsafe: groups=1 group_size=32 n=20 values=int[20]:iota
__global__ void first_of_warp(const int *values, int *out, int n) {
    int i = threadIdx.x;
    if (i < n) out[i] = __shfl_sync(0xffffffff, values[i], 0);  // <- mask-names-absent-lane
    __syncthreads();
    if (i == 0) out[n] = out[n - 1];
}
