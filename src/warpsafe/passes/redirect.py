"""A kernel whose pointer arguments are not each the start of a buffer of their own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from warpsafe.ir import Address, Call, Constant, Function, Kernel, SizeOf, Type, Value, Variable


def redirected(
    kernel: Kernel,
    arguments: Sequence[Variable],
    pointers: Mapping[Variable, Address | None],
    sizes: Mapping[Variable, int],
) -> Kernel:
    """A copy with these `arguments`. Each variable in `pointers` starts at that address instead, or is null."""

    def moved(value: Value) -> Value:
        if isinstance(value, Address) and value.variable in pointers:
            start = pointers[value.variable]
            return (
                Address(start.variable, start.offset + value.offset) if start else Constant.of(Type.I64, value.offset)
            )
        if isinstance(value, SizeOf) and value.variable in pointers:
            return Constant(Type.I64, sizes.get(value.variable, 0))
        return value

    copies: dict[Function, Function] = {kernel.function: kernel.function.copy()}
    pending = list(copies.values())
    while pending:
        for instruction in pending.pop().instructions():
            instruction.args = tuple(map(moved, instruction.args))
            if isinstance(call := instruction.detail, Call):
                if call.function not in copies:
                    copies[call.function] = call.function.copy()
                    pending.append(copies[call.function])
                instruction.detail = replace(call, function=copies[call.function])
    return replace(kernel, function=copies[kernel.function], arguments=list(arguments))
