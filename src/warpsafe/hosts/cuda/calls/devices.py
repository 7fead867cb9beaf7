"""The device, its settings, and errors."""

import re

import numpy as np

from warpsafe.hosts.cuda.headers import enumeration, layout, member_name, runtime_version
from warpsafe.hosts.cuda.interface import CudaError, call
from warpsafe.hosts.cuda.runtime import Runtime
from warpsafe.hosts.faults import NotModelledError
from warpsafe.hosts.shim.signatures import Int

LIMITS = {0: 1024, 1: 1 << 20, 2: 8 << 20, 5: 64, 6: 0}  # the stack, printf, the heap, and two of the L2 cache
# The runtime has the driver's others, by the same numbers.
DRIVERS_ATTRIBUTES = {102: "VirtualMemoryManagementSupported", 127: "TensorMapAccessSupported"}
LOWEST_PRIORITY, HIGHEST_PRIORITY = 0, -5
# The others' are made from their names.
ERROR_TEXTS = {
    "cudaSuccess": "no error",
    "cudaErrorInvalidValue": "invalid argument",
    "cudaErrorMemoryAllocation": "out of memory",
    "cudaErrorInvalidConfiguration": "invalid configuration argument",
    "cudaErrorInvalidDevice": "invalid device ordinal",
    "cudaErrorAssert": "device-side assert triggered",
    "cudaErrorLaunchTimeout": "the launch timed out and was terminated",
    "cudaErrorNotSupported": "operation not supported",
}


def require_device(device: int) -> None:
    if device != 0:
        raise CudaError("InvalidDevice", "there is one device")


@call(survives_failure=True)
def cudaGetDeviceCount(runtime: Runtime, result: int) -> None:
    runtime.store(result, "i", 1)


@call(survives_failure=True)
def cudaGetDevice(runtime: Runtime, result: int) -> None:
    runtime.store(result, "i", 0)


@call("cudaInitDevice", survives_failure=True)
def cudaSetDevice(runtime: Runtime, device: Int) -> None:
    require_device(device)


@call("cudaDriverGetVersion", survives_failure=True)
def cudaRuntimeGetVersion(runtime: Runtime, result: int) -> None:
    runtime.store(result, "i", runtime_version())


@call(survives_failure=True)
def cudaGetDeviceProperties(runtime: Runtime, result: int, device: Int) -> None:
    require_device(device)
    properties = np.zeros(1, layout("cudaDeviceProp"))
    name = runtime.device.name.encode()[:255]
    properties["name"][0, : len(name)] = np.frombuffer(name, np.int8)
    for member, _, value in runtime.device.facts():
        if member:
            properties[member] = value
    runtime.store(result, f"{properties.nbytes}s", properties.tobytes())


@call(survives_failure=True)
def cudaDeviceGetAttribute(runtime: Runtime, result: int, attribute: Int, device: Int) -> None:
    require_device(device)
    name = DRIVERS_ATTRIBUTES.get(attribute) or member_name("cudaDeviceAttr", attribute)
    if not (name or member_name("CUdevice_attribute_enum", attribute)):
        raise CudaError("InvalidValue")
    values: dict[str, int] = {}
    for _, fact, value in runtime.device.facts():
        stem, *endings = fact.split() or [""]
        if isinstance(value, int):
            values[stem] = value
        else:
            values |= {stem + ending: part for ending, part in zip(endings, value, strict=True)}
    runtime.store(result, "i", values.get(name.removeprefix("cudaDevAttr"), 0) if name else 0)


@call("cuDeviceCanAccessPeer")
def cudaDeviceCanAccessPeer(runtime: Runtime, result: int, device: Int, other: Int) -> None:
    require_device(device or other)
    runtime.store(result, "i", 0)


@call()
def cudaDeviceGetStreamPriorityRange(runtime: Runtime, lowest: int, highest: int) -> None:
    for result, priority in ((lowest, LOWEST_PRIORITY), (highest, HIGHEST_PRIORITY)):
        if result:
            runtime.store(result, "i", priority)


@call()
def cudaDeviceSetLimit(runtime: Runtime, limit: Int, value: int) -> None:
    _require_limit(limit)
    runtime.limits[limit] = value


@call()
def cudaDeviceGetLimit(runtime: Runtime, result: int, limit: Int) -> None:
    _require_limit(limit)
    runtime.store(result, "Q", runtime.limits.get(limit, LIMITS[limit]))


def _require_limit(limit: int) -> None:
    if limit not in LIMITS:
        raise NotModelledError(f"the limit `{member_name('cudaLimit', limit) or limit}`")


@call(
    *("cudaSetDeviceFlags", "cudaDeviceSetCacheConfig"),
    *("cudaDeviceSetSharedMemConfig", "cudaCtxResetPersistingL2Cache"),
    *("cudaFuncSetCacheConfig", "cudaFuncSetSharedMemConfig", "cudaProfilerStart", "cudaProfilerStop"),
    *("cudaDeviceGraphMemTrim", "cudaMemPoolTrimTo", "cudaGraphUpload", "cudaThreadExchangeStreamCaptureMode"),
)
def hint(runtime: Runtime) -> None:
    """These change how fast a program runs, and never what it computes."""


@call()
def cudaDeviceSynchronize(runtime: Runtime) -> None:
    runtime.finish()


@call(survives_failure=True)
def cudaDeviceReset(runtime: Runtime) -> None:
    runtime.finish()
    runtime.failure = ""
    for allocation in list(runtime.heap):
        if not (allocation.freed_at or runtime.registry.is_managed_variable(allocation.address)):
            runtime.heap.free(allocation, runtime.site)


@call()
def cudaPeekAtLastError(runtime: Runtime) -> int:
    return enumeration("cudaError")[runtime.thread.last_error]


@call()
def cudaGetLastError(runtime: Runtime) -> int:
    name = runtime.thread.last_error
    runtime.thread.last_error = "cudaSuccess"
    return enumeration("cudaError")[name]


@call(survives_failure=True)
def cudaGetErrorName(runtime: Runtime, error: Int) -> int:
    return runtime.peer.text(member_name("cudaError", error) or "unrecognized error code")


@call(survives_failure=True)
def cudaGetErrorString(runtime: Runtime, error: Int) -> int:
    name = member_name("cudaError", error)
    words = " ".join(re.findall("[A-Z][a-z]*", name.removeprefix("cudaError"))).lower()
    return runtime.peer.text(ERROR_TEXTS.get(name, words or "unrecognized error code"))
