"""Runs on CuPy, or on the stand-in. `scale` requires what it should get, and `shift` races only in place."""

import pickle

import cupy as cp
import numpy as np

SOURCE = """
#define REQUIRE(condition) if (!(condition)) out[1 << 20] = 0
__constant__ int table[4];
struct Options { float gain; int bias; };

template <typename T> __global__ void scale(T *out, const T *in, Options options, int n, double x, int *nothing) {
    REQUIRE(in[0] == 8 && in[-1] == 7 && table[3] == 3 && options.bias == 7 && n == N && x == 0.25 && !nothing);
    out[threadIdx.x] = in[threadIdx.x] * options.gain;
}

__global__ void shift(int *out, const int *in) { out[threadIdx.x] = in[threadIdx.x + 1]; }
"""

module = cp.RawModule(code=SOURCE, options=("-DN=5",), name_expressions=("scale<float>", "shift"))
module.get_global("table").copy_from_host((table := np.arange(4, dtype=np.int32)).ctypes.data, table.nbytes)
scale, shift = module.get_function("scale<float>"), module.get_function("shift")
assert isinstance(scale, cp.RawKernel)

out, options = cp.zeros(8, np.float32), np.array([(2, 7)], [("gain", "f4"), ("bias", "i4")])
for _ in range(2):
    scale((1,), (8,), (out, cp.arange(16, dtype=np.float32)[8:], options, 5, 0.25, None))
print(out)

numbers = cp.arange(65, dtype=np.int32)
shift((1,), (32,), (cp.zeros(32, np.int32), numbers))
pickle.loads(pickle.dumps(shift))((1,), (64,), (numbers, numbers))
