"""What the slow operations cost, so that a budget of steps also bounds the time.

The numbers are fixed, and not measured at run time, so a budget ends at the same step on every machine. Most kernels
take well under a nanosecond a step.
"""

from warpsafe.ir import Instruction, Op, Type
from warpsafe.ir.ops import ARITHMETIC, FLOAT_ARITHMETIC

# For each lane, besides the step that any instruction takes. Of two entries for one operation, the later counts.
EFFORTS = {
    **dict.fromkeys(FLOAT_ARITHMETIC, 40),
    **dict.fromkeys((Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV), 0),
    **dict.fromkeys((Op.FMA, Op.FMIN, Op.FMAX), 2),
    **dict.fromkeys((Op.LDEXP, Op.SQRT, Op.FLOOR, Op.CEIL, Op.TRUNC, Op.RINT, Op.ROUND), 8),
    **dict.fromkeys((Op.SIN, Op.COS, Op.TAN, Op.TGAMMA, Op.LGAMMA), 120),
    **dict.fromkeys((Op.REDUCE, Op.INCLUSIVE_SCAN, Op.EXCLUSIVE_SCAN), 24),
}
ON_FLOATS = {op for op in ARITHMETIC if "f" in op.form.lower()}
HALF_EFFORT = 6  # the processor has no such arithmetic


def effort_of(instruction: Instruction) -> int:
    operands = (instruction.result, *instruction.args) if instruction.op in ON_FLOATS else ()
    has_halves = any(each and each.type is Type.F16 for each in operands)
    return EFFORTS.get(instruction.op, 0) + HALF_EFFORT * has_halves
