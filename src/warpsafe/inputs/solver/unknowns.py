"""The names in assumptions, as formulas.

What an assumption says of a buffer is stated only of the elements that the two lanes read. That is weaker than the
assumption, so it can lose a proof, but cannot give a false one.
"""

from collections.abc import Sequence, Set
from functools import cache
from itertools import combinations, permutations

import z3

from warpsafe.inputs.solver.hazards import Twin
from warpsafe.inputs.solver.lane import SymbolicLane
from warpsafe.inputs.solver.terms import Formula, all_of, any_of, implies
from warpsafe.launch.assumptions import AXES, POWER_OF_TWO, POWERS_OF_TWO, Assumption, extreme_of


class Unknowns:
    def __init__(self, lane: SymbolicLane) -> None:
        self.lane, self.symbols = lane, lane.symbols
        self._stated = cache(self._state)
        sizes = {"groups": lane.groups, "group_size": lane.group_size}
        self.numbers = {
            f"{name}.{axis}": term for name, terms in sizes.items() for axis, term in zip(AXES, terms, strict=True)
        }
        self.numbers |= {
            scalar.name: term
            for scalar, term in lane.scalars.items()
            if scalar.is_named and not z3.is_bool(term.formula)
        }

    def stated(self, assumptions: Sequence[Assumption], twin: Twin) -> Formula:
        """With what they say of the elements that either lane reads."""
        return all_of(*(self._stated(each, twin) for each in assumptions))

    def _state(self, assumption: Assumption, twin: Twin) -> Formula:
        self._twin = twin
        bounds = []
        for name in sorted(assumption.names):
            which, buffer = extreme_of(name)
            elements, limit = self._elements(buffer) if which else [], self.number(name)
            if which == "gap":
                bounds += [
                    implies(all_of(limit >= 0, i < j), x + limit <= y) for (i, x), (j, y) in permutations(elements, 2)
                ]
            else:
                bounds += [value >= limit if which == "min" else value <= limit for _, value in elements]
        return all_of(assumption.holds_in(self), *bounds)

    def number(self, name: str) -> Formula:
        known = self.numbers.get(name)  # or no address or branch depends on it
        return self.symbols.lifted(known.formula) if known else self.symbols.function(f"other.{name}", [])

    def satisfies(self, predicate: str, name: str) -> Formula:
        if predicate == POWER_OF_TWO:
            return any_of(*(self.number(name) == each for each in POWERS_OF_TWO))
        pairs = combinations(self._elements(name), 2)
        if predicate == "distinct":
            return self.symbols.lifted(all_of(*(implies(i != j, x != y) for (i, x), (j, y) in pairs)))
        return self.symbols.lifted(
            all_of(*(all_of(implies(i < j, x <= y), implies(j < i, y <= x)) for (i, x), (j, y) in pairs))
        )

    def powers_among(self, assumptions: Sequence[Assumption]) -> list[Formula]:
        """The unknowns that they say are powers of two."""
        names = (name for each in assumptions if each.is_power_of_two for name in each.names)
        return [each for each in map(self.number, names) if not z3.is_int_value(each)]

    def names_among(self, symbols: Set[str]) -> set[str]:
        """The names that have one of these symbols, or are constant."""
        names = {
            name for name, term in self.numbers.items() if term.is_constant or term.formula.decl().name() in symbols
        }
        buffers = {
            each.name for each in self.lane.elements if each.name and each.value.formula.decl().name() in symbols
        }
        return names | {form.format(name) for name in buffers for form in ("{}", "min({})", "max({})", "gap({})")}

    def _elements(self, buffer: str) -> list[tuple[Formula, Formula]]:
        own = [(each.offset.formula, each.value.formula) for each in self.lane.elements if each.name == buffer]
        return [*own, *((self._twin.of(offset), self._twin.of(value)) for offset, value in own)]
