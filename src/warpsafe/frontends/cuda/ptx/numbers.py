"""Arithmetic, comparisons and moves."""

from collections.abc import Sequence

from warpsafe.frontends import maths
from warpsafe.frontends.cuda.ptx import floats
from warpsafe.frontends.cuda.ptx.operation import TYPES, Handler, PtxOperation
from warpsafe.frontends.llvm.arithmetic import compare, reinterpret
from warpsafe.frontends.llvm.undefined import DIVISIONS, divide
from warpsafe.frontends.opencl.conversions import limits, saturate
from warpsafe.ir import Constant, Op, Type, Value

# For unsigned, signed and float operands.
BINARY = {
    "add": (Op.ADD, Op.ADD, Op.FADD),
    "sub": (Op.SUB, Op.SUB, Op.FSUB),
    "div": (Op.UDIV, Op.SDIV, Op.FDIV),
    "min": (Op.UMIN, Op.SMIN, Op.FMIN),
    "max": (Op.UMAX, Op.SMAX, Op.FMAX),
}
LOGIC = {"and": Op.AND, "or": Op.OR, "xor": Op.XOR}
ORDERS = ("lt", "le", "gt", "ge")
# As LLVM names them.
UNSIGNED_TESTS = {
    **{"eq": "eq", "ne": "ne", "lo": "ult", "ls": "ule", "hi": "ugt", "hs": "uge"},
    **{order: f"u{order}" for order in ORDERS},
}
SIGNED_TESTS = {**UNSIGNED_TESTS, **{order: f"s{order}" for order in ORDERS}}
FLOAT_TESTS = {
    **{test: f"o{test}" for test in ("eq", "ne", *ORDERS)},
    **{f"{test}u": f"u{test}" for test in ("eq", "ne", *ORDERS)},
    **{"num": "ord", "nan": "uno"},
}


def combiner(operation: PtxOperation, name: str) -> Op:
    """What `add`, `min`, `xor` and so on are, in the instruction's type."""
    if name in LOGIC and operation.type.is_float:
        raise operation.refusal()
    if name in LOGIC:
        return LOGIC[name]
    unsigned, signed, of_floats = BINARY[name]
    if operation.type.is_float:
        return of_floats
    return signed if operation.type.signed else unsigned


