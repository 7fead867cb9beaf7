"""The functions of `enable subgroups`."""

from collections.abc import Sequence

from warpsafe.frontends.spirv.enums import GroupOperation
from warpsafe.frontends.wgsl.builtins.forms import Builtin, Lowering, OverloadError, Overloads, fixed
from warpsafe.frontends.wgsl.code import SUBGROUP, FunctionCode
from warpsafe.frontends.wgsl.types import BOOL, I32, U32, Type, Vector
from warpsafe.frontends.wgsl.values import Constant, Value

# The instructions for floats, signed and unsigned integers.
COMBINES = {
    "Add": ("FAdd", "IAdd", "IAdd"),
    "Mul": ("FMul", "IMul", "IMul"),
    "Min": ("FMin", "SMin", "UMin"),
    "Max": ("FMax", "SMax", "UMax"),
    **{name: ("", f"Bitwise{name}", f"Bitwise{name}") for name in ("And", "Or", "Xor")},
}
SCANS = {"Inclusive": GroupOperation.INCLUSIVE_SCAN, "Exclusive": GroupOperation.EXCLUSIVE_SCAN}
SHUFFLES = ("Broadcast", "Shuffle", "ShuffleXor", "ShuffleUp", "ShuffleDown")
QUAD_SWAPS = ("X", "Y", "Diagonal")


def _collective(name: str, *literals: int, last: Sequence[Value] = ()) -> Lowering:
    def lower(code: FunctionCode, type: Type, *arguments: Value) -> Value:
        return code.emit(f"GroupNonUniform{name}", type, code.assembler.word(SUBGROUP), *literals, *arguments, *last)

    return lower if name else ""


def _combination(name: str, operation: GroupOperation) -> Overloads:
    of_floats, signed, unsigned = (_collective(instruction, operation) for instruction in COMBINES[name])
    return Overloads("T", "T", of_floats, signed, unsigned)


def _of_any_type(lower: Lowering, *others: Type) -> Overloads:
    return Overloads(("T", *others), "T", lower, lower, lower, lower)


def _shuffle(name: str) -> Builtin:
    def builtin(code: FunctionCode, arguments: Sequence[Value]) -> Value:
        if len(arguments) != 2:
            raise OverloadError
        return _of_any_type(_collective(name), I32 if arguments[1].type == I32 else U32)(code, arguments)

    return builtin


def _ballot(code: FunctionCode, arguments: Sequence[Value]) -> Value:
    """naga lets the condition be left out."""
    return fixed([BOOL], Vector(U32, 4), _collective("Ballot"))(code, arguments or [Constant(BOOL, (True,))])


BUILTINS: dict[str, Builtin] = {
    **{f"subgroup{name}": _combination(name, GroupOperation.REDUCE) for name in COMBINES},
    **{f"subgroup{kind}{name}": _combination(name, SCANS[kind]) for kind in SCANS for name in ("Add", "Mul")},
    **{f"subgroup{name}": _shuffle(name) for name in SHUFFLES},
    **{f"subgroup{name}": fixed([BOOL], BOOL, _collective(name)) for name in ("All", "Any")},
    **{
        f"quadSwap{name}": _of_any_type(_collective("QuadSwap", last=[Constant(U32, (direction,))]))
        for direction, name in enumerate(QUAD_SWAPS)
    },
    "quadBroadcast": _shuffle("QuadBroadcast"),
    "subgroupBroadcastFirst": _of_any_type(_collective("BroadcastFirst")),
    "subgroupElect": fixed([], BOOL, _collective("Elect")),
    "subgroupBallot": _ballot,
}
