"""Which of the resources that a shader declares its entry point uses, and whether it writes any."""

from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from warpsafe.ir import Address, Kernel, Op, Position, SizeOf, Space, Variable
from warpsafe.ir.ops import SUBGROUP_DEPENDENT
from warpsafe.launch.aliasing import follows_addresses
from warpsafe.passes import prepare
from warpsafe.passes.flow import Traffic
from warpsafe.passes.loops import BlockOrder
from warpsafe.passes.slices import slice_of
from warpsafe.search.forms import Forms
from warpsafe.search.profile import Profile


class Accessed(NamedTuple):
    read: set[Variable]  # also by an atomic that updates it
    written: set[Variable]
    at: dict[Position, set[Variable]]


_used: WeakKeyDictionary[Kernel, set[Variable]] = WeakKeyDictionary()
_accessed: WeakKeyDictionary[Kernel, Accessed] = WeakKeyDictionary()
_writes: WeakKeyDictionary[Kernel, bool] = WeakKeyDictionary()


def used_variables(kernel: Kernel) -> set[Variable]:
    if kernel not in _used:
        operands = (each for instruction in prepare(kernel).instructions() for each in instruction.args)
        _used[kernel] = {each.variable for each in operands if isinstance(each, Address | SizeOf)}
    return _used[kernel]


def accessed_variables(kernel: Kernel) -> Accessed:
    if kernel not in _accessed:
        traffic = Traffic(prepare(kernel))
        at: dict[Position, set[Variable]] = {}
        for access, variables in traffic.accesses.items():
            at.setdefault(access.position, set()).update(variables)
        _accessed[kernel] = Accessed(traffic.touched_by(lambda access: access.op is not Op.STORE), traffic.written, at)
    return _accessed[kernel]


def is_worth_checking(kernel: Kernel) -> bool:
    """A fragment shader that writes only its outputs cannot race, and most of a renderer's are such."""
    if kernel.is_fragment_shader and kernel not in _writes:
        written = accessed_variables(kernel).written
        has_shared_writes = any(each.checked and each.space in Space.GLOBAL | Space.IMAGE for each in written)
        _writes[kernel] = has_shared_writes or follows_addresses(kernel)
    return _writes.get(kernel, True)


@cache
def may_lock(kernel: Kernel) -> bool:
    return bool(kernel.interlock or Profile(Forms(kernel)).waits)


def uses_subgroups(kernel: Kernel) -> bool:
    return any(each.op in SUBGROUP_DEPENDENT for each in prepare(kernel).instructions())


def polls(kernel: Kernel) -> set[Position]:
    """Of the accesses in a loop whose values steer that loop."""
    traffic = Traffic(prepare(kernel))
    found = set[Position]()
    for loop in BlockOrder(prepare(kernel)).loops:
        steering = slice_of(loop, traffic)
        found.update(
            each.position for each in loop.instructions() if each in traffic.accesses and each.result in steering
        )
    return found
