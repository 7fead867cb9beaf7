"""Lowers a choice that the IR needs as a constant, such as an order or a scope, where the source may compute it."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from warpsafe.ir import Builder, Constant, Op, Value

T = TypeVar("T")


def each_case(builder: Builder, number: Value, cases: Mapping[int, T]) -> Iterator[T]:
    """Branches on a number that the IR needs as a constant; the loop's body writes each branch.

    An order or scope that a helper takes as a parameter is constant after inlining, and then the branches fold away.
    """
    *tested, (_, otherwise) = cases.items()
    if isinstance(number, Constant):
        yield cases.get(number.bits, otherwise)
        return
    after = builder.new_block()
    for key, case in tested:
        taken, rest = builder.new_block(), builder.new_block()
        builder.branch(builder.op(Op.EQ, number, key), taken, rest)
        builder.block = taken
        yield case
        builder.jump(after)
        builder.block = rest
    yield otherwise
    builder.jump(after)
    builder.block = after
