"""The faults that no launch shows by itself: they lie between it, other work, and the life of its memory."""

from collections.abc import Iterator, Sequence

import numpy as np

from warpsafe.hosts.cuda.heap import Allocation
from warpsafe.hosts.cuda.order import Clock, Operation, Touch
from warpsafe.hosts.faults import HostFault, Place
from warpsafe.ir import Position
from warpsafe.judge import Cause, Kind, Premise

ORDER_THEM = (
    "order the two: submit both to one stream, or call cudaEventRecord after the first and cudaStreamWaitEvent before "
    "the second; in a graph, add the dependency"
)
MOST_PADDING = 15
HOST = "the host"
FREE_LATER = "free the memory after its last use"
WRITE_FIRST = "cudaMalloc does not clear memory; fill it first, with cudaMemset, a copy or a kernel"


def observe(allocation: Allocation, touches: Sequence[Touch], host: Clock) -> list[HostFault]:
    """All the touches of one operation. `host` is what the host has waited for."""
    if allocation.freed_at:
        return [_use_after_free(allocation, touch) for touch in touches]
    faults = [_race(touch, *race) for touch in touches for race in allocation.history.races(touch)]
    for touch in touches:
        allocation.history.add(touch, host)
    return faults


def unwritten_reads(allocation: Allocation, touch: Touch, *, is_part: bool) -> Iterator[HostFault]:
    """With `is_part`, the bytes are moved as part of a whole, of which the rest may be all that matters."""
    if allocation.written is None:
        return
    hull = touch.spans.hull
    unwritten = touch.spans.mask() & ~allocation.written[hull]
    if not unwritten.any():
        return
    first, is_partly_written = int(np.argmax(unwritten)), allocation.written.any()
    if is_partly_written and not touch.variable:  # a copy takes the padding of structs along
        starts, ends = np.flatnonzero(np.diff(unwritten, prepend=False, append=False)).reshape(-1, 2).T
        if not len(gaps := starts[ends - starts > MOST_PADDING]):
            return
        first = int(gaps[0])
    what = _naming(touch, hull.start + first)
    message = f"`{touch.operation.name}` reads {what}, which nobody has written"
    places = (*_places(touch, f"reads {what}"), *_made(allocation))
    premises = (Premise.PART_OF_A_WHOLE,) if is_part and is_partly_written else ()
    yield HostFault(Kind.UNINITIALIZED_READ, Cause.NEVER_WRITTEN, message, WRITE_FIRST, places, premises)


def overrun(allocation: Allocation, name: str, site: Position, start: int, size: int, writes: bool) -> HostFault:
    verb = "writes" if writes else "reads"
    where = f" from byte {start:,} on," if start else ""
    message = f"`{name}` {verb} {size:,} bytes{where} of an allocation that has {allocation.size:,}"
    places = (Place(site, f"{verb} past the end"), *_made(allocation))
    fix = "sizes count bytes, not elements; allocate more, or move less"
    return HostFault(Kind.OUT_OF_BOUNDS, Cause.PAST_THE_END, message, fix, places)


def bad_free(allocation: Allocation | None, name: str, site: Position) -> HostFault:
    if allocation and allocation.freed_at:
        what, earlier = "memory that was freed before", [Place(allocation.freed_at, "first freed here")]
    else:
        what, earlier = "an address that no call of its own kind gave out", []
    places = (Place(site, "freed here"), *earlier, *(_made(allocation) if allocation else ()))
    fix = "free each allocation once, by its first byte: with cudaFreeHost if it is pinned, and else with cudaFree"
    return HostFault(Kind.OUT_OF_BOUNDS, Cause.WILD_POINTER, f"`{name}` is given {what}", fix, places)


def missing_wait(site: Position, rival: Touch, offset: int) -> HostFault:
    deed, own = f"{_verb(rival)} {_naming(rival, offset)}", "uses" if rival.writes else "writes"
    message = f"the host {own} memory while `{rival.operation.name}` {deed} in it, and has not waited for that"
    fix = "first call cudaDeviceSynchronize, or cudaStreamSynchronize or cudaEventSynchronize for that stream"
    places = (Place(site, f"the host {own} it"), *_places(rival, deed))
    return HostFault(Kind.DATA_RACE, Cause.UNSYNCHRONIZED, message, fix, places)


def uncooperative(operation: Operation, barrier: Position) -> HostFault:
    message = f"`{operation.name}` waits for its whole grid, but its launch is not cooperative"
    places = (Place(barrier, "the grid's barrier"), Place(operation.site, "launched from here", is_caller=True))
    fix = "launch it with cudaLaunchCooperativeKernel"
    return HostFault(Kind.BARRIER_DIVERGENCE, Cause.BAD_BARRIER, message, fix, places)


def _use_after_free(allocation: Allocation, touch: Touch) -> HostFault:
    assert allocation.freed_at
    deed = f"{_verb(touch)} {_naming(touch, touch.spans.hull.start)}"
    places = (*_places(touch, deed), Place(allocation.freed_at, "freed here"), *_made(allocation))
    message = f"use after free: `{touch.operation.name}` {deed}, which has been freed"
    return HostFault(Kind.OUT_OF_BOUNDS, Cause.WILD_POINTER, message, FREE_LATER, places)


def _race(touch: Touch, earlier: Touch, offset: int) -> HostFault:
    deeds = [f"{_verb(each)} {_naming(each, offset)}" for each in (touch, earlier)]
    message = (
        f"`{touch.operation.name}` {deeds[0]} while `{earlier.operation.name}` {_verb(earlier)} it in another stream, "
        "and nothing orders the two"
    )
    places = (*_places(touch, deeds[0]), *_places(earlier, deeds[1]))
    return HostFault(Kind.DATA_RACE, Cause.UNSYNCHRONIZED, message, ORDER_THEM, places)


def _verb(touch: Touch) -> str:
    if touch.operation.name.startswith("cudaFree") and not touch.position:
        return "frees"
    return ("updates" if touch.is_atomic else "writes") if touch.writes else "reads"


def _naming(touch: Touch, offset: int) -> str:
    return f"`{touch.variable.describe(offset - touch.origin)}`" if touch.variable else f"byte {offset:,} of a buffer"


def _places(touch: Touch, deed: str) -> Iterator[Place]:
    operation = touch.operation
    if touch.position:
        yield Place(touch.position, f"`{operation.name}` {deed}")
        yield Place(operation.site, f"`{operation.name}` is launched from here", is_caller=True)
    else:
        yield Place(operation.site, deed)


def _made(allocation: Allocation) -> list[Place]:
    return [Place(allocation.made_at, "allocated here")] if allocation.made_at.line else []
