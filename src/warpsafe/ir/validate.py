"""Holds instructions to their forms. A violation is a fault in a front end or pass, never in the user's kernel."""

from types import UnionType

from warpsafe.ir.ops import Effect, Op, Queue
from warpsafe.ir.printer import format_instruction
from warpsafe.ir.program import (
    Access,
    Base,
    Breach,
    Call,
    Function,
    InnerArray,
    Instruction,
    Overflow,
    Reduction,
    Sync,
    Undefined,
)
from warpsafe.ir.values import Constant, Type

DETAILS: dict[Op | Effect, type | UnionType] = {
    # Lanes meet only if these agree too, which tells a shuffle up from one down.
    Op.MEET_SHUFFLE: Reduction | None,
    Op.MEET_BALLOT: Reduction | None,
    Op.MEET_MATCH: Reduction | None,
    **dict.fromkeys((Op.ADD, Op.SUB, Op.MUL), Overflow | None),
    Effect.READS: Access,
    Effect.WRITES: Access,
    Effect.ORDERS: Sync,
    Effect.REDUCES: Reduction,
    Effect.MARKS: Undefined,
    Effect.COPIES: Queue | None,
    Op.REQUIRE_BELOW: Breach,
    Op.ENTER_INTERLOCK: Sync,
    Op.LEAVE_INTERLOCK: Sync,
    Op.ENTER: Base,
    Op.LEAVE: Base,
    Op.LEND: Base | InnerArray,
    Op.CALL: Call,
}
TARGET_COUNTS = {Op.JUMP: 1, Op.BRANCH: 2, Op.RETURN: 0}
FIXED_TYPES = {"b": Type.BOOL, "w": Type.I32, "a": Type.I64}


class MalformedError(Exception):
    pass


def validate(function: Function) -> None:
    """Checks `function` and every function that it calls."""
    pending = [function]
    seen = {function}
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
    op = instruction.op
    result = instruction.result
    args = instruction.args
    detail = instruction.detail
    if not isinstance(detail, DETAILS.get(op) or DETAILS.get(op.effect, type(None))):
        return False
    if isinstance(detail, Call):
        return [arg.type for arg in args] == [parameter.type for parameter in detail.function.parameters]
    if op is Op.RETURN:
        return True
    if op is Op.MOVE:
        return result is not None and len(args) == 1 and result.type.bits == args[0].type.bits
    form = op.form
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
