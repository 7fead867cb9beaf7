"""Which lanes come to a block, as a decision diagram over the branches before it.

Where the sides of a branch rejoin, its condition drops out again. That keeps formulas small, and shows what is uniform.
"""

from functools import cache
from typing import NamedTuple

from warpsafe.inputs.solver.terms import Term, all_of, any_of, negated, sources_of

Path = int  # the number of a node
NEVER, ALWAYS = 0, 1


class Decision(NamedTuple):
    condition: int  # later ones come nearer the root
    if_true: Path
    if_false: Path


class PathDiagram:
    def __init__(self) -> None:
        self._conditions: list[Term] = []
        self._nodes = [Decision(-1, NEVER, NEVER), Decision(-1, ALWAYS, ALWAYS)]
        self._numbers: dict[Decision, Path] = {}
        self._terms = [Term(False), Term(True)]
        self.joined = cache(self._joined)

    def split(self, path: Path, condition: Term) -> tuple[Path, Path]:
        """The lanes for which it holds, and the others."""
        if condition.is_constant:
            return (path, NEVER) if condition.formula else (NEVER, path)
        self._conditions.append(condition)
        number = len(self._conditions) - 1
        return self._node(number, path, NEVER), self._node(number, NEVER, path)

    def term(self, path: Path) -> Term:
        for number, if_true, if_false in self._nodes[len(self._terms) : path + 1]:
            condition, yes, no = self._conditions[number], self._terms[if_true], self._terms[if_false]
            formula = any_of(all_of(condition.formula, yes.formula), all_of(negated(condition.formula), no.formula))
            self._terms.append(Term(formula, sources=sources_of(condition, yes, no)))
        return self._terms[path]

    def _joined(self, first: Path, second: Path) -> Path:
        if first in (NEVER, second) or second == ALWAYS:
            return second
        if second == NEVER or first == ALWAYS:
            return first
        number = max(self._nodes[first].condition, self._nodes[second].condition)
        (yes, no), (other_yes, other_no) = self._sides(first, number), self._sides(second, number)
        return self._node(number, self.joined(yes, other_yes), self.joined(no, other_no))

    def _sides(self, path: Path, number: int) -> tuple[Path, Path]:
        node = self._nodes[path]
        return (node.if_true, node.if_false) if node.condition == number else (path, path)

    def _node(self, number: int, if_true: Path, if_false: Path) -> Path:
        if if_true == if_false:
            return if_true
        node = Decision(number, if_true, if_false)
        if self._numbers.setdefault(node, len(self._nodes)) == len(self._nodes):
            self._nodes.append(node)
        return self._numbers[node]
