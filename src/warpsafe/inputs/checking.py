"""Checks a kernel that came without a launch.

A first guess comes from how the kernel uses its arguments, and quick runs improve it. Further launches reach what it
does not. The solver then shows that no input has a race or a broken barrier, or suggests one that has. Every finding
comes from a run, and is an error unless an assumption removes it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from warpsafe.engine.records import Spread
from warpsafe.errors import InputError
from warpsafe.inputs.claims import CLAIMED, Claim, Claims
from warpsafe.inputs.guess import Guess
from warpsafe.inputs.settling import Settler
from warpsafe.inputs.trials import QUICK, Trial, Trials
from warpsafe.inputs.unsettled import outruns_the_search, rests_on_a_default, rests_on_a_fixture
from warpsafe.ir import Kernel, Position
from warpsafe.judge import Cause, Fault, Kind, Outcome, Premise, Verdict
from warpsafe.launch import Request
from warpsafe.launch.assumptions import Assumption
from warpsafe.launch.coverage import Landmark, landmarks, outputs
from warpsafe.search import Expectation, Options, Results, search
from warpsafe.targets.model import Traits

Progress = Callable[[int, int], None]

LONG_GUESS_BUDGET = 500_000_000  # where no guess was short, its data has probably sent a loop astray
UNREACHED = "no launch that was tried reaches line {}; give one that does with --groups and --arg"
UNSETTLED = "no guess suits line {}, which rests on too many of them to try all; give a launch with --groups and --arg"
WORST_FIRST = (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS, Verdict.UNSUPPORTED)


def search_guessed(
    kernel: Kernel,
    request: Request,
    targets: Sequence[Traits],
    options: Options = Options(),  # noqa: B008
    expect: Expectation | None = None,
    progress: Progress | None = None,
) -> Results:
    settler = Settler(Trials(kernel, request, options.subgroup_size), request.assumes)
    claims = Claims(settler)
    first = settler.settle(_fitting(settler, claims))
    further = [*settler.with_several_subgroups(first), *settler.detours(first), *settler.crowded(first)]
    further += settler.negated(first)
    hangs = any(each.kind is Kind.HANG for each in settler.trials.probe(first).errors.values())
    sought, unreached = claims.toward(first, [] if hangs else _missing(settler.trials, [first, *further]))
    further = [settler.cleared(each) for each in (*further, *sought)]
    claim = claims.claim(first)
    checker = Checker(settler, targets, replace(options, is_guessed=True), expect, progress)
    results = _joined(list(map(checker.check, dict.fromkeys([first, *further, *claim.faulty]))))
    unreached = [each for each in unreached if each not in results.reached]
    for_runs = [*settler.given, *claims.without_repeats(first, settler.assumes)]
    is_replaced = Kind.DATA_RACE in claim.free_of
    others = [each for each in settler.assumes if each in settler.beyond_races or not is_replaced]
    for_claim = [*settler.given, *claims.without_repeats(first, [*claim.assumes, *others])]
    claim = replace(claim, assumes=for_claim)
    outcomes = tuple(_concluded(each, for_runs, claim, unreached, checker.unsettled) for each in results.outcomes)
    return replace(results, outcomes=outcomes)


class Checker:
    """Searches one guess on the real targets."""

    def __init__(
        self,
        settler: Settler,
        targets: Sequence[Traits],
        options: Options,
        expect: Expectation | None,
        progress: Progress | None,
    ) -> None:
        self.settler, self.trials, self.grounds = settler, settler.trials, settler.grounds
        self.unsettled: list[Position] = []  # of the faults that outran the search for a witness
        self.targets, self.options, self.expect, self.progress = targets, options, expect, progress

    def check(self, guess: Guess) -> Results:
        found = self._search(guess, self.options)
        changed = self._reconsidered(guess, found)
        if any(found.faults[key].kind is Kind.HANG for key in changed) and not self.options.is_thorough:
            found = self._search(guess, replace(self.options, is_thorough=True))  # the hang made the search stop early
            changed = self._reconsidered(guess, found)

        def remaining(outcome: Outcome) -> Iterator[Fault]:
            for fault in outcome.faults:
                if fault.key not in changed:
                    yield fault
                elif premise := changed[fault.key]:
                    yield fault.resting_on(premise)

        # A proof for one guessed launch would say little, so none is claimed.
        outcomes = tuple(
            replace(each, faults=tuple(remaining(each)), is_complete=False) for each in found.results.outcomes
        )
        return replace(found.results, outcomes=outcomes)

    def _search(self, guess: Guess, options: Options) -> Trial:
        launch, probe = self.trials.launch(guess), self.trials.probe(guess)
        if replay := options.replay:
            launch = replace(launch, groups=replay.groups, group_size=replay.group_size, dimensions=replay.dimensions)
        if not probe.finished:
            options = replace(options, budget=options.budget or LONG_GUESS_BUDGET)

        return Trial(search(self.trials.kernel, launch, self.targets, options, self.expect, self.progress))

    def _reconsidered(self, guess: Guess, found: Trial) -> dict[object, Premise | None]:
        """The errors that rest on what no witness can vary, and those that an assumption removes."""
        changed: dict[object, Premise | None] = {}
        for key, fault in found.errors.items():
            if fault.cause is Cause.EXPECTATION:
                continue
            is_new = key not in self.trials.probe(guess).errors
            if rests_on_a_fixture(fault, self.grounds) or (
                is_new and rests_on_a_default(fault, self.grounds, *self.trials.device.subgroup_sizes)
            ):
                changed[key] = Premise.GUESS
            elif is_new and not self._joins_a_race(guess, fault) and self._is_assumed_away(guess, fault, found):
                changed[key] = None
            elif not is_new and outruns_the_search(fault, self.grounds, self._working(guess, fault)):
                changed[key] = Premise.GUESS
                self.unsettled.append(fault.marks[0].position)
        return changed

    def _working(self, guess: Guess, fault: Fault) -> list[Trial]:
        """The probes in which several lanes ran its first line. For a lone lane's fault, or on made-up data, any."""
        is_any = self.grounds.is_lone(fault) or guess.data != self.trials.guesser.first().data
        line, probes = fault.marks[0].position[:2], self.trials.probes_like(guess)
        return [each for each in probes if is_any or Spread.LANES in each.work.get(line, Spread.RAN)]

    def _joins_a_race(self, guess: Guess, fault: Fault) -> bool:
        """Whether both of its accesses are in races that no assumption has removed, after a search like this."""
        races = (each for each in self.trials.probe(guess).errors.values() if each.kind is Kind.DATA_RACE)
        racing = {mark.position[:2] for each in races if each.cause is fault.cause for mark in each.marks[:2]}
        return racing.issuperset(mark.position[:2] for mark in fault.marks[:2])

    def _is_assumed_away(self, guess: Guess, fault: Fault, found: Trial) -> bool:
        """For a fault that only some target shows."""
        if self.trials.is_exhausted:
            return False
        pairs = zip(self.targets, found.results.outcomes, strict=True)
        failing = [target for target, outcome in pairs if any(each.key == fault.key for each in outcome.faults)]
        quick = replace(QUICK, subgroup_size=fault.subgroup_size or None, resident=self.options.resident)
        full = replace(self.options, replay=None, explain=False)

        def run(other: Guess) -> Iterator[Trial]:
            # One schedule is often enough to see the fault again. To say that it is gone takes all of them.
            if fault.key in (first := self.trials.run(other, failing[:1], quick)).faults:
                yield first
            yield self.trials.run(other, failing, full)

        return bool(self.settler.assume_away(guess, [fault], found, run))


