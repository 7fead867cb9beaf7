"""Puts into words what one piece of work does to the memory of another."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from warpsafe.hosts.faults import HostFault, Place
from warpsafe.hosts.ordering.order import Touch
from warpsafe.judge import Cause, Kind, Premise

MOST_PADDING = 15


def unwritten_reads(
    written: NDArray[np.bool_], touch: Touch, made: Sequence[Place], fix: str, *, is_part: bool
) -> Iterator[HostFault]:
    """With `is_part`, the bytes are moved as part of a whole, of which the rest may be all that matters."""
    hull = touch.spans.hull
    if written[hull].all():
        return
    unwritten = touch.spans.mask() & ~written[hull]
    if not unwritten.any():
        return
    first = int(np.argmax(unwritten))
    is_partly_written = written.any()
    if is_partly_written and not touch.variable:  # a copy takes the padding of structs along
        starts, ends = np.flatnonzero(np.diff(unwritten, prepend=False, append=False)).reshape(-1, 2).T
        if not len(gaps := starts[ends - starts > MOST_PADDING]):
            return
        first = int(gaps[0])
    what = naming(touch, hull.start + first)
    message = f"`{touch.operation.name}` reads {what}, which nobody has written"
    places = (*places_of(touch, f"reads {what}"), *made)
    premises = (Premise.PART_OF_A_WHOLE,) if is_part and is_partly_written else ()
    yield HostFault(Kind.UNINITIALIZED_READ, Cause.NEVER_WRITTEN, message, fix, places, premises)


def race(touch: Touch, earlier: Touch, offset: int, where: str, fix: str) -> HostFault:
    deeds = [f"{verb(each)} {naming(each, offset)}" for each in (touch, earlier)]
    message = (
        f"`{touch.operation.name}` {deeds[0]} while `{earlier.operation.name}` {verb(earlier)} it {where}, "
        "and nothing orders the two"
    )
    places = (*places_of(touch, deeds[0]), *places_of(earlier, deeds[1]))
    return HostFault(Kind.DATA_RACE, Cause.UNSYNCHRONIZED, message, fix, places)


def verb(touch: Touch) -> str:
    if "Free" in touch.operation.name and not touch.position:
        return "frees"
    if "alloc" in touch.operation.name.lower() and not touch.position:
        return "allocates"
    if not touch.writes:
        return "reads"
    return "updates" if touch.is_atomic else "writes"


def naming(touch: Touch, offset: int) -> str:
    return f"`{touch.variable.describe(offset - touch.origin)}`" if touch.variable else f"byte {offset:,} of a buffer"


def places_of(touch: Touch, deed: str) -> Iterator[Place]:
    operation = touch.operation
    if touch.position:
        yield Place(touch.position, f"`{operation.name}` {deed}")
        yield Place(operation.site, f"`{operation.name}` is launched from here", is_caller=True)
    else:
        yield Place(operation.site, deed)
