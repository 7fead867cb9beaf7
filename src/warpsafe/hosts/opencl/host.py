"""One process's platform: its state, and the answer to each call."""

import time
from collections import deque
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from warpsafe.hosts.faults import HostFault, NotModelledError
from warpsafe.hosts.opencl import hazards
from warpsafe.hosts.opencl.device import Device
from warpsafe.hosts.opencl.interface import (
    FUNCTIONS,
    ClError,
    Waits,
    arguments_of,
    makes_something,
    status_place,
    uints,
    words,
)
from warpsafe.hosts.opencl.loans import Loans
from warpsafe.hosts.opencl.memory import ClMemory, Store
from warpsafe.hosts.opencl.names import COMMANDS, ERRORS
from warpsafe.hosts.opencl.objects import Callback, ClContext, ClObject, Objects
from warpsafe.hosts.opencl.process import ACCESS, EXIT, Process
from warpsafe.hosts.opencl.queues import COMPLETE, ClEvent, ClQueue, Ordering, Queues, Work
from warpsafe.hosts.ordering.threads import UNCHECKED, HostThreads
from warpsafe.ir import Language

if TYPE_CHECKING:
    from warpsafe.hosts.session import Session

NOT_YET, CALLBACKS_DUE = 1 << 63, 1 << 62  # see native.c
FAILED_WAIT = ERRORS["EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"]
PATIENT_SECONDS = 10
UNFLUSHED = (
    "`{}` waits for a command of another queue, which a driver need not start until `clFlush` is called on that queue"
)


class Wait(NamedTuple):
    name: str
    events: Sequence[ClEvent]
    result: int | None  # an address; otherwise the events decide it
    since: float


