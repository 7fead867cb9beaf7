"""`__vadd4` and its kin, which treat a word as four bytes or two halfwords."""

import re
from functools import reduce

from warpsafe.frontends import maths
from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.llvm.arithmetic import compare, reinterpret
from warpsafe.frontends.opencl.conversions import limits, saturate
from warpsafe.ir import Builder, Op, Type, Value

NAME = re.compile(
    r"__v(absdiff|abs|neg|add|sub|avg|hadd|min|max|sad|(?:cmp|set)(?:eq|ne|lt|le|gt|ge))([su]?)(s?)([24])"
)
BINARY = {"add": Op.ADD, "sub": Op.SUB, "min": Op.SMIN, "max": Op.SMAX}


def lower(call: BuiltinCall) -> Value | None:
    if not (match := NAME.fullmatch(call.name)):
        return None
    builder = call.builder
    (name, sign, saturates, count) = match.groups()
    element = Type.integer(32 // int(count))
    signed = sign != "u"
    operands = (reinterpret(builder, [x], [element] * int(count)) for x in call.scalars)
    results = [
        _exact(builder, name, *(builder.resize(x, Type.I32, signed=signed) for x in row))
        for row in zip(*operands, strict=True)
    ]
    if name == "sad":
        return reduce(lambda x, y: builder.op(Op.ADD, x, y), results)
    if saturates:
        results = [saturate(builder, x, limits(element, signed=signed), signed=True) for x in results]
    return reinterpret(builder, [builder.resize(x, element) for x in results], [Type.I32])[0]


def _exact(builder: Builder, name: str, *row: Value) -> Value:
    """Of elements that were widened, so nothing overflows."""
    if name in BINARY:
        return builder.op(BINARY[name], *row)
    if name == "neg":
        return maths.negate(builder, *row)
    if name in ("abs", "absdiff", "sad"):
        x = row[0] if name == "abs" else builder.op(Op.SUB, *row)
        return builder.op(Op.SMAX, x, maths.negate(builder, x))
    if name in ("avg", "hadd"):
        total = builder.op(Op.ADD, *row)
        if name == "avg":  # rounds away from zero
            is_positive = builder.op(Op.SLT, maths.negate(builder, total), 0)
            total = builder.op(Op.ADD, total, builder.resize(is_positive, Type.I32))
        return builder.op(Op.ASHR, total, 1)
    test = name[3:] if name[3:] in ("eq", "ne") else f"s{name[3:]}"
    holds = builder.resize(compare(builder, test, *row), Type.I32)
    return maths.negate(builder, holds) if name.startswith("cmp") else holds
