"""Finds the fewest assumptions that are enough, by implicit hitting sets.

Each counterexample breaks some of the candidates, and any answer must have one of those. So the next try is the
smallest set that has one from every counterexample so far. A query then has few assumptions, and stays easy.
"""

from collections.abc import Callable, Sequence, Set
from functools import reduce
from itertools import combinations
from operator import or_

from warpsafe.launch.assumptions import Assumption

MOST_TRIES = 32
MOST_CHOSEN = 5

Refuter = Callable[
    [list[Assumption]], Set[Assumption] | None
]  # those that a counterexample breaks; None if it has none


def fewest(candidates: Sequence[Assumption], refute: Refuter) -> list[Assumption] | None:
    """Of equally few, the earliest. None if it finds no such set."""
    breaches: list[Set[Assumption]] = []
    for _ in range(MOST_TRIES):
        chosen = _smallest_cover(candidates, breaches)
        if chosen is None or (broken := refute(chosen)) is None:
            return chosen
        breaches.append(broken - {*chosen})
    return None


def _smallest_cover(candidates: Sequence[Assumption], breaches: Sequence[Set[Assumption]]) -> list[Assumption] | None:
    covers: dict[Assumption, int] = {}  # a bit for each breach
    for each in candidates:
        bits = sum(1 << index for index, breach in enumerate(breaches) if each in breach)
        if bits and all(bits & ~earlier for earlier in covers.values()):
            covers[each] = bits
    everything = (1 << len(breaches)) - 1
    if reduce(or_, covers.values(), 0) != everything:
        return None
    choices = (each for count in range(MOST_CHOSEN + 1) for each in combinations(covers, count))
    return next((list(each) for each in choices if reduce(or_, map(covers.__getitem__, each), 0) == everything), None)


def irreducible(candidates: Sequence[Assumption], is_enough: Callable[[list[Assumption]], bool]) -> list[Assumption]:
    """Where counterexamples are too hard to find: drops the candidates by halves, the later ones first."""
    kept, batches = list(candidates), [list(candidates)]
    while batches:
        batch = batches.pop()
        if is_enough(rest := [each for each in kept if each not in batch]):
            kept = rest
        elif len(batch) > 1:
            batches += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
    return kept
