"""Finds `lanes-never-retire`, by following a lane from one swap to its next.

In a sound loop the lane's own result decides whether it swaps again. In a broken one its own result cannot take it
out of exec, and the results of other lanes decide for it, through a branch of the whole wave.
"""

from collections.abc import Iterator
from functools import reduce

from warpsafe.audit.flow import Loop
from warpsafe.audit.instructions import EXEC, Instruction, InstructionKind
from warpsafe.audit.logic import FALSE, TRUE, Formula, members
from warpsafe.audit.values import Values
from warpsafe.audit.walk import Trip, Walker
from warpsafe.audit.wave import Wave, WaveEvent, WaveState
from warpsafe.classes import dataclass


@dataclass(frozen=True)
class Unretired:
    branch: Instruction
    swap: Instruction
    is_endless: bool  # the branch tests exec, which never empties


class Retirement:
    def __init__(self, values: Values) -> None:
        self._values = values
        self._judged: set[Instruction] = set()  # a swap belongs to the innermost loop that its result steers

    def faults(self, loop: Loop, entry: WaveState) -> Iterator[Unretired]:
        swaps = [each for each in loop.code if each.kind is InstructionKind.SWAP and each not in self._judged]
        if not swaps:
            return
        walker = Walker(Wave(self._values))
        trips = [walker.trip(loop, entry)]
        if not any(event.instruction in swaps and event.active != FALSE for event in trips[0].events):
            trips = [walker.trip(loop, trips[0].end)]  # a flag keeps the first trip from swapping
        while len(trips) < 3:
            trips.append(walker.trip(loop, trips[-1].end))
        exits_on_exec = [branch for branch in loop.exits if EXEC in branch.inputs[0].registers]
        for swap in swaps:
            retry = _Retry(walker.wave, trips, swap)
            if retry.is_of_one_lane():
                self._judged.add(swap)
                continue
            retires = retry.retires()
            # Lanes may retire for a reason of their own, and still be overruled on whether their swap succeeded.
            if branch := retry.deciding_branch(retry.votes_on_success() if retires else retry.of_the_wave):
                yield Unretired(branch, swap, is_endless=False)
            elif exits_on_exec and retry.is_endless():
                yield Unretired(exits_on_exec[-1], swap, is_endless=True)
            elif not retires:
                continue
            self._judged.add(swap)


class _Retry:
    """One swap, on three trips in a row."""

    def __init__(self, wave: Wave, trips: list[Trip], swap: Instruction) -> None:
        self._values, self._logic = wave.values, wave.logic
        self._tag = wave.values.tag(swap)
        self._branches = [
            event for trip in trips for event in trip.events if event.instruction.kind is InstructionKind.BRANCH
        ]
        self._first, self._second, self._third = (
            next((event for event in trip.events if event.instruction is swap), WaveEvent(swap, FALSE, FALSE))
            for trip in trips
        )
        in_play = self._from_result(self._second.path) | self._from_result(self._second.active)
        self._votes = {vote: bit for bit, vote in wave.votes if self._logic.support(vote) & in_play}
        self.of_the_wave = self._values.uniform | sum(map(self._logic.support, self._votes))

    def is_of_one_lane(self) -> bool:
        def is_elected(active: Formula) -> bool:
            elections = members(self._logic.support(active) & self._values.elections)
            return self._logic.without(active, self._logic.any_of(map(self._logic.variable, elections))) == FALSE

        return is_elected(self._first.active) and is_elected(self._second.active)

    def retires(self) -> bool:
        """Whether the lane's own result can keep it from the next swap, while the wave takes the same branches."""
        outvoted = (self._logic.choose(bit, vote, TRUE) for vote, bit in self._votes.items())
        care = reduce(self._logic.both, outvoted, self._logic.both(self._first.active, self._second.path))
        own = self._from_result(self._second.active) & ~self.of_the_wave
        return self._logic.can_flip(own, self._second.active, care)

    def votes_on_success(self) -> int:
        """The variables that say whether another lane's swap succeeded, or failed."""
        if self._first.succeeds is None:
            return 0
        won = self._logic.both(self._first.active, self._first.succeeds)
        lost = self._logic.without(self._first.active, won)
        return sum(
            self._logic.support(vote)
            for vote, bit in self._votes.items()
            if self._logic.both(bit, self._first.active) in (won, lost)
        )

    def deciding_branch(self, variables: int) -> Instruction | None:
        """The first branch on one of these that changes whether the lane swaps again."""
        again, care = self._second.active, self._first.active
        suspects = (1 << index for index in members(self._from_result(again) & variables))
        deciding = sum(each for each in suspects if self._logic.can_flip(each, again, care))
        return next((each.instruction for each in self._branches if self._logic.support(each.active) & deciding), None)

    def is_endless(self) -> bool:
        return self._second.active != FALSE and self._logic.without(self._second.active, self._third.active) == FALSE

    def _from_result(self, formula: Formula) -> int:
        """The formula's variables that depend on what the swap returned."""
        return self._values.variables(formula, lambda term: term.origins & self._tag)
