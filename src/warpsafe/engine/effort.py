"""What the slow operations cost, so that a budget of steps also bounds the time. A step is about a nanosecond."""

from warpsafe.ir import Instruction, Op, Type
from warpsafe.ir.ops import span

# For each lane, besides the step that any instruction takes. Of two entries for one operation, the later counts.
EFFORTS = {
    **dict.fromkeys(span(Op.FMA, Op.ROUND), 8),
    **dict.fromkeys((Op.FMA, Op.FMIN, Op.FMAX), 2),
    **dict.fromkeys((Op.FMOD, Op.REMAINDER, Op.POW, Op.ATAN2, Op.HYPOT, Op.CBRT, *span(Op.EXP, Op.ERFC)), 40),
    **dict.fromkeys((Op.SIN, Op.COS, Op.TAN, Op.TGAMMA, Op.LGAMMA), 120),
    **dict.fromkeys((Op.REDUCE, Op.INCLUSIVE_SCAN, Op.EXCLUSIVE_SCAN), 24),
}
HALF_EFFORT = 6  # the processor has no such arithmetic


def effort_of(instruction: Instruction) -> int:
    operands = (instruction.result, *instruction.args) if Op.FEQ <= instruction.op <= Op.LGAMMA else ()
    has_halves = any(each and each.type is Type.F16 for each in operands)
    return EFFORTS.get(instruction.op, 0) + HALF_EFFORT * has_halves
