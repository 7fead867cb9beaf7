"""The instructions that only compute: arithmetic, comparisons, casts, addresses and the moves of vector components."""

from collections.abc import Sequence

from warpsafe.frontends import maths
from warpsafe.frontends.llvm import undefined
from warpsafe.frontends.llvm.syntax import CASTS, Statement
from warpsafe.frontends.llvm.types import LlvmType, Scalar, Struct, part, scalar_types
from warpsafe.ir import Builder, Constant, Op, Overflow, Type, Value

# LLVM's `undef`: a zero that is known by its identity, and never stored. It fills the fourth slot of a vector of three.
UNDEFINED = {type: Constant(type, 0) for type in Type}

RENAMED = {"frem": Op.FMOD}
CONVERSIONS = {
    **{"fptrunc": Op.F2F, "fpext": Op.F2F},
    **{"fptoui": Op.F2U, "fptosi": Op.F2S, "uitofp": Op.U2F, "sitofp": Op.S2F},
}
MIRRORED = {"gt": "lt", "ge": "le"}
OPPOSITES = {"ueq": "one", "ult": "oge", "ule": "ogt", "ugt": "ole", "uge": "olt", "ord": "uno"}

Values = Sequence[Value]


def compute(builder: Builder, statement: Statement, args: Sequence[Values], *, wraps_shifts: bool = True) -> Values:
    match statement.opcode:
        case "getelementptr":
            return [_address(builder, statement.type, args[0][0], [index for (index,) in args[1:]])]
        case "bitcast":
            return reinterpret(builder, args[0], scalar_types(statement.type))
        case opcode if opcode in CASTS:
            type = scalar_types(statement.type)[0]
            if opcode in CONVERSIONS:
                return [builder.emit(CONVERSIONS[opcode], type, x) for x in args[0]]
            return [builder.resize(x, type, signed=opcode == "sext") for x in args[0]]
        case "icmp" | "fcmp":
            return [compare(builder, statement.flags[-1], x, y) for x, y in zip(*args, strict=True)]
        case "fneg":
            return [maths.negate(builder, x) for x in args[0]]
        case "freeze":
            return args[0]
        case "extractvalue":
            return args[0][_field(statement)]
        case "insertvalue":
            aggregate = list(args[0])
            aggregate[_field(statement)] = args[1]
            return aggregate
        case "select":
            return [builder.select(*row) for row in components(args)]
        case "extractelement":
            return [_present(builder, pick(builder, args[0], args[1][0]))]
        case "insertelement":
            return _insert(builder, args[0], args[1][0], args[2][0])
        case "shufflevector":
            both = [*args[0], *args[1]]
            blank = UNDEFINED[args[0][0].type]
            return [blank if index is UNDEFINED[Type.I32] else pick(builder, both, index) for index in args[2]]
        case "add" | "sub" | "mul" as opcode if "nsw" in statement.flags:
            pairs = ([_present(builder, x) for x in pair] for pair in zip(*args, strict=True))
            return [builder.emit(Op[opcode.upper()], x.type, x, y, detail=Overflow.UNDEFINED) for x, y in pairs]
        case opcode:
            op = RENAMED.get(opcode) or Op[opcode.upper()]
            return [_binary(builder, op, x, y, wraps_shifts) for x, y in zip(*args, strict=True)]


def _binary(builder: Builder, op: Op, x: Value, y: Value, wraps_shifts: bool) -> Value:
    x, y = _present(builder, x), _present(builder, y)
    if op in undefined.DIVISIONS:
        return undefined.divide(builder, op, x, y)
    if op in undefined.SHIFTS and not wraps_shifts:
        return undefined.shift(builder, op, x, y)
    return builder.op(op, x, y)


def _present(builder: Builder, x: Value) -> Value:
    """A blank matters only once something is computed from it."""
    return undefined.absent_component(builder, x.type) if x is UNDEFINED[x.type] else x


