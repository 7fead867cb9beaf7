"""Notes which cells of a global region a run reads and writes, so that launches can be held against each other.

A footprint is two numbers, the first cell that was touched and the one after the last; then for each cell the site that
read what it held when the launch began; then for each the site that wrote it, a plain one if there was any.
"""

from typing import TYPE_CHECKING

from cython import cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.c import u32, u64
    from warpsafe.engine.records import Region, Site
    from warpsafe.ir.ops import Op


def note_accesses(region: pointer[Region], site: pointer[Site], index: int, offsets: pointer[u64], count: int) -> None:
    bounds = cast(pointer[u64], region.footprint)
    readers = cast(pointer[u32], bounds + 2)
    writers = readers + region.cells
    writes: bool = site.op != Op.LOAD
    reads: bool = site.used != 0 or site.op == Op.CAS or (site.op == Op.UPDATE and site.combine != Op.MOVE)
    shift, span = region.granule_shift, cast(u64, site.size >> region.granule_shift)
    lowest, highest = bounds[0], bounds[1]
    for k in range(count):
        first = offsets[k] >> shift
        lowest, highest = min(lowest, first), max(highest, first + span)
        for cell in range(first, first + span):
            if reads and not readers[cell] and not writers[cell]:
                readers[cell] = index
            if writes and not (site.atomic and writers[cell]):
                writers[cell] = index
    bounds[0], bounds[1] = lowest, highest
