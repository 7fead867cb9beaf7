"""Finds a dispatch that shares memory with another, or with a copy or fill of a buffer, and has no barrier between.

Source: Vulkan, Synchronization and Cache Control. Any barrier, event wait or render pass is taken to order everything,
whatever its masks, and only the commands of one batch are compared. What is bound tells whether two can meet at all.
Only then are they executed, to learn which bytes they touch.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

from warpsafe.errors import InputError
from warpsafe.hosts.consumer import Consumer
from warpsafe.hosts.dispatch import ADDRESSED, Dispatch
from warpsafe.hosts.faults import HostFault
from warpsafe.hosts.ordering.hazards import naming, places_of, verb
from warpsafe.hosts.ordering.order import Operation, Touch
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.hosts.uses import accessed_variables
from warpsafe.hosts.vulkan.arguments import Resources
from warpsafe.hosts.vulkan.commands import Transfer
from warpsafe.hosts.vulkan.touches import bound_to, touches_of
from warpsafe.ir import Position
from warpsafe.judge import Cause, Kind
from warpsafe.launch.aliasing import follows_addresses
from warpsafe.launch.memory import SPACING

DISPATCHES_KEPT = 16  # each holds a copy of its buffers
ADD_A_BARRIER = (
    "call `vkCmdPipelineBarrier` between the two, with a memory barrier from the first's access to the second's"
)


class ByteRange(NamedTuple):
    """Bytes that a command may touch."""

    arena: int
    start: int
    size: int
    writes: bool

    def conflicts_with(self, other: "ByteRange") -> bool:
        overlaps = max(self.start, other.start) < min(self.start + self.size, other.start + other.size)
        return self.arena == other.arena and overlaps and (self.writes or other.writes)


class Command:
    def __init__(
        self, key: Hashable, reaches: Sequence[ByteRange], execute: Callable[[], Iterable[tuple[int, Touch]]]
    ) -> None:
        self.key = key  # equal where the program repeats it
        self.reaches = reaches
        self._execute = execute

    @staticmethod
    def of_dispatch(consumer: Consumer, dispatch: Dispatch, resources: Resources) -> "Command":
        kernel = consumer.kernel(dispatch.module, dispatch.name, dispatch.site)
        read, written, _ = accessed_variables(kernel)
        reaches = [ByteRange(ADDRESSED, 0, SPACING, writes=True)] if follows_addresses(kernel) else []
        for variable in read | written:
            if bound := bound_to(variable, dispatch):
                reaches.append(ByteRange(bound["arena"], bound["start"], bound["size"], variable in written))
        key = dispatch.site, dispatch.shape, repr(dispatch.arguments)
        return Command(key, reaches, partial(touches_of, consumer, dispatch, resources))

    @staticmethod
    def of_transfer(transfer: Transfer, site: Position) -> "Command":
        reaches = []
        for (buffer, offset, size), writes in transfer.parts:
            reaches.append(ByteRange(buffer.memory.arena, buffer.offset + offset, size, writes))
            if buffer.address:  # as a shader that follows addresses sees it
                reaches.append(ByteRange(ADDRESSED, buffer.address + offset, size, writes))
        operation = Operation(None, {}, site, transfer.call.name)
        touches = [(each.arena, Touch(operation, Spans.of(each.start, each.size), each.writes)) for each in reaches]
        return Command((site, *reaches), reaches, lambda: touches)

    @cached_property
    def touches(self) -> list[tuple[int, Touch]]:
        with suppress(InputError):  # its own check says why it cannot run
            return list(self._execute())
        return []


class Unordered:
    """The commands of one device since the last barrier."""

    def __init__(self) -> None:
        self._dispatches: dict[Hashable, Command] = {}
        self._transfers: dict[Hashable, Command] = {}
        self._compared: set[Hashable] = set()  # so that each frame of a program does not execute them again

    def clear(self) -> None:
        self._dispatches.clear()
        self._transfers.clear()

    @property
    def is_full(self) -> bool:
        """The next dispatch will push the oldest out."""
        return len(self._dispatches) == DISPATCHES_KEPT

    def add_dispatch(self, command: Command) -> list[HostFault]:
        faults = self._faults(command, [*self._dispatches.values(), *self._transfers.values()])
        if self.is_full and command.key not in self._dispatches:
            del self._dispatches[next(iter(self._dispatches))]
        self._dispatches[command.key] = command
        return faults

    def add_transfer(self, command: Command) -> list[HostFault]:
        self._transfers[command.key] = command
        return self._faults(command, self._dispatches.values())

    def _faults(self, command: Command, before: Iterable[Command]) -> list[HostFault]:
        faults: list[HostFault] = []
        for earlier in before:
            may_meet = any(one.conflicts_with(other) for one, other in product(command.reaches, earlier.reaches))
            if may_meet and (pair := (earlier.key, command.key)) not in self._compared:
                self._compared.add(pair)
                faults += sorted(_races(command, earlier), key=lambda each: each.cause is Cause.SAME_VALUE)[:1]
        return faults


def _races(command: Command, earlier: Command) -> Iterator[HostFault]:
    for (arena, touch), (other_arena, other) in product(command.touches, earlier.touches):
        conflicts = (touch.writes or other.writes) and not (touch.is_atomic and other.is_atomic)
        if arena == other_arena and conflicts and (offset := touch.spans.first_shared(other.spans)) is not None:
            deed, other_deed = (_deed(each, offset) for each in (touch, other))
            message = (
                f"`{touch.operation.name}` {deed} after an earlier `{other.operation.name}` {other_deed}, "
                "with no pipeline barrier between"
            )
            is_repeated = command.key == earlier.key and touch.writes and other.writes
            cause = Cause.SAME_VALUE if is_repeated else Cause.MISSING_BARRIER
            places = (*places_of(touch, deed), *places_of(other, other_deed))
            yield HostFault(Kind.DATA_RACE, cause, message, ADD_A_BARRIER, places)


def _deed(touch: Touch, offset: int) -> str:
    return f"{verb(touch)} {naming(touch, offset) if touch.variable else 'that memory'}"
