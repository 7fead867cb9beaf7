"""Queues and events: what waits for what, by the specification's "Execution Model"."""

from collections.abc import Callable, Hashable, Sequence
from enum import Flag, auto
from itertools import count
from typing import NamedTuple

from warpsafe.hosts.opencl.device import OUT_OF_ORDER
from warpsafe.hosts.opencl.interface import ClError
from warpsafe.hosts.opencl.names import ERRORS
from warpsafe.hosts.opencl.objects import ClContext, ClObject
from warpsafe.hosts.ordering.order import Clock, Operation, joined
from warpsafe.ir import Position

COMPLETE, RUNNING, SUBMITTED, QUEUED = range(4)
STEPS_PER_COMMAND = 1000

Work = Callable[[Operation], object]


class ClQueue(ClObject):
    INVALID = "INVALID_COMMAND_QUEUE"

    def __init__(self, context: ClContext, flags: int, properties: bytes = b"") -> None:
        super().__init__(context)
        self.flags = flags
        self.properties = properties
        self.barrier: ClEvent | None = None  # the last; in order, every command is one
        self.enqueued = self.flushed = 0  # counts of its commands
        self.clock: Clock = {}  # all its commands that are done
        self.timelines: dict[Hashable, int] = {}  # each with its last tick; out of order there are many

    def flush(self) -> None:
        self.flushed = self.enqueued


class ClEvent(ClObject):
    INVALID = "INVALID_EVENT"

    def __init__(
        self, context: ClContext | None, queue: ClQueue | None, command: int, site: Position, time: int
    ) -> None:
        super().__init__(context, *filter(None, [queue]))
        self.queue = queue
        self.command = command
        self.site = site
        self.status = QUEUED if queue else SUBMITTED
        self.clock: Clock = {}
        self.queued = self.start = self.end = time
        self.listeners: list[Callable[[], None]] = []
        self.number = queue.enqueued if queue else 0  # among its queue's commands

    @property
    def is_flushed(self) -> bool:
        """Until then, a driver may keep its command back. Releasing a queue flushes it too."""
        return not self.queue or self.number < self.queue.flushed or not self.queue.references

    @property
    def is_over(self) -> bool:
        return self.status <= COMPLETE


class Ordering(Flag):
    """How a command orders the others of a queue that is out of order."""

    NONE = 0
    AFTER_EARLIER = auto()
    BEFORE_LATER = auto()


class Command(NamedTuple):
    event: ClEvent
    name: str
    work: Work | None
    waits: Sequence[ClEvent]  # it fails if one of these does
    follows: Sequence[ClEvent]
    clock: Clock  # what was over when it was enqueued


class Queues:
    """The host's threads count as one, so what one has waited for, all have."""

    def __init__(self) -> None:
        self.host: Clock = {}
        self.time = 0  # in steps, so that a run can be repeated
        self.pending: list[Command] = []  # they wait for a user event
        self._ticks = count(1)

    def submit(self, event: ClEvent, name: str, work: Work | None, waits: Sequence[ClEvent], reach: Ordering) -> None:
        """It raises if the work is done at once, and fails."""
        queue = event.queue
        assert queue
        queue.enqueued += 1
        follows = list(filter(None, [queue.barrier]))
        clock = self.host
        if not queue.flags & OUT_OF_ORDER:
            reach = Ordering.BEFORE_LATER
        if Ordering.AFTER_EARLIER in reach:
            follows += [each.event for each in self.pending if each.event.queue is queue]
            clock = joined(clock, queue.clock)
        if Ordering.BEFORE_LATER in reach:
            queue.barrier = event
        command = Command(event, name, work, waits, follows, clock)
        if not _is_ready(command):
            self.pending.append(command)
        elif failure := self._do(command):
            raise failure

    def set(self, event: ClEvent, status: int) -> None:
        """A user event. A command waits only for earlier ones, so one pass does all that this allows."""
        self._end(event, status, self.host)
        for command in list(self.pending):
            if _is_ready(command):
                self.pending.remove(command)
                self._do(command)

    def notice(self, event: ClEvent) -> None:
        """The host has learned that it is over."""
        self.host = joined(self.host, event.clock)

    def user_events_behind(self, events: Sequence[ClEvent]) -> list[ClEvent]:
        awaited = dict.fromkeys(events)
        for command in reversed(self.pending):
            if command.event in awaited:
                awaited |= dict.fromkeys((*command.waits, *command.follows))
        return [each for each in awaited if not (each.queue or each.is_over)]

    def _do(self, command: Command) -> ClError | None:
        event = command.event
        failure = None
        status = COMPLETE
        clock = joined(command.clock, *(each.clock for each in (*command.waits, *command.follows)))
        queue = event.queue
        assert queue
        event.start = self.time = self.time + STEPS_PER_COMMAND
        if any(each.status < COMPLETE for each in command.waits):
            status = ERRORS["EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"]
        elif command.work:
            idle = (each for each, tick in queue.timelines.items() if tick <= clock.get(each, 0))
            timeline = next(idle, (queue.handle, len(queue.timelines)))
            queue.timelines[timeline] = next(self._ticks)
            clock = {**clock, timeline: queue.timelines[timeline]}
            try:
                command.work(Operation(timeline, clock, event.site, command.name))
            except ClError as error:
                failure, status = error, error.code
        queue.clock = joined(queue.clock, clock)
        self._end(event, status, clock)
        return failure

    def _end(self, event: ClEvent, status: int, clock: Clock) -> None:
        self.time += STEPS_PER_COMMAND
        event.status, event.clock, event.end = status, clock, self.time
        while event.listeners:
            event.listeners.pop(0)()


def _is_ready(command: Command) -> bool:
    return all(each.is_over for each in (*command.waits, *command.follows))
