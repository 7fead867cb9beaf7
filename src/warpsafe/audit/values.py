"""What a register holds in one lane, in symbols.

Arithmetic is not evaluated: a term only records what was computed from what, and equal computations are one term.
Each comparison of two terms is a Boolean variable. A value is a few terms, each under a formula over those variables.
A lane mask is the value that is SET under one formula and CLEAR otherwise, so work on masks is exact.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from enum import IntEnum
from itertools import product

from warpsafe.audit.instructions import Instruction
from warpsafe.audit.logic import FALSE, TRUE, Formula, Logic, members
from warpsafe.classes import dataclass


class Uniformity(IntEnum):
    """How a term differs between the lanes of a wave."""

    UNIFORM = 0
    DISTINCT = 1  # no two lanes agree, as with a lane's own number
    ANY = 2


@dataclass(eq=False, slots=True)
class RegisterValue:
    spread: Uniformity = Uniformity.UNIFORM
    origins: int = 0  # the instructions whose results flow into it, as a mask of `Values.tag`s
    age: int = 0  # the time of the newest unknown that it is made from
    number: int | None = None


Value = Mapping[RegisterValue, Formula]  # exactly one of the formulas holds
SET = RegisterValue(Uniformity.ANY)
CLEAR = RegisterValue(Uniformity.ANY)


class Values:
    def __init__(self, logic: Logic, detail: int) -> None:
        self.logic = logic
        self.detail = detail  # the most terms in one value
        self.time = 0
        self.uniform = 0  # the variables on which all lanes agree
        self.elections = 0  # those that hold in one lane at most
        self.single_bits: set[RegisterValue] = set()  # the terms of the form 1 << n
        self._terms: dict[Hashable, RegisterValue] = {}
        self._tests: dict[Hashable, Formula] = {}
        self._equals: dict[RegisterValue, dict[RegisterValue, Formula]] = {}
        self._subjects: list[RegisterValue] = []  # what each variable is a fact about
        self._tags: dict[Instruction, int] = {}

    def tag(self, instruction: Instruction) -> int:
        return self._tags.setdefault(instruction, 1 << len(self._tags))

    def constant(self, number: int) -> RegisterValue:
        return self._terms.get(number) or self._terms.setdefault(number, RegisterValue(number=number))

    def unknown(self, spread: Uniformity, origins: int = 0) -> RegisterValue:
        self.time += 1
        return RegisterValue(spread, origins, self.time)

    def term(
        self,
        name: Hashable,
        parts: Sequence[RegisterValue] = (),
        spread: Uniformity | None = None,
        origins: int | None = None,
    ) -> RegisterValue:
        """Unless they are given, its spread and origins follow from its parts."""
        key = (name, *parts)
        if key not in self._terms:
            whole = _combined(parts)
            spread, origins = whole.spread if spread is None else spread, whole.origins if origins is None else origins
            self._terms[key] = RegisterValue(spread, origins, whole.age)
        return self._terms[key]

    def variable(self, subject: RegisterValue, *, is_election: bool = False) -> Formula:
        index = len(self._subjects)
        self._subjects.append(subject)
        self.uniform |= (subject.spread is Uniformity.UNIFORM) << index
        self.elections |= is_election << index
        return self.logic.variable(index)

    def test(self, name: Hashable, *parts: RegisterValue, is_election: bool = False) -> Formula:
        key = (name, frozenset(parts) if name == "eq" else parts)
        if key not in self._tests:
            self._tests[key] = self.variable(_combined(parts), is_election=is_election)
        return self._tests[key]

    def variables(self, formula: Formula, wanted: Callable[[RegisterValue], object]) -> int:
        """Those of its variables that are about a wanted term."""
        return sum(1 << index for index in members(self.logic.support(formula)) if wanted(self._subjects[index]))

    def summary(self, values: Iterable[Value] = (), formulas: Iterable[Formula] = ()) -> RegisterValue:
        """A term that is made from all that these are made from."""
        parts: list[RegisterValue] = []
        variables = 0
        for value in values:
            parts += value
            for formula in value.values():
                variables |= self.logic.support(formula)
        for formula in formulas:
            variables |= self.logic.support(formula)
        return _combined([*parts, *(self._subjects[index] for index in members(variables))])

    def equal(self, left: RegisterValue, right: RegisterValue) -> Formula:
        if left is right or (left.number is not None and right.number is not None):
            return TRUE if left is right else FALSE
        test = self.test(
            "eq", left, right, is_election={left.spread, right.spread} == {Uniformity.UNIFORM, Uniformity.DISTINCT}
        )
        if left.number is None and right.number is None:
            return test
        # A term equals one constant at most.
        subject, constant = (left, right) if left.number is None else (right, left)
        known = self._equals.setdefault(subject, {})
        if constant not in known:
            known[constant] = self.logic.without(test, self.logic.any_of(known.values()))
        return known[constant]

    def less(self, left: RegisterValue, right: RegisterValue, kind: str) -> Formula:
        """Of two terms, just one is less or they are equal; NaNs are left out. `kind` is `i`, `u` or `f`."""
        if left.number is not None and right.number is not None and kind != "f":
            return int(left.number < right.number if kind == "i" else left.number % 2**64 < right.number % 2**64)
        if kind == "u" and right.number == 1:
            return self.equal(left, self.constant(0))
        if kind == "u" and left.number == 1:
            return self.logic.negate(self.logic.either(self.equal(right, self.constant(0)), self.equal(right, left)))
        if kind == "u" and 0 in (left.number, right.number):
            return self.logic.negate(self.equal(left, right)) if left.number == 0 else FALSE
        equal = self.equal(left, right)
        if (kind, (right, left)) in self._tests:
            return self.logic.without(self.logic.negate(equal), self.test(kind, right, left))
        return self.logic.without(self.test(kind, left, right), equal)

    def mask(self, formula: Formula) -> Value:
        return self.gather([(SET, formula), (CLEAR, self.logic.negate(formula))])

    def bit(self, value: Value) -> Formula:
        """This lane's bit of a value that is used as a mask."""
        return self.logic.any_of(self.logic.both(when, self._bit(term)) for term, when in value.items())

    def gather(self, alternatives: Iterable[tuple[RegisterValue, Formula]]) -> Value:
        value: dict[RegisterValue, Formula] = {}
        for term, when in alternatives:
            if when != FALSE:
                value[term] = self.logic.either(value.get(term, FALSE), when)
        if len(value) == 1:
            return dict.fromkeys(value, TRUE)
        if len(value) > self.detail:
            # Flags and masks steer loops, so they are kept; then the terms that came first, which are the newest.
            ranked = sorted(value, key=lambda term: term.number is None and term not in (SET, CLEAR))
            rest = {term: value.pop(term) for term in ranked[max(2, self.detail // 2) :]}
            value[self.fold(rest)] = self.logic.any_of(rest.values())
        return value

    def fold(self, value: Value) -> RegisterValue:
        """One term for all the alternatives."""
        if len(value) == 1:
            return next(iter(value))
        return self._terms.setdefault(frozenset(value.items()), self.summary([value]))

    def choose(self, test: Formula, then: Value, otherwise: Value) -> Value:
        if test <= TRUE or then == otherwise:
            return then if test else otherwise
        terms = {**then, **otherwise}
        return self.gather((t, self.logic.choose(test, then.get(t, FALSE), otherwise.get(t, FALSE))) for t in terms)

    def within(self, value: Value, care: Formula) -> Value:
        """A simpler value that is the same wherever `care` holds."""
        if len(value) == 1 or care <= TRUE:
            return value
        possible = [(term, when) for term, when in value.items() if self.logic.both(when, care) != FALSE]
        if len(possible) == len(value):
            return value
        *others, (last, _) = possible
        return self.gather([*others, (last, self.logic.negate(self.logic.any_of(when for _, when in others)))])

    def cases(self, values: Sequence[Value]) -> list[tuple[tuple[RegisterValue, ...], Formula]]:
        """Each combination of their terms that can occur, and when it does."""
        if all(len(value) == 1 for value in values):
            return [(tuple(term for value in values for term in value), TRUE)]
        cases: list[tuple[tuple[RegisterValue, ...], Formula]] = [((), TRUE)]
        for value in values:
            joined = (
                ((*terms, term), self.logic.both(when, also))
                for (terms, when), (term, also) in product(cases, value.items())
            )
            cases = [case for case in joined if case[1] != FALSE]
            if len(cases) > self.detail:
                return [(tuple(map(self.fold, values)), TRUE)]
        return cases

    def apply(self, function: Callable[[tuple[RegisterValue, ...]], RegisterValue], values: Sequence[Value]) -> Value:
        return self.gather((function(terms), when) for terms, when in self.cases(values))

    def same(self, first: Value, second: Value) -> Formula:
        return self.logic.any_of(self.logic.both(when, second[term]) for term, when in first.items() if term in second)

    def _bit(self, term: RegisterValue) -> Formula:
        if term is SET or term.number == -1:
            return TRUE
        if term is CLEAR or term.number == 0:
            return FALSE
        if ("bit", term) not in self._tests:
            is_single = term.number.bit_count() == 1 and term.number > 0 if term.number else term in self.single_bits
            subject = RegisterValue(Uniformity.ANY, term.origins, term.age)
            self._tests["bit", term] = self.variable(subject, is_election=is_single)
        return self._tests["bit", term]


def is_mask(value: Value) -> bool:
    return SET in value or CLEAR in value


def _combined(parts: Iterable[RegisterValue]) -> RegisterValue:
    whole = RegisterValue()
    for part in parts:
        whole.origins |= part.origins
        whole.age = max(whole.age, part.age)
        if part.spread:
            whole.spread = Uniformity.ANY
    return whole
