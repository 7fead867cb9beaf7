"""Ends a search early when it is far too large for its budget. That can cost a proof, but never make a false one.

The states that are waiting form one level of a breadth-first search. Levels tend to widen until half way through an
execution, and then to narrow again. So while the search is less than half way, the levels up to the same distance from
the end are taken to be as wide as this one, and each of their states to cost what the latest did.
"""

from functools import cached_property

from warpsafe.search.exhaustive.space.states import StateSpace

STATES_PER_FORECAST = 128
FIRST_SHARE = 16  # one part in so many of the budget is always spent, since it may show a failure
MARGIN = 4  # the levels to come may be so many times narrower than they are taken to be
LONGEST_RUN = 2000  # moves


class Forecast:
    def __init__(self, space: StateSpace) -> None:
        self.space, self.budget = space, space.moves.budget
        self._first_steps = self._steps = self.budget.stepper.steps
        self._done = 0  # states, when there were `_steps`

    def review(self) -> None:
        """Raises OutOfBudgetError if the states that are still to come would cost too much."""
        space, steps = self.space, self.budget.stepper.steps
        done, waiting = len(space.edges), len(space.states) - len(space.edges)
        if done < self._done + STATES_PER_FORECAST:
            return
        steps_per_state = (steps - self._steps) // (done - self._done)
        if self.budget.looks_ahead and (steps - self._first_steps) * FIRST_SHARE > self.budget.limit:
            levels = max((self._run_length - 2 * len(space.moves_to(done - 1))) // MARGIN, 1)
            cause = f"the budget would run out, so the search stopped {extent(space)}"
            self.budget.foresee(levels * waiting * steps_per_state, cause)
        self._done, self._steps = done, self.budget.stepper.steps

    @cached_property
    def _run_length(self) -> int:
        """The moves of one execution, in which the first group that can do something new always does."""
        frames, memory, _ = self.space.states[0]
        seen = {(frames, memory)}
        while len(seen) <= LONGEST_RUN:
            following = next((each for each in self.space.successors(frames, memory) if each not in seen), None)
            if not following:
                break
            seen.add(following)
            frames, memory = following
        return len(seen) - 1


def extent(space: StateSpace) -> str:
    done, waiting = len(space.edges), len(space.states) - len(space.edges)
    depth = len(space.moves_to(done - 1)) if done else 0
    return f"after {done:,} states, with {waiting:,} more waiting, at a depth of {depth:,} moves"
