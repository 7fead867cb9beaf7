"""Notes which cells of a global region a run reads and writes, so that launches can be held against each other.

A footprint is two numbers, the first cell that was touched and the one after the last; then for each cell the site that
read what it held when the launch began; then for each the site that wrote it, a plain one if there was any.
"""

from typing import TYPE_CHECKING

from cython import cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.c import u32, u64
    from warpsafe.engine.core.shapes import value_at
    from warpsafe.engine.core.state import State
    from warpsafe.engine.layouts import Shape
    from warpsafe.engine.records import Region, Site
    from warpsafe.ir.ops import Op


def note_accesses(region: pointer[Region], site: pointer[Site], index: int, offsets: pointer[u64], count: int) -> None:
    for k in range(count):
        _note_bytes(region, site, index, offsets[k], site.size)


def note_shape(state: State, region: pointer[Region], index: int, offsets: pointer[Shape]) -> None:
    """Lanes that leave no gap between their bytes are noted together."""
    site, lane = state.sites + index, offsets.first
    together = min(state.columns, state.count) if offsets.step <= site.size else 1
    while lane < offsets.stop:
        _note_bytes(region, site, index, value_at(state, offsets, lane), (together - 1) * offsets.step + site.size)
        lane += together


def _note_bytes(region: pointer[Region], site: pointer[Site], index: u32, offset: u64, size: u64) -> None:
    bounds = cast(pointer[u64], region.footprint)
    first, count = offset >> region.granule_shift, size >> region.granule_shift
    bounds[0], bounds[1] = min(bounds[0], first), max(bounds[1], first + count)
    readers = cast(pointer[u32], bounds + 2) + first
    writers = readers + region.cells
    if site.used or site.op == Op.CAS or (site.op == Op.UPDATE and site.combine != Op.MOVE):
        for i in range(count):
            readers[i] |= 0 if readers[i] | writers[i] else index
    if site.op != Op.LOAD:
        is_atomic: bool = site.atomic != 0
        for i in range(count):
            writers[i] = writers[i] if is_atomic and writers[i] else index