def components(args: Sequence[Values]) -> list[tuple[Value, ...]]:
    """The operands for each component of an operation on vectors. A scalar serves them all."""
    width = max(map(len, args))
    return list(zip(*(list(arg) * (width // len(arg)) for arg in args), strict=True))


def pick(builder: Builder, values: Values, index: Value) -> Value:
    """An index past the end gives the last value."""
    if isinstance(index, Constant):
        return values[min(index.bits, len(values) - 1)]
    chosen = values[-1]
    for number, value in enumerate(values[:-1]):
        chosen = builder.select(builder.op(Op.EQ, index, number), value, chosen)
    return chosen


def reinterpret(builder: Builder, values: Values, types: Sequence[Type]) -> Values:
    """The same bits, cut into scalars of another size or kind."""
    old = values[0].type
    new = types[0]
    wide = Type.integer(max(old.bits, new.bits))
    results: list[Value] = []
    for start in range(0, len(types) * new.bits, new.bits):
        sources = values[start // old.bits :][: max(new.bits // old.bits, 1)]
        if all(source is UNDEFINED[old] for source in sources):
            results.append(UNDEFINED[new])
        elif old.bits == new.bits:
            results.append(builder.bitcast(sources[0], new))
        else:
            bits, *higher = [builder.resize(builder.bitcast(x, Type.integer(old.bits)), wide) for x in sources]
            for number, piece in enumerate(higher, 1):
                bits = builder.op(Op.OR, bits, builder.op(Op.SHL, piece, number * old.bits))
            if start % old.bits:
                bits = builder.op(Op.LSHR, bits, start % old.bits)
            results.append(builder.bitcast(builder.resize(bits, Type.integer(new.bits)), new))
    return results


def indexed_type(statement: Statement) -> LlvmType:
    """What the result of a getelementptr points to."""
    type = statement.type
    for index in statement.operands[2:]:
        _, type = part(type, index.value.bits if isinstance(index.value, Constant) else 0)
    return type


def _address(builder: Builder, type: LlvmType, address: Value, indices: Values) -> Value:
    for depth, index in enumerate(indices):
        if depth and isinstance(type, Struct):
            assert isinstance(index, Constant)
            offset, type = part(type, index.bits)
            address = builder.offset(address, offset)
            continue
        if depth:
            assert not isinstance(type, Scalar | Struct)
            type = type.element
        address = builder.offset(address, index.signed if isinstance(index, Constant) else index, type.size)
    return address


def _field(statement: Statement) -> slice:
    """Which of an aggregate's scalars the statement's indices name."""
    type = statement.operands[0].type
    start = 0
    for index in statement.indices:
        start += sum(len(scalar_types(part(type, earlier)[1])) for earlier in range(index))
        _, type = part(type, index)
    return slice(start, start + len(scalar_types(type)))


def _insert(builder: Builder, vector: Values, element: Value, index: Value) -> Values:
    if isinstance(index, Constant):
        return [element if number == index.bits else old for number, old in enumerate(vector)]
    return [builder.select(builder.op(Op.EQ, index, number), element, old) for number, old in enumerate(vector)]


def compare(builder: Builder, predicate: str, x: Value, y: Value) -> Value:
    """By one of the predicates of `icmp` and `fcmp`."""
    if x.type.is_float and predicate in OPPOSITES:
        return builder.op(Op.XOR, compare(builder, OPPOSITES[predicate], x, y), 1)
    if predicate == "one":
        return builder.op(Op.OR, builder.op(Op.FLT, x, y), builder.op(Op.FLT, y, x))
    if predicate == "uno":
        return builder.op(Op.OR, maths.isnan(builder, x), maths.isnan(builder, y))
    kind, relation = predicate[:-2], predicate[-2:]
    if relation in MIRRORED:
        relation, x, y = MIRRORED[relation], y, x
    return builder.op(Op[("f" + relation if x.type.is_float else kind + relation).upper()], x, y)
