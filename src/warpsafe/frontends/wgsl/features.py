"""Chooses settings of WESL's features, since a shader does not say which its host uses.

The first has all off, but for those without which the entry point does not compile. Each further one switches on a
piece of code that no earlier one had, and whatever that piece needs.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from warpsafe.errors import InputError
from warpsafe.frontends.permutations import MOST_PERMUTATIONS
from warpsafe.frontends.wgsl import syntax
from warpsafe.frontends.wgsl.conditions import Features, Requirement, features_of, nearest
from warpsafe.frontends.wgsl.linking import Linked
from warpsafe.frontends.wgsl.modules import Modules
from warpsafe.frontends.wgsl.problems import WgslError
from warpsafe.ir import Kernel

MOST_ATTEMPTS = 200
REPAIR_BUDGET = 7  # repairs in a row, of names that are missing
BLIND_REPAIR_COST = 4  # of one that the error does not point to
QUOTED = re.compile(r"`(?:\w+::)*(\w+)`")
MOST_NAMED = 5


class Attempt(NamedTuple):
    features: Features
    linked: Linked
    result: Kernel | WgslError | InputError  # with the last it compiles, and is not modelled


class Explorer:
    def __init__(self, modules: Modules, entry: syntax.Function, compile: Callable[[Linked], Kernel]) -> None:
        self._modules = modules
        self._entry = entry
        self._compile = compile
        self._given = modules.source.macros
        self._attempts: dict[Features, Attempt] = {}
        self.note = ""

    def settings(self, requirement: Requirement) -> list[Attempt]:
        """Those that compile, if `requirement` of the entry point can hold. Naming a feature with -D leaves one."""
        given = frozenset(name for name, value in self._given.items() if value != "false")
        if not (first := self._settle(requirement, given, REPAIR_BUDGET)):
            if error := next((each.result for each in self._attempts.values()), None):
                assert isinstance(error, WgslError)
                raise error
            return []
        tested = (*first.linked.taken.values(), *first.linked.dropped.values(), requirement)
        if any(name in self._given for each in tested for name in features_of(each)):
            return [first]
        found = [first]
        done = set(first.linked.taken)
        for origin in found:  # it grows meanwhile
            for node, needed in origin.linked.dropped.items():
                if node not in done and len(found) < MOST_PERMUTATIONS:
                    done.add(node)
                    budget = BLIND_REPAIR_COST - 1 if _is_declaration(node) else REPAIR_BUDGET
                    attempts = (self._settle((*requirement, *needed), x, budget) for x in (origin.features, given))
                    new = next(filter(None, attempts), None)
                    if new and new not in found:
                        found.append(new)
                        done.update(new.linked.taken)
        self.note = _left_out(found)
        return found

    def _settle(self, requirement: Requirement, start: Features, budget: int) -> Attempt | None:
        features = nearest(requirement, start, self._given.keys()) if budget >= 0 else None
        if features is None or (features not in self._attempts and len(self._attempts) >= MOST_ATTEMPTS):
            return None
        attempt = self._attempts[features] = self._attempts.get(features) or self._try(features)
        if not isinstance(attempt.result, WgslError):
            return attempt
        repairs = (self._settle((*requirement, *each), features, budget - cost) for each, cost in _repairs(attempt))
        return next(filter(None, repairs), None)

    def _try(self, features: Features) -> Attempt:
        linked = Linked(self._modules, features, self._entry)
        try:
            return Attempt(features, linked, self._compile(linked))
        except (WgslError, InputError) as error:
            return Attempt(features, linked, error)


def _repairs(failed: Attempt) -> list[tuple[Requirement, int]]:
    """The code that declares a name which the error is about; or else any other, first a struct's other members."""
    message = str(failed.result)
    dropped = failed.linked.dropped
    if message.endswith("is declared twice"):
        return []
    names = set(QUOTED.findall(message))
    declaring = [(needed, 1) for node, needed in dropped.items() if getattr(node, "name", "") in names]
    others = sorted(dropped, key=lambda node: not isinstance(node, syntax.Field))
    return declaring or [(dropped[node], BLIND_REPAIR_COST) for node in others]


def _is_declaration(node: syntax.Node) -> bool:
    return isinstance(node, syntax.Declaration | syntax.Imported | syntax.Field | syntax.Assertion)


def _left_out(found: list[Attempt]) -> str:
    taken = {node for each in found for node in each.linked.taken}
    dropped = (node for each in found for node in each.linked.dropped if not _is_declaration(node))
    places = list(dict.fromkeys(str(node.position) for node in dropped if node not in taken))
    listed = ", ".join(places[:MOST_NAMED]) + (", ..." if places[MOST_NAMED:] else "")
    return f"no setting of features that was tried compiles the code at {listed}; give one with -D" if places else ""
