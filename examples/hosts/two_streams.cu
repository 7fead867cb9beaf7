// Fills a buffer in one stream and reads it in another. Nothing makes the second stream wait for the first.
#include <stdio.h>

__global__ void fill(int *values) { values[threadIdx.x] = threadIdx.x; }
__global__ void add_up(const int *values, int *total) { atomicAdd(total, values[threadIdx.x]); }

int main() {
    int *values, *total;
    cudaMalloc(&values, 64 * sizeof(int));
    cudaMallocManaged(&total, sizeof(int));
    *total = 0;

    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    fill<<<1, 64, 0, first>>>(values);
    add_up<<<1, 64, 0, second>>>(values, total);

    cudaDeviceSynchronize();
    printf("total: %d\n", *total);
}
