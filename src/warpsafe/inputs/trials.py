"""Runs guesses, each only once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from warpsafe.classes import dataclass
from warpsafe.engine.records import Spread
from warpsafe.errors import InputError
from warpsafe.inputs.guess import Change, Guess, Guesser
from warpsafe.ir import Kernel, Variable
from warpsafe.judge import Cause, Fault, Verdict
from warpsafe.launch import MAX_GROUP_SIZE, Launch, Request
from warpsafe.search import Options, Results, search
from warpsafe.targets.model import Feature, Lanes, Progress, Staleness, Subgroups, Traits

# The guess is settled on a GPU of its own, so that it is the same whichever targets are checked, and in a replay.
# Few locks hang on this one, so the lines behind them run.
FORGIVING = Traits(
    name="forgiving",
    is_hardware=True,
    subgroup_sizes=(32,),
    lanes=(Lanes.INDEPENDENT,),
    subgroups=Subgroups.FAIR,
    progress=Progress.LOBE,
    resident=(64, 64),
    staleness=Staleness.COHERENT,
    threads_jumps=False,
    max_group_size=MAX_GROUP_SIZE,
    max_shared_bytes=1 << 20,
    features=frozenset(Feature),
)
QUICK = Options(schedules=1, budget=30_000_000, explain=False)
BRIEF = replace(QUICK, budget=2_000_000)  # a probe that takes more is a long one
MOST_PROBES = 60
MOST_LONG_PROBES = 8
MOST_REFILLS = 3

Line = tuple[str, int]


@dataclass(frozen=True)
class Trial:
    """What one guess showed."""

    results: Results

    @cached_property
    def work(self) -> dict[Line, Spread]:
        """Who ran each line; but for failed assertions, which in CUDA run only when they fail."""
        failed = {fault.marks[0].position[:2] for fault in self.errors.values() if fault.cause is Cause.ASSERTION}
        work: dict[Line, Spread] = {}
        for position in self.results.reached:
            if (line := position[:2]) not in failed:
                work[line] = work.get(line, Spread.RAN) | Spread(self.results.spread.get(position, 0))
        return work

    @property
    def lines(self) -> set[Line]:
        return set(self.work)

    @cached_property
    def faults(self) -> dict[object, Fault]:
        return {fault.key: fault for outcome in self.results.outcomes for fault in outcome.faults}

    @cached_property
    def errors(self) -> dict[object, Fault]:
        return {fault.key: fault for outcome in self.results.outcomes for fault in outcome.faults if fault.is_error}

    @property
    def fails_an_assertion(self) -> bool:
        return any(fault.cause is Cause.ASSERTION for fault in self.errors.values())

    @property
    def finished(self) -> bool:
        ran = [outcome for outcome in self.results.outcomes if outcome.verdict is not Verdict.UNSUPPORTED]
        return bool(ran) and not any(outcome.shortfall for outcome in ran)  # one that fails may be cut short too


class Trials:
    def __init__(self, kernel: Kernel, request: Request, subgroup_size: int | None = None) -> None:
        self.kernel = kernel
        self.guesser = Guesser(kernel, request)
        self.device = replace(FORGIVING, subgroup_sizes=(kernel.subgroup_size or subgroup_size or 32,))
        self._lengths: dict[Guess, dict[Variable, int]] = {}
        self._done: dict[object, Trial] = {}

    def launch(self, guess: Guess) -> Launch:
        """With its buffers grown to fit."""
        return self.probe(guess).results.launch

    def probe(self, guess: Guess) -> Trial:
        return self.run(guess, [self.device], QUICK)

    def attempt(self, guess: Guess) -> Trial | None:
        try:
            return self.probe(guess)
        except InputError:
            return None  # the user's own arguments do not fit that guess

    def is_spent(self, guess: Guess) -> bool:
        """Whether further probes like this one would take too long to be made on the off chance."""
        if len(self._done) < MOST_LONG_PROBES:
            return False
        return len(self._done) >= MOST_PROBES or not self.run(guess, [self.device], BRIEF).finished

    def others(self, guess: Guess) -> Iterator[tuple[Change, Guess]]:
        seen = {self._identity(guess)}
        for change, other in self.guesser.others(guess):
            if (identity := self._identity(other)) not in seen:
                seen.add(identity)
                self._lengths.setdefault(other, dict(self._lengths.get(guess, {})))
                yield change, other

    def run(self, guess: Guess, targets: Sequence[Traits], options: Options) -> Trial:
        key = (guess, tuple(targets), options)
        if key not in self._done:
            lengths = self._lengths.setdefault(guess, {})
            # A buffer grows by zeros, which are no plausible data: fill it at its new length, and run again.
            for _ in range(MOST_REFILLS):
                arguments = self.guesser.arguments(guess, lengths)
                results = search(self.kernel, self.guesser.launch(guess, arguments), targets, options)
                lengths.update({each: len(results.launch.bytes_of(each)) for each in self.kernel.arguments})
                if self.guesser.arguments(guess, lengths) == arguments:
                    break
            self._done[key] = Trial(results)
        return self._done[key]

    def _identity(self, guess: Guess) -> object:
        return guess.shape, guess.elements, tuple(self.guesser.arguments(guess, {}).items())
