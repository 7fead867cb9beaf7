// What lets the other kernels in this folder be HIP.
#include "warpsafe/hip.h"

#define KERNEL extern "C" __global__ void run(uint *ws_memory)
#define WORDS ws_memory
#define AS(type, pointer) ((type *)(pointer))
#define ID (blockIdx.x * blockDim.x + threadIdx.x)
#define LANES (gridDim.x * blockDim.x)
#define SHARED_CELLS __shared__ uint cells[4]
