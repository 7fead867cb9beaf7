// The wait leaves only the newer commit in flight.
// warpsafe: groups=1 group_size=32
#include <cuda_pipeline.h>
__global__ void add_tiles(const int *in, int *out) {
    __shared__ int tiles[2][32];
    int t = threadIdx.x, sum = 0;
    for (int i = 0; i < 2; i++) {
        __pipeline_memcpy_async(&tiles[i][t], &in[32 * i + t], 4);
        __pipeline_commit();
    }
    __pipeline_wait_prior(1);
    __syncthreads();
    sum += tiles[0][31 - t];
    __pipeline_wait_prior(0);
    __syncthreads();
    out[t] = sum + tiles[1][31 - t];
}
