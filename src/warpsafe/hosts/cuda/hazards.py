"""The faults that no launch shows by itself: they lie between it, other work, and the life of its memory."""

from collections.abc import Iterator, Sequence

from warpsafe.hosts.cuda.heap import Allocation
from warpsafe.hosts.faults import HostFault, Place
from warpsafe.hosts.ordering import hazards
from warpsafe.hosts.ordering.hazards import naming, places_of, verb
from warpsafe.hosts.ordering.order import Clock, Operation, Touch
from warpsafe.ir import Position
from warpsafe.judge import Cause, Kind

ORDER_THEM = (
    "order the two: submit both to one stream, or call cudaEventRecord after the first and cudaStreamWaitEvent before "
    "the second; in a graph, add the dependency"
)
HOST = "the host"
FREE_LATER = "free the memory after its last use"
WRITE_FIRST = "cudaMalloc does not clear memory; fill it first, with cudaMemset, a copy or a kernel"


def observe(allocation: Allocation, touches: Sequence[Touch], host: Clock) -> list[HostFault]:
    """All the touches of one operation. `host` is what the host has waited for."""
    if allocation.freed_at:
        return [_use_after_free(allocation, touch) for touch in touches]
    faults = [
        hazards.race(touch, earlier, offset, _whereabouts(earlier, touch), ORDER_THEM)
        for touch in touches
        for earlier, offset in allocation.history.races(touch)
    ]
    for touch in touches:
        allocation.history.add(touch, host)
    return faults


def unwritten_reads(allocation: Allocation, touch: Touch, *, is_part: bool) -> Iterator[HostFault]:
    if allocation.written is not None:
        yield from hazards.unwritten_reads(allocation.written, touch, _made(allocation), WRITE_FIRST, is_part=is_part)


def overrun(allocation: Allocation, name: str, site: Position, start: int, size: int, writes: bool) -> HostFault:
    deed = "writes" if writes else "reads"
    where = f" from byte {start:,} on," if start else ""
    message = f"`{name}` {deed} {size:,} bytes{where} of an allocation that has {allocation.size:,}"
    places = (Place(site, f"{deed} past the end"), *_made(allocation))
    fix = "sizes count bytes, not elements; allocate more, or move less"
    return HostFault(Kind.OUT_OF_BOUNDS, Cause.PAST_THE_END, message, fix, places)


def bad_free(allocation: Allocation | None, name: str, site: Position) -> HostFault:
    if allocation and allocation.freed_at:
        what = "memory that was freed before"
        earlier = [Place(allocation.freed_at, "first freed here")]
    else:
        what = "an address that no call of its own kind gave out"
        earlier = []
    places = (Place(site, "freed here"), *earlier, *(_made(allocation) if allocation else ()))
    fix = "free each allocation once, by its first byte: with cudaFreeHost if it is pinned, and else with cudaFree"
    return HostFault(Kind.OUT_OF_BOUNDS, Cause.WILD_POINTER, f"`{name}` is given {what}", fix, places)


def missing_wait(site: Position, rival: Touch, offset: int) -> HostFault:
    deed = f"{verb(rival)} {naming(rival, offset)}"
    own = "uses" if rival.writes else "writes"
    message = f"the host {own} memory while `{rival.operation.name}` {deed} in it, and has not waited for that"
    fix = "first call cudaDeviceSynchronize, or cudaStreamSynchronize or cudaEventSynchronize for that stream"
    places = (Place(site, f"the host {own} it"), *places_of(rival, deed))
    return HostFault(Kind.DATA_RACE, Cause.UNSYNCHRONIZED, message, fix, places)


def uncooperative(operation: Operation, barrier: Position) -> HostFault:
    message = f"`{operation.name}` waits for its whole grid, but its launch is not cooperative"
    places = (Place(barrier, "the grid's barrier"), Place(operation.site, "launched from here", is_caller=True))
    fix = "launch it with cudaLaunchCooperativeKernel"
    return HostFault(Kind.BARRIER_DIVERGENCE, Cause.BAD_BARRIER, message, fix, places)


def _use_after_free(allocation: Allocation, touch: Touch) -> HostFault:
    assert allocation.freed_at
    deed = f"{verb(touch)} {naming(touch, touch.spans.hull.start)}"
    if allocation.freed_at == allocation.made_at and allocation.is_graphs:
        message = f"`{touch.operation.name}` {deed}, which its graph has not allocated yet"
        places = (*places_of(touch, deed), *_made(allocation))
        return HostFault(Kind.OUT_OF_BOUNDS, Cause.WILD_POINTER, message, "order it after that node", places)
    places = (*places_of(touch, deed), Place(allocation.freed_at, "freed here"), *_made(allocation))
    message = f"use after free: `{touch.operation.name}` {deed}, which has been freed"
    return HostFault(Kind.OUT_OF_BOUNDS, Cause.WILD_POINTER, message, FREE_LATER, places)


def _whereabouts(earlier: Touch, touch: Touch) -> str:
    """A branch of a graph has its stream's timeline, with a number."""
    first, second = earlier.operation.timeline, touch.operation.timeline
    is_one_graph = isinstance(first, tuple) and isinstance(second, tuple) and first[0] == second[0]
    return "in another branch of the graph" if is_one_graph else "in another stream"


def _made(allocation: Allocation) -> list[Place]:
    return [Place(allocation.made_at, "allocated here")] if allocation.made_at.line else []
