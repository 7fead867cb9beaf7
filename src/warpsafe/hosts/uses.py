"""Which of the resources that a shader declares its entry point uses."""

from weakref import WeakKeyDictionary

from warpsafe.ir import Address, Kernel, SizeOf, Variable
from warpsafe.passes import prepare

_used: WeakKeyDictionary[Kernel, set[Variable]] = WeakKeyDictionary()


def used_variables(kernel: Kernel) -> set[Variable]:
    if kernel not in _used:
        operands = (each for instruction in prepare(kernel).instructions() for each in instruction.args)
        _used[kernel] = {each.variable for each in operands if isinstance(each, Address | SizeOf)}
    return _used[kernel]
