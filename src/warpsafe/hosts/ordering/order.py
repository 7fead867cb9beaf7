"""Which pieces of submitted work the program has ordered, by vector clocks.

A timeline is a stream, or one chain of a graph's nodes. Ticks come from one counter, so each timeline's rise.
"""

from collections.abc import Hashable, Iterator, Mapping
from itertools import islice, takewhile
from typing import NamedTuple

from warpsafe.hosts.ordering.spans import Spans
from warpsafe.ir import Position, Variable

LATEST = 16

Clock = Mapping[Hashable, int]  # for each timeline, the last tick that is sure to be over


def joined(*clocks: Clock) -> Clock:
    latest: dict[Hashable, int] = {}
    for clock in clocks:
        latest |= {timeline: tick for timeline, tick in clock.items() if tick > latest.get(timeline, 0)}
    return latest


class Operation(NamedTuple):
    """One piece of work, as it is done."""

    timeline: Hashable
    clock: Clock  # with its own tick
    site: Position  # of the call that submitted it, or added it to a graph
    name: str  # of the kernel, or else of that call

    def is_over_by(self, clock: Clock) -> bool:
        return self.clock[self.timeline] <= clock.get(self.timeline, 0)


class Touch(NamedTuple):
    """What one instruction of a kernel, or one call, does to an allocation."""

    operation: Operation
    spans: Spans
    writes: bool
    is_atomic: bool = False
    position: Position | None = None  # in a kernel
    variable: Variable | None = None  # the kernel's name for the memory
    origin: int = 0  # where in the allocation that name points


class History:
    """The touches of one allocation that the host has not waited for."""

    def __init__(self) -> None:
        self._timelines: dict[Hashable, dict[Hashable, Touch]] = {}  # each from the oldest on

    def races(self, touch: Touch) -> Iterator[tuple[Touch, int]]:
        """Each with the first byte that they share."""
        for touches in self._timelines.values():
            for earlier in reversed(touches.values()):
                if earlier.operation.is_over_by(touch.operation.clock):
                    break
                conflicts = (touch.writes or earlier.writes) and not (touch.is_atomic and earlier.is_atomic)
                if conflicts and (offset := touch.spans.first_shared(earlier.spans)) is not None:
                    yield earlier, offset

    def latest(self, clock: Clock) -> Iterator[Touch]:
        """Some of each timeline's that are not over by then."""
        for touches in self._timelines.values():
            unfinished = takewhile(lambda each: not each.operation.is_over_by(clock), reversed(touches.values()))
            yield from islice(unfinished, LATEST)

    def add(self, touch: Touch, host: Clock) -> None:
        for timeline, touches in list(self._timelines.items()):
            while touches:
                oldest = next(iter(touches))
                if not touches[oldest].operation.is_over_by(host):
                    break
                del touches[oldest]
            if not touches:
                del self._timelines[timeline]
        # A loop repeats the same touch, and whatever races with an earlier one races with the last.
        key = touch.operation.site, touch.position, touch.writes, hash(tuple(each.tobytes() for each in touch.spans))
        touches = self._timelines.setdefault(touch.operation.timeline, {})
        touches.pop(key, None)
        touches[key] = touch
