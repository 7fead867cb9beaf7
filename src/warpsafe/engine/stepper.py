"""The core in single steps, for the searches that keep shared memory and make every choice themselves.

A workgroup's state is a Frame, and equal states are the same object. Each step from a frame is run only once.
A frame leaves out the registers that are dead and the private memory of lanes that have returned, so that states which
differ only there are one.
"""

import ctypes
from collections.abc import Iterable
from dataclasses import field, replace
from functools import cache, lru_cache
from itertools import accumulate, groupby
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpsafe.classes import dataclass
from warpsafe.engine.arrangement import Arrangement
from warpsafe.engine.liveness import prospects
from warpsafe.engine.mark_images import MarkImages
from warpsafe.engine.program import POSITION_MASK, Program
from warpsafe.engine.records import Code, Event, Incident, Rules, Site, Status, SyncKind
from warpsafe.engine.tables import Tables, as_struct, compiled_core
from warpsafe.ir import Space
from warpsafe.ir.ops import CONTROL, PURE
from warpsafe.launch.model import Launch

COUNTED_BARRIERS = 24  # as in `core.state`
MOST_BRANCHES = 1 << 13  # that are logged of one step
STEPS_PER_CALL = 30_000  # what Python adds to a step, so that steps stay proportional to time
STEPS_PER_LANE = 1_500  # of the group, likewise
STEPS_PER_BYTE = 30  # that is kept; this bounds the memory that a budget can fill
KEPT_LINEUPS = 1024


class Unit(NamedTuple):
    """Lanes of one subgroup that have paused at one site. Here lanes are numbered through the launch."""

    site: int
    lanes: tuple[int, ...]


class FrameImage(NamedTuple):
    """A group's state, as the core holds it."""

    head: bytes
    positions: bytes
    registers: bytes  # the live ones, lane after lane
    private: bytes
    marks: tuple[bytes, ...]
    has_settled: bool  # every lane has paused, waits or has returned


class Lineup(NamedTuple):
    """What follows from the positions of a group's lanes."""

    positions: list[int]  # with the flags of Status
    is_done: NDArray[np.bool_]  # for each lane
    is_live: NDArray[np.bool_]  # for each lane and register
    live_words: NDArray[np.intp]  # where the core keeps those registers
    register_starts: list[int]  # for each lane, in `FrameImage.registers`; then the end


@dataclass(eq=False, slots=True)
class Frame:
    group: int
    image: FrameImage
    positions: list[int]  # with the flags of Status
    units: tuple[Unit, ...]  # in lockstep, at most one for each subgroup
    busy: int  # a bit for each lane in a long loop that holds no pause
    live: int  # a bit for each lane that has not returned
    strides: dict[tuple[tuple[int, ...], tuple[int, ...]], "Stride"] = field(default_factory=dict)
    branches: dict[tuple[tuple[int, ...], tuple[int, ...]], list[bytes]] = field(default_factory=dict)
    places: dict[Unit, dict[int, tuple[int, int]]] = field(default_factory=dict)


class Synchronization(NamedTuple):
    """A fence or barrier, and the lanes that took part in it."""

    kind: int
    site: int
    number: int
    lanes: tuple[int, ...]


class Stride(NamedTuple):
    """What a step did, in this order."""

    events: tuple[Event, ...]
    syncs: tuple[Synchronization, ...]
    incidents: tuple[Incident, ...]
    frame: Frame


