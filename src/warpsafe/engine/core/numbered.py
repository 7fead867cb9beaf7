"""Finds two meetings that use one barrier number at once.

A subgroup may come to a number again only once it is after that barrier's last opening, or it could have been counted
in there instead. It is after the opening if it waited for it, or later met a subgroup that was. Flags in memory can
order subgroups too, and are not followed: in a kernel that polls, a reuse may be in order, and is reported if lanes
then wait in vain. Otherwise it only stands in the way of a proof.
"""

from typing import TYPE_CHECKING

from cython import cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.c import i32, i64
    from warpsafe.engine.core.state import COUNTED_BARRIERS, RunState
    from warpsafe.engine.layouts import Count
    from warpsafe.engine.records import Problem, Status


def count_of(state: RunState, number: int) -> pointer[Count]:
    return cast(pointer[Count], state.frame + state.counts_at) + number


def note_arrival(state: RunState, number: int, wanted: int, position: int, lane: int) -> None:
    """The selected subgroup comes, before it is counted in."""
    count = count_of(state, number)
    own = _own_bit(state)
    site = state.code[position].detail
    first = state.code[count.position].detail if count.came else site
    is_other_kind: bool = state.sites[site].is_vote != state.sites[first].is_vote
    if count.came and (count.came & own or wanted != count.wanted or is_other_kind):
        report_clash(state, number, site, lane)
    elif count.unaware & own:
        _report_early_reuse(state, number, site, lane)
    if not count.came or state.first_lane < count.lane:
        count.position, count.lane = position, state.first_lane + lane
    count.came, count.wanted = count.came | own, wanted
    for other in range(COUNTED_BARRIERS):
        count.known |= cast(i64, not count_of(state, other).unaware & own) << other


def note_opening(state: RunState, number: int, departed: int, is_for_all: bool) -> None:
    """`departed` is the set of subgroups that waited for it."""
    count = count_of(state, number)
    for other in range(COUNTED_BARRIERS):
        if is_for_all or count.known >> other & 1:
            count_of(state, other).unaware &= ~departed
    for other in range(COUNTED_BARRIERS):
        count_of(state, other).known &= ~(1 << number)
    count.unaware = ~departed
    count.came = 0
    count.known = 0
    count.wanted = 0


def note_group_barrier(state: RunState) -> None:
    """The whole group's barrier opens. It has the number 0 too."""
    if not state.has_counted_barriers:
        return
    positions = cast(pointer[i32], state.frame + state.positions_at)
    first = count_of(state, 0)
    if first.unaware or first.came:
        for lane in range(state.group_size):
            if positions[lane] < Status.DONE and (first.came or first.unaware >> (lane // state.width & 63) & 1):
                _report_early_reuse(state, 0, state.group.barrier_site, lane - state.first_lane)
                break
    for number in range(COUNTED_BARRIERS):
        count_of(state, number).unaware = 0


def report_clash(state: RunState, number: int, site: int, lane: int) -> None:
    count = count_of(state, number)
    count.may_have_clashed = True
    state.report(Problem.BARRIER_CLASH, site, lane, count.position, state.group_base + count.lane)


def _report_early_reuse(state: RunState, number: int, site: int, lane: int) -> None:
    count_of(state, number).may_have_clashed = True
    for index in range(state.setup.site_count):
        if state.sites[index].decides and (state.sites[index].atomic or state.sites[index].is_volatile):
            state.report(Problem.UNPROVEN_REUSE, site, lane, -1, -1)
            return
    report_clash(state, number, site, lane)


def _own_bit(state: RunState) -> int:
    return cast(i64, 1) << (state.subgroup_index & 63)
