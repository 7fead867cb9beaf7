"""Moves bytes between memory and a row of lanes."""

from typing import TYPE_CHECKING

from cython import cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.arithmetic import combine
    from warpsafe.engine.core.c import u8, u16, u32, u64
    from warpsafe.engine.core.shapes import is_uniform, value_at
    from warpsafe.engine.core.state import State
    from warpsafe.engine.layouts import Run, Shape
    from warpsafe.engine.records import Code
    from warpsafe.ir.ops import Op


def load_shape(state: State, code: pointer[Code], data: pointer[u8], offsets: pointer[Shape]) -> None:
    size, mask = state.sites[code.detail].size, ~cast(u64, 0) >> (64 - code.bits)
    if is_uniform(offsets):
        state.put_shape(code.result, read(data + offsets.base, size) & mask, 0, 0)
        return
    step, columns, first = offsets.step, min(state.columns, state.count), offsets.first
    where, values = data + value_at(state, offsets, first), state.result_row(code.result)
    while first < offsets.stop:
        line = values + first
        if not step:
            value = read(where, size) & mask
            for i in range(columns):
                line[i] = value
        elif step == size == 4:
            for i in range(columns):
                line[i] = cast(pointer[u32], where)[i] & mask
        else:
            for i in range(columns):
                line[i] = read(where + i * step, size) & mask
        first, where = first + columns, where + offsets.jump


def store_shape(state: State, code: pointer[Code], data: pointer[u8], offsets: pointer[Shape]) -> None:
    size, step, columns = state.sites[code.detail].size, offsets.step, min(state.columns, state.count)
    where, values, first = data + value_at(state, offsets, offsets.first), state.row(code.b), offsets.first
    while first < offsets.stop:
        line = values + first
        if step == size == 4:
            for i in range(columns):
                cast(pointer[u32], where)[i] = line[i]
        else:
            for i in range(columns):
                write(where + i * step, size, line[i])
        first, where = first + columns, where + offsets.jump


def load_each(state: State, code: pointer[Code], data: pointer[u8], offsets: pointer[u64], run: Run) -> None:
    size, mask = state.sites[code.detail].size, ~cast(u64, 0) >> (64 - code.bits)
    active, values = state.active, state.result_row(code.result)
    if size == 4 and not run.lane_stride:
        for k in range(run.start, run.stop):
            values[active[k]] = read(data + offsets[k], 4) & mask
    else:
        for k in range(run.start, run.stop):
            values[active[k]] = read(data + active[k] * run.lane_stride + offsets[k], size) & mask


def store_each(state: State, code: pointer[Code], data: pointer[u8], offsets: pointer[u64], run: Run) -> None:
    size, active, values = state.sites[code.detail].size, state.active, state.row(code.b)
    if size == 4 and not run.lane_stride:
        for k in range(run.start, run.stop):
            write(data + offsets[k], 4, values[active[k]])
    else:
        for k in range(run.start, run.stop):
            write(data + active[k] * run.lane_stride + offsets[k], size, values[active[k]])


def update_each(
    state: State, code: pointer[Code], data: pointer[u8], offsets: pointer[u64], run: Run, changes: pointer[u64]
) -> bool:
    """Puts the bits that each lane flipped in `changes`, and returns whether there were any."""
    size, op, bits = state.sites[code.detail].size, state.sites[code.detail].combine, code.bits
    active, operands, results = state.active, state.row(code.b), state.result_row(code.result)
    changed: u64 = 0
    if op == Op.ADD and bits == 32:
        for k in range(run.start, run.stop):
            lane, word = active[k], cast(pointer[u32], data + offsets[k])
            before, after = word[0], cast(u32, word[0] + operands[lane])
            word[0], results[lane], changes[k] = after, before, after ^ before
            changed |= after ^ before
        return changed != 0
    for k in range(run.start, run.stop):
        lane, where = active[k], data + offsets[k]
        old = read(where, size)
        new = combine(op, bits, old, operands[lane])
        write(where, size, new)
        results[lane], changes[k] = old & ~cast(u64, 0) >> (64 - bits), new ^ old
        changed |= new ^ old
    return changed != 0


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
