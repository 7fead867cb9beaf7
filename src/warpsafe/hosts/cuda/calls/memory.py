"""Allocating and freeing."""

from warpsafe.hosts.cuda import hazards
from warpsafe.hosts.cuda.calls.devices import require_device
from warpsafe.hosts.cuda.device import PITCH_ALIGNMENT
from warpsafe.hosts.cuda.graphs import Work
from warpsafe.hosts.cuda.guards import PAGE
from warpsafe.hosts.cuda.heap import CAPACITY, Allocation, Home
from warpsafe.hosts.cuda.interface import CudaError, Extent, NotModelledError, call
from warpsafe.hosts.cuda.runtime import Runtime
from warpsafe.hosts.ordering.order import Operation, Touch
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.hosts.shim.signatures import Int

# As `cudaMemoryType` numbers them.
MEMORY_TYPES = {Home.PINNED: 1, Home.REGISTERED: 1, Home.DEVICE: 2, Home.VARIABLE: 2, Home.MANAGED: 3}
DEFAULT_POOL = "the default pool"


def _allocate(runtime: Runtime, size: int, home: Home) -> int:
    return runtime.heap.allocate(size, home, runtime.site).address if size else 0


def _pitch(width: int) -> int:
    return -(-width // PITCH_ALIGNMENT) * PITCH_ALIGNMENT


@call()
def cudaMalloc(runtime: Runtime, result: int, size: int) -> None:
    runtime.store(result, "Q", _allocate(runtime, size, Home.DEVICE))


@call()
def cudaMallocManaged(runtime: Runtime, result: int, size: int) -> None:
    runtime.store(result, "Q", _allocate(runtime, size, Home.MANAGED))


@call("cudaHostAlloc")
def cudaMallocHost(runtime: Runtime, result: int, size: int) -> None:
    runtime.store(result, "Q", _allocate(runtime, size, Home.PINNED))


@call()
def cudaMallocPitch(runtime: Runtime, result: int, pitch: int, width: int, height: int) -> None:
    cudaMalloc(runtime, result, _pitch(width) * height)
    runtime.store(pitch, "Q", _pitch(width))


@call()
def cudaMalloc3D(runtime: Runtime, result: int, extent: Extent) -> None:
    width, height, depth = extent
    address = _allocate(runtime, _pitch(width) * height * depth, Home.DEVICE)
    runtime.store(result, "4Q", address, _pitch(width), width, height)


@call()
def cudaMallocAsync(runtime: Runtime, result: int, size: int, stream: int) -> None:
    _require_no_capture(runtime, stream)
    cudaMalloc(runtime, result, size)


@call("cudaDeviceGetMemPool")
def cudaDeviceGetDefaultMemPool(runtime: Runtime, result: int, device: Int) -> None:
    require_device(device)
    runtime.give(result, DEFAULT_POOL)


@call()
def cudaHostRegister(runtime: Runtime, address: int, size: int) -> None:
    if not (address and size):
        raise CudaError("InvalidValue")
    if any(address < each.address + each.size and each.address < address + size for each in runtime.heap):
        raise CudaError("HostMemoryAlreadyRegistered")
    runtime.heap.adopt(Allocation(address, size, Home.REGISTERED, runtime.site))


@call()
def cudaHostUnregister(runtime: Runtime, address: int) -> None:
    allocation = runtime.heap.find(address)
    if not allocation or (allocation.home, allocation.address) != (Home.REGISTERED, address):
        raise CudaError("HostMemoryNotRegistered")
    runtime.heap.free(allocation, runtime.site)


@call()
def cudaHostGetDevicePointer(runtime: Runtime, result: int, address: int) -> None:
    if not (allocation := runtime.heap.find(address)) or allocation.home.is_on_device:
        raise CudaError("InvalidValue", "it is given no pinned memory")
    runtime.store(result, "Q", address)


@call()
def cudaFree(runtime: Runtime, address: int) -> None:
    _free(runtime, address, Home.DEVICE, Home.MANAGED)


@call()
def cudaFreeHost(runtime: Runtime, address: int) -> None:
    _free(runtime, address, Home.PINNED)


@call()
def cudaFreeAsync(runtime: Runtime, address: int, stream: int) -> None:
    def free(operation: Operation) -> None:
        touch = Touch(operation, Spans.of(0, allocation.size), writes=True)
        runtime.blame(operation.name, runtime.observe(allocation, [touch]))
        runtime.heap.free(allocation, operation.site)

    _require_no_capture(runtime, stream)
    if address:
        allocation = _freeable(runtime, address, Home.DEVICE)
        runtime.submit(stream, Work(runtime.name, runtime.site, free))


def _free(runtime: Runtime, address: int, *homes: Home) -> None:
    """It waits for the device, as the real one does."""
    if address:
        allocation = _freeable(runtime, address, *homes)
        runtime.finish()
        runtime.heap.free(allocation, runtime.site)


def _freeable(runtime: Runtime, address: int, *homes: Home) -> Allocation:
    found = runtime.heap.find(address)
    is_variable = runtime.registry.is_managed_variable(address)
    if not found or found.freed_at or found.address != address or found.home not in homes or is_variable:
        runtime.blame(runtime.name, [hazards.bad_free(found, runtime.name, runtime.site)])
        raise CudaError("InvalidValue")
    return found


def _require_no_capture(runtime: Runtime, stream: int) -> None:
    if runtime.stream(stream).capture:
        raise NotModelledError(f"`{runtime.name}` in a graph")


@call("__warpsafeAccess", survives_failure=True)
def note_access(runtime: Runtime, address: int) -> bool:
    """The host has met a protected page. Unless that is one of ours, it crashes, as it would have."""
    if (
        not (allocation := runtime.heap.find(address - address % PAGE))
        or allocation.freed_at
        or not allocation.is_mapped
    ):
        return False
    offset = address - allocation.address
    if rival := runtime.guards.rival(allocation, offset, runtime.streams.host):
        runtime.blame(hazards.HOST, [hazards.missing_wait(runtime.site, rival, offset)])
    return True


@call()
def cudaMemGetInfo(runtime: Runtime, free: int, total: int) -> None:
    runtime.store(free, "Q", CAPACITY - runtime.heap.used)
    runtime.store(total, "Q", CAPACITY)


@call()
def cudaPointerGetAttributes(runtime: Runtime, result: int, address: int) -> None:
    found = runtime.heap.find(address)
    if not found or found.freed_at or address >= found.address + found.size:
        runtime.store(result, "iiQQ", 0, -2, 0, address)  # unregistered, on no device
    else:
        runtime.store(result, "iiQQ", MEMORY_TYPES[found.home], 0, address, 0 if found.home.is_on_device else address)


@call("cudaMemAdvise", "cudaMemPrefetchAsync")
def hint(runtime: Runtime, address: int) -> None:
    """Where managed memory lies changes no result."""
    if not (found := runtime.heap.find(address)) or found.freed_at or found.home is not Home.MANAGED:
        raise CudaError("InvalidValue", "it is given no managed memory")


@call()
def cudaStreamAttachMemAsync(runtime: Runtime, stream: int, address: int) -> None:
    runtime.stream(stream)
    hint(runtime, address)


@call()
def cudaGetSymbolAddress(runtime: Runtime, result: int, symbol: int) -> None:
    runtime.store(result, "Q", runtime.registry.symbol(symbol).address)


@call()
def cudaGetSymbolSize(runtime: Runtime, result: int, symbol: int) -> None:
    runtime.store(result, "Q", runtime.registry.symbol(symbol).size)
