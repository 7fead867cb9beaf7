"""Buffers, and what images have in common with them."""

from typing import NamedTuple

import numpy as np

from warpsafe.hosts.dispatch import ADDRESSED
from warpsafe.hosts.faults import NotModelledError
from warpsafe.hosts.opencl.calls.contexts import as_list
from warpsafe.hosts.opencl.device import ALIGNMENT
from warpsafe.hosts.opencl.formats import BUFFER
from warpsafe.hosts.opencl.host import Host
from warpsafe.hosts.opencl.interface import ClError, Query, Uint, Waits, call, numbered, uints, words
from warpsafe.hosts.opencl.mapping import map_memory, unmap_memory
from warpsafe.hosts.opencl.memory import (
    ALLOC_HOST_PTR,
    COPY_HOST_PTR,
    HOST_ACCESS,
    KERNEL_ACCESS,
    READ_ONLY,
    USE_HOST_PTR,
    WRITE_ONLY,
    ClMemory,
    Store,
)
from warpsafe.hosts.opencl.objects import ClContext
from warpsafe.hosts.opencl.queues import ClQueue
from warpsafe.hosts.opencl.transfers import (
    Box,
    Side,
    copying,
    filling,
    in_memory,
    in_program,
    require_host_access,
    shared_at,
)
from warpsafe.launch.model import MAX_BUFFER_BYTES

REGION = 0x1220
FROM_HOST = USE_HOST_PTR | COPY_HOST_PTR


class Rectangles(NamedTuple):
    """Two, of one size."""

    first_origin: int
    second_origin: int
    region: int
    first_row_pitch: int
    first_layer_pitch: int
    second_row_pitch: int
    second_layer_pitch: int

    def boxes(self, host: Host) -> tuple[Box, Box]:
        first, second, region = (host.process.load(each, 3) for each in self[:3])
        return Box.at(first, region, *self[3:5]), Box.at(second, region, *self[5:])


def require_flags(flags: int, pointer: int) -> None:
    clashes = flags & USE_HOST_PTR and flags & (ALLOC_HOST_PTR | COPY_HOST_PTR)
    if clashes or (flags & KERNEL_ACCESS).bit_count() > 1 or (flags & HOST_ACCESS).bit_count() > 1:
        raise ClError("INVALID_VALUE", "its flags exclude each other")
    if bool(flags & FROM_HOST) != bool(pointer):
        raise ClError("INVALID_HOST_PTR", "a host pointer goes with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR")


def new_store(host: Host, size: int) -> Store:
    data, written = np.zeros(size, np.uint8), np.zeros(size, np.bool_)
    return Store(next(host.arenas), size, host.process.site, data=data, written=written)


def _store_at(host: Host, pointer: int, size: int) -> Store:
    """Buffers that overlap in the host's memory share one, so that their races are seen."""
    others = (each for each in host.objects.all(ClMemory) if each.store.data is None)
    stores = {each.store for each in others if -size < pointer - each.host_pointer < each.size}
    if len(stores) > 1:
        raise NotModelledError("a buffer over the host memory of two others")
    return stores.pop() if stores else Store(next(host.arenas), size, host.process.site, pointer)


def part_of(parent: ClMemory, flags: int, origin: int, size: int) -> ClMemory:
    """It has its parent's flags, where it gives none."""
    widens_access = parent.flags & (READ_ONLY | WRITE_ONLY) and flags & KERNEL_ACCESS & ~parent.flags
    if flags & (FROM_HOST | ALLOC_HOST_PTR) or widens_access:
        raise ClError("INVALID_VALUE", "its flags do not suit those of its buffer")
    own = sum(group for group in (KERNEL_ACCESS, HOST_ACCESS) if flags & group)
    part = ClMemory(parent.context, flags | parent.flags & ~own, parent.store, parent)
    part.origin = parent.origin + origin
    part.size = size
    part.host_pointer = parent.host_pointer and parent.host_pointer + origin
    return part


def exchange(
    host: Host, queue: ClQueue, command: str, memory: ClMemory, sides: tuple[Side, Side], waits: Waits, blocks: int
) -> None:
    """A read or a write by the host, whose side is the second."""
    writes = command.startswith("WRITE")
    require_host_access(memory, writes=writes)
    event = host.enqueue(queue, command, waits, copying(host, *(sides if writes else sides[::-1])))
    host.wait_if(blocks, event)


def in_buffer(memory: ClMemory, box: Box) -> Side:
    if memory.layout:
        raise ClError("INVALID_MEM_OBJECT", "it is given an image for a buffer")
    return in_memory(memory, box)


def pattern_at(host: Host, address: int, size: int, *multiples: int) -> bytes:
    if size.bit_count() != 1 or size > 128 or any(each % size for each in multiples):
        raise ClError("INVALID_VALUE", "its pattern must be a power of two up to 128 bytes, and divide what it fills")
    return host.process.read(address, size)


@call()
def clCreateBuffer(host: Host, context: ClContext, flags: int, size: int, pointer: int) -> ClMemory:
    require_flags(flags, pointer)
    if not 0 < size <= MAX_BUFFER_BYTES:
        raise ClError("INVALID_BUFFER_SIZE", f"it asks for {size:,} bytes; a buffer has 1 to {MAX_BUFFER_BYTES:,}")
    if not flags & USE_HOST_PTR:
        store = new_store(host, size)
        if pointer:
            store.data = host.peer.read(pointer, size)
            store.written = None
        return ClMemory(context, flags, store)
    in_program(host, pointer, Box.line(0, size))
    memory = ClMemory(context, flags, shared_at(host, pointer) or _store_at(host, pointer, size))
    memory.origin = pointer - memory.store.address
    memory.size = size
    memory.host_pointer = pointer
    return memory


