"""Relations over an execution's events, as matrices of booleans. A set of events is a vector."""

import numpy as np
from numpy.typing import NDArray

Relation = NDArray[np.bool_]
Events = NDArray[np.bool_]


def seq(first: Relation, *rest: Relation) -> Relation:
    """One after the other. A set among them keeps the ways that pass through it."""
    result = first
    for each in rest:
        if result.ndim == 1:
            result = result[:, None] & each
        elif each.ndim == 1:
            result = result & each
        else:
            result = result.astype(np.float32) @ each.astype(np.float32) > 0  # NumPy multiplies booleans slowly
    return result


def pairs(first: Events, second: Events) -> Relation:
    return first[:, None] & second


def same(values: NDArray[np.int64]) -> Relation:
    return np.asarray(values[:, None] == values)


def optional(relation: Relation) -> Relation:
    return relation | np.eye(len(relation), dtype=np.bool_)


def closure(relation: Relation) -> Relation:
    size_before, size = 0, int(np.count_nonzero(relation))
    while size != size_before:
        relation = relation | seq(relation, relation)
        size_before, size = size, int(np.count_nonzero(relation))
    return relation


def is_irreflexive(relation: Relation) -> bool:
    return not relation.diagonal().any()


def is_acyclic(relation: Relation) -> bool:
    return is_irreflexive(closure(relation))
