"""Improves a first guess by quick runs, until the kernel fits it and as many lines run as can."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, product, takewhile, zip_longest
from math import prod

from warpsafe.engine.records import Spread
from warpsafe.inputs.grounds import Grounds
from warpsafe.inputs.guess import Change, Guess
from warpsafe.inputs.guess.scalars import Sizing
from warpsafe.inputs.guess.shapes import PORTABLE_GROUP_SIZE, WARP, Sizes
from warpsafe.inputs.trials import Trial, Trials
from warpsafe.inputs.unsettled import rests_on_a_fixture
from warpsafe.inputs.witnesses import Runner, Witnesses
from warpsafe.ir import Space
from warpsafe.judge import Cause, Fault, Kind
from warpsafe.launch.assumptions import Assumption
from warpsafe.launch.coverage import Landmark, landmarks, outputs

MOST_IMPROVEMENTS = 6
MOST_ROUTES = 6
MOST_SINGLE_CHANGES = 24
MOST_DETOURS = 12
MOST_NEGATED = 3
NEGATIVE = -2
MOST_MISSES = 24  # tries at a detour that reach nothing new
DATA_CHANGES = (Change.SIZING, Change.INPUTS, Change.OUTPUTS)


class Settler:
    def __init__(self, trials: Trials, given: Iterable[Assumption]) -> None:
        self.trials, self.guesser, self.kernel = trials, trials.guesser, trials.kernel
        self.grounds = Grounds(self.guesser)
        self.given = list(given)
        self.assumes: list[Assumption] = []  # each has removed a fault
        self.beyond_races: set[Assumption] = set()  # those of them that a claim about races does not replace
        self._group_size: Sizes | None = None  # once that is settled, no other can be assumed
        self._goals = [place for place, landmark in landmarks(self.kernel).items() if landmark is not Landmark.ACCESS]
        self._synchronizing = {place[:2] for place in self._goals}

    def settle(self, guess: Guess) -> Guess:
        guess = self._short(guess)
        for _ in range(MOST_IMPROVEMENTS):
            better = self._with_room(guess) or self._to_witness(guess) or next(self._reaching_more(guess), None)
            if better is None:
                break
            guess = better
        # A claim for one subgroup would say little of a kernel that combines several.
        larger = (each for each in self.with_several_subgroups(guess) if self._is_as_good(each, guess))
        guess = next(larger, guess)
        self._group_size = guess.shape.group_size
        return guess

    def cleared(self, guess: Guess, *likely: Guess) -> Guess:
        """The guess, or one that keeps the assumptions which remove its faults."""
        for _ in range(MOST_IMPROVEMENTS):
            if not (better := self._with_room(guess) or self._to_witness(guess, *likely)):
                break
            guess = better
        return guess

    def assume_away(
        self, guess: Guess, faults: Sequence[Fault], found: Trial, run: Runner, likely: Sequence[Guess] = ()
    ) -> Guess | None:
        """A witness, whose assumptions hold from then on."""
        kept = [each for each in (*self.given, *self.assumes) if self.trials.keeps(guess, [each])]
        witnesses = Witnesses(self.trials, self.grounds, guess, found, faults, kept)
        # Only a false error is worth many long runs.
        is_vital = any(each.is_error and not rests_on_a_fixture(each, self.grounds) for each in faults)

        def may_go_on(_: Guess) -> bool:
            return not (self.trials.is_exhausted if is_vital else self.trials.is_spent(guess))

        others = chain(likely, takewhile(may_go_on, self._alternatives(guess, witnesses)))
        if not (witness := witnesses.first_among(others, run)):
            return None
        self.assumes += [each for each in witness.assumes if each not in (*self.assumes, *self.given)]
        if any(each.kind is not Kind.DATA_RACE for each in witness.removed):
            self.beyond_races.update(witness.assumes)
        return witness.guess

    def detours(self, first: Guess) -> list[Guess]:
        """Guesses of the same shape, for the barriers, atomics and stores that `first` does not reach."""
        taken, reached, misses = [first], set(self.trials.probe(first).results.reached), 0
        stores = (sorted(outputs(self.kernel, each), key=str) for each in (Space.GLOBAL | Space.IMAGE, Space.SHARED))
        goals = dict.fromkeys(chain(self._goals, *stores))
        for guess in taken:
            missing = [at for at in goals if at not in reached]
            if not missing:
                break
            routes = self.guesser.toward(guess, missing) if guess is first or not misses else {}
            data = [other for change, other in self.trials.others(guess) if change in DATA_CHANGES and guess is first]
            for place, other in (*((at, each) for at in routes for each in routes[at]), *product(missing[:1], data)):
                if reached.issuperset([place] if other not in data else missing):
                    continue
                if len(taken) > MOST_DETOURS or misses >= MOST_MISSES:
                    return taken[1:]
                trial = self.trials.attempt(other)
                if (
                    trial
                    and trial.finished
                    and not (trial.results.reached - reached).isdisjoint(missing)
                    and self.trials.keeps(other, self.given)
                ):
                    reached |= trial.results.reached
                    taken.append(other)
                else:
                    misses += 1
        return taken[1:]

    def with_several_subgroups(self, guess: Guess) -> list[Guess]:
        """One subgroup cannot show a race between two."""
        if prod(guess.shape.group_size) > WARP or not self.guesser.usage.combines_subgroups:
            return []
        larger = (other for change, other in self.trials.others(guess) if change is Change.GROUP_SIZE)
        fitting = (each for each in larger if WARP < prod(each.shape.group_size) <= PORTABLE_GROUP_SIZE)
        return [
            each
            for each in islice(fitting, 1)
            if self.trials.attempt(each) and self.trials.keeps(each, (*self.given, *self.assumes))
        ]

    def _alternatives(self, guess: Guess, witnesses: Witnesses) -> Iterator[Guess]:
        """Those that would promise the least come first, and a smaller launch last."""
        if self.trials.probe(guess).fails_an_assertion:
            yield from (other for _, other in self._routes(guess))
        sizes = (self._group_size, guess.shape.group_size)
        others = [
            each for each in self.trials.others(guess) if not self._group_size or each[1].shape.group_size in sizes
        ]
        singles = (other for change, other in others if change is Change.ONE_SCALAR and witnesses.may_help(other))
        yield from (other for change, other in others if change not in (Change.ONE_SCALAR, Change.FEWER_LANES))
        yield from islice(singles, MOST_SINGLE_CHANGES)
        if not self.trials.probe(guess).faults.keys().isdisjoint(each.key for each in witnesses.faults):
            yield witnesses.fitted()
        yield from (other for change, other in others if change is Change.FEWER_LANES)

    def _short(self, guess: Guess) -> Guess:
        """Fitting takes many runs, so a long guess that fits badly gives way to one with short loops."""
        before, small = self.trials.probe(guess), replace(guess, sizing=Sizing.SMALL)
        if before.finished or not all(map(self.grounds.is_misfit, before.errors.values())):
            return guess
        after = self.trials.attempt(small)
        if not before.errors:
            if not (after and after.finished and not after.errors) and self.trials.ends_with_patience(guess):
                self.trials.be_patient()
            return guess
        if not (after and after.finished):
            self.trials.be_patient()
            return guess
        return small if after.errors and self.trials.keeps(small, self.given) else guess

    def _with_room(self, guess: Guess) -> Guess | None:
        """An image whose size nobody gave grows to fit, as a buffer does."""

        def overruns(each: Guess) -> int:
            faults = self.trials.probe(each).faults.values()
            outside = (each for each in faults if each.space is Space.IMAGE and each.kind is Kind.OUT_OF_BOUNDS)
            return sum(rests_on_a_fixture(each, self.grounds) for each in outside)

        if not overruns(guess):
            return None
        zoomed = (each for each in self.guesser.zoomed(guess) if self.trials.attempt(each))
        return next((each for each in zoomed if overruns(each) < overruns(guess)), None)

    def _to_witness(self, guess: Guess, *likely: Guess) -> Guess | None:
        found = self.trials.probe(guess)
        faults = _suspects(found)
        return (
            self.assume_away(guess, faults, found, lambda each: [self.trials.probe(each)], likely) if faults else None
        )

    def _reaching_more(self, guess: Guess) -> Iterator[Guess]:
        before = self.trials.probe(guess)
        is_sound = all(map(self._may_be_lost, before.errors.values()))
        falls_short = is_sound and (before.fails_an_assertion or not self.guesser.usage.lines <= before.lines)
        for change, other in chain(self._routes(guess) if falls_short else (), self.trials.others(guess)):
            may_reach_more = falls_short and change in (Change.SIZING, Change.ROUTE, Change.OUTPUTS)
            if change is Change.GROUP_SIZE and falls_short and not self._synchronizing <= before.lines:
                may_reach_more = prod(guess.shape.group_size) < prod(other.shape.group_size) <= PORTABLE_GROUP_SIZE
            may_finish = not before.finished and change in (Change.SIZING, Change.ONE_SCALAR, Change.INPUTS)
            if not (may_finish or (may_reach_more and not self.trials.is_spent(guess))):
                continue
            after = self.trials.attempt(other)
            if after and self._is_better(after, before) and self.trials.keeps(other, (*self.given, *self.assumes)):
                yield other

    def _is_as_good(self, other: Guess, guess: Guess) -> bool:
        after, before = self.trials.probe(other), self.trials.probe(guess)
        return after.finished and not after.faults and not before.faults and after.lines >= before.lines

    def _is_better(self, after: Trial, before: Trial) -> bool:
        lost = [fault for key, fault in before.errors.items() if key not in after.errors]
        if not (after.finished and all(map(self._may_be_lost, lost))):
            return False
        new = [fault for key, fault in after.errors.items() if key not in before.errors]
        if any(before.lines >= {mark.position[:2] for mark in fault.marks} for fault in new):
            return False
        if before.lines & self._synchronizing < after.lines & self._synchronizing and len(after.lines) >= len(
            before.lines
        ):
            return True  # the other side of a branch, where more happens
        return after.lines >= before.lines and (after.lines > before.lines or not before.finished)

    def _may_be_lost(self, fault: Fault) -> bool:
        """To a launch that reaches more, with no assumption stated. An assertion is its own."""
        return fault.cause is Cause.ASSERTION or rests_on_a_fixture(fault, self.grounds)

    def _routes(self, guess: Guess) -> Iterator[tuple[Change, Guess]]:
        """The last lines first, since the way there often passes the others."""
        before = self.trials.probe(guess)
        lines = set() if before.fails_an_assertion else before.lines
        missing = [place for place in reversed(landmarks(self.kernel)) if place[:2] not in lines]
        routes = self.guesser.toward(guess, missing).values()
        best_first = dict.fromkeys(each for column in zip_longest(*routes) for each in column if each)
        for other in islice(best_first, MOST_ROUTES):
            yield Change.ROUTE, other

    def negated(self, guess: Guess) -> list[Guess]:
        """A kernel that asks for the sign of an argument means to handle a negative one."""
        tested = (each for each in self.guesser.free_scalars if self.guesser.usage.scalars[each].has_its_sign_tested)
        found = []
        for scalar in islice(tested, MOST_NEGATED):
            other = guess.with_scalar(scalar, NEGATIVE)
            trial = self.trials.attempt(other)
            if not trial or trial.fails_an_assertion:
                continue
            races = any(each.kind is Kind.DATA_RACE for each in trial.errors.values())
            if races and self.trials.keeps(other, self.given):
                found.append(other)
        return found

    def crowded(self, guess: Guess) -> list[Guess]:
        """A write that only one lane made cannot have raced. Larger integers may let more lanes through."""
        spread = self.trials.probe(guess).results.spread
        lonely = {at for at in outputs(self.kernel) if spread.get(at) == Spread.RAN}
        larger = self.guesser.enlarged(guess)
        trial = lonely and larger != guess and self.trials.attempt(larger)
        is_fuller = (
            trial and trial.finished and any(trial.results.spread.get(each, 0) & Spread.LANES for each in lonely)
        )
        return [larger] if is_fuller and self.trials.keeps(larger, (*self.given, *self.assumes)) else []


def _suspects(found: Trial) -> list[Fault]:
    """Lanes that overlap store the same value as often as not."""
    return [each for each in found.faults.values() if each.is_error or each.cause is Cause.SAME_VALUE]
