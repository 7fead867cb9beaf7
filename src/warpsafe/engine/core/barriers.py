"""Barriers, and the end of a lane. A barrier that some lanes miss is reported, and opens once no lane can come.

Lanes must come to the same barrier, on the same iteration of every loop around it, as OpenCL C and CUDA require. In
CUDA a lane may return early instead; `passes.bypasses` says when. A divergence that only other inputs would cause is
left to the solver.
"""

from typing import TYPE_CHECKING

from cython import cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.c import i32, i64, memset, u64
    from warpsafe.engine.core.clocks import Clocks
    from warpsafe.engine.core.numbered import note_group_barrier
    from warpsafe.engine.core.rows import release_from_barrier
    from warpsafe.engine.core.shapes import is_uniform, shape_of
    from warpsafe.engine.core.state import SPACES, RunState
    from warpsafe.engine.layouts import SubgroupHead
    from warpsafe.engine.records import Code, Problem, Status, SyncKind
    from warpsafe.ir.ops import Scope


def arrive(state: RunState, clocks: Clocks, code: pointer[Code], position: int) -> None:
    """The barrier's operand numbers the trips of the loops around it."""
    group = state.group
    lane = state.active[0]
    shape = shape_of(state, code.a)
    trip = shape.base if is_uniform(shape) else cast(i64, state.row(code.a)[lane])
    if not group.waiting:
        group.barrier_site, group.barrier_trip = code.detail, trip
        group.barrier_position, group.barrier_lane = position, state.lane_number(lane)
    if group.barrier_position != position:
        state.report(Problem.BARRIER_SKIPPED, code.detail, lane, group.barrier_position, group.barrier_lane)
    elif not is_uniform(shape) or trip != group.barrier_trip:
        trips = state.row(code.a)
        for k in range(state.count):
            if cast(i64, trips[state.active[k]]) != group.barrier_trip:
                state.report(Problem.BARRIER_TRIP, code.detail, state.active[k], position, group.barrier_lane)
                break
    state.move_active((position + 1) | Status.AT_BARRIER)
    state.subgroup.runnable -= state.count
    group.waiting += state.count
    _open_if_all_came(state, clocks)


def finish(state: RunState, clocks: Clocks, position: int) -> None:
    state.move_active(position | Status.DONE)
    state.subgroup.runnable -= state.count
    state.group.live -= state.count
    _open_if_all_came(state, clocks)


def report_early_return(state: RunState) -> None:
    """If a lane has returned that the waiting ones must not do without."""
    positions = cast(pointer[i32], state.frame + state.positions_at)
    if state.group.live < state.group_size:
        for lane in range(state.group_size):
            if positions[lane] >= Status.DONE and not may_be_absent(
                state, lane, state.sites[state.group.barrier_site].rank
            ):
                site, waiter = state.group.barrier_site, state.group.barrier_lane - state.lane_number(0)
                state.report(
                    Problem.BARRIER_SKIPPED, site, waiter, positions[lane] - Status.DONE, state.group_base + lane
                )
                return


def may_be_absent(state: RunState, lane: int, rank: int) -> bool:
    """`lane`, of the group, has returned; the operands of its RETURN are the first and last rank that it went round."""
    code = state.code + (cast(pointer[i32], state.frame + state.positions_at)[lane] - Status.DONE)
    return not state.value(code.a, lane) <= cast(u64, rank) <= state.value(code.b, lane)


def order_accesses(state: RunState, clocks: Clocks, scope: int, site: int, is_whole: bool) -> None:
    """A barrier opens. `is_whole` says that it joins all lanes of its group or subgroup."""
    spaces = state.sites[site].spaces
    state.group.tick += 1
    if state.is_stepping:
        is_group: bool = scope == Scope.WORKGROUP
        for k in range(state.group_size if is_group else state.count):
            state.note_sync(
                SyncKind.MEET, site, k - state.first_lane if is_group else state.active[k], state.group.tick
            )
    if is_whole:
        for space in range(SPACES):
            if spaces >> space & 1:
                state.barrier_ticks(scope)[space] = state.group.tick
    if state.setup.synchronizes:
        clocks.meet(scope, state.sites + site, is_whole)


def _open_if_all_came(state: RunState, clocks: Clocks) -> None:
    group = state.group
    if not group.waiting or group.waiting < group.live:
        return
    report_early_return(state)
    note_group_barrier(state)
    group.waiting = 0
    order_accesses(state, clocks, Scope.WORKGROUP, group.barrier_site, True)
    positions = cast(pointer[i32], state.frame + state.positions_at)
    subgroups = cast(pointer[SubgroupHead], state.frame + state.subgroups_at)
    for index in range(state.subgroup_count):
        first = index * state.width
        subgroups[index].runnable = release_from_barrier(positions + first, min(state.width, state.group_size - first))
        if state.is_stepping:  # all agree on their trips, and a count that went on would keep states from repeating
            row = (index + 1) * state.setup.register_count - state.setup.trip_counters
            counters = cast(pointer[u64], state.frame + state.registers_at) + row * state.width
            memset(counters, 0, state.setup.trip_counters * state.width * 8)
