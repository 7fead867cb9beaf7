"""The arguments for which a function of GLSL.std.450 has no defined result.

Devices give a NaN or something as harmless, and working shaders compute such values in lanes that they then mask. So
it is no finding, but it is no proof either.
"""

import struct
from collections.abc import Callable

from warpsafe.frontends import maths
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import Body, components
from warpsafe.ir import Builder, Constant, Op, Type, UncheckedRule, Value

LAYOUTS = {Type.F16: "<e", Type.F32: "<f", Type.F64: "<d"}


def _below(builder: Builder, op: Op, low: Value | float, high: Value | float) -> Value:
    """Most bounds are literals, and the passes fold no floats."""
    (type,) = {each.type for each in (low, high) if not isinstance(each, int | float)}
    x, y = (Constant.of(type, each) if isinstance(each, int | float) else each for each in (low, high))
    if not (isinstance(x, Constant) and isinstance(y, Constant)):
        return builder.op(op, x, y)
    first, second = (struct.unpack(LAYOUTS[type], each.bits.to_bytes(type.size, "little"))[0] for each in (x, y))
    return Constant(Type.BOOL, int(first < second if op is Op.FLT else first <= second))


def _is_no_power(builder: Builder, x: Value, y: Value) -> Value:
    is_pole = builder.op(Op.AND, _below(builder, Op.FLE, x, 0), _below(builder, Op.FLE, y, 0))
    return builder.op(Op.OR, _below(builder, Op.FLT, x, 0), is_pole)


OUTSIDE: dict[str, Callable[..., Value]] = {
    "Sqrt": lambda builder, x: _below(builder, Op.FLT, x, 0),
    **dict.fromkeys(("InverseSqrt", "Log", "Log2"), lambda builder, x: _below(builder, Op.FLE, x, 0)),
    **dict.fromkeys(("Asin", "Acos"), lambda builder, x: _below(builder, Op.FLT, 1, maths.fabs(builder, x))),
    "Acosh": lambda builder, x: _below(builder, Op.FLT, x, 1),
    "Atanh": lambda builder, x: _below(builder, Op.FLE, 1, maths.fabs(builder, x)),
    "Atan2": lambda builder, y, x: builder.op(Op.AND, builder.op(Op.FEQ, x, 0), builder.op(Op.FEQ, y, 0)),
    "Pow": _is_no_power,
    **dict.fromkeys(("FClamp", "NClamp"), lambda builder, _, low, high: _below(builder, Op.FLT, high, low)),
    "SClamp": lambda builder, _, low, high: builder.op(Op.SLT, high, low),
    "UClamp": lambda builder, _, low, high: builder.op(Op.ULT, high, low),
    "SmoothStep": lambda builder, low, high, _: _below(builder, Op.FLE, high, low),
}


def check(body: Body, instruction: Instruction) -> None:
    if instruction.name in OUTSIDE and not body.promises.defines_functions:
        for row in components(body, instruction.operands):
            body.builder.forbid(OUTSIDE[instruction.name](body.builder, *row), UncheckedRule.DOMAINS.breach)