def _binary(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    op = combiner(operation, operation.name)
    if op in (Op.FMIN, Op.FMAX):
        return floats.extremum(operation, op)
    if operation.type.is_float:
        return floats.arithmetic(operation, 2, op)
    if op in DIVISIONS:
        return [divide(builder, op, *operation.integers(2))]
    if op in (Op.ADD, Op.SUB) and operation.type == TYPES["s32"] and operation.take("sat"):
        wide = builder.op(op, *(builder.resize(x, Type.I64, signed=True) for x in operation.uniform(2)))
        return [builder.resize(saturate(builder, wide, limits(Type.I32, signed=True), signed=True), Type.I32)]
    results = [builder.op(op, x, y) for x, y in zip(*map(operation.unpack, operation.uniform(2)), strict=True)]
    if operation.take("relu"):
        results = [builder.op(Op.SMAX, x, 0) for x in results]
    return [operation.pack(results)]


def _remainder(operation: PtxOperation) -> Sequence[Value]:
    return [divide(operation.builder, Op.SREM if operation.type.signed else Op.UREM, *operation.integers(2))]


def _multiply(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    type = operation.type
    adds = operation.name.startswith("mad")
    if type.is_float and adds:
        return floats.fused_multiply_add(operation)
    if type.is_float:
        return floats.arithmetic(operation, 2, Op.FMUL)
    is_narrow = operation.name.endswith("24")
    parts = ["lo"] if is_narrow else ["lo", "hi"]
    if type.element.bits < 64:
        parts.append("wide")
    part = operation.require(*parts)
    result = Type.integer(2 * type.element.bits) if part == "wide" else type.element
    x, y, *addend = operation.integers(2, result) if adds else operation.integers(2)
    if is_narrow:
        x, y = (builder.op(Op.ASHR if type.signed else Op.LSHR, builder.op(Op.SHL, each, 8), 8) for each in (x, y))
    high = Op.SMULHI if type.signed else Op.UMULHI
    op = high if part == "hi" else Op.MUL
    product = builder.op(op, *(builder.resize(each, result, signed=type.signed) for each in (x, y)))
    return [builder.op(Op.ADD, product, *addend) if adds else product]


def _negate(operation: PtxOperation) -> Sequence[Value]:
    if operation.type.is_float:
        return floats.apply(operation, 1, maths.negate)
    return [maths.negate(operation.builder, *operation.integers(1))]


def _absolute(operation: PtxOperation) -> Sequence[Value]:
    if operation.type.is_float:
        return floats.apply(operation, 1, maths.fabs)
    builder = operation.builder
    (x,) = operation.integers(1)
    return [builder.op(Op.SMAX, x, maths.negate(builder, x))]


def _sum_of_differences(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    (x, y, total) = operation.integers(3)
    larger, smaller = (builder.op(combiner(operation, name), x, y) for name in ("max", "min"))
    return [builder.op(Op.ADD, builder.op(Op.SUB, larger, smaller), total)]


def _dot_product(operation: PtxOperation) -> Sequence[Value]:
    """dp4a multiplies four bytes by four; dp2a two halfwords by the low or high two."""
    builder = operation.builder
    (x, y, total) = operation.operands(Type.I32, Type.I32, Type.I32)
    if len(operation.types) != 2:
        raise operation.refusal()
    left = reinterpret(builder, [x], [Type.I8] * 4)
    right = reinterpret(builder, [y], [Type.I8] * 4)
    if operation.name == "dp2a":
        left = reinterpret(builder, [x], [Type.I16] * 2)
        right = right[:2] if operation.require("lo", "hi") == "lo" else right[2:]
    left, right = (
        [builder.resize(piece, Type.I32, signed=type.signed) for piece in pieces]
        for pieces, type in zip((left, right), operation.types, strict=True)
    )
    return [builder.op(Op.ADD, maths.dot(builder, left, right), total)]


def _tests(operation: PtxOperation) -> list[Value]:
    """The comparison for each packed element; for a single one, then also that of its opposite."""
    builder, type = operation.builder, operation.type
    integer_tests = SIGNED_TESTS if type.signed else UNSIGNED_TESTS
    tests = FLOAT_TESTS if type.is_float else integer_tests
    test = tests[operation.require(*tests)]
    logic = operation.take(*LOGIC)
    predicates = [Type.BOOL] if logic else []
    x, y, *other = operation.operands(type.register, type.register, *predicates)
    rows = floats.real_rows(operation, (x, y), flushes=bool(operation.take("ftz"))) if type.is_float else [(x, y)]
    results = [compare(builder, test, *row) for row in rows]
    if len(results) == 1:
        results.append(operation.negation(results[0]))
    return [builder.op(LOGIC[logic], result, *other) for result in results] if logic else results


def _set(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    tests = _tests(operation)[: operation.type.count]
    target = operation.types[0]
    if target.is_bfloat:
        true = Constant(Type.I16, 0x3F80)
    elif target.is_float:
        true = Constant.of(target.element, 1)
    else:
        true = Constant.of(Type.integer(target.element.bits // len(tests)), -1)
    return [operation.pack([builder.select(test, true, Constant(true.type, 0)) for test in tests])]


def _select(operation: PtxOperation) -> Sequence[Value]:
    x, y, condition = operation.operands(operation.type.register, operation.type.register, Type.BOOL)
    return [operation.builder.select(condition, x, y)]


def _select_by_sign(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    tested = operation.type
    kept = operation.types[0].register
    x, y, sign = operation.operands(kept, kept, tested.register)
    if tested.is_float:
        ((sign,),) = floats.real_rows(operation, [sign], flushes=bool(operation.take("ftz")))
    return [builder.select(builder.op(Op.FLE if tested.is_float else Op.SLE, Constant(sign.type, 0), sign), x, y)]


def _move(operation: PtxOperation) -> Sequence[Value]:
    """Several sources are packed into one value."""
    bits = operation.type.register.bits
    if len(operation.sources) not in (2, 4) or bits < 8 * len(operation.sources):
        return operation.uniform(1)
    count = len(operation.sources)
    return [operation.pack(operation.operands(*[Type.integer(bits // count)] * count))]


INSTRUCTIONS: dict[str, Handler] = {
    **dict.fromkeys([*BINARY, *LOGIC], _binary),
    **dict.fromkeys(("mul", "mad", "mul24", "mad24"), _multiply),
    **dict.fromkeys(("dp4a", "dp2a"), _dot_product),
    **{"rem": _remainder, "neg": _negate, "abs": _absolute, "sad": _sum_of_differences},
    **{"setp": _tests, "set": _set, "selp": _select, "slct": _select_by_sign, "mov": _move},
}
