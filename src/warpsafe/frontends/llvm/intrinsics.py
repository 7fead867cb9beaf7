"""The `llvm.*` functions, which clang emits for its own `__builtin_*` ones."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial

from warpsafe.frontends import maths
from warpsafe.frontends.llvm.arithmetic import components, reinterpret
from warpsafe.frontends.llvm.builtin import BuiltinCall
from warpsafe.frontends.llvm.syntax import UnsupportedError
from warpsafe.ir import Builder, Constant, Op, Type, Value

NAME = re.compile(r"llvm\.((?:is\.)?\w+).*")
CHECKED = re.compile(r"llvm\.([su])(add|sub|mul)\.with\.overflow\.i(8|16|32|64)")
HINTS = {"assume", "lifetime", "prefetch", "donothing", "experimental"}
UNARY = {
    **{name: Op[name.upper()] for name in ("sqrt", "floor", "ceil", "trunc", "rint", "round", "sin", "cos", "tan")},
    **{name: Op[name.upper()] for name in ("exp", "exp2", "log", "log2", "log10")},
    **{"ctpop": Op.POPCOUNT, "ctlz": Op.CLZ, "cttz": Op.CTZ, "bitreverse": Op.REVERSE},
    **{"nearbyint": Op.RINT, "roundeven": Op.RINT},
}
OTHERS = {
    **{name: Op[name.upper()] for name in ("smin", "smax", "umin", "umax", "pow", "fma", "ldexp")},
    **{"minnum": Op.FMIN, "maxnum": Op.FMAX},
}


def swap_bytes(builder: Builder, x: Value) -> Value:
    return reinterpret(builder, reinterpret(builder, [x], [Type.I8] * x.type.size)[::-1], [x.type])[0]


def _is_in_classes(builder: Builder, x: Value, classes: Constant) -> Value:
    """Bits 0 and 1 are the NaNs, bits 2 to 5 go from minus infinity to minus zero, and bits 6 to 9 mirror them."""
    integer = Type.integer(x.type.bits)
    magnitude = builder.bitcast(maths.fabs(builder, x), integer)
    infinity = Constant.of(x.type, math.inf).bits
    smallest_normal = infinity & -infinity
    rank: Value = Constant(Type.I32, 0)
    for lowest in (1, smallest_normal, infinity):
        rank = builder.op(
            Op.ADD, rank, builder.resize(builder.op(Op.ULE, Constant(integer, lowest), magnitude), Type.I32)
        )
    is_negative = builder.op(Op.SLT, builder.bitcast(x, integer), 0)
    bit = builder.select(is_negative, builder.op(Op.SUB, Constant(Type.I32, 5), rank), builder.op(Op.ADD, rank, 6))
    is_quiet = builder.op(Op.NE, builder.op(Op.AND, magnitude, smallest_normal >> 1), 0)
    bit = builder.select(maths.isnan(builder, x), builder.resize(is_quiet, Type.I32), bit)
    return builder.resize(builder.op(Op.LSHR, classes, bit), Type.BOOL)


def _modf(builder: Builder, x: Value) -> tuple[Value, Value]:
    whole = builder.op(Op.TRUNC, x)
    rest = builder.select(maths.isinf(builder, x), Constant(x.type, 0), builder.op(Op.FSUB, x, whole))
    return maths.copysign(builder, rest, x), whole


def _funnel_shift(builder: Builder, high: Value, low: Value, count: Value, *, is_left: bool) -> Value:
    opposite = maths.negate(builder, count)
    left, right = (count, opposite) if is_left else (opposite, count)
    joined = builder.op(Op.OR, builder.op(Op.SHL, high, left), builder.op(Op.LSHR, low, right))
    is_whole = builder.op(Op.EQ, builder.op(Op.AND, count, count.type.bits - 1), 0)
    return builder.select(is_whole, high if is_left else low, joined)


def _with_overflow(builder: Builder, op: Op, x: Value, y: Value, *, signed: bool) -> tuple[Value, Value]:
    result = builder.op(op, x, y)
    if op is Op.MUL:
        fitting = builder.op(Op.ASHR, result, x.type.bits - 1) if signed else Constant(x.type, 0)
        return result, builder.op(Op.NE, builder.op(Op.SMULHI if signed else Op.UMULHI, x, y), fitting)
    low, high = (result, x) if op is Op.ADD else (x, result)  # in that order only if `y` is negative
    if signed:
        return result, builder.op(Op.XOR, builder.op(Op.SLT, low, high), builder.op(Op.SLT, y, 0))
    return result, builder.op(Op.ULT, low, high)


WRITTEN_OUT: dict[str, Callable[..., Value]] = {
    "fabs": maths.fabs,
    "copysign": maths.copysign,
    "bswap": swap_bytes,
    "abs": lambda builder, x, _: builder.op(Op.SMAX, x, maths.negate(builder, x)),
    "fmuladd": lambda builder, x, y, z: builder.op(Op.FADD, builder.op(Op.FMUL, x, y), z),
    "is.fpclass": _is_in_classes,
    "is.constant": lambda builder, x: Constant(Type.BOOL, 0),
    "fshl": partial(_funnel_shift, is_left=True),
    "fshr": partial(_funnel_shift, is_left=False),
    "expect": lambda builder, x, *_: x,
}
PAIRS = {"frexp": maths.frexp, "modf": _modf}


def lower_intrinsic(call: BuiltinCall) -> Sequence[Value]:
    builder = call.builder
    name = NAME.sub(r"\1", call.name)
    if name == "assume" and builder.position.line:  # a promise that is broken is undefined
        builder.effect(Op.ASSERT, call.scalars[0])
    if name in HINTS and not call.result:
        return []
    if name in ("trap", "debugtrap"):
        builder.effect(Op.ASSERT, Constant(Type.BOOL, 0))
        return []
    if name in UNARY:
        return [builder.op(UNARY[name], x) for x in call.args[0]]
    if name in OTHERS:
        return [builder.op(OTHERS[name], *row) for row in components(call.args)]
    if name in WRITTEN_OUT:
        return [WRITTEN_OUT[name](builder, *row) for row in components(call.args)]
    if name in ("frexp", "modf") and len(call.result) == 2:
        return PAIRS[name](builder, *call.scalars)
    if match := CHECKED.fullmatch(call.name):
        return _with_overflow(builder, Op[match[2].upper()], *call.scalars, signed=match[1] == "s")
    raise UnsupportedError(f"the compiler's builtin `{call.name}`")
