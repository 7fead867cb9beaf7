"""The maths, common and relational functions, each written for one component."""

import math
import re
from collections.abc import Callable, Sequence

from warpsafe.frontends import maths
from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.llvm.arithmetic import components
from warpsafe.frontends.opencl.conversions import to_float
from warpsafe.ir import Builder, Constant, Op, Type, Value
from warpsafe.ir.ops import FLOAT_ARITHMETIC

OPERATIONS = {
    **{op.name.lower(): op for op in FLOAT_ARITHMETIC - {Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV}},
    **{"min": Op.FMIN, "max": Op.FMAX, "divide": Op.FDIV},
}
SMALLEST_NORMAL = {Type.F16: 2.0**-14, Type.F32: 2.0**-126, Type.F64: 2.0**-1022}

Scalar = Callable[..., Value]


def lower(call: BuiltinCall) -> Sequence[Value] | None:
    builder = call.builder
    name = re.sub("^(native|half)_", "", call.name)
    if name in OPERATIONS:
        return [builder.op(OPERATIONS[name], *row) for row in components(call.args)]
    if name in FUNCTIONS:
        return [FUNCTIONS[name](builder, *row) for row in components(call.args)]
    if name in TESTS:
        # True is 1 for a scalar, and all ones for a vector.
        tests = [TESTS[name](builder, *row) for row in components(call.args)]
        return [builder.resize(test, call.result[0], signed=len(tests) > 1) for test in tests]
    if name in PAIRS:
        *args, (address,) = call.args
        pairs = [PAIRS[name](builder, *row) for row in components(args)]
        for number, (_, second) in enumerate(pairs):
            builder.store(builder.offset(address, number, second.type.size), second)
        return [first for first, _ in pairs]
    return None


def _like(x: Value, number: float) -> Constant:
    return Constant.of(x.type, number)


def _bits(b: Builder, x: Value) -> Value:
    return b.bitcast(x, Type.integer(x.type.bits))


def _is_odd(b: Builder, whole: Value) -> Value:
    return b.op(Op.FNE, b.op(Op.FMOD, whole, 2), 0)


def _in_double(function: Scalar) -> Scalar:
    """For functions of several steps, whose rounding errors would add up."""

    def widened(b: Builder, *args: Value) -> Value:
        result = function(b, *(to_float(b, x, Type.F64, None, signed=True) for x in args))
        return to_float(b, result, args[0].type, None)

    return widened


def _over_pi(op: Op) -> Scalar:
    return _in_double(lambda b, *args: b.op(Op.FDIV, b.op(op, *args), math.pi))


def _sinpi(b: Builder, x: Value) -> Value:
    nearest = b.op(Op.RINT, x)
    rest = b.op(Op.FSUB, x, nearest)
    sine = b.op(Op.SIN, b.op(Op.FMUL, rest, math.pi))
    signed = b.select(_is_odd(b, nearest), maths.negate(b, sine), sine)
    return b.select(b.op(Op.FEQ, rest, 0), maths.copysign(b, rest, x), signed)


def _cospi(b: Builder, x: Value) -> Value:
    turn = maths.fabs(b, b.op(Op.REMAINDER, x, 2))
    return b.op(Op.SIN, b.op(Op.FMUL, b.op(Op.FSUB, _like(x, 0.5), turn), math.pi))


def _rootn(b: Builder, x: Value, n: Value) -> Value:
    root = b.op(Op.POW, maths.fabs(b, x), b.op(Op.FDIV, _like(x, 1), n))
    even_root = b.select(b.op(Op.OR, b.op(Op.FLT, x, 0), b.op(Op.FEQ, n, 0)), _like(x, math.nan), root)
    return b.select(_is_odd(b, n), maths.copysign(b, root, x), even_root)


def _powr(b: Builder, x: Value, y: Value) -> Value:
    """Is a NaN wherever exp(y * log(x)) is."""
    is_undefined = maths.isnan(b, b.op(Op.FMUL, y, b.op(Op.LOG, x)))
    return b.select(is_undefined, _like(x, math.nan), b.op(Op.POW, maths.fabs(b, x), y))


