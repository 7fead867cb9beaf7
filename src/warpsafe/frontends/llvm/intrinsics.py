"""The `llvm.*` functions, which clang emits for its own `__builtin_*` ones."""

from collections.abc import Callable, Sequence

from warpsafe.frontends import maths
from warpsafe.frontends.llvm.arithmetic import components, reinterpret
from warpsafe.frontends.llvm.builtin import BuiltinCall
from warpsafe.frontends.llvm.syntax import UnsupportedError
from warpsafe.ir import Builder, Constant, Op, Type, Value

HINTS = {"assume", "lifetime", "prefetch", "donothing", "experimental"}
UNARY = {
    **{name: Op[name.upper()] for name in ("sqrt", "floor", "ceil", "trunc", "rint", "round", "sin", "cos", "tan")},
    **{name: Op[name.upper()] for name in ("exp", "exp2", "log", "log2", "log10")},
    **{"ctpop": Op.POPCOUNT, "ctlz": Op.CLZ, "cttz": Op.CTZ, "bitreverse": Op.REVERSE},
}
OTHERS = {
    **{name: Op[name.upper()] for name in ("smin", "smax", "umin", "umax", "pow", "fma", "ldexp")},
    **{"minnum": Op.FMIN, "maxnum": Op.FMAX},
}


def _swap_bytes(builder: Builder, x: Value) -> Value:
    return reinterpret(builder, reinterpret(builder, [x], [Type.I8] * x.type.size)[::-1], [x.type])[0]


WRITTEN_OUT: dict[str, Callable[..., Value]] = {
    "fabs": maths.fabs,
    "copysign": maths.copysign,
    "bswap": _swap_bytes,
    "abs": lambda builder, x, _: builder.op(Op.SMAX, x, maths.negate(builder, x)),
    "fmuladd": lambda builder, x, y, z: builder.op(Op.FADD, builder.op(Op.FMUL, x, y), z),
    "expect": lambda builder, x, *_: x,
}


def lower_intrinsic(call: BuiltinCall) -> Sequence[Value]:
    builder, name = call.builder, call.name.split(".")[1]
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
    raise UnsupportedError(f"the compiler's builtin `{call.name}`")
