"""The driver's calls that manage virtual memory."""

import numpy as np

from warpsafe.hosts.cuda.calls.devices import require_device
from warpsafe.hosts.cuda.calls.pools import ON_DEVICE
from warpsafe.hosts.cuda.heap import ALIGNMENT, CAPACITY
from warpsafe.hosts.cuda.interface import CudaError, call
from warpsafe.hosts.cuda.mappings import BlockMapping, PhysicalBlock, Reservation
from warpsafe.hosts.cuda.runtime import Runtime
from warpsafe.hosts.faults import NotModelledError

PROPERTY_BYTES = 32
ACCESS_BYTES = 12
NO_ACCESS, READING = 0, 1
MOST_RESERVED = 1 << 40


def _require_granular(*numbers: int) -> None:
    if any(each % ALIGNMENT or not each for each in numbers):
        raise CudaError("InvalidValue", f"its addresses and sizes must be multiples of {ALIGNMENT:,}")


def _reservation(runtime: Runtime, address: int, size: int) -> Reservation:
    _require_granular(address, size)
    for each in runtime.reservations:
        if address in each.addresses and address + size - 1 in each.addresses:
            return each
    raise CudaError("InvalidValue", "its addresses are not in one reserved range")


def _mapped(reservation: Reservation, address: int, size: int) -> list[int]:
    """The addresses of the mappings that make it up."""
    starts = [each for each in reservation.mappings if address <= each < address + size]
    if address not in starts or sum(reservation.mappings[each].size for each in starts) != size:
        raise CudaError("InvalidValue", "its addresses are not those of whole mappings")
    return starts


@call()
def cuMemGetAllocationGranularity(runtime: Runtime, result: int) -> None:
    runtime.store(result, "Q", ALIGNMENT)


@call()
def cuMemAddressReserve(runtime: Runtime, result: int, size: int, alignment: int) -> None:
    """The address that the program would like is only a hint."""
    _require_granular(size)
    if size + alignment > MOST_RESERVED:
        raise CudaError("MemoryAllocation")
    address = runtime.heap.reserve(size + alignment)
    address += -address % max(alignment, 1)
    runtime.reservations.append(Reservation(range(address, address + size)))
    runtime.store(result, "Q", address)


@call()
def cuMemAddressFree(runtime: Runtime, address: int, size: int) -> None:
    reservation = _reservation(runtime, address, size)
    if reservation.mappings or len(reservation.addresses) != size:
        raise CudaError("InvalidValue", "it must be given a whole range, in which nothing is mapped")
    runtime.reservations.remove(reservation)


@call()
def cuMemCreate(runtime: Runtime, result: int, size: int, properties: int) -> None:
    _require_granular(size)
    _, _, place, device = runtime.peer.load(properties, "4i")
    if place != ON_DEVICE:
        raise NotModelledError("virtual memory on the host")
    require_device(device)
    if runtime.heap.used + size > CAPACITY:
        raise CudaError("MemoryAllocation")
    given = runtime.peer.read(properties, PROPERTY_BYTES).tobytes()
    runtime.give(result, PhysicalBlock(given, np.zeros(size, np.uint8), np.zeros(size, np.bool_)))


@call()
def cuMemRelease(runtime: Runtime, block: int) -> None:
    runtime.forget(runtime.find(block, PhysicalBlock))


@call()
def cuMemGetAllocationPropertiesFromHandle(runtime: Runtime, result: int, block: int) -> None:
    runtime.store(result, f"{PROPERTY_BYTES}s", runtime.find(block, PhysicalBlock).properties)


@call()
def cuMemMap(runtime: Runtime, address: int, size: int, offset: int, handle: int) -> None:
    reservation = _reservation(runtime, address, size)
    block = runtime.find(handle, PhysicalBlock)
    if offset or size > len(block.data):
        raise CudaError("InvalidValue", "it must map the start of the block, and no more than that has")
    if any(start < address + size and address < start + each.size for start, each in reservation.mappings.items()):
        raise CudaError("InvalidValue", "something is mapped there already")
    if any(mapping.block is block for each in runtime.reservations for mapping in each.mappings.values()):
        raise NotModelledError("mapping one block at two addresses")
    reservation.mappings[address] = BlockMapping(block, size)


@call()
def cuMemSetAccess(runtime: Runtime, address: int, size: int, grants: int, count: int) -> None:
    reservation = _reservation(runtime, address, size)
    for place, device, access in (runtime.peer.load(grants + index * ACCESS_BYTES, "3i") for index in range(count)):
        if place != ON_DEVICE or access == READING:
            raise NotModelledError("access from the host, or for reading alone,")
        require_device(device)
        for start in _mapped(reservation, address, size):
            reservation.mappings[start].is_accessible = access != NO_ACCESS
    reservation.settle(runtime.heap, runtime.site)


@call()
def cuMemUnmap(runtime: Runtime, address: int, size: int) -> None:
    reservation = _reservation(runtime, address, size)
    for start in _mapped(reservation, address, size):
        del reservation.mappings[start]
    reservation.settle(runtime.heap, runtime.site)