def _fitting(settler: Settler, claims: Claims) -> Guess:
    """The first guess, brought into line with the user's assumptions and the kernel's assertions."""
    first = settler.guesser.first()
    if settler.trials.keeps(first, settler.given) and not settler.trials.probe(first).fails_an_assertion:
        return first
    fitted = claims.fitted(first) or first
    if (
        settler.trials.keeps(first, settler.given)
        and (trial := settler.trials.attempt(fitted))
        and trial.fails_an_assertion
    ):
        return first  # the assertion is about more than sizes
    for each in (fitted, first, *(other for _, other in settler.trials.others(fitted))):
        if settler.trials.attempt(each) and settler.trials.keeps(each, settler.given):
            return each
    broken = " and ".join(f"`{each.text}`" for each in settler.given)
    raise InputError(
        f"no small launch of `{settler.kernel.name}` was found that keeps {broken}; give one with --groups and --arg"
    )


def _missing(trials: Trials, guesses: Sequence[Guess]) -> list[Position]:
    """The writes and barriers that none of them reaches."""
    reached = {place for each in guesses for place in trials.probe(each).results.reached}
    results = outputs(trials.kernel)
    wanted = (
        place
        for place, landmark in landmarks(trials.kernel).items()
        if landmark is not Landmark.ACCESS or place in results
    )
    return [place for place in wanted if place not in reached]


def _concluded(
    outcome: Outcome,
    assumes: Sequence[Assumption],
    claim: Claim,
    unreached: Sequence[Position],
    unsettled: Sequence[Position],
) -> Outcome:
    if outcome.obstacle:
        return outcome
    seen = {fault.kind for fault in outcome.faults}
    free_of = tuple(kind for kind in CLAIMED if kind in claim.free_of and kind not in seen)
    failing = {fault.kind for fault in outcome.faults if fault.is_error}
    if failing & claim.free_of:
        free_of = ()  # it assumed what the failing launch shows cannot be assumed
    assumes = claim.assumes if free_of else assumes
    shortfalls = [outcome.shortfall, *(UNSETTLED.format(each.line) for each in unsettled)]
    if Kind.DATA_RACE not in free_of and not failing:
        shortfalls += [UNREACHED.format(each.line) for each in unreached]
    unclaimed = "" if seen.intersection(CLAIMED) else claim.obstacle
    return replace(
        outcome,
        shortfall=next(filter(None, shortfalls), ""),
        assumes=tuple(dict.fromkeys(each.text for each in assumes)),
        always_free_of=free_of,
        unclaimed=unclaimed,
    )


def _joined(launches: Sequence[Results]) -> Results:
    """Under the first launch that shows an error. Each token still replays, since a replay runs them all."""
    launches = sorted(launches, key=lambda results: not Trial(results).errors)
    outcomes = []
    for alike in zip(*(results.outcomes for results in launches), strict=True):
        faults: dict[object, Fault] = {}
        for fault in sorted((fault for each in alike for fault in each.faults), key=lambda fault: not fault.is_error):
            faults.setdefault(fault.key, fault)
        worst = min(alike, key=lambda outcome: WORST_FIRST.index(outcome.verdict))
        outcomes.append(replace(worst, faults=tuple(faults.values()), schedules=sum(each.schedules for each in alike)))
    reached = frozenset().union(*(results.reached for results in launches))
    return replace(launches[0], outcomes=tuple(outcomes), reached=reached)
