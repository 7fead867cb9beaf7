"""Shared virtual memory. It lies in the program, so coarse buffers behave as fine ones do."""

from functools import partial

from warpsafe.hosts.dispatch import ADDRESSED
from warpsafe.hosts.opencl.calls.buffers import pattern_at
from warpsafe.hosts.opencl.host import Host
from warpsafe.hosts.opencl.interface import ClError, Uint, Waits, call, words
from warpsafe.hosts.opencl.mapping import MAP_READ
from warpsafe.hosts.opencl.memory import Store
from warpsafe.hosts.opencl.objects import ClContext
from warpsafe.hosts.opencl.queues import ClQueue
from warpsafe.hosts.opencl.transfers import Box, Side, copying, filling, in_program, touch
from warpsafe.hosts.ordering.order import Operation
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.launch.model import MAX_BUFFER_BYTES

ATOMICS = 1 << 11
MOST_ALIGNMENT = 4096


@call()
def clSVMAlloc(host: Host, context: ClContext, flags: int, size: int, alignment: Uint) -> int:
    if flags & ATOMICS:
        raise ClError("INVALID_VALUE", "the device shares no atomics with the host")
    if not 0 < size <= MAX_BUFFER_BYTES or alignment > MOST_ALIGNMENT or not (address := host.peer.map(size)):
        return 0
    host.shared[address] = Store(ADDRESSED, size, host.process.site, address)
    return address


@call()
def clSVMFree(host: Host, context: int, pointer: int) -> None:
    if store := host.shared.pop(pointer, None):
        host.peer.retire(store.address, store.size)
    elif pointer:
        raise ClError("INVALID_VALUE", "its pointer is not from clSVMAlloc, or has been freed")


@call()
def clEnqueueSVMFree(
    host: Host, queue: ClQueue, length: Uint, pointers: int, function: int, data: int, waits: Waits
) -> None:
    addresses = host.process.load(pointers, length)

    def free(operation: Operation) -> None:
        for store in filter(None, map(host.shared.get, addresses)):
            touch(host, Side(store, Spans.of(0, store.size)), operation, writes=True)
            if not function:
                clSVMFree(host, 0, store.address)
        if function:
            kept = host.peer.map(8 * length)
            host.process.give(kept, words(*addresses))
            host.call_back((function, queue.handle, length, kept, data))

    host.enqueue(queue, "SVM_FREE", waits, free)


@call()
def clEnqueueSVMMemcpy(
    host: Host, queue: ClQueue, blocks: Uint, target: int, source: int, size: int, waits: Waits
) -> None:
    work = copying(host, *(in_program(host, each, Box.line(0, size)) for each in (target, source))) if size else None
    host.wait_if(blocks, host.enqueue(queue, "SVM_MEMCPY", waits, work))


@call()
def clEnqueueSVMMemFill(
    host: Host, queue: ClQueue, pointer: int, pattern: int, pattern_size: int, size: int, waits: Waits
) -> None:
    data = pattern_at(host, pattern, pattern_size, pointer, size)
    work = filling(host, in_program(host, pointer, Box.line(0, size)), data) if size else None
    host.enqueue(queue, "SVM_MEMFILL", waits, work)


@call()
def clEnqueueSVMMap(
    host: Host, queue: ClQueue, blocks: Uint, flags: int, pointer: int, size: int, waits: Waits
) -> None:
    work = partial(touch, host, in_program(host, pointer, Box.line(0, size)), writes=flags != MAP_READ)
    host.wait_if(blocks, host.enqueue(queue, "SVM_MAP", waits, work))


@call()
def clEnqueueSVMUnmap(host: Host, queue: ClQueue, pointer: int, waits: Waits) -> None:
    host.enqueue(queue, "SVM_UNMAP", waits, None)


@call()
def clEnqueueSVMMigrateMem(
    host: Host, queue: ClQueue, length: Uint, pointers: int, sizes: int, flags: int, waits: Waits
) -> None:
    host.enqueue(queue, "SVM_MIGRATE_MEM", waits, None)
