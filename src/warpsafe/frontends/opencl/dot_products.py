"""cl_khr_integer_dot_product."""

import re
from collections.abc import Sequence

from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.opencl import integers
from warpsafe.ir import Builder, Constant, Op, Type, Value

DOT = re.compile(r"dot(?:_acc_sat)?(?:_4x8packed_([su]{2})_u?int)?")
BYTES = re.compile(r"Dv4_([ch])")


def lower(call: BuiltinCall) -> Sequence[Value] | None:
    match = DOT.fullmatch(call.name)
    if not match or call.result[0].is_float:
        return None
    # Where both vectors have one type, the signature spells it once.
    letters = match[1] or BYTES.findall(call.signature)
    builder = call.builder
    signs = [letters[0] in "sc", letters[-1] in "sc"]
    left, right = (_widened(builder, arg, signed=signed) for arg, signed in zip(call.args, signs, strict=False))
    total: Value = Constant(Type.I32, 0)
    for x, y in zip(left, right, strict=True):
        total = builder.op(Op.ADD, total, builder.op(Op.MUL, x, y))
    if len(call.args) == 2:
        return [total]
    return [integers.FUNCTIONS["add_sat"](builder, any(signs), total, call.args[2][0])]


def _widened(builder: Builder, factors: Sequence[Value], *, signed: bool) -> list[Value]:
    if len(factors) == 1:
        factors = [builder.resize(builder.op(Op.LSHR, factors[0], shift), Type.I8) for shift in range(0, 32, 8)]
    return [builder.resize(byte, Type.I32, signed=signed) for byte in factors]