class Host:
    def __init__(self, process: Process, session: "Session") -> None:
        self.process = process
        self.session = session
        self.peer = process.peer
        self.objects = Objects(process, self._end)
        self.queues = Queues()
        self.shared: dict[int, Store] = {}  # virtual memory, by its address
        self.loans = Loans(process)
        self.arenas = count(1)
        self._callbacks: deque[tuple[Callback, ClObject | None]] = deque()  # each with what it holds
        self._in_callbacks: dict[tuple[int, int], ClObject | None] = {}  # by the thread and the place on its stack
        self._host_threads = HostThreads()
        self._awaited: list[ClEvent] = []  # by this call
        self._waits: dict[int, list[Wait]] = {}  # by thread; a callback's comes after its caller's

    @cached_property
    def device(self) -> Device:
        return Device(self.session.consumer.targets("program", Language.OPENCL))

    @property
    def device_handle(self) -> int:
        return self.process.platform + 8

    @property
    def name(self) -> str:
        return self.process.call.name

    def answer(self, arguments: Sequence[int]) -> int:
        if self.name == "callback":
            result = self._next_callback()
        elif self.name in (ACCESS, EXIT):
            if self.name == EXIT:
                found = list(self.loans.abandoned())
            else:
                fault = self.loans.touched(*arguments)
                found = [fault] if fault else []
            self._blame_each(found)
            result = bool(found)
        else:
            result = self._resume() if self.name == "wait" else self._perform(arguments)
            if self._callbacks:
                result |= CALLBACKS_DUE
        self._blame_each(self.loans.settle(self.queues.host))
        return result

    def enqueue(
        self,
        queue: ClQueue,
        command: str,
        waits: Waits,
        work: Work | None,
        *,
        name: str = "",
        reach: Ordering = Ordering.NONE,
    ) -> ClEvent:
        awaited = self.events(waits.length, waits.events)
        if any(each.queue is not queue and not each.is_flushed for each in awaited):
            self.session.warn(self.process.site, UNFLUSHED.format(self.name))
        if work and self._host_threads.first_relies_on_another(self.process.call.thread):
            self.session.warn(self.process.site, UNCHECKED)
        event = ClEvent(queue.context, queue, COMMANDS[command], self.process.site, self.queues.time)
        self.queues.submit(event, name or self.name, work, awaited, reach)
        if waits.result:
            self.process.give(waits.result, words(self.objects.add(event)))
        return event

    def events(self, length: int, address: int) -> list[ClEvent]:
        if bool(length) != bool(address):
            raise ClError("INVALID_EVENT_WAIT_LIST", "its wait list has a length and no events, or the reverse")
        try:
            return [self.objects.find(each, ClEvent) for each in self.process.load(address, length)]
        except ClError as error:
            if self.name == "clWaitForEvents":
                raise
            raise ClError("INVALID_EVENT_WAIT_LIST", error.reason) from None

    def wait(self, *events: ClEvent) -> None:
        """This call returns only once they are over."""
        self._awaited += events
        self._host_threads.note_wait(self.process.call.thread)
        for queue in filter(None, (each.queue for each in events)):
            queue.flush()

    def wait_if(self, blocks: int, event: ClEvent) -> None:
        """For a call that has a `blocking` parameter."""
        if blocks:
            self.wait(event)

    def call_back(self, callback: Callback, held: ClObject | None = None) -> None:
        """Before this call returns. The caller has counted it among the holders of `held`."""
        self._callbacks.append((callback, held))

    def blame(self, name: str, faults: Iterable[HostFault]) -> None:
        """Of a command that is no launch."""
        self.session.blame(name, list(faults))

    def _blame_each(self, faults: Iterable[tuple[str, HostFault]]) -> None:
        for name, fault in faults:
            self.blame(name, [fault])

    def _perform(self, given: Sequence[int]) -> int:
        body = FUNCTIONS.get(self.name)
        status = 0
        result = None
        self._awaited = []
        try:
            if not body:
                raise NotModelledError(f"`{self.name}`")
            arguments = arguments_of(body, given, self.objects.find)
            _require_one_context(arguments)
            result = body(self, *arguments)
        except (EOFError, ConnectionError):
            raise
        except Exception as error:
            status = self._complain(error)
        made = (result.handle or self.objects.add(result)) if isinstance(result, ClObject) else result or 0
        assert isinstance(made, int)
        if body and (place := status_place(body)) is not None:
            self.process.give(given[place], uints(status or getattr(result, "failure", 0)))
        makes = makes_something(body) if body else self.name.startswith("clCreate")
        if status or not self._awaited:
            return made if makes else status & 0xFFFFFFFF
        wait = Wait(self.name, self._awaited, made if makes else None, time.monotonic())
        self._waits.setdefault(self.process.call.thread, []).append(wait)
        return self._resume()

    def _complain(self, error: Exception) -> int:
        """Gives the program's error code."""
        site = self.process.site
        if isinstance(error, NotModelledError):
            self.session.refuse(site, f"{error} is not modelled")
        elif not isinstance(error, ClError):
            self.session.refuse(site, f"`{self.name}` cannot be done: {self.session.describe(error)}")
        elif error.reason:
            self.session.warn(site, f"`{self.name}` fails with {error.name}: {error.reason}")
        return error.code if isinstance(error, ClError) else ERRORS["INVALID_OPERATION"]

    def _resume(self) -> int:
        waits = self._waits[self.process.call.thread]
        wait = waits[-1]
        if not self._callbacks and (unset := self.queues.user_events_behind(wait.events)):
            self._consider_stuck(wait, unset)
        if not all(each.is_over for each in wait.events):
            return NOT_YET
        waits.pop()
        for event in wait.events:
            self.queues.notice(event)
        if wait.result is not None:
            return wait.result
        has_failed = any(each.status < COMPLETE for each in wait.events)
        return FAILED_WAIT & 0xFFFFFFFF if has_failed else 0

    def _consider_stuck(self, wait: Wait, unset: Sequence[ClEvent]) -> None:
        site = self.process.site
        if self.process.has_one_thread:
            self.blame(wait.name, [hazards.endless_wait(wait.name, site, unset[0].site)])
            for event in unset:
                self.queues.set(event, FAILED_WAIT)
        elif time.monotonic() > wait.since + PATIENT_SECONDS:
            self.session.warn(site, f"`{wait.name}` is still waiting for a user event that no thread has set")

    def _next_callback(self) -> int:
        place = self.process.call.thread, self.process.outcome
        if held := self._in_callbacks.pop(place, None):
            self.objects.let_go(held)
        if not self._callbacks:
            return 0
        callback, self._in_callbacks[place] = self._callbacks.popleft()
        self.process.give(self.process.outcome, words(*(each % (1 << 64) for each in callback)))
        return 1

    def _end(self, thing: ClObject) -> None:
        """A command that still waits may need it."""
        if self.queues.pending and (thing.destructors or isinstance(thing, ClMemory)):
            self.queues.pending[-1].event.listeners.append(partial(self._end, thing))
            return
        for callback in reversed(thing.destructors):
            self.call_back(callback)
        if isinstance(thing, ClMemory) and not thing.parent and thing.store.data is not None and thing.store.address:
            self.peer.retire(thing.store.address, thing.store.size)


def _require_one_context(arguments: Sequence[object]) -> None:
    things = (each for each in arguments if isinstance(each, ClObject))
    if len({each if isinstance(each, ClContext) else each.context for each in things}) > 1:
        raise ClError("INVALID_CONTEXT", "it is given objects of two contexts")
