"""The C library's maths, and CUDA's fast forms of it, which are computed as the exact ones."""

import math
import re
from collections.abc import Callable, Sequence

from warpsafe.frontends import maths
from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.opencl.floats import FUNCTIONS, OPERATIONS, PAIRS
from warpsafe.ir import Constant, Op, Type, Value

SYNONYMS = {"nearbyint": "rint", "scalbn": "ldexp"}
SHARED_WITH_OPENCL = ("sinpi", "cospi", "exp10", "rsqrt", "fdim", "nextafter", "ilogb", "fabs", "copysign")
TO_INTEGER = re.compile(r"ll?(rint|round)")

WRITTEN_OUT: dict[str, Callable[..., Value]] = {
    **{name: FUNCTIONS[name] for name in SHARED_WITH_OPENCL},
    **dict.fromkeys(("labs", "llabs"), lambda builder, x: builder.op(Op.SMAX, x, maths.negate(builder, x))),
}


def lower(call: BuiltinCall) -> Sequence[Value] | None:
    """A C++ function has a signature, so it is the user's own, whatever its name."""
    if call.signature or not call.args:
        return None
    if call.name in ("nan", "nanf"):
        return [Constant.of(call.result[0], math.nan)]
    builder, args = call.builder, call.scalars
    name = call.name.removeprefix("__").removesuffix("f" if args[0].type is Type.F32 else "")
    name = SYNONYMS.get(name, name)
    if name in WRITTEN_OUT:
        return [WRITTEN_OUT[name](builder, *args)]
    if not args[0].type.is_float:
        return None
    if name in OPERATIONS:
        return [builder.op(OPERATIONS[name], *args)]
    if match := TO_INTEGER.fullmatch(name):
        return [builder.emit(Op.F2S, Type.I64, builder.op(OPERATIONS[match[1]], args[0]))]
    if name == "sincos":
        builder.store(args[1], builder.op(Op.SIN, args[0]))
        builder.store(args[2], builder.op(Op.COS, args[0]))
        return []
    if name in ("frexp", "modf", "remquo"):
        result, stored = PAIRS[name](builder, *args[:-1])
        builder.store(args[-1], stored)
        return [result]
    return None
