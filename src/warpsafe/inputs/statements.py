"""Puts into words what a witness has, and the launch with the faults lacks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, permutations

from warpsafe.inputs.grounds import Grounds, Input
from warpsafe.inputs.guess import Guess
from warpsafe.inputs.guess.origins import ScalarArgument
from warpsafe.inputs.guess.usage import ScalarUse
from warpsafe.inputs.promises import SizeRelation, of_data, of_group_size, relations
from warpsafe.inputs.trials import Trials
from warpsafe.ir import Space, Variable
from warpsafe.judge import Cause, Fault, Kind
from warpsafe.launch.assumptions import AXES, Assumption, Facts

MOST_BISECTED = 4  # scalars
UNITS = (2, 4, 8, 16)  # that a size can be a multiple of
MOST_TESTED = 4  # bounds


class AssumptionWriter:
    """`works` says whether another launch is a witness too, and `returns` whether it has one of the faults."""

    def __init__(
        self,
        trials: Trials,
        grounds: Grounds,
        faults: Sequence[Fault],
        works: Callable[[Guess], bool],
        returns: Callable[[Guess], bool],
    ) -> None:
        self.trials, self.guesser, self.grounds = trials, trials.guesser, grounds
        self.faults, self.works, self.returns = faults, works, returns

    def between(self, bad: Guess, good: Guess) -> Iterator[Assumption]:
        if good.shape.group_size != bad.shape.group_size:
            yield from of_group_size(good.shape.group_size)
        elif good.shape.groups != bad.shape.groups:
            yield from self._of_groups(bad, good)
        else:
            yield from self._of_scalars(bad, good)
            yield from self._of_buffers(self._facts(bad), self._facts(good))

    def _of_groups(self, bad: Guess, good: Guess) -> Iterator[Assumption]:
        for axis, (fitting, too_many) in enumerate(zip(good.shape.groups, bad.shape.groups, strict=False)):
            if fitting >= too_many:
                continue

            def works_with(count: int, axis: int = axis) -> bool:
                return self.works(replace(good, shape=good.shape.with_groups(axis, count)))

            most = _last_that_works(fitting, too_many, works_with)
            yield Assumption(f"groups.{AXES[axis]} {'==' if most == 1 else '<='} {most}")

    def _of_scalars(self, bad: Guess, good: Guess) -> Iterator[Assumption]:
        changed = [each for each in self.guesser.changed(bad, good) if each.has_name]
        for scalar in changed:
            if scalar.type.is_float:
                yield Assumption(f"{scalar.name} == {float(self.guesser.scalars(good)[scalar])}")
            elif stated := self._of_integer(bad, good, scalar, may_bisect=len(changed) <= MOST_BISECTED):
                yield stated

    def _of_integer(self, bad: Guess, good: Guess, scalar: ScalarArgument, *, may_bisect: bool) -> Assumption | None:
        """A floor or a cap, if the values beyond the witness's work too. Otherwise, what is special about that one."""
        fitting, failing = int(self.guesser.scalars(good)[scalar]), int(self.guesser.scalars(bad)[scalar])
        is_raised, telling = fitting > failing, self._telling(bad, good, scalar)

        def works_at(value: int) -> bool:
            return self.works(good.with_scalar(scalar, value))

        if all(each.kind is Kind.SUBGROUP_MISUSE for each in self.faults) and (
            whole := [each for each in telling if each.sign == "%"]
        ):
            return whole[0].stated
        is_lone = may_bisect and (failing > 0 or not is_raised) and works_at(failing + (-1 if is_raised else 1))
        has_neighbours = not may_bisect or fitting <= 1 or abs(fitting - failing) == 1
        is_bound = not is_lone and (has_neighbours or works_at(fitting + 1) or works_at(fitting - 1))
        if is_bound and not self.guesser.is_group_count(bad, good):
            last = _last_that_works(fitting, failing, works_at) if may_bisect else fitting
            if not (is_raised and may_bisect and self.returns(good.with_scalar(scalar, last + 1))):
                return self._bound(bad, good.with_scalar(scalar, last), scalar, is_floor=is_raised)
        if telling:
            return telling[-1].stated  # the strongest: one witness cannot show that a weaker one is enough
        for unit in UNITS:
            if fitting and fitting % unit == 0 and failing % unit and works_at(fitting + unit):
                return Assumption(f"{scalar.name} % {unit} == 0")
        is_asked_for = any(each.cause in (Cause.ASSERTION, Cause.BAD_OPERAND) for each in self.faults)
        return Assumption(f"{scalar.name} == {fitting}") if is_asked_for else None

    def _bound(self, bad: Guess, last: Guess, scalar: ScalarArgument, *, is_floor: bool) -> Assumption | None:
        """By another size if one is that very number. Only a lack of room can cap a size by a constant."""
        value = int(self.guesser.scalars(last)[scalar])
        bounds = (each for each in self._telling(bad, last, scalar) if each.sign == ">=" and each.slack == 1)
        tight = (each for each in bounds if (each.name == scalar.name) == is_floor and not each.other.isdigit())
        if real := next((each for each in islice(tight, MOST_TESTED) if self._binds(each, last, scalar)), None):
            return real.stated
        if is_floor:
            return Assumption(f"{scalar.name} >= {value}")
        side = last.shape.group_size[0]
        if value in (side, side - 1) and side > 2 and all(map(self._may_be_capped, self.faults)):
            return Assumption(f"{scalar.name} {'<=' if value == side else '<'} group_size.x")
        has_limits = any(self.grounds.is_misfit(each) or self.grounds.has_rows(each) for each in self.faults)
        is_a_stride = self.guesser.usage.scalars[scalar].uses.keys() == {ScalarUse.PITCH}
        is_trivial = value < 2 and not ((value and is_a_stride) or any(map(self.grounds.is_lone, self.faults)))
        return Assumption(f"{scalar.name} <= {value}") if has_limits and not is_trivial else None

    def _may_be_capped(self, fault: Fault) -> bool:
        return self.grounds.is_misfit(fault) or fault.kind is Kind.UNINITIALIZED_READ

    def _binds(self, bound: SizeRelation, last: Guess, scalar: ScalarArgument) -> bool:
        """Two arguments are often equal by chance. If the bound is real, the fault returns when the other breaks it."""
        values = self.guesser.scalars(last)
        for other in (each for each in self.guesser.free_scalars if each.name in bound.stated.names - {scalar.name}):
            broken = values[other] // 2 if other.name == bound.name else 2 * values[other]
            return not self.works(last.with_scalar(other, int(broken)))
        return True

    def _telling(self, bad: Guess, good: Guess, scalar: ScalarArgument) -> list[SizeRelation]:
        """The relations between it and the other numbers that the faults rest on, which only `good` keeps."""
        names = {each.name for each in self._inputs() if isinstance(each, ScalarArgument)} | {scalar.name}
        numbers = {name: value for name, value in self.guesser.integers(good).items() if name in names}
        facts, found = self._facts(bad), relations(numbers, good.shape, self.guesser.usage)
        return [each for each in found if scalar.name in each.stated.names and not each.stated.holds_in(facts)]

    def _of_buffers(self, bad: Facts, good: Facts) -> Iterator[Assumption]:
        relied_on = {each for each in self._inputs() if isinstance(each, Variable)}
        variables = sorted(relied_on or self.guesser.free_buffers, key=lambda each: each.name)
        buffers = {name: variable for variable in variables for name in good.integer_buffers(variable)}

        def tells(promise: Assumption) -> bool:
            return promise.holds_in(good) and not promise.holds_in(bad)

        runs = (Assumption(f"gap({starts}) >= max({counts})") for starts, counts in permutations(buffers, 2))
        if any(each.kind is Kind.DATA_RACE for each in self.faults) and (run := next(filter(tells, runs), None)):
            yield run
            return
        for name, variable in buffers.items():
            yield from islice(filter(tells, self._promises(name, variable, good)), 1)

    def _promises(self, name: str, variable: Variable, good: Facts) -> Iterator[Assumption]:
        """About one buffer, the likeliest first."""
        least, most = (good.number(f"{which}({name})") for which in ("min", "max"))
        if any(each.cause in (Cause.PAST_THE_END, Cause.INNER_INDEX) for each in self.faults):
            yield Assumption(f"max({name}) <= {most}")
        yield from of_data(name, may_be_distinct=variable not in self.guesser.usage.keys)
        if all(each.kind is not Kind.DATA_RACE or each.space is Space.SHARED for each in self.faults):
            yield Assumption(f"max({name}) <= {most}")
        if all(self.grounds.is_misfit(each) or each.kind is Kind.HANG for each in self.faults):
            yield Assumption(f"min({name}) >= {least}")

    def _inputs(self) -> set[Input]:
        return set[Input]().union(*map(self.grounds.inputs_of, self.faults))

    def _facts(self, guess: Guess) -> Facts:
        return Facts(self.trials.kernel, self.trials.launch(guess))


def _last_that_works(good: int, bad: int, works_at: Callable[[int], bool]) -> int:
    while abs(good - bad) > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if works_at(middle) else (good, middle)
    return good
