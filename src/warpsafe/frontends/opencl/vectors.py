"""Builtins that work across a vector's components: loads and stores, shuffles, selection and geometry."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

from warpsafe.frontends import maths
from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.llvm.arithmetic import components, pick
from warpsafe.frontends.opencl.conversions import to_float
from warpsafe.ir import Access, Builder, Constant, Op, Type, Value

TRANSFER = re.compile(r"v(load|store)(a?)(_half)?\d*(?:_(rt[ezpn]))?")

Values = Sequence[Value]


def lower(call: BuiltinCall) -> Values | None:
    if match := TRANSFER.fullmatch(call.name):
        return _transfer(call, is_aligned=bool(match[2]), is_half=bool(match[3]), rounding=match[4])
    function = FUNCTIONS.get(call.name.removeprefix("fast_"))
    return function(call.builder, *call.args) if function else None


def _transfer(call: BuiltinCall, *, is_aligned: bool, is_half: bool, rounding: str | None) -> Values:
    builder = call.builder
    (*stored, (index,), (base,)) = call.args
    types = call.result or [value.type for value in stored[0]]
    in_memory = Type.F16 if is_half else types[0]
    stride = in_memory.size * (4 if is_aligned and len(types) == 3 else len(types))
    start = builder.offset(base, index.signed if isinstance(index, Constant) else index, stride)
    addresses = [builder.offset(start, number, in_memory.size) for number in range(len(types))]
    access = Access(incidental=len(types) > 1)
    first = replace(access, align=stride if is_aligned else 0)
    parts = [(addresses[0], first), *((each, access) for each in addresses[1:])]
    if stored:
        for (address, how), value in zip(parts, stored[0], strict=True):
            builder.store(address, to_float(builder, value, in_memory, rounding), how)
        return []
    return [to_float(builder, builder.load(in_memory, *part), types[0], None) for part in parts]


def _shuffle(builder: Builder, *args: Values) -> Values:
    *vectors, mask = args
    choices = [value for vector in vectors for value in vector]
    return [pick(builder, choices, builder.op(Op.AND, index, len(choices) - 1)) for index in mask]


def _select(builder: Builder, if_false: Values, if_true: Values, conditions: Values) -> Values:
    tests = [builder.op(Op.NE if len(conditions) == 1 else Op.SLT, condition, 0) for condition in conditions]
    return [builder.select(*row) for row in components([tests, if_true, if_false])]


def _top_bits(builder: Builder, combine: Op, x: Values) -> Values:
    combined = reduce(lambda left, right: builder.op(combine, left, right), x)
    return [builder.resize(builder.op(Op.SLT, combined, 0), Type.I32)]


def _widened(function: Callable[..., Value | Values]) -> Callable[..., Values]:
    """Computes in double precision, so that the squares of floats neither overflow nor vanish."""

    def lowering(builder: Builder, *args: Values) -> Values:
        result = function(builder, *([to_float(builder, x, Type.F64, None) for x in arg] for arg in args))
        values = result if isinstance(result, Sequence) else [result]
        return [to_float(builder, x, args[0][0].type, None) for x in values]

    return lowering


FUNCTIONS: dict[str, Callable[..., Values]] = {
    "shuffle": _shuffle,
    "shuffle2": _shuffle,
    "select": _select,
    "any": lambda builder, x: _top_bits(builder, Op.OR, x),
    "all": lambda builder, x: _top_bits(builder, Op.AND, x),
    "dot": lambda builder, x, y: [maths.dot(builder, x, y)],
    "cross": lambda builder, x, y: [*maths.cross(builder, x, y), Constant(x[0].type, 0)][: len(x)],
    "length": _widened(maths.length),
    "distance": _widened(maths.distance),
    "normalize": _widened(lambda builder, x: maths.normalize(builder, x, keep_zero=True)),
}
