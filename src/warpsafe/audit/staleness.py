"""Finds `stale-spin`, by looking for a state that a loop never leaves while its cached loads give the same values.

Two trips let the registers settle. A third must come back to the same state, whatever atomics, clocks and fresh loads
return. A register that cannot stay the same, such as a counter, becomes one more unknown, and the trip is run again.
"""

from collections.abc import Iterator

from warpsafe.audit.caches import GpuCache
from warpsafe.audit.flow import Loop
from warpsafe.audit.instructions import Instruction, InstructionKind
from warpsafe.audit.logic import FALSE, TRUE, Formula
from warpsafe.audit.values import Values
from warpsafe.audit.walk import Trip, Walker
from warpsafe.audit.wave import Wave, WaveEvent, WaveState
from warpsafe.classes import dataclass


@dataclass(frozen=True)
class StaleSpin:
    load: Instruction
    cache: GpuCache
    branch: Instruction  # a way out of the loop


def stale_spins(values: Values, loop: Loop, entry: WaveState) -> list[StaleSpin]:
    return _Search(values, loop).run(entry) if loop.exits else []


class _Search:
    def __init__(self, values: Values, loop: Loop) -> None:
        self._values = values
        self._logic = values.logic
        self._loop = loop
        self._stale = {each for each in loop.code if each.kind is InstructionKind.LOAD and each.caches}
        self._has_barrier = any(each.kind is InstructionKind.BARRIER for each in loop.code)
        self._walker = Walker(Wave(values, self._stale))
        self._since = 0  # terms newer than this differ from trip to trip

    def run(self, entry: WaveState) -> list[StaleSpin]:
        if not self._stale:
            return []
        wave, settled = self._walker.wave, self._settle(entry)
        changing: list[str] = []
        while self._stale:
            self._since = self._values.time
            start = settled.end.along(settled.end.path)
            for register in changing:
                wave.forget(start, register)
            trip = self._walker.trip(self._loop, start)
            stuck = self._surely(trip.end.path)
            if stuck == FALSE:
                break
            loads = [event for event in trip.events if event.instruction in self._stale]
            steady: dict[Instruction | str, Formula] = {
                load.instruction: self._stays_cached(load, settled, trip) for load in loads
            }
            for register, value in trip.end.registers.items():
                if register not in changing and value is not start.registers.get(register):
                    steady[register] = self._values.same(value, wave.read(start, register))
            stuck, unsteady = self._narrow(stuck, steady)
            if not unsteady:
                spins = list(self._awaited(loads, trip, stuck))
                # Beside a vector load, a scalar one is the constant that it is compared with.
                return [spin for spin in spins if not spin.load.is_scalar] or spins
            changing += [each for each in unsteady if isinstance(each, str)]
            self._stale.difference_update(unsteady)
        return []

    def _narrow(
        self, stuck: Formula, steady: dict[Instruction | str, Formula]
    ) -> tuple[Formula, list[Instruction | str]]:
        """When, besides, these loads and registers surely stay the same; and those that cannot."""
        sure = {each: self._surely(when) for each, when in steady.items()}
        if unsteady := [each for each, when in sure.items() if self._logic.both(stuck, when) == FALSE]:
            return stuck, unsteady
        for each, when in sure.items():
            if narrower := self._logic.both(stuck, when):
                stuck = narrower
            else:
                unsteady.append(each)
        return stuck, unsteady

    def _stays_cached(self, load: WaveEvent, before: Trip, trip: Trip) -> Formula:
        earlier = next((event.address for event in before.events if event.instruction is load.instruction), {})
        kept = self._logic.any_of(self._kept(load, trip).values())
        return self._logic.choose(load.active, self._logic.both(self._values.same(load.address, earlier), kept), TRUE)

    def _settle(self, entry: WaveState) -> Trip:
        """The second trip, along the paths on which the loads keep their addresses, where there are any."""
        first = self._walker.trip(self._loop, entry)
        second = self._walker.trip(self._loop, first.end)
        before = {event.instruction: event.address for event in first.events}
        for event in second.events:
            if event.instruction in self._stale:
                same = self._values.same(event.address, before.get(event.instruction, {}))
                second.end.path = self._logic.both(second.end.path, same) or second.end.path
        return second

    def _awaited(self, loads: list[WaveEvent], trip: Trip, stuck: Formula) -> Iterator[StaleSpin]:
        """The loads that run in the stuck state, and whose value decides whether the wave goes round."""
        for load in loads:
            tested = self._about(load, trip.end.path) & self._logic.support(stuck)
            runs = self._logic.both(stuck, load.active)
            caches = [cache for cache, kept in self._kept(load, trip).items() if self._logic.both(runs, kept)]
            if tested and caches:
                exits = self._loop.exits
                tests = (each.instruction for each in trip.events if self._about(load, each.active))
                yield StaleSpin(load.instruction, caches[0], next((t for t in tests if t in exits), exits[-1]))

    def _kept(self, load: WaveEvent, trip: Trip) -> dict[GpuCache, Formula]:
        """When each cache that may answer the load keeps its line through the trip."""
        touched = self._logic.any_of(self._touches(event, load) for event in trip.events)
        # Another lane of the workgroup may take that path instead, unless the loaded value itself forbids it.
        touched = self._logic.exists(self._logic.support(touched) & ~self._about(load, touched), touched)
        invalidates = [event for event in trip.events if event.instruction.kind is InstructionKind.INVALIDATE]
        return {
            cache: self._logic.negate(
                self._logic.any_of([touched, *(e.path for e in invalidates if cache in e.instruction.caches)])
            )
            for cache in load.instruction.caches
        }

    def _touches(self, event: WaveEvent, load: WaveEvent) -> Formula:
        """When it writes the load's word, or reads it past the caches; either renews the line."""
        instruction = event.instruction
        if not instruction.address or instruction.caches:
            return FALSE
        # Barriers let a workgroup talk to itself through any address.
        if self._has_barrier and instruction.kind is not InstructionKind.LOAD:
            return event.active
        return self._logic.both(event.active, self._values.same(event.address, load.address))

    def _about(self, load: WaveEvent, formula: Formula) -> int:
        """The formula's variables that depend on what the load returned."""
        tag = self._values.tag(load.instruction)
        return self._values.variables(formula, lambda term: term.origins & tag)

    def _surely(self, formula: Formula) -> Formula:
        """When it holds, whatever the unknowns of this trip turn out to be."""
        return self._logic.always(self._values.variables(formula, lambda term: term.age > self._since), formula)