def _by_magnitude(b: Builder, x: Value, y: Value, tie: Op) -> Value:
    size_x, size_y = maths.fabs(b, x), maths.fabs(b, y)
    if_smaller, if_larger = (x, y) if tie is Op.FMIN else (y, x)
    otherwise = b.select(b.op(Op.FLT, size_y, size_x), if_larger, b.op(tie, x, y))
    return b.select(b.op(Op.FLT, size_x, size_y), if_smaller, otherwise)


def _nextafter(b: Builder, x: Value, y: Value) -> Value:
    bits = _bits(b, x)
    is_outward = b.op(Op.XOR, b.op(Op.FLT, x, y), maths.signbit(b, x))
    moved = b.bitcast(b.select(is_outward, b.op(Op.ADD, bits, 1), b.op(Op.SUB, bits, 1)), x.type)
    moved = b.select(b.op(Op.FEQ, x, 0), maths.copysign(b, Constant(x.type, 1), y), moved)
    return b.select(_is_unordered(b, x, y), b.op(Op.FADD, x, y), b.select(b.op(Op.FEQ, x, y), y, moved))


def _ilogb(b: Builder, x: Value) -> Value:
    exponent = b.emit(Op.F2S, Type.I32, b.op(Op.LOGB, x))
    return b.select(maths.isnan(b, x), Constant(Type.I32, 0x7FFFFFFF), exponent)


def _nan(b: Builder, code: Value) -> Value:
    quiet = Constant.of(Type.floating(code.type.bits), math.nan)
    return b.bitcast(b.op(Op.OR, b.op(Op.AND, code, code.type.mask >> 1), quiet.bits), quiet.type)


def _is_unordered(b: Builder, x: Value, y: Value) -> Value:
    return b.op(Op.OR, maths.isnan(b, x), maths.isnan(b, y))


def _is_normal(b: Builder, x: Value) -> Value:
    return b.op(Op.AND, maths.isfinite(b, x), b.op(Op.FLE, _like(x, SMALLEST_NORMAL[x.type]), maths.fabs(b, x)))


def _fract(b: Builder, x: Value) -> tuple[Value, Value]:
    whole = b.op(Op.FLOOR, x)
    below_one = Constant(x.type, _like(x, 1).bits - 1)
    rest = b.select(
        maths.isinf(b, x), maths.copysign(b, _like(x, 0), x), b.op(Op.FMIN, b.op(Op.FSUB, x, whole), below_one)
    )
    return b.select(b.op(Op.OR, maths.isnan(b, x), b.op(Op.FEQ, x, 0)), x, rest), whole


def _modf(b: Builder, x: Value) -> tuple[Value, Value]:
    whole = b.op(Op.TRUNC, x)
    return maths.copysign(b, b.select(maths.isinf(b, x), _like(x, 0), b.op(Op.FSUB, x, whole)), x), whole


