"""Other data for a launch. Zeros and ones hide most changes to what a kernel computes."""

from collections.abc import Callable, Iterator, Set
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpsafe.fix.reference import ArgumentKey, LaunchData, key_of
from warpsafe.ir import Address, Constant, Kernel, Member, Op, Space, Variable
from warpsafe.ir.ops import COMPARISONS
from warpsafe.launch.members import is_array
from warpsafe.search.forms import forms_of

MOST_TRIES = 12  # of one member at a time, if the kernel cannot take all of a variation
MOST_SCALARS = 6  # that are also varied alone
MOST_TESTED = 8  # numbers for each scalar
MOST_FALLING = 1 << 15  # a half can hold it
RESIZINGS = ((1, -1), (2, 1), (1, 1))  # each a divisor, and what is added then


class Distribution(Enum):
    """Of a buffer's numbers."""

    SMALL = auto()  # which serve as indices and counts too
    SIGNED = auto()
    WIDE = auto()  # which need every bit of their type
    FALLING = auto()  # which keep a sort busy to its end


Change = tuple[Variable, Member, NDArray[Any]]


def variations(
    kernel: Kernel, given: LaunchData, locks: Set[str], is_valid: Callable[[LaunchData], bool]
) -> Iterator[LaunchData]:
    """Each changes as much as `is_valid` allows. The members named in `locks` stay as they are."""
    extents = {variable.extent for variable in kernel.arguments}
    members = [
        (variable, member)
        for variable in kernel.arguments
        if variable.space is not Space.SHARED and variable not in extents
        for member in variable.members
        if member.name not in locks and _numbers(given[key_of(variable)], member).size
    ]
    counts = [(variable, member) for variable, member in members if _is_count(variable, member)]
    random = np.random.default_rng(0)

    def filled(spread: Distribution) -> list[Change]:
        return [
            (variable, member, _random(random, _numbers(given[key_of(variable)], member), spread))
            for variable, member in members
            if not _is_count(variable, member)
        ]

    busy = given
    for spread in Distribution:
        yield (data := _most_of(given, filled(spread), is_valid))
        busy = data if spread is Distribution.SMALL else busy
    # Which lanes take part mostly hangs on a size, and a launch tends to be given with a round one.
    for chosen in [counts] * (len(counts) > 1) + [[each] for each in counts[:MOST_SCALARS]]:
        for divisor, step in RESIZINGS:
            sizes = [(v, member, _numbers(given[key_of(v)], member) // divisor) for v, member in chosen]
            changes = [(v, member, (size.astype(np.int64) + step).astype(size.dtype)) for v, member, size in sizes]
            if is_valid(data := _changed(busy, changes)):
                yield data
    for variable, member in counts:
        for number in _tested_numbers(kernel, variable, member)[:MOST_TESTED]:
            if is_valid(data := _changed(busy, [(variable, member, np.array([number]).astype(member.dtype))])):
                yield data


def _tested_numbers(kernel: Kernel, variable: Variable, member: Member) -> list[int]:
    """What the kernel compares a scalar with, as in `mode == 2` or `n > 100`, and the numbers beside those."""
    flow = forms_of(kernel).traffic.flow
    loads = (each for each in forms_of(kernel).traffic.accesses if each.args[0] == Address(variable, member.offset))
    derived = flow.derived(load.result for load in loads if load.result)
    tests = [use for each in flow.uses if each in derived for use in flow.uses[each] if use.op in COMPARISONS]
    bounds = [(test, arg.signed) for test in tests for arg in test.args if isinstance(arg, Constant)]
    numbers = []
    for test, bound in bounds:
        beside = [bound - 1, bound + 1] if bound else [1]  # a size below zero means nothing
        numbers += [bound] if test.op in (Op.EQ, Op.NE) else beside
    return [number for number in dict.fromkeys(numbers) if abs(number) < 1 << 31]


def locks_of(guarded: Set[Variable], given: LaunchData, left: LaunchData) -> set[str]:
    """What may be a lock: integers among the `guarded`, which have atomics, that a run leaves as it found them."""
    return {
        member.name
        for variable in guarded
        if (key := key_of(variable)) in left
        for member in variable.members
        if np.dtype(member.dtype).kind != "f" and (_numbers(given[key], member) == _numbers(left[key], member)).all()
    }


def _is_count(variable: Variable, member: Member) -> bool:
    return variable.space is Space.CONSTANT and not is_array(member) and np.dtype(member.dtype).kind != "f"


def _numbers(content: NDArray[np.uint8], member: Member) -> NDArray[Any]:
    part = content[member.offset :][: member.size]
    return part[: len(part) - len(part) % np.dtype(member.dtype).itemsize].view(member.dtype)


def _random(random: np.random.Generator, like: NDArray[Any], spread: Distribution) -> NDArray[Any]:
    if spread is Distribution.FALLING:
        return (np.arange(len(like))[::-1] % MOST_FALLING).astype(like.dtype)
    if like.dtype.kind == "f":
        low, high = {Distribution.SMALL: (0, 1), Distribution.SIGNED: (-8, 8), Distribution.WIDE: (-1000, 1000)}[spread]
        return random.uniform(low, high, like.shape).astype(like.dtype)
    if spread is Distribution.WIDE and like.dtype.kind != "b":
        return np.frombuffer(random.bytes(like.nbytes), like.dtype)
    low, high = (0, 8) if spread is Distribution.SMALL else (-100 if like.dtype.kind == "i" else 0, 100)
    return random.integers(low, high, like.shape).astype(like.dtype)


def _most_of(given: LaunchData, changes: list[Change], is_valid: Callable[[LaunchData], bool]) -> LaunchData:
    if is_valid(data := _changed(given, changes)):
        return data
    data = given
    for change in changes[:MOST_TRIES]:
        data = other if is_valid(other := _changed(data, [change])) else data
    return data


def _changed(given: LaunchData, changes: list[Change]) -> LaunchData:
    copies: dict[ArgumentKey, NDArray[np.uint8]] = {key_of(each): given[key_of(each)].copy() for each, _, _ in changes}
    for variable, member, values in changes:
        _numbers(copies[key_of(variable)], member)[:] = values
    return {**given, **copies}
