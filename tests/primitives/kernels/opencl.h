// What lets the other kernels in this folder be OpenCL C.
#include "warpsafe/opencl.h"

#define KERNEL kernel void run(global uint *ws_memory)
#define WORDS ws_memory
#define AS(type, pointer) ((global type *)(pointer))
#define ID ((uint)get_global_id(0))
#define LANES ((uint)get_global_size(0))
#define SHARED_CELLS local uint cells[4]
