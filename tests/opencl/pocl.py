"""Runs a kernel on PoCL, the reference for what OpenCL C means."""

import warnings
from functools import cache

import numpy as np
import pytest


@cache
def _queue():
    cl = pytest.importorskip("pyopencl")
    try:
        platforms = [platform for platform in cl.get_platforms() if "Portable Computing Language" in platform.name]
    except cl.Error:
        platforms = []
    if not platforms:
        pytest.skip("PoCL is not installed")
    return cl, cl.CommandQueue(cl.Context(platforms[0].get_devices()[:1]))


def on_pocl(source, groups, group_size, **args):
    """The final values of the arrays. The arguments come in the kernel's order; one of three dimensions is an image."""
    cl, queue = _queue()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.CompilerWarning)
        (kernel,) = cl.Program(queue.context, source).build(["-w"], cache_dir=False).all_kernels()
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = {
        name: cl.image_from_array(queue.context, array, 4)
        if array.ndim == 3
        else cl.Buffer(queue.context, flags, hostbuf=array)
        for name, array in args.items()
        if isinstance(array, np.ndarray)
    }
    kernel(queue, (groups * group_size,), (group_size,), *(buffers.get(name, value) for name, value in args.items()))
    results = {name: args[name].copy() for name in buffers if args[name].ndim < 3}
    for name, result in results.items():
        cl.enqueue_copy(queue, result, buffers[name])
    return results
