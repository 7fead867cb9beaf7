// Host code often includes this, and NVIDIA ships it in a wheel of its own.
#pragma once

extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();
