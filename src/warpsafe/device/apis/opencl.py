"""OpenCL, through PyOpenCL."""

import warnings
from functools import cache, partial
from typing import Any

import numpy as np

from warpsafe.device.apis.base import Device, Launch, Unavailable, Words
from warpsafe.ir import Language

TEMPLATE = """$defines
#define LANE ((uint)get_local_id(0))
#define GROUP ((uint)get_group_id(0))
#define GROUPS ((uint)get_num_groups(0))
#define ADD(word, value) atomic_add(memory + AT(word), value)
#define MAX(word, value) atomic_max(memory + AT(word), value)
#define SWAP(word, value) atomic_xchg(memory + AT(word), value)
#define CAS(word, from, to) atomic_cmpxchg(memory + AT(word), from, to)
#define PLAIN(word) memory[AT(word)]
#define VOLATILE(word) ((volatile global uint *)memory)[AT(word)]
#define FENCE() mem_fence(CLK_GLOBAL_MEM_FENCE)
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#if defined(cl_khr_subgroups) || defined(cl_intel_subgroups) || defined(__opencl_c_subgroups)
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
#define ANY(test) sub_group_any(test)
#endif
kernel void probe(global uint *memory) {
local uint CELL;
$body
}
"""


def devices() -> list[Device]:
    import pyopencl as cl

    try:
        found = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    except cl.Error as error:
        raise Unavailable(f"no driver is installed ({error})") from None
    if not found:
        raise Unavailable("its drivers offer no device")
    return [
        Device(
            name=device.name.strip(),
            api="OpenCL",
            driver=f"{device.platform.name} {device.driver_version}",
            language=Language.OPENCL,
            max_group_size=min(device.max_work_group_size, device.max_work_item_sizes[0]),
            max_shared_bytes=device.local_mem_size,
            template=TEMPLATE,
            compile=partial(_compile, device),
            errors=(cl.Error,),
        )
        for device in found
    ]


@cache
def _queue(device: Any) -> Any:
    import pyopencl as cl

    return cl.CommandQueue(cl.Context([device]))


def _compile(device: Any, source: str, group_size: int) -> Launch:
    import pyopencl as cl

    queue = _queue(device)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.CompilerWarning)
        (kernel,) = cl.Program(queue.context, source).build(["-w"]).all_kernels()

    def launch(words: Words, groups: int) -> Words:
        buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=words)
        kernel(queue, (groups * group_size,), (group_size,), buffer)
        after = np.empty_like(words)
        cl.enqueue_copy(queue, after, buffer)
        return after

    return launch
