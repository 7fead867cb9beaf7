"""The driver API. Its handles and its error numbers are the runtime's, and all its contexts are one."""

from collections.abc import Callable
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.files import read_file, require_regular
from warpsafe.hosts.cuda.binaries import REBUILD
from warpsafe.hosts.cuda.calls import copies, devices, kernels, memory, streams
from warpsafe.hosts.cuda.headers import member_name
from warpsafe.hosts.cuda.heap import CAPACITY
from warpsafe.hosts.cuda.interface import FUNCTIONS, CudaError, Function, NotModelledError, call
from warpsafe.hosts.cuda.launches import kernel_of, launch
from warpsafe.hosts.cuda.modules import module_at, module_of
from warpsafe.hosts.cuda.runtime import Configuration, Runtime
from warpsafe.hosts.cuda.transfers import DEVICE_TO_DEVICE, DEVICE_TO_HOST, HOST_TO_DEVICE, INFERRED, Box, Copy
from warpsafe.hosts.dispatch import Module
from warpsafe.hosts.files import shortened
from warpsafe.hosts.shim.signatures import Int, Unsigned
from warpsafe.launch.memory import ADDRESS_BYTES

CONTEXT = "the context"
BUFFER_POINTER, BUFFER_SIZE = 1, 2  # the keys of a launch's `extra`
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
    "cuMemAllocAsync": memory.cudaMallocAsync,
    "cuMemAllocManaged": memory.cudaMallocManaged,
    "cuMemAllocPitch": memory.cudaMallocPitch,
    "cuMemAllocHost": memory.cudaMallocHost,
    "cuMemHostAlloc": memory.cudaMallocHost,
    "cuMemHostGetDevicePointer": memory.cudaHostGetDevicePointer,
    "cuMemHostRegister": memory.cudaHostRegister,
    "cuMemHostUnregister": memory.cudaHostUnregister,
    "cuMemFree": memory.cudaFree,
    "cuMemFreeAsync": memory.cudaFreeAsync,
    "cuMemFreeHost": memory.cudaFreeHost,
    "cuStreamCreate": streams.cudaStreamCreateWithFlags,
    "cuEventCreate": streams.cudaEventCreateWithFlags,
    "cuFuncSetAttribute": kernels.cudaFuncSetAttribute,
    "cuFuncSetCacheConfig": devices.hint,
}
NAMESAKES = """
    StreamCreateWithPriority StreamDestroy StreamQuery StreamSynchronize StreamWaitEvent LaunchHostFunc EventDestroy
    EventElapsedTime EventQuery EventRecord EventSynchronize OccupancyMaxActiveBlocksPerMultiprocessor
""".split()  # noqa: SIM905
DIRECTIONS = {"HtoD": HOST_TO_DEVICE, "DtoH": DEVICE_TO_HOST, "DtoD": DEVICE_TO_DEVICE, "": INFERRED}

FUNCTIONS.update({name: Function(twin, survives_failure=False) for name, twin in TWINS.items()})
FUNCTIONS.update({f"cu{name}": FUNCTIONS[f"cuda{name}"] for name in NAMESAKES})


@call("cuInit", "cuCtxSetCurrent", "cuCtxPushCurrent", "cuDevicePrimaryCtxRelease", "cuModuleUnload")
def keep_context(runtime: Runtime) -> None:
    """There is one, which is always current, and its modules last."""


@call("cuCtxCreate", "cuCtxGetCurrent", "cuCtxPopCurrent", "cuDevicePrimaryCtxRetain")
def give_context(runtime: Runtime, result: int) -> None:
    if result:
        runtime.give(result, CONTEXT)


@call("cuGetProcAddress", "cuGetExportTable")
def refuse_other_runtime(runtime: Runtime) -> None:
    raise InputError(f"NVIDIA's own runtime calls it, and works only with NVIDIA's driver; {REBUILD}")


@call()
def cuDeviceGet(runtime: Runtime, result: int, ordinal: Int) -> None:
    devices.require_device(ordinal)
    runtime.store(result, "i", ordinal)


@call()
def cuDeviceGetName(runtime: Runtime, result: int, room: Int) -> None:
    text = runtime.device.name.encode()[: max(room - 1, 0)]
    runtime.store(result, f"{len(text)}sx", text)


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


@call()
def cuModuleLoad(runtime: Runtime, result: int, file: int) -> None:
    path = Path(runtime.folder, runtime.peer.read_text(file))
    try:
        require_regular(path)
        content = read_file(path)
    except InputError as error:
        raise CudaError("FileNotFound", str(error)) from None
    runtime.give(result, module_of(runtime, content, shortened(path) if path.suffix == ".ptx" else ""))


