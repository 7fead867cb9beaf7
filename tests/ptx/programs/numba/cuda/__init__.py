import ctypes
from ctypes import byref, c_size_t

library = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    function = ctypes.c_void_p()
    library.cuGetProcAddress_v2(name.encode(), byref(function), 13000, c_size_t(0), None)
    words = [c_size_t(each) if isinstance(each, int) else each for each in arguments]
    return ctypes.CFUNCTYPE(ctypes.c_int)(function.value)(*words)


def result_of(name, *arguments):
    result = c_size_t()
    assert call(name, byref(result), *arguments) == 0
    return result.value


def jit(**options):
    return options
