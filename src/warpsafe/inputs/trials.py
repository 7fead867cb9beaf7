"""Runs guesses, each only once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from time import process_time

from warpsafe.classes import dataclass
from warpsafe.engine.records import Spread
from warpsafe.errors import InputError
from warpsafe.inputs.guess import Change, Guess, Guesser
from warpsafe.inputs.guess.shapes import LaunchShape
from warpsafe.ir import Kernel, Variable
from warpsafe.judge import Cause, Fault, Verdict
from warpsafe.launch import MAX_GROUP_SIZE, Launch, Request
from warpsafe.launch.assumptions import Assumption, Facts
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
QUICK = Options(schedules=1, budget=30_000_000, explain=False, counts_subgroups=True)
PATIENT = replace(QUICK, budget=250_000_000)
BRIEF = replace(QUICK, budget=2_000_000)  # a probe that takes more is a long one
MOST_PROBES = 60
MOST_LONG_PROBES = 8
MOST_REFILLS = 3
MOST_WORK = 3_000_000_000  # steps: some seconds
MOST_SECONDS = 7  # of CPU time, for a kernel whose steps are slow
OVERDRAFT = 1.3
BYTE_WORK = 16  # and filling, growing and shadowing a byte
RUN_WORK = 8_000_000  # about what preparing a run costs, in steps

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
        self._lengths: dict[Guess | LaunchShape, dict[Variable, int]] = {}
        self._done: dict[object, Trial] = {}
        self._work, self._seconds = 0, 0.0
        self._quick = QUICK

    def launch(self, guess: Guess) -> Launch:
        """With its buffers grown to fit."""
        return self.probe(guess).results.launch

    def probe(self, guess: Guess) -> Trial:
        return self.run(guess, [self.device], self._quick)

    def be_patient(self) -> None:
        """For a kernel that is slow on even its smallest launch."""
        self._quick = PATIENT

    def ends_with_patience(self, guess: Guess) -> bool:
        return self.run(guess, [self.device], PATIENT).finished

    def attempt(self, guess: Guess) -> Trial | None:
        """A probe that may be left out."""
        if self.is_overdrawn and not self.has_probed(guess):
            return None
        try:
            return self.probe(guess)
        except InputError:
            return None  # the user's own arguments do not fit that guess

    def keeps(self, guess: Guess, assumptions: Iterable[Assumption]) -> bool:
        facts = Facts(self.kernel, self.launch(guess))
        return all(each.holds_in(facts) for each in assumptions)

    def probes_like(self, guess: Guess) -> list[Trial]:
        """All so far that have its shape."""
        return [
            self.probe(each)
            for each in self._lengths
            if isinstance(each, Guess) and each.shape == guess.shape and self.has_probed(each)
        ]

    def has_probed(self, guess: Guess) -> bool:
        return (guess, (self.device,), self._quick) in self._done

    @property
    def is_exhausted(self) -> bool:
        """Whether the search for witnesses has had its share."""
        return self._spent > 1

    @property
    def is_overdrawn(self) -> bool:
        """Whether it is time to stop guessing altogether."""
        return self._spent > OVERDRAFT

    @property
    def _spent(self) -> float:
        return max(self._work / MOST_WORK, self._seconds / MOST_SECONDS)

    def is_spent(self, guess: Guess) -> bool:
        """Whether further probes like this one would take too long to be made on the off chance."""
        if len(self._done) < MOST_LONG_PROBES:
            return False
        return len(self._done) >= MOST_PROBES or not self.run(guess, [self.device], BRIEF).finished

    def others(self, guess: Guess) -> Iterator[tuple[Change, Guess]]:
        seen, values = {self._identity(guess)}, self.guesser.scalars(guess)
        for change, other in self.guesser.others(guess):
            if change is Change.ONE_SCALAR:  # a kernel can have hundreds, so they are not spelled out
                if any(values[scalar] != value for scalar, value in other.scalars):
                    yield change, other
            elif (identity := self._identity(other)) not in seen:
                seen.add(identity)
                yield change, other

    def run(self, guess: Guess, targets: Sequence[Traits], options: Options) -> Trial:
        key = (guess, tuple(targets), options)
        if key not in self._done:
            start = process_time()
            # It starts from the lengths that the first guess of its shape needed, which saves growing again.
            lengths = self._lengths.setdefault(guess, dict(self._lengths.get(guess.shape, {})))
            self._lengths.setdefault(guess.shape, lengths)
            # A buffer grows by zeros, which are no plausible data: fill it at its new length, and run again.
            for _ in range(MOST_REFILLS):
                arguments = self.guesser.arguments(guess, lengths)
                results = search(self.kernel, self.guesser.launch(guess, arguments), targets, options)
                lengths.update({each: len(results.launch.bytes_of(each)) for each in self.kernel.arguments})
                self._work += results.work + RUN_WORK + BYTE_WORK * sum(lengths.values())
                if self.guesser.arguments(guess, lengths) == arguments:
                    break
            self._done[key] = Trial(results)
            self._seconds += process_time() - start
        return self._done[key]

    def _identity(self, guess: Guess) -> object:
        return guess.shape, guess.elements, tuple(self.guesser.arguments(guess, {}).items())
