"""Memory that a stream or a graph allocates and frees in its turn. Either counts as a write of all of it."""

from functools import partial

from warpsafe.hosts.cuda.calls.devices import require_device
from warpsafe.hosts.cuda.calls.memory import freeable
from warpsafe.hosts.cuda.graphs import StreamWork
from warpsafe.hosts.cuda.headers import member_name
from warpsafe.hosts.cuda.heap import Allocation, Home, Pool
from warpsafe.hosts.cuda.interface import CudaError, call
from warpsafe.hosts.cuda.runtime import Runtime
from warpsafe.hosts.faults import NotModelledError
from warpsafe.hosts.ordering.order import Operation, Touch
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.hosts.shim.signatures import Int

PINNED_TYPE, ON_DEVICE = 1, 1  # the only type and place of a pool that are modelled
RELEASE_THRESHOLD = 4  # the attributes before it are switches, and the four after it are counts


def allocating(runtime: Runtime, size: int, pool: Pool) -> StreamWork:
    """Its address is known at once, and stays the same each time that a graph is launched."""
    allocation = runtime.heap.promise(size, pool, runtime.site)
    return StreamWork(
        "allocate", runtime.name, runtime.site, partial(_allocate, runtime, allocation), allocation=allocation
    )


def freeing(runtime: Runtime, address: int) -> StreamWork:
    return StreamWork("free", runtime.name, runtime.site, partial(_free, runtime, address))


def _allocate(runtime: Runtime, allocation: Allocation, operation: Operation) -> None:
    runtime.heap.fulfil(allocation)
    _touch(runtime, allocation, operation)


def _free(runtime: Runtime, address: int, operation: Operation) -> None:
    allocation = freeable(runtime, address, Home.DEVICE)
    _touch(runtime, allocation, operation)
    runtime.heap.free(allocation, operation.site)


def _touch(runtime: Runtime, allocation: Allocation, operation: Operation) -> None:
    touch = Touch(operation, Spans.of(0, allocation.size), writes=True)
    runtime.blame(operation.name, runtime.observe(allocation, [touch]))


def _submit_allocation(runtime: Runtime, result: int, size: int, pool: Pool, stream: int) -> None:
    if not size:
        runtime.store(result, "Q", 0)
        return
    work = allocating(runtime, size, runtime.heap.graph_pool if runtime.stream(stream).capture else pool)
    assert work.allocation
    runtime.submit(stream, work)
    runtime.store(result, "Q", work.allocation.address)


@call("cuMemAllocAsync")
def cudaMallocAsync(runtime: Runtime, result: int, size: int, stream: int) -> None:
    _submit_allocation(runtime, result, size, runtime.heap.current_pool, stream)


@call("cuMemAllocFromPoolAsync")
def cudaMallocFromPoolAsync(runtime: Runtime, result: int, size: int, pool: int, stream: int) -> None:
    _submit_allocation(runtime, result, size, runtime.find(pool, Pool), stream)


@call("cuMemFreeAsync")
def cudaFreeAsync(runtime: Runtime, address: int, stream: int) -> None:
    if address:
        runtime.submit(stream, freeing(runtime, address))


@call("cuMemPoolCreate")
def cudaMemPoolCreate(runtime: Runtime, result: int, properties: int) -> None:
    type, _, place, device = runtime.peer.load(properties, "4i")
    if (type, place) != (PINNED_TYPE, ON_DEVICE):
        raise NotModelledError("a pool of host or managed memory")
    require_device(device)
    runtime.give(result, Pool())


@call("cuMemPoolDestroy")
def cudaMemPoolDestroy(runtime: Runtime, handle: int) -> None:
    heap = runtime.heap
    pool = runtime.find(handle, Pool)
    if pool is heap.default_pool:
        raise CudaError("InvalidValue", "the default pool cannot be destroyed")
    if pool is heap.current_pool:
        heap.current_pool = heap.default_pool
    runtime.forget(pool)


@call("cuDeviceGetDefaultMemPool")
def cudaDeviceGetDefaultMemPool(runtime: Runtime, result: int, device: Int) -> None:
    require_device(device)
    runtime.give(result, runtime.heap.default_pool)


@call("cuDeviceGetMemPool")
def cudaDeviceGetMemPool(runtime: Runtime, result: int, device: Int) -> None:
    require_device(device)
    runtime.give(result, runtime.heap.current_pool)


@call("cuDeviceSetMemPool")
def cudaDeviceSetMemPool(runtime: Runtime, device: Int, pool: int) -> None:
    require_device(device)
    runtime.heap.current_pool = runtime.find(pool, Pool)


def _layout(attribute: int) -> str:
    if not 0 < attribute <= RELEASE_THRESHOLD + 4:
        raise NotModelledError(f"the attribute `{member_name('cudaMemPoolAttr', attribute) or attribute}`")
    return "i" if attribute < RELEASE_THRESHOLD else "Q"


@call("cuMemPoolSetAttribute")
def cudaMemPoolSetAttribute(runtime: Runtime, handle: int, attribute: Int, value: int) -> None:
    pool = runtime.find(handle, Pool)
    (number,) = runtime.peer.load(value, _layout(attribute))
    if attribute <= RELEASE_THRESHOLD:
        pool.settings[attribute] = number
    else:
        pool.most_used = pool.used


@call("cuMemPoolGetAttribute")
def cudaMemPoolGetAttribute(runtime: Runtime, handle: int, attribute: Int, result: int) -> None:
    """A pool reserves no more than is used."""
    pool = runtime.find(handle, Pool)
    layout = _layout(attribute)
    if attribute <= RELEASE_THRESHOLD:
        is_switch = attribute < RELEASE_THRESHOLD
        value = pool.settings.get(attribute, 1 if is_switch else 0)
    else:
        value = pool.used if attribute % 2 else pool.most_used
    runtime.store(result, layout, value)


@call("cuDeviceGetGraphMemAttribute")
def cudaDeviceGetGraphMemAttribute(runtime: Runtime, device: Int, attribute: Int, result: int) -> None:
    require_device(device)
    pool = runtime.heap.graph_pool
    runtime.store(result, "Q", pool.most_used if attribute % 2 else pool.used)