@call()
def clCreateBufferWithProperties(
    host: Host, context: ClContext, properties: int, flags: int, size: int, pointer: int
) -> ClMemory:
    return with_properties(host, clCreateBuffer(host, context, flags, size, pointer), properties)


def with_properties(host: Host, memory: ClMemory, properties: int) -> ClMemory:
    if given := host.process.properties(properties):
        raise ClError("INVALID_PROPERTY", f"the device knows no property {min(given):#x}")
    memory.properties = as_list(given, properties)
    return memory


@call()
def clCreateSubBuffer(host: Host, parent: ClMemory, flags: int, kind: Uint, region: int) -> ClMemory:
    if parent.parent or parent.layout:
        raise ClError("INVALID_MEM_OBJECT", "it is given a sub-buffer or an image")
    origin, size = host.process.load(region, 2)
    if kind != REGION or not size:
        raise ClError("INVALID_VALUE" if size else "INVALID_BUFFER_SIZE", "it is given no region, or an empty one")
    in_memory(parent, Box.line(origin, size))
    if origin % ALIGNMENT:
        raise ClError("MISALIGNED_SUB_BUFFER_OFFSET", f"its origin, {origin:,}, is no multiple of {ALIGNMENT} bytes")
    return part_of(parent, flags, origin, size)


@call()
def clGetMemObjectInfo(host: Host, memory: ClMemory, query: Query) -> None:
    parent = memory.parent
    facts = numbered(
        0x1100,
        TYPE=uints(memory.layout.kind if memory.layout else BUFFER),
        FLAGS=words(memory.flags),
        SIZE=words(memory.size),
        HOST_PTR=words(memory.host_pointer),
        MAP_COUNT=uints(len(memory.mappings)),
        REFERENCE_COUNT=uints(memory.references),
        CONTEXT=memory.context_handle,
        ASSOCIATED_MEMOBJECT=words(parent.handle if parent else 0),
        OFFSET=words(memory.origin - parent.origin if parent else 0),
        USES_SVM_POINTER=uints(memory.store.arena == ADDRESSED),
        PROPERTIES=memory.properties,
    )
    host.process.answer(query, facts)


@call("clEnqueueWriteBuffer")
def clEnqueueReadBuffer(
    host: Host, queue: ClQueue, memory: ClMemory, blocks: Uint, offset: int, size: int, pointer: int, waits: Waits
) -> None:
    command = "WRITE_BUFFER" if "Write" in host.name else "READ_BUFFER"
    if size or offset > memory.size:
        sides = in_buffer(memory, Box.line(offset, size)), in_program(host, pointer, Box.line(0, size))
        exchange(host, queue, command, memory, sides, waits, blocks)
    else:
        host.wait_if(blocks, host.enqueue(queue, command, waits, None))


@call("clEnqueueWriteBufferRect")
def clEnqueueReadBufferRect(
    host: Host, queue: ClQueue, memory: ClMemory, blocks: Uint, rectangles: Rectangles, pointer: int, waits: Waits
) -> None:
    own, hosts = rectangles.boxes(host)
    sides = in_buffer(memory, own), in_program(host, pointer, hosts)
    exchange(host, queue, f"{'WRITE' if 'Write' in host.name else 'READ'}_BUFFER_RECT", memory, sides, waits, blocks)


@call()
def clEnqueueCopyBuffer(
    host: Host, queue: ClQueue, source: ClMemory, target: ClMemory, start: int, offset: int, size: int, waits: Waits
) -> None:
    if start > source.size or offset > target.size:
        raise ClError("INVALID_VALUE", "it starts past the end of a buffer")
    if size:
        work = copying(host, in_buffer(target, Box.line(offset, size)), in_buffer(source, Box.line(start, size)))
    else:
        work = None
    host.enqueue(queue, "COPY_BUFFER", waits, work)


@call()
def clEnqueueCopyBufferRect(
    host: Host, queue: ClQueue, source: ClMemory, target: ClMemory, rectangles: Rectangles, waits: Waits
) -> None:
    read, written = rectangles.boxes(host)
    host.enqueue(queue, "COPY_BUFFER_RECT", waits, copying(host, in_buffer(target, written), in_buffer(source, read)))


@call()
def clEnqueueFillBuffer(
    host: Host, queue: ClQueue, memory: ClMemory, pattern: int, pattern_size: int, offset: int, size: int, waits: Waits
) -> None:
    data = pattern_at(host, pattern, pattern_size, offset, size)
    work = filling(host, in_buffer(memory, Box.line(offset, size)), data) if size else None
    host.enqueue(queue, "FILL_BUFFER", waits, work)


@call()
def clEnqueueMapBuffer(
    host: Host, queue: ClQueue, memory: ClMemory, blocks: Uint, flags: int, offset: int, size: int, waits: Waits
) -> int:
    pointer, event = map_memory(host, queue, memory, flags, Box.line(offset, size), waits)
    host.wait_if(blocks, event)
    return pointer


@call()
def clEnqueueUnmapMemObject(host: Host, queue: ClQueue, memory: ClMemory, pointer: int, waits: Waits) -> None:
    unmap_memory(host, queue, memory, pointer, waits)


@call()
def clEnqueueMigrateMemObjects(
    host: Host, queue: ClQueue, length: Uint, objects: int, flags: int, waits: Waits
) -> None:
    for handle in host.process.load(objects, length):
        host.objects.find(handle, ClMemory)
    host.enqueue(queue, "MIGRATE_MEM_OBJECTS", waits, None)


@call()
def clCreatePipe(host: Host, context: ClContext, flags: int, size: Uint, packets: Uint, properties: int) -> ClMemory:
    raise ClError("INVALID_OPERATION", "the device has no pipes")
