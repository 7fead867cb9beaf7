"""The memory that the real driver has given a program, and the part of it that a launch can reach."""

from collections.abc import Callable, Iterable

import numpy as np

from warpsafe.hosts.dispatch import ADDRESSED, Buffer
from warpsafe.hosts.shim.peer import Peer
from warpsafe.launch.memory import AddressSpace, Bytes
from warpsafe.launch.sizes import require_room

# Each takes where to put the address, and then the size.
ALLOCATING = (
    *("cuMemAlloc", "cuMemAllocAsync", "cuMemAllocFromPoolAsync"),
    *("cuMemAllocManaged", "cuMemAllocHost", "cuMemHostAlloc"),
)
FREEING = ("cuMemFree", "cuMemFreeAsync", "cuMemFreeHost", "cuMemHostUnregister")
MEMORY_CALLS = (*ALLOCATING, *FREEING, "cuMemAllocPitch", "cuMemHostRegister", "cuMemMap", "cuMemUnmap")


class Allocations:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._sizes: dict[int, int] = {}  # by address
        self._mapped: dict[int, int] = {}

    def follow(self, name: str, parameters: int) -> None:
        """A call that has succeeded."""
        load = self._peer.load
        if name in FREEING:
            self._sizes.pop(load(parameters, "Q")[0], None)
            return
        first, second = load(parameters, "2Q")
        if name == "cuMemUnmap":
            self._mapped = {start: size for start, size in self._mapped.items() if not first <= start < first + second}
        elif name == "cuMemMap":
            self._mapped[first] = second
        elif name == "cuMemHostRegister":
            self._add(first, second)
        elif name == "cuMemAllocPitch":
            self._add(load(first, "Q")[0], load(second, "Q")[0] * load(parameters, "4Q")[-1])
        else:
            self._add(load(first, "Q")[0], second)

    def reached(
        self, values: Iterable[bytes], variables: Iterable[Buffer], read: Callable[[Buffer], Bytes]
    ) -> dict[Buffer, Bytes]:
        """The variables, and all whose address lies in those, in the values, or in what they lead to.

        The kernel is not read, so any 64 bits may be an address.
        """
        sizes = self._sizes | self._runs()
        space = AddressSpace(sizes)
        found = {each: read(each) for each in variables}
        pending = [*(np.frombuffer(each, np.uint8) for each in values), *found.values()]
        while pending:
            for buffer in (Buffer(ADDRESSED, start, sizes[start]) for start in space.named_in(pending.pop())):
                if buffer not in found:
                    require_room({f"{each.start:#x}": each.size for each in (*found, buffer)})
                    found[buffer] = read(buffer)
                    pending.append(found[buffer])
        return found

    def _add(self, address: int, size: int) -> None:
        """What it overlaps has gone with its context."""
        for start in [start for start, own in self._sizes.items() if start < address + size and address < start + own]:
            del self._sizes[start]
        if size:
            self._sizes[address] = size

    def _runs(self) -> dict[int, int]:
        """Mappings that touch are one memory."""
        runs: dict[int, int] = {}
        first = end = 0
        for start, size in sorted(self._mapped.items()):
            if start != end:
                first = start
            end = start + size
            runs[first] = end - first
        return runs