class Stepper:
    """Lanes pause at each access to memory that lanes can share and change, and at the sites in `also`."""

    def __init__(
        self,
        program: Program,
        launch: Launch,
        subgroup_size: int,
        independent: bool,
        also: Iterable[int],
        arrangement: Arrangement = Arrangement.CONSECUTIVE,
    ) -> None:
        self.program, self.launch, self.independent = program, launch, independent
        self.width = arrangement.seats(subgroup_size)
        self.group_size, self.steps = prod(launch.group_size), 0
        usages = [
            each._replace(is_written=each.is_written or each.is_watched, is_watched=False) for each in program.usages
        ]
        self.tables = Tables(replace(program, usages=usages, synchronizes=False), launch)
        shared = {each.variable for each in usages if each.is_written and each.variable.space is not Space.PRIVATE}
        touched = program.traffic.accesses
        self._pauses = np.array([not shared.isdisjoint(touched.get(site, ())) for site in program.sites], np.uint8)
        self._pauses[list(also)] = True
        rules = as_struct(Rules(1, independent=independent))
        setup = self.tables.setup(subgroup_size, arrangement)
        self._core = compiled_core().Steps(setup, rules, self._pauses.ctypes.data)
        self._frames: dict[FrameImage, Frame] = {}
        self._heads: dict[bytes, bytes] = {}  # most frames of a group share one
        self._event = cache(_unsigned_event)
        self._lineup = lru_cache(KEPT_LINEUPS)(self._find_lineup)
        self._starts: dict[int, Stride] = {}

        code = [Code(*row) for row in program.code.tolist()]
        self._site_at = [0 if each.op in PURE or each.op in CONTROL else each.detail for each in code]
        self.position_of = {site: position for position, site in enumerate(self._site_at)}
        self.prospects = prospects(code, [Site(*row) for row in program.site_table.tolist()])
        self._map_frame()

    def start(self, group: int) -> Stride:
        if group not in self._starts:
            self._starts[group] = self._stride(group, self._core.start(group))
        return self._starts[group]

    def step(self, frame: Frame, lanes: tuple[int, ...], values: tuple[int, ...]) -> Stride:
        """Some of a unit's lanes find `values` in memory. With no lanes, the busy ones run for a while."""
        stride = frame.strides.get((lanes, values))
        if not stride:
            stride = frame.strides[lanes, values] = self._stride(frame.group, self._run(frame, lanes, values, True))
        return stride

    def branches(self, frame: Frame, lanes: tuple[int, ...], values: tuple[int, ...]) -> list[bytes]:
        """For each lane of the group, the conditions of the first branches that it passes in that step."""
        if (lanes, values) not in frame.branches:
            log = np.empty(MOST_BRANCHES + 1, np.int64)
            log[0] = MOST_BRANCHES
            self._run(frame, lanes, values, True, log.ctypes.data)
            seats, conditions = np.divmod(log[: log[0] : -1], 2)
            own = (conditions[seats == seat].astype(np.uint8).tobytes() for seat in range(self.group_size))
            frame.branches[lanes, values] = list(own)
        return frame.branches[lanes, values]

    def places(self, frame: Frame, unit: Unit) -> dict[int, tuple[int, int]]:
        """The region and offset that each lane is about to access, if that is valid and in shared, written memory."""
        if unit not in frame.places:
            _, _, events, *_ = self._run(frame, unit.lanes, (0,) * len(unit.lanes), False)
            frame.places[unit] = {event["lane"]: (event["region"], event["offset"]) for event in events}
        return frame.places[unit]

    def would_write(self, frame: Frame, lanes: tuple[int, ...], value: int) -> bool:
        """Whether any of a unit's lanes writes, if each finds this value."""
        _, _, events, *_ = self._run(frame, lanes, (value,) * len(lanes), False)
        return any(event["wrote"] for event in events)

    def position(self, frame: Frame, lane: int) -> int:
        return frame.positions[lane % self.group_size] & POSITION_MASK

    def can_reach(self, frame: Frame, lane: int, site: int) -> bool:
        return bool(self.prospects.positions[self.position(frame, lane)] >> self.position_of[site] & 1)

    def twins(self, frame: Frame, lanes: tuple[int, ...]) -> dict[int, list[int]]:
        """For each of a unit's lanes, those that hold the same and will never be told from it, itself included."""
        if len(lanes) == 1 or self.prospects.identity[self.position(frame, lanes[0])]:
            return {lane: [lane] for lane in lanes}
        by_state: dict[tuple[bytes, ...], list[int]] = {}
        for lane in lanes:
            by_state.setdefault(self.own_state(frame, lane), []).append(lane)
        return {lane: alike for alike in by_state.values() for lane in alike}

    def own_state(self, frame: Frame, lane: int) -> tuple[bytes, ...]:
        """Its registers, position, private memory and marks."""
        index, size, image = lane % self.group_size, self.group_size, frame.image
        starts = self._lineup(image.positions).register_starts
        evenly_divided = (image.positions, image.private, *image.marks[:2])
        pieces = [part[index * len(part) // size : (index + 1) * len(part) // size] for part in evenly_divided]
        return image.registers[starts[index] : starts[index + 1]], *pieces

    def reached_sites(self) -> list[int]:
        return list(self._core.reached_sites())

    def _map_frame(self) -> None:
        at, size, rows = self._core.layout(), self.group_size, self.program.register_count
        frame = np.ctypeslib.as_array((ctypes.c_uint8 * at["size"]).from_address(at["address"]))
        self._head = frame[: at["head_size"]].data
        self._positions = frame[at["positions_at"] :][: 4 * size].data
        self._private = frame[at["private_at"] :].data
        self._private_by_lane = frame[at["private_at"] :].reshape(size, -1)
        self._words = frame[at["registers_at"] : at["private_at"]].view(np.uint64)
        self._marks = MarkImages(at, size, rows) if self.program.follows_values else None
        subgroups, columns = np.divmod(np.arange(size)[:, None], self.width)
        self._registers = (subgroups * rows + np.arange(rows)) * self.width + columns
        packed = b"".join(live.to_bytes(-(-rows // 8), "little") for live in self.prospects.registers)
        table = np.frombuffer(packed, np.uint8).reshape(len(self._site_at), -1)
        self._is_live = np.unpackbits(table, axis=1, count=rows, bitorder="little").view(np.bool_)
        self._live_bytes = [8 * live.bit_count() for live in self.prospects.registers]

    def _find_lineup(self, positions: bytes) -> Lineup:
        flagged = np.frombuffer(positions, np.int32)
        plain = flagged & int(POSITION_MASK)
        is_live = self._is_live[plain]
        starts = accumulate(map(self._live_bytes.__getitem__, plain.tolist()), initial=0)
        return Lineup(flagged.tolist(), flagged >= int(Status.DONE), is_live, self._registers[is_live], list(starts))

    def _run(self, frame: Frame, lanes: tuple[int, ...], values: tuple[int, ...], goes_on: bool, log: int = 0) -> Any:
        image = frame.image
        self._head[:], self._positions[:], self._private[:] = image.head, image.positions, image.private
        self._words.fill(0)
        self._words[self._lineup(image.positions).live_words] = np.frombuffer(image.registers, np.uint64)
        if self._marks:
            self._marks.restore(image.marks)
        self.steps += STEPS_PER_CALL + STEPS_PER_LANE * self.group_size + self._words.size
        return self._core.step([lane % self.group_size for lane in lanes], list(values), goes_on, log)

    def _stride(self, group: int, report: Any) -> Stride:
        has_settled, steps, events, sync_events, incidents = report
        self.steps += steps
        syncs = [
            Synchronization(kind, site, number, tuple([each["lane"] for each in parts]))
            for (kind, site, number), parts in groupby(sync_events, _occasion)
        ]
        return Stride(
            tuple([self._event(*each.values()) for each in events]),
            tuple(syncs),
            tuple([Incident(**each) for each in incidents]),
            self._intern(group, has_settled),
        )

    def _intern(self, group: int, has_settled: bool) -> Frame:
        head, positions = self._head.tobytes(), self._positions.tobytes()
        lineup = self._lineup(positions)
        if self._private:
            self._private_by_lane[lineup.is_done] = 0
        image = FrameImage(
            self._heads.setdefault(head, head),
            positions,
            self._words[lineup.live_words].tobytes(),
            self._private.tobytes(),
            self._marks.save(lineup.is_live, lineup.is_done) if self._marks else (),
            has_settled,
        )
        frame = self._frames.get(image)
        if not frame:
            frame = self._frames[image] = self._describe(group, image, lineup.positions)
            self.steps += STEPS_PER_BYTE * sum(map(len, (image.registers, image.private, *image.marks)))
        return frame

    def _describe(self, group: int, image: FrameImage, positions: list[int]) -> Frame:
        base, resting, done = group * self.group_size, int(Status.RESTING), int(Status.DONE)
        units, busy = [], 0
        for first in range(0, self.group_size, self.width):
            own = positions[first : first + self.width]
            runnable = sorted({position for position in own if position < resting})
            for position in runnable if self.independent else runnable[:1]:
                lanes = tuple([base + first + column for column, each in enumerate(own) if each == position])
                if self._pauses[site := self._site_at[position]]:
                    units.append(Unit(site, lanes))
                elif not image.has_settled:
                    busy |= bits(lanes)
        live = bits(base + lane for lane, position in enumerate(positions) if position < done)
        return Frame(group, image, positions, tuple(units), busy, live)


def bits(numbers: Iterable[int]) -> int:
    """A set of small numbers as one number, with a bit for each."""
    return sum([1 << number for number in numbers])


def members(mask: int) -> list[int]:
    """The inverse of `bits`, in rising order."""
    found = []
    while mask:
        lowest = mask & -mask
        found.append(lowest.bit_length() - 1)
        mask ^= lowest
    return found


def _unsigned_event(*fields: int) -> Event:
    event = Event(*fields)
    is_negative = event.seen < 0 or event.stored < 0
    return replace(event, seen=event.seen % 2**64, stored=event.stored % 2**64) if is_negative else event


def _occasion(event: dict[str, int]) -> tuple[int, int, int]:
    """Lanes leave a counted barrier together, from whichever sites."""
    return event["kind"], 0 if event["kind"] == SyncKind.DEPART else event["site"], event["number"]
