"""The table of legal forms. A violation is a fault in a front end or pass, never in the user's kernel."""

from types import UnionType

from warpsafe.ir.ops import Op, span
from warpsafe.ir.printer import format_instruction
from warpsafe.ir.program import Access, Breach, Call, Function, Instruction, Reduction, Sync
from warpsafe.ir.values import Constant, Type


def _span(first: Op, last: Op, form: str) -> dict[Op, str]:
    return dict.fromkeys(span(first, last), form)


# The result, then the operands. Each of T (any type), N (integer) and F (float) is one type throughout a form;
# n and f are any integer and float; b, w and a are bool, I32 and I64; k is a constant; - is no result.
FORMS = {
    Op.SELECT: "TbTT",
    Op.OFFSET: "aank",
    **_span(Op.ADD, Op.SMAX, "NNN"),
    **_span(Op.SHL, Op.ASHR, "NNn"),
    **_span(Op.POPCOUNT, Op.REVERSE, "NN"),
    **_span(Op.EQ, Op.SLE, "bNN"),
    **_span(Op.FEQ, Op.FLE, "bFF"),
    **_span(Op.ZEXT, Op.SEXT, "nn"),
    **_span(Op.U2F, Op.S2F, "fn"),
    **_span(Op.F2U, Op.F2S, "nf"),
    Op.F2F: "ff",
    **_span(Op.FADD, Op.HYPOT, "FFF"),
    Op.FMA: "FFFF",
    Op.LDEXP: "FFw",
    **_span(Op.SQRT, Op.LGAMMA, "FF"),
    **_span(Op.LOCAL_ID, Op.GROUP_COUNT, "wk"),
    **_span(Op.DIMENSIONS, Op.SUBGROUP_COUNT, "w"),
    Op.LOAD: "Ta",
    Op.STORE: "-aT",
    Op.UPDATE: "TaT",
    Op.CAS: "TaTT",
    **_span(Op.FENCE, Op.SUBGROUP_BARRIER, "-"),
    Op.BALLOT: "wbk",
    Op.SHUFFLE: "TTw",
    **_span(Op.FIRST, Op.INCLUSIVE_SCAN, "TT"),
    Op.EXCLUSIVE_SCAN: "TTT",
    Op.MEET: "-w",
    Op.MEET_BALLOT: "wwb",
    Op.MEET_MATCH: "wwT",
    Op.MEET_SHUFFLE: "TwTw",
    Op.MEET_REDUCE: "TwT",
    Op.ACTIVE_MASK: "w",
    **_span(Op.COUNTED_BARRIER, Op.COUNTED_ARRIVAL, "-ww"),
    Op.COMMIT_COPIES: "-a",
    Op.AWAIT_COPIES: "-aa",
    Op.ASSERT: "-b",
    Op.REQUIRE_DEFINED: "-w",
    Op.IS_HELPER: "b",
    **_span(Op.DEMOTE, Op.LEAVE_INTERLOCK, "-"),
    Op.JUMP: "-",
    Op.BRANCH: "-b",
}
DETAILS: dict[Op, type | UnionType] = {
    **dict.fromkeys((Op.LOAD, Op.STORE, Op.UPDATE, Op.CAS), Access),
    **dict.fromkeys((Op.FENCE, Op.BARRIER, Op.SUBGROUP_BARRIER), Sync),
    **dict.fromkeys((Op.MEET, Op.COUNTED_BARRIER, Op.COUNTED_ARRIVAL), Sync),
    **dict.fromkeys((Op.REDUCE, Op.INCLUSIVE_SCAN, Op.EXCLUSIVE_SCAN, Op.MEET_REDUCE), Reduction),
    Op.ASSERT: Breach | None,
    Op.CALL: Call,
}
TARGET_COUNTS = {Op.JUMP: 1, Op.BRANCH: 2, Op.RETURN: 0}
FIXED_TYPES = {"b": Type.BOOL, "w": Type.I32, "a": Type.I64}


class MalformedError(Exception):
    pass


def validate(function: Function) -> None:
    """Checks `function` and every function that it calls."""
    pending, seen = [function], {function}
    while pending:
        function = pending.pop()
        blocks = set(function.blocks)
        for block in function.blocks:
            if not block.instructions:
                raise MalformedError(f"{function.name} has an empty block")
            for instruction in block.instructions:
                if not (_is_placed(instruction, block.end) and blocks.issuperset(instruction.targets)):
                    raise MalformedError(f"{instruction.position}: misplaced {format_instruction(instruction)}")
                if not _is_well_typed(instruction):
                    raise MalformedError(f"{instruction.position}: ill-typed {format_instruction(instruction)}")
                if isinstance(instruction.detail, Call) and instruction.detail.function not in seen:
                    seen.add(instruction.detail.function)
                    pending.append(instruction.detail.function)


def _is_placed(instruction: Instruction, end: Instruction) -> bool:
    if instruction is end:
        return TARGET_COUNTS.get(end.op) == len(end.targets)
    return instruction.op not in TARGET_COUNTS


def _is_well_typed(instruction: Instruction) -> bool:
    op, result, args, detail = instruction.op, instruction.result, instruction.args, instruction.detail
    if not isinstance(detail, DETAILS.get(op, type(None))):
        return False
    if isinstance(detail, Call):
        return [arg.type for arg in args] == [parameter.type for parameter in detail.function.parameters]
    if op is Op.RETURN:
        return True
    if op is Op.MOVE:
        return result is not None and len(args) == 1 and result.type.bits == args[0].type.bits
    form = FORMS[op]
    if len(form) != 1 + len(args) or (form[0] == "-") != (result is None):
        return False
    bound = dict(FIXED_TYPES)
    for letter, value in zip(form, (result, *args), strict=True):
        if value is None:
            continue
        if letter == "k" and not isinstance(value, Constant):
            return False
        if letter in "NnFf" and value.type.is_float != (letter in "Ff"):
            return False
        if letter in "TNFbwa" and bound.setdefault(letter, value.type) is not value.type:
            return False
    return True
