"""Folds the faults that another merely causes into that one, so that each finding needs a cure of its own."""

from collections.abc import Sequence
from dataclasses import replace

from warpsafe.judge.evidence import Fault
from warpsafe.judge.terms import Cause


def folded(faults: Sequence[Fault]) -> list[Fault]:
    """A failed expectation always stands alone, and no error hides behind a warning."""
    by_key = {fault.key: fault for fault in faults}
    consequences: dict[object, list[Fault]] = {fault.key: [] for fault in faults}
    for fault in faults:
        root, passed = fault, {fault.key}
        while (cause := by_key.get(root.follows_from)) and cause.key not in passed and _may_hold(cause, fault):
            root = cause
            passed.add(cause.key)
        if root is not fault and root.follows_from not in passed:
            consequences[root.key].append(fault)
    hidden = {fault.key for each in consequences.values() for fault in each}
    return [replace(each, consequences=tuple(consequences[each.key])) for each in faults if each.key not in hidden]


def _may_hold(cause: Fault, fault: Fault) -> bool:
    return fault.cause is not Cause.EXPECTATION and (cause.is_error or not fault.is_error)
