"""Mapping, of buffers and images alike. Bytes that lie on the device are copied out, and back at the end."""

from warpsafe.hosts.opencl import hazards
from warpsafe.hosts.opencl.host import Host
from warpsafe.hosts.opencl.interface import ClError, Waits
from warpsafe.hosts.opencl.memory import ClMemory, HostMapping
from warpsafe.hosts.opencl.queues import ClEvent, ClQueue
from warpsafe.hosts.opencl.transfers import Box, Side, in_memory, read, require_host_access, touch, write
from warpsafe.hosts.ordering.order import Operation

MAP_READ, MAP_WRITE, MAP_INVALIDATE = 1, 2, 4


def map_memory(
    host: Host, queue: ClQueue, memory: ClMemory, flags: int, box: Box, waits: Waits, at_host: Box | None = None
) -> tuple[int, ClEvent]:
    """`at_host` is where the box lies in an image's own host memory."""
    store = memory.store
    side = in_memory(memory, box)
    writes = flags != MAP_READ
    if flags >> 3 or (flags & MAP_INVALIDATE and flags != MAP_INVALIDATE):
        raise ClError("INVALID_VALUE", "its flags are not those of a mapping")
    for is_write in {not flags & MAP_READ, writes}:
        require_host_access(memory, writes=is_write)
    if not (at_host or store.address):
        store.address = host.peer.map(store.size)
    in_program = at_host.spans(memory.host_pointer) if at_host else box.spans(store.address + memory.origin)
    mapping = HostMapping(in_program.hull.start, side.spans, in_program, writes, host.process.site)

    def begin(operation: Operation) -> None:
        reading = touch(host, side, operation, writes=False, is_mapping=True)
        store.mappings.append(mapping)
        if not writes:
            host.blame(operation.name, hazards.unwritten_reads(store, reading, is_part=True))
        if store.data is not None:
            write(host, Side(None, in_program), read(host, side))
            host.loans.add(operation, in_program)

    event = host.enqueue(queue, "MAP_IMAGE" if memory.layout else "MAP_BUFFER", waits, begin)
    memory.mappings.append(mapping)
    return mapping.pointer, event


def unmap_memory(host: Host, queue: ClQueue, memory: ClMemory, pointer: int, waits: Waits) -> None:
    if not (mapping := next((each for each in memory.mappings if each.pointer == pointer), None)):
        raise ClError("INVALID_VALUE", "its pointer is not one at which that object is mapped")
    store = memory.store
    side = Side(memory.store, mapping.spans)

    def end(operation: Operation) -> None:
        host.loans.overwrite(mapping.in_program)  # a mapping may serve only to synchronize
        store.mappings = [each for each in store.mappings if each is not mapping]
        touch(host, side, operation, writes=mapping.writes, is_mapping=True)
        if mapping.writes and store.data is not None:
            write(host, side, read(host, Side(None, mapping.in_program)))

    host.enqueue(queue, "UNMAP_MEM_OBJECT", waits, end)
    memory.mappings = [each for each in memory.mappings if each is not mapping]
