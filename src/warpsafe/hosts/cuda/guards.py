"""Finds the host's own accesses to managed or pinned memory that work is still using, as when a wait is missing.

Between two calls of the runtime, such pages are protected, and the first access to one comes here as a call. A system
call on a protected page would fail instead, so a page is protected only if the work's bytes span it, or its allocation
has no other.
"""

import mmap
from collections.abc import Iterator

from warpsafe.hosts.cuda.heap import Allocation, Home
from warpsafe.hosts.ordering.order import Clock, Operation, Touch, joined
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.hosts.shim.peer import Peer

PAGE = mmap.PAGESIZE
MOST_GUARDS = 64  # as shim/shim.c has room for


class Guards:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._watched: dict[Allocation, None] = {}
        self._noticed: Clock = {}

    def watch(self, allocation: Allocation) -> None:
        if allocation.home in (Home.MANAGED, Home.PINNED) and allocation.is_mapped:
            self._watched[allocation] = None

    def notice(self, operation: Operation) -> None:
        """The host may learn by a means of its own that this is over: by a callback, or by polling a flag."""
        self._noticed = joined(self._noticed, operation.clock)

    def raise_all(self, host: Clock) -> None:
        """The stand-in drops them as the next call begins."""
        guards: dict[tuple[bool, int, int], None] = {}
        for allocation in list(self._watched):
            touches = list(self._pending(allocation, host))
            guards |= {(each.writes, *pages): None for each in touches if (pages := _pages(allocation, each))}
            if not touches:
                del self._watched[allocation]
        for writes, start, size in sorted(guards)[-MOST_GUARDS:]:
            self._peer.guard(start, size, allows_reads=not writes)

    def rival(self, allocation: Allocation, offset: int, host: Clock) -> Touch | None:
        """The work that an access by the host races with. The allocation then goes unwatched until more work comes."""
        self._watched.pop(allocation, None)
        touches = list(self._pending(allocation, host))
        page = allocation.address + offset - offset % PAGE
        # On a page that allows no reads, it is not known whether the access was one.
        guarding = (_pages(allocation, each) for each in touches if each.writes)
        may_be_read = any(pages and pages[0] <= page < sum(pages) for pages in guarding)
        rivals = (each for each in touches if each.writes or not may_be_read)
        return next((each for each in rivals if each.spans.first_shared(Spans.of(offset, 1)) is not None), None)

    def _pending(self, allocation: Allocation, host: Clock) -> Iterator[Touch]:
        if not allocation.freed_at:
            yield from allocation.history.latest(joined(host, self._noticed))


def _pages(allocation: Allocation, touch: Touch) -> tuple[int, int] | None:
    """Their address and size."""
    if allocation.size <= PAGE:
        return allocation.address, PAGE
    hull = touch.spans.hull
    first = -(-hull.start // PAGE)
    end = -(-hull.stop // PAGE) if hull.stop == allocation.size else hull.stop // PAGE
    return (allocation.address + first * PAGE, (end - first) * PAGE) if first < end else None
