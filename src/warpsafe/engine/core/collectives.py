"""Subgroup operations over the active lanes. Each writes a whole row of results to `out`, which is no operand."""

from typing import TYPE_CHECKING

from cython import cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.arithmetic import combine
    from warpsafe.engine.core.c import i64, memset, u64
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.records import Code
    from warpsafe.ir.ops import Op


def run_collective(state: RunState, code: pointer[Code], out: pointer[u64], spare: pointer[u64]) -> None:
    active, values = state.active, state.row(code.a)
    if code.op == Op.SHUFFLE:
        memset(spare, 0, state.width * 8)
        for k in range(state.count):
            spare[active[k]] = values[active[k]]
        sources = state.row(code.b)
        for lane in range(state.lane_count):
            out[lane] = spare[sources[lane]] if sources[lane] < cast(u64, state.width) else 0
    elif code.op in (Op.BALLOT, Op.FIRST):
        value = _ballot(state, values, state.row(code.b)[0]) if code.op == Op.BALLOT else values[active[0]]
        for lane in range(state.lane_count):
            out[lane] = value
    else:
        _reduce(state, code, out)


def _ballot(state: RunState, votes: pointer[u64], word: int) -> u64:
    mask: u64 = 0
    for k in range(state.count):
        if state.active[k] >> 5 == word:
            mask |= votes[state.active[k]] << (state.active[k] & 31)
    return mask


def _reduce(state: RunState, code: pointer[Code], out: pointer[u64]) -> None:
    """In lane order. Hardware may use any, so a float sum may round differently there."""
    active = state.active
    values = state.row(code.a)
    site = state.sites + code.detail
    cluster = site.cluster or state.width
    start: int = 0
    while start < state.count:
        total, stop = values[active[start]], start + 1
        out[active[start]] = state.row(code.b)[active[start]] if code.op == Op.EXCLUSIVE_SCAN else total
        while stop < state.count and cast(i64, active[stop]) // cluster == active[start] // cluster:
            before, total = total, combine(site.combine, code.bits, total, values[active[stop]])
            out[active[stop]] = before if code.op == Op.EXCLUSIVE_SCAN else total
            stop += 1
        if code.op == Op.REDUCE:
            for k in range(start, stop):
                out[active[k]] = total
        start = stop
