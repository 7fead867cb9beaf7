"""Works out expressions of specialization constants, on which the sizes of arrays may depend."""

from collections.abc import Callable

from warpsafe.ir import (
    Access,
    Builder,
    Constant,
    Function,
    Op,
    Overflow,
    Position,
    Reduction,
    Register,
    Type,
    Undefined,
    Value,
)


def _quotient(x: int, y: int) -> int:
    if y == 0:
        return 0
    magnitude = abs(x) // abs(y)
    return magnitude if (x < 0) == (y < 0) else -magnitude


FOLDS: dict[Op, Callable[..., int]] = {
    Op.MOVE: lambda x: x.bits,
    Op.UNDEFINED_IF: lambda x, condition: x.bits,  # a default may be zero only until the host sets it
    Op.ZEXT: lambda x: x.bits,
    Op.SEXT: lambda x: x.signed,
    Op.SELECT: lambda condition, x, y: (x if condition.bits else y).bits,
    Op.ADD: lambda x, y: x.bits + y.bits,
    Op.SUB: lambda x, y: x.bits - y.bits,
    Op.MUL: lambda x, y: x.bits * y.bits,
    Op.UDIV: lambda x, y: _quotient(x.bits, y.bits),
    Op.SDIV: lambda x, y: _quotient(x.signed, y.signed),
    Op.UREM: lambda x, y: y.bits and x.bits % y.bits,
    Op.SREM: lambda x, y: y.bits and x.signed - y.signed * _quotient(x.signed, y.signed),
    Op.AND: lambda x, y: x.bits & y.bits,
    Op.OR: lambda x, y: x.bits | y.bits,
    Op.XOR: lambda x, y: x.bits ^ y.bits,
    Op.SHL: lambda x, y: x.bits << y.bits % x.type.bits,
    Op.LSHR: lambda x, y: x.bits >> y.bits % x.type.bits,
    Op.ASHR: lambda x, y: x.signed >> y.bits % x.type.bits,
    Op.EQ: lambda x, y: x.bits == y.bits,
    Op.NE: lambda x, y: x.bits != y.bits,
    Op.ULT: lambda x, y: x.bits < y.bits,
    Op.ULE: lambda x, y: x.bits <= y.bits,
    Op.SLT: lambda x, y: x.signed < y.signed,
    Op.SLE: lambda x, y: x.signed <= y.signed,
}


class Folder(Builder):
    """Remembers the value of each register that is an integer function of constants."""

    def __init__(self) -> None:
        super().__init__(Function(""), Position("", 0))
        self.known: dict[Value, Constant] = {}

    def constant(self, value: Value) -> Constant | None:
        return value if isinstance(value, Constant) else self.known.get(value)

    def emit(
        self, op: Op, type: Type, *args: Value, detail: Access | Reduction | Undefined | Overflow | None = None
    ) -> Register:
        result = Register(type)
        constants = [self.constant(arg) for arg in args]
        if op in FOLDS and all(constants):
            self.known[result] = Constant(type, FOLDS[op](*constants) & type.mask)
        return result
