"""A launch's sizes and arguments, in the forms that the runtime and the driver both take."""

import struct
from collections.abc import Sequence

from warpsafe.hosts.cuda.interface import CudaError
from warpsafe.hosts.dispatch import Message
from warpsafe.hosts.faults import NotModelledError
from warpsafe.hosts.shim.peer import Peer
from warpsafe.ir import Dim3
from warpsafe.ir.tensor_maps import ELEMENT_TYPES, MOST_AXES, SWIZZLES, TensorMap
from warpsafe.launch.memory import ADDRESS_BYTES

# The grid, the block, shared bytes, the stream, and the attributes with their count.
RUNTIMES_CONFIGURATION, DRIVERS_CONFIGURATION = "6I3QI", "7I2QI"
ATTRIBUTE_BYTES = 72
SIDES = struct.Struct("<3I")  # of a cluster, which a kernel gets as it gets a variable of its module
BUFFER_POINTER, BUFFER_SIZE = 1, 2  # the keys of a launch's `extra`


def used_axes(grid: Dim3, block: Dim3) -> int:
    return max((axis + 1 for sides in (grid, block) for axis in range(3) if sides[axis] > 1), default=1)


def attributes_at(peer: Peer, address: int, count: int) -> dict[int, tuple[int, ...]]:
    """By their numbers: the first three words of each one's value."""
    entries = (peer.load(address + index * ATTRIBUTE_BYTES, "i4x3i") for index in range(count))
    return {number: tuple(value) for number, *value in entries}


def arguments_at(peer: Peer, sizes: Sequence[int], addresses: int, extra: int = 0) -> list[Message]:
    """The program gives an array of their addresses, or else one buffer in `extra`."""
    if sizes and not (addresses or extra):
        raise CudaError("InvalidValue", "it is given no arguments for the kernel")
    places = _in_buffer(peer, sizes, extra) if extra and not addresses else peer.load(addresses, f"{len(sizes)}Q")
    values = peer.read_each(list(zip(places, sizes, strict=True)))
    return [{"kind": "value", "data": each.hex()} for each in values]


def tensor_map_of(peer: Peer, parameters: Sequence[int]) -> TensorMap:
    """From those of `cuTensorMapEncodeTiled`, after its first."""
    type, rank, data, size, strides, box, steps, interleave, swizzle, _, fill = parameters
    if interleave or swizzle >= len(SWIZZLES) or type >= len(ELEMENT_TYPES):
        raise NotModelledError("a tensor map that is interleaved, or has Blackwell's types or swizzles,")
    if not 1 <= rank <= MOST_AXES:
        raise CudaError("InvalidValue", f"a tensor has 1 to {MOST_AXES} axes")
    lists = ((size, f"{rank}Q"), (strides, f"{rank - 1}Q"), (box, f"{rank}I"), (steps, f"{rank}I"))
    sides, pitches, box_sides, skips = (peer.load(*each) for each in lists)
    return TensorMap(data, type, sides, pitches, box_sides, skips, SWIZZLES[swizzle], fill)


def _in_buffer(peer: Peer, sizes: Sequence[int], extra: int) -> list[int]:
    """Each is taken to be aligned as far as its size allows."""
    options = {}
    while key := peer.load(extra, "Q")[0]:
        options[key] = peer.load(extra + ADDRESS_BYTES, "Q")[0]
        extra += 2 * ADDRESS_BYTES
    if options.keys() != {BUFFER_POINTER, BUFFER_SIZE}:
        raise CudaError("InvalidValue", "its `extra` must give a buffer and its size")
    offsets = []
    end = 0
    for size in sizes:
        offsets.append(end + -end % min(size & -size, ADDRESS_BYTES))
        end = offsets[-1] + size
    # Programs that are older than 64-bit sizes give an `int`.
    if peer.load(options[BUFFER_SIZE], "I")[0] not in (end, end + -end % ADDRESS_BYTES):
        raise NotModelledError("a buffer of arguments with this layout")
    return [options[BUFFER_POINTER] + offset for offset in offsets]
