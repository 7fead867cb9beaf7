"""Finds values for several arguments at once, such as a tensor's sizes and strides, that suit the kernel together.

No single change may remove a fault, but a good one puts it off: with the right row pitch, the first lanes to collide
are a whole plane apart. So each number in turn is moved to where the faults come latest.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from warpsafe.inputs.guess import Guess
from warpsafe.inputs.guess.origins import ScalarArgument
from warpsafe.inputs.trials import Trial, Trials
from warpsafe.ir import Variable

MOST_ROUNDS = 3
RAISED_BY = (2, 4, 8, 16, 32, 128)
LOWERED_BY = (2, 4, 16)
FILLS = (0, 1, 2, 4, 32)
LARGEST = 1 << 24


class Fitter:
    def __init__(self, trials: Trials, is_allowed: Callable[[Guess, Trial], bool]) -> None:
        self.trials, self.is_allowed = trials, is_allowed

    def fitted(self, guess: Guess, movable: Iterable[ScalarArgument | Variable]) -> Guess:
        """A buffer among `movable` is tried with one number throughout."""
        pending = list(movable)
        unmoved = 0
        for each in pending * MOST_ROUNDS:
            if unmoved >= len(pending) or not self._harm(guess) or self.trials.is_exhausted:
                break
            moved = self._moved(guess, each)
            guess, unmoved = moved, unmoved + 1 if moved is guess else 1
        return guess

    def _moved(self, guess: Guess, number: ScalarArgument | Variable) -> Guess:
        if isinstance(number, Variable):
            filled = (replace(guess, fills=(*guess.fills, (number, value))) for value in FILLS)
            return min([guess, *filled], key=self._harm)
        value = int(self.trials.guesser.scalars(guess)[number])
        power = 1 << max(value, 1).bit_length() - 1  # which suits any alignment
        up = [power * factor for factor in RAISED_BY if power * factor <= LARGEST]
        down = sorted({*(value // factor for factor in LOWERED_BY), 2, 1, 0}, reverse=True)
        ladders = (up, [each for each in down if each < value])
        return min([guess, *(best for each in ladders for best in self._climbed(guess, number, each))], key=self._harm)

    def _climbed(self, guess: Guess, scalar: ScalarArgument, values: list[int]) -> Iterator[Guess]:
        """Tries the farthest value first, which shows whether this way leads anywhere, and how far."""
        rungs = [guess.with_scalar(scalar, value) for value in values]
        if not rungs or (farthest := self._harm(rungs[-1])) == self._harm(guess):
            return
        for rung in rungs:
            yield rung
            if self._harm(rung) <= farthest < self._harm(guess) or not self._harm(rung):
                return

    def _harm(self, guess: Guess) -> float:
        trial = None if self.trials.is_exhausted and not self.trials.has_probed(guess) else self.trials.attempt(guess)
        return trial.results.earliness if trial and self.is_allowed(guess, trial) else float("inf")
