"""The driver API. Its handles and its error numbers are the runtime's, and all its contexts are one."""

import re
from collections.abc import Callable

from warpsafe.hosts.cuda.binaries import REBUILD
from warpsafe.hosts.cuda.calls import copies, devices, graphs, kernels, memory, streams
from warpsafe.hosts.cuda.headers import member_name
from warpsafe.hosts.cuda.heap import CAPACITY
from warpsafe.hosts.cuda.interface import FUNCTIONS, CudaError, RuntimeFunction, call
from warpsafe.hosts.cuda.runtime import Runtime
from warpsafe.hosts.cuda.transfers import DEVICE_TO_DEVICE, DEVICE_TO_HOST, HOST_TO_DEVICE, INFERRED, Box
from warpsafe.hosts.shim.signatures import Int, Unsigned

CONTEXT = "the context"
COMPILERS = re.compile(r"/lib(nvrtc|nvJitLink|nvvm)[^/]*$")
# Those that take what a function of the runtime takes.
TWINS: dict[str, Callable[..., None]] = {
    "cuDriverGetVersion": devices.cudaRuntimeGetVersion,
    "cuDeviceGetCount": devices.cudaGetDeviceCount,
    "cuDeviceGetAttribute": devices.cudaDeviceGetAttribute,
    "cuCtxGetDevice": devices.cudaGetDevice,
    "cuCtxSynchronize": devices.cudaDeviceSynchronize,
    "cuCtxDestroy": devices.cudaDeviceSynchronize,
    "cuDevicePrimaryCtxReset": devices.cudaDeviceReset,
    "cuMemGetInfo": memory.cudaMemGetInfo,
    "cuMemAlloc": memory.cudaMalloc,
    "cuMemAllocManaged": memory.cudaMallocManaged,
    "cuMemAllocPitch": memory.cudaMallocPitch,
    "cuMemAllocHost": memory.cudaMallocHost,
    "cuMemHostAlloc": memory.cudaMallocHost,
    "cuMemHostGetDevicePointer": memory.cudaHostGetDevicePointer,
    "cuMemHostRegister": memory.cudaHostRegister,
    "cuMemHostUnregister": memory.cudaHostUnregister,
    "cuMemFree": memory.cudaFree,
    "cuMemFreeHost": memory.cudaFreeHost,
    "cuStreamCreate": streams.cudaStreamCreateWithFlags,
    "cuEventCreate": streams.cudaEventCreateWithFlags,
    "cuFuncSetAttribute": kernels.cudaFuncSetAttribute,
    "cuCtxGetLimit": devices.cudaDeviceGetLimit,
    "cuCtxSetLimit": devices.cudaDeviceSetLimit,
    "cuCtxGetStreamPriorityRange": devices.cudaDeviceGetStreamPriorityRange,
    "cuGraphInstantiateWithFlags": graphs.cudaGraphInstantiate,
}
NAMESAKES = """
    StreamCreateWithPriority StreamDestroy StreamQuery StreamSynchronize StreamWaitEvent LaunchHostFunc EventDestroy
    EventElapsedTime EventQuery EventRecord EventSynchronize OccupancyMaxActiveBlocksPerMultiprocessor
    EventRecordWithFlags OccupancyMaxActiveBlocksPerMultiprocessorWithFlags OccupancyAvailableDynamicSMemPerBlock
    StreamAddCallback StreamAttachMemAsync StreamGetFlags StreamGetPriority StreamGetDevice StreamSetAttribute
    StreamBeginCapture StreamEndCapture StreamIsCapturing StreamGetCaptureInfo GraphCreate GraphClone GraphDestroy
    GraphAddKernelNode GraphAddMemcpyNode GraphAddMemsetNode GraphAddHostNode GraphAddChildGraphNode GraphAddEmptyNode
    GraphAddEventRecordNode GraphAddEventWaitNode GraphAddMemAllocNode GraphAddMemFreeNode GraphAddDependencies
    GraphGetNodes GraphGetRootNodes GraphKernelNodeSetParams GraphExecKernelNodeSetParams GraphExecUpdate GraphLaunch
    GraphExecDestroy GraphUpload FuncSetCacheConfig FuncSetSharedMemConfig MemPoolTrimTo DeviceGraphMemTrim
    ThreadExchangeStreamCaptureMode
""".split()  # noqa: SIM905
HINTS = (
    "cuCtxSetCacheConfig",
    "cuKernelSetCacheConfig",
    "cuDevicePrimaryCtxSetFlags",
    "cuProfilerStart",
    "cuProfilerStop",
)
DIRECTIONS = {"HtoD": HOST_TO_DEVICE, "DtoH": DEVICE_TO_HOST, "DtoD": DEVICE_TO_DEVICE, "": INFERRED}

