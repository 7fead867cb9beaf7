"""Calls a driver as Triton does, for kernels that are given as PTX. Triton itself is too large for these tests."""

from types import SimpleNamespace

from triton import runtime
from triton.runtime import cache


class Kernel:
    def __init__(self, function, signature, ptx, shared=0):
        self._source = SimpleNamespace(name=function.__name__, signature=signature, fn=SimpleNamespace(fn=function))
        self._metadata = SimpleNamespace(name=function.__name__, hash="0", num_warps=4, shared=shared)
        cache.put(f"{function.__name__}.ptx", ptx)

    def __getitem__(self, programs):
        launcher = runtime.driver.active.launcher_cls(self._source, self._metadata)
        return lambda *values: launcher(programs, 1, 1, 0, None, None, None, None, None, *values)