def _remquo(b: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    """With the quotient's lowest seven bits, and its sign."""
    size_x, size_y = (to_float(b, maths.fabs(b, value), Type.F64, None) for value in (x, y))
    reduced = b.op(Op.FMOD, size_x, b.op(Op.FMUL, size_y, 128))
    multiple = b.op(Op.FSUB, reduced, b.op(Op.REMAINDER, reduced, size_y))
    quotient = b.op(Op.AND, b.emit(Op.F2S, Type.I32, b.op(Op.RINT, b.op(Op.FDIV, multiple, size_y))), 127)
    differ = b.op(Op.XOR, maths.signbit(b, x), maths.signbit(b, y))
    return b.op(Op.REMAINDER, x, y), b.select(differ, maths.negate(b, quotient), quotient)


def _lgamma_r(b: Builder, x: Value) -> tuple[Value, Value]:
    whole = b.op(Op.FLOOR, x)
    is_negative = b.op(Op.AND, b.op(Op.FLT, x, 0), _is_odd(b, whole))
    sign = b.select(is_negative, Constant.of(Type.I32, -1), Constant(Type.I32, 1))
    is_pole = b.op(Op.AND, b.op(Op.FLE, x, 0), b.op(Op.FEQ, x, whole))
    return b.op(Op.LGAMMA, x), b.select(is_pole, Constant(Type.I32, 0), sign)


FUNCTIONS: dict[str, Scalar] = {
    "acospi": _over_pi(Op.ACOS),
    "asinpi": _over_pi(Op.ASIN),
    "atanpi": _over_pi(Op.ATAN),
    "atan2pi": _over_pi(Op.ATAN2),
    "sinpi": _in_double(_sinpi),
    "cospi": _in_double(_cospi),
    "tanpi": _in_double(lambda b, x: b.op(Op.FDIV, _sinpi(b, x), _cospi(b, x))),
    "exp10": lambda b, x: b.op(Op.POW, _like(x, 10), x),
    "pown": _in_double(lambda b, x, n: b.op(Op.POW, x, n)),
    "powr": _powr,
    "rootn": _in_double(_rootn),
    "rsqrt": lambda b, x: b.op(Op.FDIV, _like(x, 1), b.op(Op.SQRT, x)),
    "recip": lambda b, x: b.op(Op.FDIV, _like(x, 1), x),
    "mad": lambda b, x, y, z: b.op(Op.FADD, b.op(Op.FMUL, x, y), z),
    "fdim": lambda b, x, y: b.select(b.op(Op.FLE, x, y), _like(x, 0), b.op(Op.FSUB, x, y)),
    "maxmag": lambda b, x, y: _by_magnitude(b, x, y, Op.FMAX),
    "minmag": lambda b, x, y: _by_magnitude(b, x, y, Op.FMIN),
    "nextafter": _nextafter,
    "ilogb": _ilogb,
    "nan": _nan,
    "fabs": maths.fabs,
    "copysign": maths.copysign,
    "clamp": maths.clamp,
    "degrees": lambda b, x: b.op(Op.FMUL, x, 180 / math.pi),
    "radians": lambda b, x: b.op(Op.FMUL, x, math.pi / 180),
    "mix": lambda b, x, y, weight: b.op(Op.FADD, x, b.op(Op.FMUL, b.op(Op.FSUB, y, x), weight)),
    "step": maths.step,
    "smoothstep": maths.smoothstep,
    "sign": maths.sign,
}
TESTS: dict[str, Scalar] = {
    "isequal": lambda b, x, y: b.op(Op.FEQ, x, y),
    "isnotequal": lambda b, x, y: b.op(Op.FNE, x, y),
    "isgreater": lambda b, x, y: b.op(Op.FLT, y, x),
    "isgreaterequal": lambda b, x, y: b.op(Op.FLE, y, x),
    "isless": lambda b, x, y: b.op(Op.FLT, x, y),
    "islessequal": lambda b, x, y: b.op(Op.FLE, x, y),
    "islessgreater": lambda b, x, y: b.op(Op.OR, b.op(Op.FLT, x, y), b.op(Op.FLT, y, x)),
    "isordered": lambda b, x, y: b.op(Op.XOR, _is_unordered(b, x, y), 1),
    "isunordered": _is_unordered,
    "isfinite": maths.isfinite,
    "isinf": maths.isinf,
    "isnan": maths.isnan,
    "isnormal": _is_normal,
    "signbit": maths.signbit,
}
# The second value is stored through the last argument.
PAIRS: dict[str, Callable[..., tuple[Value, Value]]] = {
    "fract": _fract,
    "modf": _modf,
    "frexp": maths.frexp,
    "remquo": _remquo,
    "lgamma_r": _lgamma_r,
    "sincos": lambda b, x: (b.op(Op.SIN, x), b.op(Op.COS, x)),
}
