"""Whether two compilations gave the same kernel: the same code, at the same places in the source."""

from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

from warpsafe.ir.program import Kernel
from warpsafe.ir.values import Register


def is_same_kernel(first: Kernel, second: Kernel) -> bool:
    """Walks both in step. Blocks, registers and variables have no value, so each must always meet the same twin."""
    twins: dict[int, int] = {}
    taken: set[int] = set()
    pending: list[tuple[Any, Any]] = [(first, second)]
    while pending:
        one, other = pending.pop()
        kind = type(one)
        if kind is not type(other):
            return False
        if kind in (list, tuple):
            if len(one) != len(other):
                return False
            pending += zip(one, other, strict=True)
        elif not is_dataclass(one):
            if one != other:
                return False
        elif id(one) in twins:
            if twins[id(one)] != id(other):
                return False
        else:
            if _has_identity(one.__class__):
                if id(other) in taken:
                    return False
                twins[id(one)] = id(other)
                taken.add(id(other))
            pending += ((getattr(one, name), getattr(other, name)) for name in _compared_fields(one.__class__))
    return True


@cache
def _has_identity(kind: Any) -> bool:
    return kind.__eq__ is object.__eq__


@cache
def _compared_fields(kind: Any) -> tuple[str, ...]:
    """A register's name is only a compiler's label."""
    return tuple(field.name for field in fields(kind) if field.compare and (kind, field.name) != (Register, "name"))
