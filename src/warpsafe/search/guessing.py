"""Checks a kernel that came without a launch, and keeps what only the guesses caused from being an error.

A first guess comes from how the kernel uses its arguments. Quick runs then improve it, until the kernel fits it and
as many lines run as can. After the search, each error is looked for again under the guesses that differ in one way.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from warpsafe.errors import InputError
from warpsafe.ir import Kernel, Space, Variable
from warpsafe.launch import MAX_GROUP_SIZE, Launch, Request
from warpsafe.launch.coverage import Landmark, landmarks
from warpsafe.launch.guess import Change, Guess, Guesser
from warpsafe.search import Expectation, Options, Results, search
from warpsafe.search.outcome import Cause, Fault, Kind, Outcome, Premise, Verdict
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
QUICK = Options(schedules=1, budget=1_000_000, explain=False)
MOST_IMPROVEMENTS = 4
MOST_REFILLS = 3
SCALAR_CHANGES = (Change.NO_OVERHANG, Change.SMALL_SCALARS, Change.SMALL_BOUND, Change.WIDER_PITCH, Change.ONE_SCALAR)
RAGGED_FAULTS = (Kind.BARRIER_DIVERGENCE, Kind.UNINITIALIZED_READ, Kind.SUBGROUP_MISUSE)


class Excuse(Enum):
    """What it means that a fault goes away under another guess."""

    NONE = auto()  # nothing: that guess only hides it
    WARNING = auto()
    NOISE = auto()  # the first guess did not suit the kernel


def excuse(change: Change, fault: Fault) -> Excuse:
    kind = fault.kind
    is_race_in_tile = kind is Kind.DATA_RACE and fault.space is Space.SHARED
    is_wait = kind is Kind.HANG and fault.cause is not Cause.ENDLESS_LOOP
    if change is Change.NO_OVERHANG and kind in RAGGED_FAULTS:
        return Excuse.NONE  # a kernel that tests its id against a size means to handle a ragged last group
    if change in (Change.SMALL_SCALARS, Change.ONE_SCALAR) and is_race_in_tile:
        return Excuse.NONE  # a loop that runs once hides a barrier missing between its trips
    if change in (Change.LEAST_ROOM, Change.SMALL_BOUND) and kind is not Kind.OUT_OF_BOUNDS:
        return Excuse.NONE  # too few lanes are left to meet each other
    if change not in (*SCALAR_CHANGES, Change.INPUTS) and is_wait:
        return Excuse.NONE  # a lock must work when it is contended, and a flag starts as zero
    if kind in (Kind.OUT_OF_BOUNDS, Kind.UNINITIALIZED_READ):
        return Excuse.NOISE
    is_overlap = kind is Kind.DATA_RACE and (not is_race_in_tile or change is Change.WIDER_PITCH)
    if change in (*SCALAR_CHANGES, Change.GROUP_SIZE) and (is_overlap or fault.cause is Cause.ENDLESS_LOOP):
        return Excuse.NOISE
    return Excuse.WARNING


@dataclass(frozen=True)
class Trial:
    """What one guess showed."""

    results: Results

    @property
    def lines(self) -> set[tuple[str, int]]:
        return {position[:2] for position in self.results.reached}

    @property
    def faults(self) -> set[object]:
        return {fault.key for outcome in self.results.outcomes for fault in outcome.faults}

    @property
    def errors(self) -> dict[object, Fault]:
        return {fault.key: fault for outcome in self.results.outcomes for fault in outcome.faults if fault.is_error}

    @property
    def finished(self) -> bool:
        verdicts = {outcome.verdict for outcome in self.results.outcomes}
        return Verdict.INCONCLUSIVE not in verdicts and verdicts != {Verdict.UNSUPPORTED}

    def clears(self, fault: Fault, before: "Trial", change: Change) -> bool:
        """Whether it ran the lines of a fault that `before` has, with neither that fault nor a new one."""
        lines = before.lines & {mark.position[:2] for mark in fault.marks}
        # A loop that follows a list of commands ends on other data, and runs other commands' lines.
        if not (lines or (fault.cause is Cause.ENDLESS_LOOP and change is Change.INPUTS)):
            lines = before.lines
        # In `if (x > *most) *most = x;` the line runs even if its store does not.
        accesses = before.results.reached & {mark.position for mark in fault.marks}
        is_gone = fault.key not in self.faults and self.errors.keys() <= before.errors.keys()
        return is_gone and self.finished and lines <= self.lines and accesses <= self.results.reached


def search_guessed(
    kernel: Kernel,
    request: Request,
    targets: Sequence[Traits],
    options: Options = Options(),  # noqa: B008
    expect: Expectation | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Results:
    trials = Trials(kernel, request)
    guess = trials.settle()
    launch = trials.launch(guess)
    if replay := options.replay:
        launch = replace(launch, groups=replay.groups, group_size=replay.group_size, dimensions=replay.dimensions)
    found = Trial(search(kernel, launch, targets, options, expect, progress))
    again = replace(options, replay=None, explain=False)
    excuses = {}
    for key, fault in found.errors.items():
        failing = [
            target
            for target, outcome in zip(targets, found.results.outcomes, strict=True)
            if any(other.key == key and other.is_error for other in outcome.faults)
        ]
        excuses[key] = trials.retest(guess, fault, found, failing, again, expect)
    return replace(found.results, outcomes=tuple(_excused(outcome, excuses) for outcome in found.results.outcomes))


class Trials:
    """Runs guesses, each only once."""

    def __init__(self, kernel: Kernel, request: Request) -> None:
        self.kernel = kernel
        self.guesser = Guesser(kernel, request)
        self._device = replace(FORGIVING, subgroup_sizes=(kernel.subgroup_size or 32,))
        self._synchronizing = {
            place[:2] for place, landmark in landmarks(kernel).items() if landmark is not Landmark.ACCESS
        }
        self._lengths: dict[Guess, dict[Variable, int]] = {}
        self._done: dict[object, Trial] = {}

    def settle(self) -> Guess:
        guess = self.guesser.first()
        for _ in range(MOST_IMPROVEMENTS):
            better = next(self._improvements(guess), None)
            if better is None:
                break
            guess = better
        return guess

    def launch(self, guess: Guess) -> Launch:
        return self.probe(guess).results.launch

    def probe(self, guess: Guess) -> Trial:
        return self._run(guess, [self._device], QUICK, None)

    def retest(
        self,
        guess: Guess,
        fault: Fault,
        found: Trial,
        targets: list[Traits],
        options: Options,
        expect: Expectation | None,
    ) -> Excuse:
        expect = expect if fault.cause is Cause.EXPECTATION else None
        quick = replace(QUICK, subgroup_size=fault.subgroup_size or None, resident=options.resident)
        for change, other in self._others(guess):
            if excuse(change, fault) is Excuse.NONE:
                continue
            # One schedule is often enough to see the fault again. To say that it is gone takes all of them.
            try:
                if self._run(other, targets[:1], quick, expect).clears(fault, found, change) and self._run(
                    other, targets, options, expect
                ).clears(fault, found, change):
                    return excuse(change, fault)
            except InputError:
                continue  # the user's expectation or images do not fit that guess
        return Excuse.NONE

    def _improvements(self, guess: Guess) -> Iterator[Guess]:
        before = self.probe(guess)
        falls_short = not self.guesser.usage.lines <= before.lines and not before.errors
        for change, other in self._others(guess):
            noise = [fault for fault in before.errors.values() if excuse(change, fault) is Excuse.NOISE]
            may_reach_more = falls_short and change in (*SCALAR_CHANGES, Change.OUTPUTS)
            may_finish = not before.finished and change in (Change.SMALL_SCALARS, Change.ONE_SCALAR, Change.INPUTS)
            if not (noise or may_reach_more or may_finish):
                continue
            try:
                after = self.probe(other)
            except InputError:
                continue
            if _is_better(after, before, change, self._synchronizing):
                yield other

    def _others(self, guess: Guess) -> Iterator[tuple[Change, Guess]]:
        seen = {self._identity(guess, {})}
        for change, other in self.guesser.others(guess):
            if (identity := self._identity(other, {})) not in seen:
                seen.add(identity)
                self._lengths.setdefault(other, dict(self._lengths.get(guess, {})))
                yield change, other

    def _identity(self, guess: Guess, lengths: dict[Variable, int]) -> object:
        return guess.shape, tuple(self.guesser.arguments(guess, lengths).items())

    def _run(self, guess: Guess, targets: list[Traits], options: Options, expect: Expectation | None) -> Trial:
        key = (guess, tuple(targets), options, expect)
        if key not in self._done:
            lengths = self._lengths.setdefault(guess, {})
            # A buffer grows by zeros, which are no plausible data: fill it at its new length, and run again.
            for _ in range(MOST_REFILLS):
                arguments = self.guesser.arguments(guess, lengths)
                results = search(self.kernel, self.guesser.launch(guess.shape, arguments), targets, options, expect)
                lengths.update({variable: len(data) for variable, data in results.launch.contents.items()})
                if self.guesser.arguments(guess, lengths) == arguments:
                    break
            self._done[key] = Trial(results)
        return self._done[key]


def _is_better(after: Trial, before: Trial, change: Change, synchronizing: set[tuple[str, int]]) -> bool:
    lost = [fault for key, fault in before.errors.items() if key not in after.errors]
    if not after.finished or any(excuse(change, fault) is not Excuse.NOISE for fault in lost):
        return False
    new = [fault for key, fault in after.errors.items() if key not in before.errors]
    if any(before.lines >= {mark.position[:2] for mark in fault.marks} for fault in new):
        return False
    if before.lines & synchronizing < after.lines & synchronizing and len(after.lines) >= len(before.lines):
        return True  # the other side of a branch, where more happens
    return after.lines >= before.lines and (bool(lost) or after.lines > before.lines or not before.finished)


def _excused(outcome: Outcome, excuses: dict[object, Excuse]) -> Outcome:
    faults = []
    for fault in outcome.faults:
        reason = excuses[fault.key] if fault.is_error else Excuse.NONE
        if reason is Excuse.WARNING:
            faults.append(replace(fault, is_error=False, premises=fault.premises | {Premise.GUESS}))
        elif reason is Excuse.NONE:
            faults.append(fault)
    verdict = outcome.verdict
    if verdict in (Verdict.PROVED, Verdict.FAIL) and not any(fault.is_error for fault in faults):
        verdict = Verdict.INCONCLUSIVE if outcome.reason else Verdict.PASS
    return replace(outcome, verdict=verdict, faults=tuple(faults))
