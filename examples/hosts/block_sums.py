"""A CuPy program with a race: the loop has no barrier, unless --fixed is given."""

import sys

import cupy as cp

SOURCE = r"""
extern "C" __global__ void block_sums(const int *values, int *sums, int n) {
    extern __shared__ int partial[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    partial[t] = i < n ? values[i] : 0;
    __syncthreads();
    for (int span = blockDim.x / 2; span > 0; span /= 2) {
        if (t < span) partial[t] += partial[t + span];
#ifdef FIXED
        __syncthreads();
#endif
    }
    if (t == 0) sums[blockIdx.x] = partial[0];
}
"""

block_sums = cp.RawKernel(SOURCE, "block_sums", options=("-DFIXED",) if "--fixed" in sys.argv else ())
values = cp.arange(10_000, dtype=cp.int32)
sums = cp.zeros(40, cp.int32)
block_sums((40,), (256,), (values, sums, values.size), shared_mem=256 * 4)
print(f"the sum is {sums.sum()}, and should be {values.sum()}")
