"""Which of a kernel's names lead to the same memory in one launch, and where the addresses in that memory lead.

The analyses of a kernel are told this, so they stay sound, and lose nothing where arguments are apart. Addresses are
found as a conservative garbage collector finds them: by value. One that is stored in another form, such as
encrypted or in two halves, is not seen, and following it is an error.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from warpsafe.ir import NO_ALIASING, Aliasing, Function, Kernel, Member, Op, Register, Space, Value, Variable
from warpsafe.ir.ops import ACCESSES
from warpsafe.launch.members import listed_name
from warpsafe.launch.memory import ADDRESS_BYTES, NULL
from warpsafe.launch.model import Binding, Launch, Pointee
from warpsafe.passes import prepare
from warpsafe.passes.flow import Flow

LONGEST_NAME = 60

_follows: WeakKeyDictionary[Kernel, bool] = WeakKeyDictionary()  # a program takes turns with its kernels


class Reached(NamedTuple):
    """An allocation whose address is in memory, under a name that the launch has for it, or that of its pointer."""

    name: str
    binding: Binding
    dtype: str  # empty if nobody gave one


class Pattern(NamedTuple):
    allocations: tuple[int, ...]  # of each argument
    reached: tuple[Reached, ...]
    targets: tuple[tuple[int, frozenset[int]], ...]  # for each allocation that holds addresses, whose they are


def aliasing_of(kernel: Kernel, launch: Launch) -> Aliasing:
    """Launches with the same pattern give the same object, and so share a program."""
    allocations = tuple(launch.bindings[variable.key].allocation for variable in kernel.arguments)
    targets = _targets(launch, allocations) if follows_addresses(kernel) else {}
    bound = [each for each in allocations if each != NULL]
    if not targets and len(set(bound)) == len(bound):
        return NO_ALIASING
    reached = _named(kernel, launch, targets)
    return _aliasing(kernel, Pattern(allocations, reached, tuple(targets.items())))


def follows_addresses(kernel: Kernel) -> bool:
    """Whether any access goes through a pointer that was read from memory. An index that was read is no pointer."""
    if kernel not in _follows:
        _follows[kernel] = _follows_addresses(prepare(kernel))
    return _follows[kernel]


def _follows_addresses(function: Function) -> bool:
    assignments = Flow(function.instructions()).assignments
    pending: list[Value] = [each.args[0] for each in function.instructions() if each.op in ACCESSES]
    while pending:
        value = pending.pop()
        if isinstance(value, Register):
            for source in assignments.pop(value, ()):
                if source.op in ACCESSES:
                    return True
                pending += source.args[:1] if source.op is Op.OFFSET else source.args
    return False


def _targets(launch: Launch, roots: Iterable[int]) -> dict[int, frozenset[int]]:
    """Each holder comes after one that leads to it."""
    targets: dict[int, frozenset[int]] = {}
    pending = list(roots)
    while pending:
        holder = pending.pop()
        if holder not in targets and (held := launch.held_addresses.get(holder)):
            targets[holder] = frozenset(held)
            pending += held
    return targets


def _named(kernel: Kernel, launch: Launch, targets: dict[int, frozenset[int]]) -> tuple[Reached, ...]:
    arguments = {variable.key: variable for variable in kernel.arguments}
    names: dict[int, Reached] = {}
    for name, (allocation, offset, _) in sorted(launch.bindings.items(), key=lambda item: item[1].offset):
        form = launch.forms.get(name)
        dtype = form.dtype.name if form and form.dtype.kind in "iuf" else ""
        names.setdefault(allocation, Reached(name, Binding(allocation, offset), dtype))
    for holder in targets:
        for allocation, (at, offset) in launch.held_addresses[holder].items():
            name, binding, _ = names[holder]
            if name in arguments:
                name = arguments[name].describe(at - binding.offset)
            else:
                name = listed_name(name, (at - binding.offset) // ADDRESS_BYTES)
            if len(name) > LONGEST_NAME:  # as far down a linked list
                name = f"{allocation + offset:#x}"
            names.setdefault(allocation, Reached(name, Binding(allocation, offset), ""))
    return tuple(names[each] for each in sorted(frozenset().union(*targets.values())))


@lru_cache(maxsize=16)
def _aliasing(kernel: Kernel, pattern: Pattern) -> Aliasing:
    bound = list(zip(pattern.allocations, kernel.arguments, strict=True))
    arguments = {(variable.key, allocation): variable for allocation, variable in bound}
    pointees = {
        each.binding.allocation: _pointee(each, arguments.get((each.name, each.binding.allocation)))
        for each in pattern.reached
    }
    names: defaultdict[int, list[Variable]] = defaultdict(list)
    for allocation, variable in (*bound, *pointees.items()):
        if allocation != NULL:
            names[allocation].append(variable)
    homes: dict[Variable, Variable] = {}
    for variables in names.values():
        home = min(variables, key=lambda variable: variable.space is not Space.GLOBAL)  # a constant cannot be written
        homes |= dict.fromkeys(variables, home)
    held = {
        homes[names[holder][0]]: tuple(pointees[each] for each in sorted(targets))
        for holder, targets in pattern.targets
    }
    return Aliasing(homes, held)


def _pointee(reached: Reached, argument: Variable | None) -> Pointee:
    name, binding, dtype = reached
    members = (Member(name, dtype, stride=np.dtype(dtype).itemsize),) if dtype else ()
    return Pointee(name, Space.GLOBAL, None, argument.members if argument else members, binding=binding)