FUNCTIONS.update({name: RuntimeFunction(twin, survives_failure=False) for name, twin in TWINS.items()})
FUNCTIONS.update({f"cu{name}": FUNCTIONS[f"cuda{name}"] for name in NAMESAKES})
FUNCTIONS.update(dict.fromkeys(HINTS, FUNCTIONS["cudaFuncSetCacheConfig"]))


@call("cuInit", "cuCtxSetCurrent", "cuCtxPushCurrent", "cuDevicePrimaryCtxRelease")
def keep_context(runtime: Runtime) -> None:
    """There is one, which is always current."""


@call("cuCtxCreate", "cuCtxGetCurrent", "cuCtxPopCurrent", "cuDevicePrimaryCtxRetain")
def give_context(runtime: Runtime, result: int) -> None:
    if result:
        runtime.give(result, CONTEXT)


@call("cuGetExportTable")
def refuse_other_runtime(runtime: Runtime) -> None:
    """It gives the driver's private interfaces. NVIDIA's compilers only try for them, and do without."""
    if COMPILERS.search(runtime.caller):
        raise CudaError("NotSupported")
    runtime.session.refuse(
        runtime.site, f"it has NVIDIA's own runtime, which works only with NVIDIA's driver; {REBUILD}"
    )
    raise EOFError  # which ends the program; with an error in place of the table, that runtime crashes


@call()
def cuDeviceGet(runtime: Runtime, result: int, ordinal: Int) -> None:
    devices.require_device(ordinal)
    runtime.store(result, "i", ordinal)


@call()
def cuDeviceGetName(runtime: Runtime, result: int, room: Int) -> None:
    text = runtime.device.name.encode()[: max(room - 1, 0)]
    runtime.store(result, f"{len(text)}sx", text)


@call()
def cuDeviceComputeCapability(runtime: Runtime, major: int, minor: int) -> None:
    number = runtime.device.architecture.number
    runtime.store(major, "i", number // 100)
    runtime.store(minor, "i", number % 100 // 10)


@call()
def cuDeviceTotalMem(runtime: Runtime, result: int) -> None:
    runtime.store(result, "Q", CAPACITY)


@call(survives_failure=True)
def cuGetErrorName(runtime: Runtime, error: Int, result: int) -> None:
    name = member_name("cudaError_enum", error)
    runtime.store(result, "Q", runtime.peer.text(name) if name else 0)
    if not name:
        raise CudaError("InvalidValue")


@call(survives_failure=True)
def cuGetErrorString(runtime: Runtime, error: Int, result: int) -> None:
    runtime.store(result, "Q", devices.cudaGetErrorString(runtime, error))


@call(*(f"cuMemcpy{each}" for each in DIRECTIONS))
def copy_bytes(runtime: Runtime, to: int, source: int, size: int) -> None:
    copies.cudaMemcpy(runtime, to, source, size, DIRECTIONS[runtime.name.removeprefix("cuMemcpy")])


@call(*(f"cuMemcpy{each}Async" for each in DIRECTIONS))
def copy_bytes_later(runtime: Runtime, to: int, source: int, size: int, stream: int) -> None:
    direction = runtime.name.removeprefix("cuMemcpy").removesuffix("Async")
    copies.cudaMemcpyAsync(runtime, to, source, size, DIRECTIONS[direction], stream)


@call(*(f"cuMemsetD{bits}{when}" for bits in (8, 16, 32) for when in ("", "Async")))
def fill_words(runtime: Runtime, to: int, value: Unsigned, count: int, stream: int) -> None:
    fill_rows(runtime, to, 0, value, count, 1, stream)


@call(*(f"cuMemsetD2D{bits}{when}" for bits in (8, 16, 32) for when in ("", "Async")))
def fill_rows(runtime: Runtime, to: int, pitch: int, value: Unsigned, count: int, rows: int, stream: int) -> None:
    """Only the asynchronous ones have a stream."""
    name = runtime.name.removesuffix("Async")
    size = int(name.rpartition("D")[2]) // 8
    work = copies.filling(runtime, Box(to, count * size, rows, pitch), value.to_bytes(4, "little")[:size])
    copies.submit(runtime, work, None if name == runtime.name else stream)
