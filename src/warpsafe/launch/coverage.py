"""The places in a kernel that a good launch runs: where it touches memory that lanes share, or synchronizes."""

from collections.abc import Set
from enum import StrEnum
from functools import lru_cache

from warpsafe.ir import EVERY_SPACE, Constant, Kernel, Op, Position, Register, Space, Type, Variable
from warpsafe.ir.ops import BARRIERS, PURE, WRITES
from warpsafe.launch.aliasing import follows_addresses
from warpsafe.passes import prepare
from warpsafe.passes.flow import Traffic
from warpsafe.passes.loops import BlockOrder

WAITS = BARRIERS | {Op.MEET, Op.COUNTED_BARRIER, Op.COUNTED_ARRIVAL}
PASSIVE = {Op.LOAD, Op.STORE, Op.JUMP, Op.BRANCH, Op.RETURN}


class Landmark(StrEnum):
    """Of several at one position, the last in this list counts."""

    ACCESS = "access"
    ATOMIC = "atomic"
    BARRIER = "barrier"


@lru_cache(maxsize=1)
def landmarks(kernel: Kernel) -> dict[Position, Landmark]:
    """Code that constants rule out has none, and each call of a function has its own."""
    function = prepare(kernel)
    found: dict[Landmark, list[Position]] = {landmark: [] for landmark in Landmark}
    for access, variables in _traffic(kernel).accesses.items():
        if _lies_in(variables, EVERY_SPACE):
            is_atomic = access.op in (Op.UPDATE, Op.CAS) or (access.access.atomic and not access.access.volatile)
            found[Landmark.ATOMIC if is_atomic else Landmark.ACCESS].append(access.position)
    found[Landmark.BARRIER] = [each.position for each in function.instructions() if each.op in WAITS]
    return {position: landmark for landmark, positions in found.items() for position in positions}


def writes_nothing(kernel: Kernel, reached: Set[Position]) -> bool:
    """Whether the kernel could write to a buffer or an image, and did not."""
    return bool(outputs(kernel)) and outputs(kernel).isdisjoint(reached)


def has_no_effect(kernel: Kernel) -> bool:
    """Whether it changes nothing and waits for nothing, as when macros leave it no body."""
    function = prepare(kernel)
    traffic = _traffic(kernel)
    if any(variable.checked and variable.space is not Space.PRIVATE for variable in traffic.written):
        return False
    written = (each.args[0] for each in traffic.accesses if each.op in WRITES)
    if follows_addresses(kernel) and any(isinstance(address, Register) for address in written):
        return False
    if any(each.op not in PURE | PASSIVE for each in function.instructions()):
        return False
    return not (kernel.is_fragment_shader and traffic.accesses) and not BlockOrder(function).loops


def lone_trap(kernel: Kernel) -> Position | None:
    """Where the kernel traps, if it does nothing else. Projects compile such stubs for GPUs that never launch them."""
    function = prepare(kernel)
    if landmarks(kernel) or any(each.op is Op.BRANCH for each in function.instructions()):
        return None
    traps = (
        each for each in function.instructions() if each.op is Op.ASSERT and each.args[0] == Constant(Type.BOOL, 0)
    )
    position = next((trap.position for trap in traps), None)
    while position and position.caller:
        position = position.caller
    return position


def outputs(kernel: Kernel, spaces: Space = Space.GLOBAL | Space.IMAGE) -> set[Position]:
    return {
        access.position
        for access, variables in _traffic(kernel).accesses.items()
        if access.op in WRITES and _lies_in(variables, spaces)
    }


def _lies_in(variables: Set[Variable], spaces: Space) -> bool:
    """An access that leads to no variable goes through an address that a launch puts in memory."""
    return not variables or any(each.checked and each.space & spaces for each in variables)


@lru_cache(maxsize=1)
def _traffic(kernel: Kernel) -> Traffic:
    return Traffic(prepare(kernel))
