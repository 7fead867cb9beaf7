"""Arithmetic on whole rows, with no loop over the lanes.

Most indices and addresses are the same in every lane, or rise evenly with the lane's place in its group. Such a row has
a `RowShape`: three numbers, from which `RunState.row` writes it out only if something needs it. A shape's lanes form a
rectangle of the group, and no value in it wraps round, so its first lane has the lowest value and its last the highest.
A result that would break these rules has no shape, and is computed lane by lane.

Shapes change nothing but the speed: the tests run random programs with and without them, and compare every step.
"""

from typing import TYPE_CHECKING

from cython import NULL, address, cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.arithmetic import compute, division_effort
    from warpsafe.engine.core.c import u64
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.layouts import RowShape
    from warpsafe.engine.records import Code
    from warpsafe.ir.ops import Op

STEP_BITS: int = 31  # so that no product or span overflows


def is_rectangle(state: RunState) -> bool:
    """Whether the active lanes can have a shape."""
    return state.rectangle.stop != 0


def shape_of(state: RunState, operand: int) -> pointer[RowShape]:
    """NULL, unless it has one in the active lanes."""
    return state.shape(operand) if is_rectangle(state) and covers(state, state.shape(operand)) else NULL


def covers(state: RunState, shape: pointer[RowShape]) -> bool:
    return shape.first <= state.rectangle.first and state.rectangle.stop <= shape.stop


def is_uniform(shape: pointer[RowShape]) -> bool:
    return shape != NULL and not shape.step | shape.jump


def lowest(state: RunState, shape: pointer[RowShape]) -> u64:
    """In the active lanes."""
    return shape.base + shape.step * state.rectangle.left + shape.jump * state.rectangle.top


def highest(state: RunState, shape: pointer[RowShape]) -> u64:
    return shape.base + shape.step * state.rectangle.right + shape.jump * state.rectangle.bottom


def value_at(state: RunState, shape: pointer[RowShape], lane: int) -> u64:
    return shape.base + shape.step * (lane & state.columns - 1) + shape.jump * (lane >> state.column_bits)


def fit(state: RunState, shape: pointer[RowShape], values: pointer[u64], count: int) -> None:
    """To a subgroup's small numbers, if they have a shape."""
    shape.base = values[0]
    shape.step = values[1] - values[0] if count > 1 else 0
    shape.jump = values[state.columns] - values[0] if count > state.columns else 0
    shape.stop = 0 if (shape.step | shape.jump) >> STEP_BITS else count
    for lane in range(count):
        if values[lane] != value_at(state, shape, lane):
            shape.stop = 0


def compute_shape(state: RunState, code: pointer[Code]) -> bool:
    """Runs an arithmetic instruction, unless its result has no shape."""
    if not is_rectangle(state):
        return False
    x, y, z = state.shape(code.a), state.shape(code.b), state.shape(code.c)
    if not (covers(state, x) and covers(state, y) and covers(state, z)):
        return False
    result = RowShape(0, 0, 0, 0, 0, False)
    if not x.step | x.jump | y.step | y.jump | z.step | z.jump:
        result.base = _compute_once(state, code, x.base, y.base, z.base)
    elif not (_derive(state, code, address(result), x, y, z) and _wrap(state, address(result), code.bits)):
        return False
    state.put_shape(code.result, result.base, result.step, result.jump)
    return True


def _compute_once(state: RunState, code: pointer[Code], x: u64, y: u64, z: u64) -> u64:
    if code.effort:
        state.charge((code.effort + division_effort(code.op, code.bits, address(x), address(y), 1)) * state.count)
    compute(code.op, code.bits, code.operand_bits, address(x), address(x), address(y), address(z), 1)
    return x


def _derive(
    state: RunState,
    code: pointer[Code],
    out: pointer[RowShape],
    x: pointer[RowShape],
    y: pointer[RowShape],
    z: pointer[RowShape],
) -> bool:
    """`out` starts at zero."""
    op = code.op
    if op in (Op.MOVE, Op.FREEZE, Op.ZEXT, Op.UNDEFINED_IF):
        return _accumulate(out, x, 1)
    if op == Op.ADD:
        return _accumulate(out, x, 1) and _accumulate(out, y, 1)
    if op == Op.OFFSET:
        return _accumulate(out, x, 1) and _accumulate_signed(state, out, y, code.operand_bits, z.base)
    if op == Op.SEXT:
        return _accumulate_signed(state, out, x, code.operand_bits, 1)
    if op == Op.SUB and is_uniform(y):
        out.base = -y.base
        return _accumulate(out, x, 1)
    if op == Op.MUL:
        return _accumulate(out, y, x.base) if is_uniform(x) else is_uniform(y) and _accumulate(out, x, y.base)
    if op == Op.SHL:
        return is_uniform(y) and _accumulate(out, x, cast(u64, 1) << (y.base & code.bits - 1))
    if op == Op.SELECT:
        return is_uniform(x) and _accumulate(out, y if x.base else z, 1)
    return op in (Op.ULT, Op.ULE, Op.SLT, Op.SLE, Op.EQ, Op.NE) and _compare(state, code, out, x, y)


def _accumulate(out: pointer[RowShape], x: pointer[RowShape], factor: u64) -> bool:
    out.base += x.base * factor
    out.step += x.step * factor
    out.jump += x.jump * factor
    return not factor >> STEP_BITS


def _accumulate_signed(state: RunState, out: pointer[RowShape], x: pointer[RowShape], bits: int, factor: u64) -> bool:
    """All lanes must have the same sign."""
    sign = lowest(state, x) & cast(u64, 1) << (bits - 1)
    out.base -= 2 * sign * factor
    return highest(state, x) & cast(u64, 1) << (bits - 1) == sign and _accumulate(out, x, factor)


def _compare(
    state: RunState, code: pointer[Code], out: pointer[RowShape], x: pointer[RowShape], y: pointer[RowShape]
) -> bool:
    """All lanes must agree."""
    op = code.op
    flip = cast(u64, op in (Op.SLT, Op.SLE)) << (code.operand_bits - 1)
    x_low, x_high = lowest(state, x) ^ flip, highest(state, x) ^ flip
    y_low, y_high = lowest(state, y) ^ flip, highest(state, y) ^ flip
    is_less: bool = x_high <= y_low if op in (Op.ULE, Op.SLE) else x_high < y_low
    is_more: bool = x_low >= y_high if op in (Op.ULT, Op.SLT) else x_low > y_high
    out.base = op == Op.NE or (is_less and op != Op.EQ)
    return x_low <= x_high and y_low <= y_high and (is_less or is_more)


def _wrap(state: RunState, x: pointer[RowShape], bits: int) -> bool:
    """Modulo 2 ** bits, which must move all lanes alike."""
    mask = ~cast(u64, 0) >> (64 - bits)
    low = lowest(state, x)
    high = highest(state, x)
    x.base -= low & ~mask
    return not (x.step | x.jump) >> STEP_BITS and high - low <= mask - (low & mask)
