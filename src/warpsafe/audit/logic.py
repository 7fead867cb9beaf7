"""Boolean functions as reduced, ordered binary decision diagrams (Bryant, 1986), so equal functions are one integer.

Variables are numbered as they are made, and the oldest is tested first. A set of them is a bit mask.
"""

from collections.abc import Iterable, Iterator
from functools import reduce

Formula = int
FALSE = 0
TRUE = 1
LEAF = 1 << 62  # the "variable" of a constant, beyond all others


class TooComplex(Exception):
    """The budget of steps is spent."""


class Logic:
    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._nodes = [(LEAF, FALSE, FALSE), (LEAF, TRUE, TRUE)]  # variable, if it is false, if it is true
        self._unique: dict[tuple[int, Formula, Formula], Formula] = {}
        self._choices: dict[tuple[Formula, Formula, Formula], Formula] = {}
        self._cofactors: dict[tuple[Formula, Formula], Formula] = {}
        self._supports = {FALSE: 0, TRUE: 0}

    def variable(self, index: int) -> Formula:
        return self._node(index, FALSE, TRUE)

    def choose(self, test: Formula, then: Formula, otherwise: Formula) -> Formula:
        if test <= TRUE:
            return then if test else otherwise
        if then == otherwise:
            return then
        if otherwise == FALSE and then in (TRUE, test):
            return test
        key = (test, then, otherwise)
        result = self._choices.get(key)
        if result is None:
            self._spend()
            top = min(self._nodes[test][0], self._nodes[then][0], self._nodes[otherwise][0])
            test0, test1 = self._split(test, top)
            then0, then1 = self._split(then, top)
            otherwise0, otherwise1 = self._split(otherwise, top)
            low = self.choose(test0, then0, otherwise0)
            high = self.choose(test1, then1, otherwise1)
            result = self._choices[key] = self._node(top, low, high)
        return result

    def negate(self, formula: Formula) -> Formula:
        return self.choose(formula, FALSE, TRUE)

    def both(self, first: Formula, second: Formula) -> Formula:
        return self.choose(first, second, FALSE)

    def either(self, first: Formula, second: Formula) -> Formula:
        return self.choose(first, TRUE, second)

    def without(self, first: Formula, second: Formula) -> Formula:
        return self.choose(second, FALSE, first)

    def differ(self, first: Formula, second: Formula) -> Formula:
        return self.choose(first, self.negate(second), second)

    def any_of(self, formulas: Iterable[Formula]) -> Formula:
        return reduce(self.either, formulas, FALSE)

    def support(self, formula: Formula) -> int:
        """The variables that it depends on."""
        if formula not in self._supports:
            variable, low, high = self._nodes[formula]
            self._supports[formula] = 1 << variable | self.support(low) | self.support(high)
        return self._supports[formula]

    def exists(self, variables: int, formula: Formula) -> Formula:
        done: dict[Formula, Formula] = {}

        def visit(node: Formula) -> Formula:
            if not self.support(node) & variables:
                return node
            if node not in done:
                self._spend()
                variable, low, high = self._nodes[node]
                low, high = visit(low), visit(high)
                done[node] = self.either(low, high) if variables >> variable & 1 else self._node(variable, low, high)
            return done[node]

        return visit(formula)

    def always(self, variables: int, formula: Formula) -> Formula:
        return self.negate(self.exists(variables, self.negate(formula)))

    def can_flip(self, variables: int, formula: Formula, care: Formula) -> bool:
        """Whether changing only `variables` can change `formula`, while `care` holds."""
        can_hold = self.exists(variables, self.both(care, formula))
        can_fail = self.exists(variables, self.without(care, formula))
        return self.both(can_hold, can_fail) != FALSE

    def given(self, formula: Formula, care: Formula) -> Formula:
        """`formula` where `care` holds, and elsewhere as if the newest variables were changed to make it hold.

        This is the generalised cofactor of Coudert and Madre.
        """
        if care <= TRUE or formula <= TRUE:
            return formula
        if (formula, care) not in self._cofactors:
            self._spend()
            top = min(self._nodes[formula][0], self._nodes[care][0])
            (low, high) = self._split(formula, top)
            (care0, care1) = self._split(care, top)
            if FALSE in (care0, care1):
                result = self.given(low, care0) if care0 else self.given(high, care1)
            else:
                result = self._node(top, self.given(low, care0), self.given(high, care1))
            self._cofactors[formula, care] = result
        return self._cofactors[formula, care]

    def _split(self, formula: Formula, variable: int) -> tuple[Formula, Formula]:
        own, low, high = self._nodes[formula]
        return (low, high) if own == variable else (formula, formula)

    def _node(self, variable: int, low: Formula, high: Formula) -> Formula:
        if low == high:
            return low
        key = (variable, low, high)
        node = self._unique.setdefault(key, len(self._nodes))
        if node == len(self._nodes):
            self._nodes.append(key)
        return node

    def _spend(self) -> None:
        self._budget -= 1
        if self._budget < 0:
            raise TooComplex


def members(variables: int) -> Iterator[int]:
    while variables:
        lowest = variables & -variables
        yield lowest.bit_length() - 1
        variables ^= lowest
