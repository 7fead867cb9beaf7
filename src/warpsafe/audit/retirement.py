"""Finds `lanes-never-retire`, by following a lane from one swap to its next.

In a sound loop the lane's own result decides whether it swaps again. In a broken one its own result cannot take it
out of exec, and the results of other lanes decide for it, through a branch of the whole wave.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

from warpsafe.audit.flow import Loop
from warpsafe.audit.instructions import EXEC, Instruction, Kind
from warpsafe.audit.logic import FALSE, TRUE, Formula, members
from warpsafe.audit.values import Values
from warpsafe.audit.walk import Trip, Walker
from warpsafe.audit.wave import Event, State, Wave


@dataclass(frozen=True)
class Unretired:
    branch: Instruction
    swap: Instruction
    is_endless: bool  # the branch tests exec, which never empties


class Retirement:
    def __init__(self, values: Values) -> None:
        self._values, self._logic = values, values.logic
        self._judged: set[Instruction] = set()  # a swap belongs to the innermost loop that its result steers

    def faults(self, loop: Loop, entry: State) -> Iterator[Unretired]:
        swaps = [each for each in loop.code if each.kind is Kind.SWAP and each not in self._judged]
        if not swaps:
            return
        walker = Walker(Wave(self._values))
        trips = [walker.trip(loop, entry)]
        while len(trips) < 3:
            trips.append(walker.trip(loop, trips[-1].end))
        on_exec = [branch for branch in loop.exits if EXEC in branch.inputs[0].registers]
        for swap in swaps:
            first, second, third = (_find(trip, swap) for trip in trips)
            if self._is_one_lane(first.active) or self._retires(walker.wave, first, second):
                self._judged.add(swap)
            elif branch := self._deciding_branch(walker.wave, trips, first, second):
                self._judged.add(swap)
                yield Unretired(branch, swap, is_endless=False)
            elif on_exec and second.active != FALSE and self._logic.without(second.active, third.active) == FALSE:
                self._judged.add(swap)
                yield Unretired(on_exec[-1], swap, is_endless=True)

    def _is_one_lane(self, active: Formula) -> bool:
        elections = members(self._logic.support(active) & self._values.elections)
        return (
            active != FALSE
            and self._logic.without(active, self._logic.any_of(map(self._logic.variable, elections))) == FALSE
        )

    def _retires(self, wave: Wave, first: Event, second: Event) -> bool:
        """Whether the lane's own result can keep it from the next swap, while the wave takes the same branches."""
        own = self._from_result(first, second.active) & ~self._of_the_wave(wave)
        votes = (self._logic.choose(bit, vote, TRUE) for bit, vote in wave.votes if self._from_result(first, vote))
        care = self._logic.both(first.active, second.path)
        in_play = self._logic.support(care) | self._logic.support(second.active)
        care = reduce(
            self._logic.both,
            (each for each in votes if self._logic.support(each) & in_play & self._of_the_wave(wave)),
            care,
        )
        return self._logic.can_flip(own, second.active, care)

    def _deciding_branch(self, wave: Wave, trips: list[Trip], first: Event, second: Event) -> Instruction | None:
        shared = members(self._from_result(first, second.active) & self._of_the_wave(wave))
        deciding = sum(1 << each for each in shared if self._logic.can_flip(1 << each, second.active, first.active))
        branches = (event for trip in trips for event in trip.events if event.instruction.kind is Kind.BRANCH)
        return next((event.instruction for event in branches if self._logic.support(event.active) & deciding), None)

    def _from_result(self, swap: Event, formula: Formula) -> int:
        tag = self._values.tag(swap.instruction)
        return self._values.variables(formula, lambda term: term.origins & tag)

    def _of_the_wave(self, wave: Wave) -> int:
        return self._values.uniform | sum(self._logic.support(vote) for _, vote in wave.votes)


def _find(trip: Trip, swap: Instruction) -> Event:
    return next((event for event in trip.events if event.instruction is swap), Event(swap, FALSE, FALSE))
