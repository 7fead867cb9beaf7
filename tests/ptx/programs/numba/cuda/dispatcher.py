from ctypes import c_size_t, c_uint
from types import SimpleNamespace

import numpy as np

from numba.cuda import call, result_of


class Array:
    ndim, dtype = 1, "int32"


class CUDADispatcher:
    """Of a kernel that takes one array."""

    def __init__(self, function, symbol, ptx):
        self.py_func, self.targetoptions, self._symbol, self._ptx = function, {}, symbol, ptx
        self.overloads = {(Array(),): SimpleNamespace(entry_name=symbol)}

    def inspect_asm(self, signature):
        return self._ptx

    def launch(self, blocks, threads, array, stream=0):
        data = result_of("cuMemAlloc", array.nbytes)
        call("cuMemcpyHtoDAsync", data, array.ctypes.data, array.nbytes, 0)
        values = np.array([0, 0, array.size, 4, data, array.size, 4], np.uint64)
        addresses = (c_size_t * 7)(*range(values.ctypes.data, values.ctypes.data + 56, 8))
        kernel = result_of("cuLibraryGetKernel", result_of("cuLibraryLoadData"), self._symbol.encode())
        status = call(
            "cuLaunchKernelEx", (c_uint * 14)(blocks, 1, 1, threads, 1, 1, 0, 0, stream), kernel, addresses, 0
        )
        call("cuMemcpyDtoH", array.ctypes.data, data, array.nbytes)
        call("cuMemFree", data)
        return status
