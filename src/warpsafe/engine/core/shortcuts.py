"""Keeps the shadow for many lanes at once, where one comparison shows that an access follows the earlier ones.

Each function has the effect of `Shadow.check` on the cases that it takes, and leaves every other case to that. So it
misses nothing.
"""

from typing import TYPE_CHECKING

from cython import cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.c import i32, u64
    from warpsafe.engine.core.shadow import Shadow
    from warpsafe.engine.layouts import BarrierOrder, Flag
    from warpsafe.engine.records import Plane
    from warpsafe.ir.ops import Leniency


def record_plain_loads(shadow: Shadow, active: pointer[i32], offsets: pointer[u64], start: int, stop: int) -> int:
    """For loads of one cell each. Returns the first that needs `Shadow.check`."""
    shift, lane_shift = shadow.region.granule_shift, shadow.lane_shift
    writes = shadow.planes
    cells = shadow.region.cells
    first_epoch = shadow.first_epoch
    precedence = shadow.precedence
    reads, needs_lists = writes + cells, shadow.state.setup.synchronizes
    for k in range(start, stop):
        # Of neighbours that read one cell, the last two would be its witnesses.
        if (
            not needs_lists
            and start < k < stop - 2
            and offsets[k - 1] == offsets[k] == offsets[k + 1] == offsets[k + 2]
        ):
            continue
        cell = offsets[k] >> shift
        epoch = first_epoch + (cast(u64, active[k]) << lane_shift)
        write = writes[cell]
        if write & Flag.LONE_READ:
            if plainly_before(write, epoch, precedence):
                writes[cell] = epoch | Flag.LONE_READ
                continue
            writes[cell], reads[cell] = 0, write - Flag.LONE_READ
        elif write and not plainly_before(write, epoch, precedence):
            return k
        elif not write and not reads[cell]:
            writes[cell] = epoch | Flag.LONE_READ
            continue
        if needs_lists and reads[cell] and not plainly_before(reads[cell], epoch, precedence):
            return k
        _add_witness(reads + cell, cells, epoch, precedence)
    return stop


def record_plain_stores(shadow: Shadow, active: pointer[i32], offsets: pointer[u64], start: int, stop: int) -> int:
    """Likewise, for stores."""
    shift, lane_shift = shadow.region.granule_shift, shadow.lane_shift
    writes = shadow.planes
    cells = shadow.region.cells
    first_epoch = shadow.first_epoch
    precedence = shadow.precedence
    reads, needs_lists = writes + cells, shadow.state.setup.synchronizes
    for k in range(start, stop):
        cell = offsets[k] >> shift
        epoch = first_epoch + (cast(u64, active[k]) << lane_shift)
        if writes[cell] and not plainly_before(writes[cell], epoch, precedence):
            return k
        if reads[cell]:
            if not plainly_before(reads[cell], epoch, precedence):
                return k
            has_second = reads[cell] & Flag.HAS_SECOND
            if has_second and (needs_lists or not plainly_before(reads[cells + cell], epoch, precedence)):
                return k
            reads[cell] = 0
        writes[cell] = epoch
    return stop


def check_updates(
    shadow: Shadow, active: pointer[i32], offsets: pointer[u64], changes: pointer[u64], start: int, stop: int
) -> None:
    """`Shadow.check` for each lane, made fast for read-modify-writes in a kernel without clocks."""
    shift, lane_shift = shadow.region.granule_shift, shadow.lane_shift
    planes = shadow.planes
    cells = shadow.region.cells
    first_epoch = shadow.first_epoch
    precedence = shadow.precedence
    is_simple: bool = (
        shadow.region.coherent != 0 and shadow.site.size == 1 << shift and not shadow.region.has_mixed_sizes
    )
    stands_for_all = shadow.site.leniencies & Leniency.LAST_UPDATE
    for k in range(start, stop):
        cell = planes + (offsets[k] >> shift)
        epoch = first_epoch + (cast(u64, active[k]) << lane_shift)
        if (
            not is_simple
            or cell[Plane.READS * cells] | cell[Plane.ATOMIC_READS * cells]
            or (cell[0] and not plainly_before(cell[0], epoch, precedence))
        ):
            shadow.check(active[k], offsets[k], True, not changes[k])
            continue
        if changes[k]:
            cell[Plane.CHANGE * cells] = epoch
        if stands_for_all:
            cell[Plane.ATOMIC_WRITES * cells] = epoch
        else:
            _add_witness(cell + Plane.ATOMIC_WRITES * cells, cells, epoch, precedence)


def plainly_before(old: u64, new: u64, precedence: BarrierOrder) -> bool:
    """By the same lane, or by the same group before its last barrier."""
    return not (old ^ new) & precedence.lane_field or (
        old < cast(u64, precedence.barrier) and _in_group(old, precedence)
    )


def _in_group(epoch: u64, precedence: BarrierOrder) -> bool:
    return cast(u64, (epoch & precedence.lane_field) - precedence.group_start) < cast(u64, precedence.group_span)


def _add_witness(witnesses: pointer[u64], cells: int, epoch: u64, precedence: BarrierOrder) -> None:
    """`Shadow._insert`, where only a whole group's barrier orders accesses, so that no list is needed."""
    latest = witnesses[0]
    if not latest or plainly_before(latest, epoch, precedence):
        witnesses[0] = epoch | latest & Flag.HAS_SECOND
        return
    if not latest & Flag.HAS_SECOND or _in_group(witnesses[cells], precedence):
        witnesses[cells] = latest
    witnesses[0] = epoch | Flag.HAS_SECOND
