"""Moves bytes between memory and a row of lanes."""

from typing import TYPE_CHECKING

from cython import cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.arithmetic import combine
    from warpsafe.engine.core.c import memcpy, restrict, u8, u16, u32, u64, vectorized
    from warpsafe.engine.core.rows import sum_row
    from warpsafe.engine.core.shapes import is_uniform, lowest
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.layouts import LaneRun, RowShape
    from warpsafe.engine.records import Code
    from warpsafe.ir.ops import Op

USUAL_COLUMNS: int = 16  # of a square group. Lines so short are quick only if the C compiler knows their length


def load_shape(state: RunState, code: pointer[Code], data: pointer[u8], offsets: pointer[RowShape]) -> None:
    size, mask = state.sites[code.detail].size, ~cast(u64, 0) >> (64 - code.bits)
    if is_uniform(offsets):
        state.put_shape(code.result, read(data + offsets.base, size) & mask, 0, 0)
        return
    values = state.result_row(code.result) + offsets.first
    where = data + lowest(state, offsets)
    _load_row(values, where, state.count, min(state.columns, state.count), size, offsets.step, offsets.jump, mask)


def store_shape(state: RunState, code: pointer[Code], data: pointer[u8], offsets: pointer[RowShape]) -> None:
    size = state.sites[code.detail].size
    values, where = state.row(code.b) + offsets.first, data + lowest(state, offsets)
    _store_row(values, where, state.count, min(state.columns, state.count), size, offsets.step, offsets.jump)


@vectorized
def _load_row(
    values: restrict[u64], where: restrict[u8], count: int, columns: int, size: int, step: int, jump: int, mask: u64
) -> None:
    if columns == USUAL_COLUMNS and size == 4:
        _load_lines(values, where, count, USUAL_COLUMNS, 4, step, jump, mask)
    else:
        _load_lines(values, where, count, columns, size, step, jump, mask)


@vectorized
def _store_row(
    values: restrict[u64], where: restrict[u8], count: int, columns: int, size: int, step: int, jump: int
) -> None:
    if columns == USUAL_COLUMNS and size == 4:
        _store_lines(values, where, count, USUAL_COLUMNS, 4, step, jump)
    else:
        _store_lines(values, where, count, columns, size, step, jump)


def _load_lines(
    values: pointer[u64], where: pointer[u8], count: int, columns: int, size: int, step: int, jump: int, mask: u64
) -> None:
    while count:
        if not step:
            value = read(where, size) & mask
            for i in range(columns):
                values[i] = value
        elif step == size == 4:
            for i in range(columns):
                values[i] = cast(pointer[u32], where)[i] & mask
        else:
            for i in range(columns):
                values[i] = read(where + i * step, size) & mask
        values, where, count = values + columns, where + jump, count - columns


def _store_lines(
    values: pointer[u64], where: pointer[u8], count: int, columns: int, size: int, step: int, jump: int
) -> None:
    while count:
        if step == size == 4:
            for i in range(columns):
                cast(pointer[u32], where)[i] = values[i]
        else:
            for i in range(columns):
                write(where + i * step, size, values[i])
        values, where, count = values + columns, where + jump, count - columns


def load_each(state: RunState, code: pointer[Code], data: pointer[u8], offsets: pointer[u64], run: LaneRun) -> None:
    size, mask = state.sites[code.detail].size, ~cast(u64, 0) >> (64 - code.bits)
    active, values = state.active, state.result_row(code.result)
    if size == 4 and not run.lane_stride:
        for k in range(run.start, run.stop):
            values[active[k]] = read(data + offsets[k], 4) & mask
    else:
        for k in range(run.start, run.stop):
            values[active[k]] = read(data + active[k] * run.lane_stride + offsets[k], size) & mask


def store_each(state: RunState, code: pointer[Code], data: pointer[u8], offsets: pointer[u64], run: LaneRun) -> None:
    size = state.sites[code.detail].size
    active = state.active
    values = state.row(code.b)
    if size == 4 and not run.lane_stride:
        for k in range(run.start, run.stop):
            write(data + offsets[k], 4, values[active[k]])
    else:
        for k in range(run.start, run.stop):
            write(data + active[k] * run.lane_stride + offsets[k], size, values[active[k]])


def update_each(
    state: RunState, code: pointer[Code], data: pointer[u8], offsets: pointer[u64], run: LaneRun, changes: pointer[u64]
) -> bool:
    """Gives each lane that changed its word a number other than 0 in `changes`, and returns whether any did."""
    size = state.sites[code.detail].size
    op = state.sites[code.detail].combine
    bits = code.bits
    active = state.active
    operands = state.row(code.b)
    results = state.result_row(code.result)
    changed: u64 = 0
    if op == Op.ADD and bits == 32 and not state.has_gaps():
        first, start = active[run.start], run.start
        return _add_each(data, offsets + start, operands + first, results + first, changes + start, run.stop - start)
    for k in range(run.start, run.stop):
        lane, where = active[k], data + offsets[k]
        old = read(where, size)
        new = combine(op, bits, old, operands[lane])
        write(where, size, new)
        results[lane], changes[k] = old & ~cast(u64, 0) >> (64 - bits), new ^ old
        changed |= new ^ old
    return changed != 0


def _add_each(
    data: pointer[u8], offsets: pointer[u64], terms: pointer[u64], olds: pointer[u64], changes: pointer[u64], count: int
) -> bool:
    """The usual update. Each address is found a lane early, since a load may have to wait for earlier stores' ones."""
    memcpy(changes, terms, count * sizeof(u64))
    following = cast(pointer[u32], data + offsets[0])
    for k in range(count):
        word, following = following, cast(pointer[u32], data + offsets[min(k + 1, count - 1)])
        old = word[0]
        word[0], olds[k] = old + changes[k], old
    return sum_row(changes, count) != 0


def read(where: pointer[u8], size: int) -> u64:
    if size == 4:
        return cast(pointer[u32], where)[0]
    if size == 8:
        return cast(pointer[u64], where)[0]
    return cast(pointer[u16], where)[0] if size == 2 else where[0]


def write(where: pointer[u8], size: int, value: u64) -> None:
    if size == 4:
        cast(pointer[u32], where)[0] = value
    elif size == 8:
        cast(pointer[u64], where)[0] = value
    elif size == 2:
        cast(pointer[u16], where)[0] = value
    else:
        where[0] = value