@call("cuModuleLoadDataEx", "cuModuleLoadFatBinary")
def cuModuleLoadData(runtime: Runtime, result: int, image: int) -> None:
    runtime.give(result, module_at(runtime, image))


@call()
def cuModuleGetFunction(runtime: Runtime, result: int, handle: int, name: int) -> None:
    module, symbol = runtime.find(handle, Module), runtime.peer.read_text(name)
    if not runtime.session.consumer.library.has_kernel(module, symbol):
        raise CudaError("SymbolNotFound", f"the module has no kernel `{symbol}`")
    runtime.registry.add_kernel(twin := runtime.handle_of((module, symbol)), module, symbol)
    runtime.store(result, "Q", twin)


@call()
def cuModuleGetGlobal(runtime: Runtime, address: int, size: int, handle: int, name: int) -> None:
    module, symbol = runtime.find(handle, Module), runtime.peer.read_text(name)
    if not (variable := runtime.session.consumer.library.variable(module, symbol)):
        raise CudaError("SymbolNotFound", f"the module has no variable `{symbol}`")
    allocation = runtime.registry.storage(module, variable)
    for result, value in ((address, allocation.address), (size, allocation.size)):
        if result:
            runtime.store(result, "Q", value)


@call(*(f"cuMemcpy{each}" for each in DIRECTIONS))
def copy_bytes(runtime: Runtime, to: int, source: int, size: int) -> None:
    copies.cudaMemcpy(runtime, to, source, size, DIRECTIONS[runtime.name.removeprefix("cuMemcpy")])


@call(*(f"cuMemcpy{each}Async" for each in DIRECTIONS))
def copy_bytes_later(runtime: Runtime, to: int, source: int, size: int, stream: int) -> None:
    direction = runtime.name.removeprefix("cuMemcpy").removesuffix("Async")
    copies.cudaMemcpyAsync(runtime, to, source, size, DIRECTIONS[direction], stream)


@call("cuMemsetD8", "cuMemsetD16", "cuMemsetD32")
def fill_words(runtime: Runtime, to: int, value: Unsigned, count: int) -> None:
    copies.submit(runtime, _words(runtime, to, value, count))


@call("cuMemsetD8Async", "cuMemsetD16Async", "cuMemsetD32Async")
def fill_words_later(runtime: Runtime, to: int, value: Unsigned, count: int, stream: int) -> None:
    copies.submit(runtime, _words(runtime, to, value, count), stream)


def _words(runtime: Runtime, to: int, value: int, count: int) -> Copy:
    size = int(runtime.name.removeprefix("cuMemsetD").removesuffix("Async")) // 8
    return copies.filling(runtime, Box(to, count * size), value.to_bytes(4, "little")[:size])


@call("cuLaunchCooperativeKernel")
def cuLaunchKernel(
    runtime: Runtime,
    kernel: int,
    columns: Unsigned,
    rows: Unsigned,
    layers: Unsigned,
    x: Unsigned,
    y: Unsigned,
    z: Unsigned,
    shared_bytes: Unsigned,
    stream: int,
    arguments: int,
    extra: int,
) -> None:
    sizes = Configuration((columns, rows, layers), (x, y, z), shared_bytes, stream, runtime.site)
    is_cooperative = runtime.name != "cuLaunchKernel"  # that one has no `extra`
    given = _unpacked(runtime, kernel, extra) if extra and not (arguments or is_cooperative) else arguments
    runtime.submit(stream, launch(runtime, kernel, sizes, given, is_cooperative=is_cooperative))


def _unpacked(runtime: Runtime, kernel: int, extra: int) -> list[int]:
    """The address of each argument in one buffer. Each is taken to be aligned as far as its size allows."""
    options = {}
    while key := runtime.peer.load(extra, "Q")[0]:
        options[key], extra = runtime.peer.load(extra + ADDRESS_BYTES, "Q")[0], extra + 2 * ADDRESS_BYTES
    if options.keys() != {BUFFER_POINTER, BUFFER_SIZE}:
        raise CudaError("InvalidValue", "its `extra` must give a buffer and its size")
    offsets, end = [], 0
    for parameter in kernel_of(runtime, runtime.registry.entry(kernel)).parameters:
        size = parameter.size or ADDRESS_BYTES
        offsets.append(end + -end % min(size & -size, ADDRESS_BYTES))
        end = offsets[-1] + size
    if runtime.peer.load(options[BUFFER_SIZE], "Q")[0] not in (end, end + -end % ADDRESS_BYTES):
        raise NotModelledError("a buffer of arguments with this layout")
    return [options[BUFFER_POINTER] + offset for offset in offsets]
