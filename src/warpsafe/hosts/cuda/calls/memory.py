"""Allocating and freeing."""

from warpsafe.hosts.cuda import hazards
from warpsafe.hosts.cuda.device import PITCH_ALIGNMENT
from warpsafe.hosts.cuda.guards import PAGE
from warpsafe.hosts.cuda.headers import member_name
from warpsafe.hosts.cuda.heap import CAPACITY, Allocation, Home
from warpsafe.hosts.cuda.interface import CudaError, Extent, call
from warpsafe.hosts.cuda.runtime import Runtime
from warpsafe.hosts.faults import NotModelledError
from warpsafe.hosts.shim.signatures import Int

# As `cudaMemoryType` numbers them.
MEMORY_TYPES = dict.fromkeys(Home, 2) | {Home.PINNED: 1, Home.REGISTERED: 1, Home.MANAGED: 3}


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


def _free(runtime: Runtime, address: int, *homes: Home) -> None:
    """It waits for the device, as the real one does."""
    if address:
        allocation = freeable(runtime, address, *homes)
        runtime.finish()
        runtime.heap.free(allocation, runtime.site)


def freeable(runtime: Runtime, address: int, *homes: Home) -> Allocation:
    found = runtime.heap.find(address)
    is_variable = runtime.registry.is_managed_variable(address)
    if not found or found.freed_at or found.address != address or found.home not in homes or is_variable:
        runtime.blame(runtime.name, [hazards.bad_free(found, runtime.name, runtime.site)])
        raise CudaError("InvalidValue")
    return found


@call("__warpsafeAccess", survives_failure=True)
def note_access(runtime: Runtime, address: int) -> bool:
    """The host has met a protected page. Unless that is one of ours, it crashes, as it would have."""
    allocation = runtime.heap.find(address - address % PAGE)
    if not allocation or allocation.freed_at or not allocation.is_mapped:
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
    if not (found := _holder(runtime, address)):
        runtime.store(result, "iiQQ", 0, -2, 0, address)  # unregistered, on no device
    else:
        runtime.store(result, "iiQQ", MEMORY_TYPES[found.home], 0, address, 0 if found.home.is_on_device else address)


@call()
def cuMemGetAddressRange(runtime: Runtime, start: int, size: int, address: int) -> None:
    if not (found := _holder(runtime, address)):
        raise CudaError("SymbolNotFound")  # the driver's number for anything that is not found
    for result, value in ((start, found.address), (size, found.size)):
        if result:
            runtime.store(result, "Q", value)


@call()
def cuPointerGetAttribute(runtime: Runtime, result: int, attribute: Int, address: int) -> None:
    if not (found := _holder(runtime, address)):
        raise CudaError("InvalidValue")
    is_managed = found.home is Home.MANAGED
    name = member_name("CUpointer_attribute_enum", attribute)
    answers = {
        "MEMORY_TYPE": ("I", 2 if is_managed else MEMORY_TYPES[found.home]),
        "DEVICE_POINTER": ("Q", address),
        "IS_MANAGED": ("?", is_managed),
        "DEVICE_ORDINAL": ("i", 0),
        "RANGE_START_ADDR": ("Q", found.address),
        "RANGE_SIZE": ("Q", found.size),
    }
    if not (answer := answers.get(name.removeprefix("CU_POINTER_ATTRIBUTE_"))):
        raise NotModelledError(f"the attribute `{name or attribute}`")
    runtime.store(result, *answer)


def _holder(runtime: Runtime, address: int) -> Allocation | None:
    found = runtime.heap.find(address)
    return found if found and not found.freed_at and address < found.address + found.size else None


@call("cudaMemAdvise", "cudaMemPrefetchAsync", "cuMemAdvise", "cuMemPrefetchAsync")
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
