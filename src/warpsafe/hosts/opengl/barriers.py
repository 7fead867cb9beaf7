"""Finds the uses of a shader's writes that no `glMemoryBarrier` lets through (OpenGL 4.6, 7.13.2).

It follows the program's own calls, so the barriers and waits of our reading hide nothing. A read needs the bit of its
kind. For a write any barrier will do. A write after a read is looked at only between two dispatches.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice, product
from typing import NamedTuple

from warpsafe.hosts.draws import MOST_LAYERS
from warpsafe.hosts.faults import HostFault
from warpsafe.hosts.opengl.launches import GlLaunch
from warpsafe.hosts.opengl.uses import Barrier, Use
from warpsafe.hosts.ordering.hazards import naming, places_of, verb
from warpsafe.hosts.ordering.order import Operation, Touch
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.judge import Cause, Kind, Premise

CALLS_FOLLOWED = 1000  # after a launch; each leaves the program, which a renderer could not bear for ever
MOST_BYTES_HELD = 1 << 28
# After one of these, memory of that kind may be written over in ways that are not hooked.
OPENINGS = {
    "texture": Barrier.FRAMEBUFFER,
    "buffer": Barrier.PIXEL_BUFFER | Barrier.TRANSFORM_FEEDBACK | Barrier.CLIENT_MAPPED_BUFFER | Barrier.QUERY_BUFFER,
}
OF_THE_HOST = Barrier.BUFFER_UPDATE | Barrier.TEXTURE_UPDATE


class Meeting(NamedTuple):
    """A later access, and an earlier one to the same bytes, which is mostly a write."""

    use: Use
    touch: Touch
    write: Touch
    offset: int

    @property
    def is_atomic(self) -> bool:
        return self.touch.is_atomic and self.write.is_atomic


@dataclass(eq=False)
class Pending:
    """A launch whose writes are not yet there for every use."""

    launch: GlLaunch
    written: set[Use]
    last_call: int
    barriers: int = 0  # the bits since
    settled: set[Use] = field(default_factory=set)  # parts that the host has since waited for, or replaced

    def may_reach(self, use: Use) -> bool:
        return not self.barriers & use.barrier and any(map(use.overlaps, self.written))

    def writes_under(self, use: Use, spans: Spans) -> Iterator[tuple[Touch, int]]:
        """Each with the first byte that it shares with those spans."""
        if not self.may_reach(use):
            return
        for own, touch in self.launch.touches():
            if touch.writes and own.store == use.store:
                gaps = (each for each in self.settled if each.store == use.store)
                left = reduce(lambda rest, gap: rest.without(gap.start, gap.end), gaps, touch.spans)
                if (offset := spans.first_shared(left)) is not None:
                    yield touch, offset


class Ledger:
    """Of one context."""

    def __init__(self) -> None:
        self._pending: list[Pending] = []
        self._calls = 0
        self._reported: set[Hashable] = set()  # so that a fault in each frame costs no execution in each

    def __bool__(self) -> bool:
        return bool(self._pending)

    def count_call(self) -> list[Operation]:
        """Gives the launches that are no longer followed, though no barrier at all has come after them."""
        self._calls += 1
        lost = [each.launch.operation for each in self._pending if self._calls > each.last_call and not each.barriers]
        self._pending = [each for each in self._pending if self._calls <= each.last_call]
        return lost

    def clear(self) -> None:
        self._pending.clear()

    def pass_barrier(self, bits: int, *, is_by_region: bool) -> None:
        for each in self._pending:
            if each.launch.coverage or not is_by_region:
                each.barriers |= bits
                each.written = {use for use in each.written if not bits & OPENINGS[use.store.kind]}
        self._drop_the_settled()

    def settle(self, use: Use) -> None:
        for each in self._pending:
            if any(map(use.overlaps, each.written)):
                each.settled.add(use)
                each.written = {own for own in each.written if not use.contains(own)}
        self._drop_the_settled()

    def add(self, launch: GlLaunch) -> None:
        """In a loop, the last trip stands for those that a barrier has ended."""
        own = launch.operation.site, launch.written
        self._pending = [
            each
            for each in self._pending
            if not each.barriers or (each.launch.operation.site, each.launch.written) != own
        ]
        if sum(each.launch.bytes_held for each in self._pending) > MOST_BYTES_HELD:
            for each in self._pending:
                each.launch.touches()
        if launch.written:
            self._pending.append(Pending(launch, set(launch.written), self._calls + CALLS_FOLLOWED))

    def compare(self, launch: GlLaunch) -> tuple[int | None, list[HostFault]]:
        """With the launches before it. A draw also gets the layers of those whose fragments may run among its own."""
        coverage = launch.coverage
        faults = []
        for earlier in reversed(self._pending):
            wanted = launch.read if earlier.barriers else launch.read | launch.written
            below = earlier.launch.coverage
            key = _key(launch.operation, earlier, launch.dispatch.module)
            may_overwrite = not (coverage or below or earlier.barriers) and any(
                own.overlaps(other) for own in launch.written for other in earlier.launch.read
            )
            if key in self._reported or not (may_overwrite or any(map(earlier.may_reach, wanted))):
                continue
            if coverage and below:
                is_full = coverage.layers == MOST_LAYERS and launch.has_code_of(earlier.launch) and not earlier.barriers
                if is_full or not coverage.meets(below):  # made-up fragments meet even where the real ones do not
                    continue
                if not earlier.barriers and _are_layers(launch, earlier):
                    coverage = coverage.over(below)
                    continue
            found = list(_races(launch, earlier))
            if may_overwrite and not found:
                found = list(islice(_overwrites(launch, earlier), 1))
            if found:
                self._reported.add(key)
                faults += found
        return coverage.layers if coverage else None, faults

    def faults_of_call(self, operation: Operation, uses: Sequence[Use]) -> list[HostFault]:
        """Of one that is not executed, and so is taken to use all of that memory."""
        faults = []
        for use in uses:
            for earlier in reversed(self._pending):
                if earlier.may_reach(use) and (key := _key(operation, earlier, use.barrier)) not in self._reported:
                    touch = Touch(operation, Spans.of(use.start, use.size), writes=False)
                    if found := next(earlier.writes_under(use, touch.spans), None):
                        self._reported.add(key)
                        faults.append(_fault_of_call(Meeting(use, touch, *found), earlier))
        return faults

    def _drop_the_settled(self) -> None:
        self._pending = [each for each in self._pending if each.written]


def _key(operation: Operation, earlier: Pending, how: Hashable) -> Hashable:
    return operation.site, how, earlier.launch.operation.site, earlier.launch.dispatch.module


def _meetings(launch: GlLaunch, earlier: Pending) -> list[Meeting]:
    return [
        Meeting(use, touch, *found)
        for use, touch in launch.touches()
        for found in earlier.writes_under(use, touch.spans)
    ]


def _are_layers(draw: GlLaunch, earlier: Pending) -> bool:
    """Whether the two are objects of one pass, whose fragments are meant to meet, and not a pass and the next."""
    if draw.repeats(earlier.launch):
        return True
    if not (meetings := _meetings(draw, earlier)):
        return False
    only_store = draw.has_code_of(earlier.launch) and all(each.touch.writes for each in meetings)
    return only_store or any(each.is_atomic for each in meetings) or (draw.may_lock and earlier.launch.may_lock)


def _races(launch: GlLaunch, earlier: Pending) -> Iterator[HostFault]:
    """One for each store, and a read before a write."""
    meetings = _meetings(launch, earlier)
    blamed = set()
    # Made-up fragments take other slots from a counter than the real ones.
    has_made_up_slots = (launch.coverage or earlier.launch.coverage) and any(each.is_atomic for each in meetings)
    for meeting in sorted(meetings, key=lambda each: each.touch.writes):
        use, touch, write, _ = meeting
        if meeting.is_atomic or (touch.writes and (earlier.barriers or has_made_up_slots)) or use.store in blamed:
            continue
        blamed.add(use.store)
        fault = _fault(meeting, f"{verb(touch)} {naming(touch, meeting.offset)}", earlier)
        is_repeated = touch.writes and touch.position == write.position and launch.repeats(earlier.launch)
        yield fault._replace(cause=Cause.SAME_VALUE) if is_repeated else fault


def _overwrites(launch: GlLaunch, earlier: Pending) -> Iterator[HostFault]:
    """Of what the earlier one may still have to read."""
    for (use, touch), (other, read) in product(launch.touches(), earlier.launch.touches()):
        conflicts = (
            use.store == other.store and touch.writes and not (read.writes or (touch.is_atomic and read.is_atomic))
        )
        if conflicts and (offset := touch.spans.first_shared(read.spans)) is not None:
            yield _fault(Meeting(use, touch, read, offset), f"{verb(touch)} {naming(touch, offset)}", earlier)


def _fault_of_call(meeting: Meeting, earlier: Pending) -> HostFault:
    use, call = meeting.use, meeting.touch.operation.name
    if use.barrier & OF_THE_HOST:
        deed = "uses"
        premises = [Premise.DRIVER_WAITS]
    elif use.barrier is Barrier.COMMAND:
        deed = "takes its sizes from"
        premises = [Premise.ONLY_BOUND] if "Draw" in call else []
    else:
        deed = "may read"
        premises = [Premise.ONLY_BOUND]
    return _fault(meeting, f"{deed} {use.store}", earlier)._replace(premises=tuple(premises))


def _fault(meeting: Meeting, deed: str, earlier: Pending) -> HostFault:
    use, touch, write, offset = meeting
    what = naming(write, offset)
    gap = f"no {use.barrier} in a barrier between" if earlier.barriers else "no `glMemoryBarrier` between"
    message = (
        f"`{touch.operation.name}` {deed} after an earlier `{write.operation.name}` {verb(write)} {what}, with {gap}"
    )
    fix = f"call `glMemoryBarrier({use.barrier})` between the two; the bit names the later use, not the write"
    places = (*places_of(touch, deed), *places_of(write, f"{verb(write)} {what}"))
    return HostFault(Kind.DATA_RACE, Cause.MISSING_BARRIER, message, fix, places)
